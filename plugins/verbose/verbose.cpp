#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>
#include <map>

#include "dialects.hpp"

namespace verbose {

class Verbose {
public:
    static constexpr auto extension = "xml";
    static constexpr Option extended{"extended", false,
                                     "Add the remembered set, and allocation inside and outside thread-local buffers"};
    static constexpr auto dialect =
        Option{"dialect", "classic", "IBM's classic form, or today's OpenJ9 form"}.one_of("classic|modern");

    explicit Verbose(Host& host)
        : out_(host.output()), extended_(host.get(extended)), is_modern_(host.get(dialect) == "modern") {
        host.want(Detail::last_thread);
        if (extended_) {
            host.want(Detail::remembered_set);
            host.want(Detail::buffers);
        }
        if (out_.json()) {
            host.ignore<OutputOpen>();
            host.ignore<OutputClose>();
        }
    }

    void on(const OutputOpen& open) {
        out_.write("<?xml version=\"1.0\" ?>\n\n" + (is_modern_ ? modern_.header(open) : Classic::header(open)) + '\n');
    }

    void on(const OutputClose& /*close*/) { out_.write("</verbosegc>\n"); }

    void on(const Unavailable& event) {
        if (out_.json()) {
            out_.write(unavailable_record(out_, event));
        } else {
            out_.write(Element("unavailable").set("name", event.name()).set("reason", event.reason()).str() + '\n');
        }
    }

    void on(const Lost& lost) {
        const std::string_view what = name_of(lost.what());
        if (out_.json()) {
            out_.write(out_.record("lost", lost).add("what", what).add("count", lost.count()));
        } else {
            out_.write(Element("lost").set("what", what).set("count", lost.count()).str() + '\n');
        }
    }

    void on(const PauseStart& start) {
        (open_[start.cycle()] = {}).start(start, extended_);
        if (open_.size() <= most_open) return;
        const auto earlier = [](const auto& a, const auto& b) { return a.second.began < b.second.began; };
        open_.erase(std::min_element(open_.begin(), open_.end(), earlier));
    }

    void on(const PauseEnd& end) {
        auto started = open_.extract(end.cycle());
        Pause pause = started ? std::move(started.mapped()) : Pause{};
        pause.end(end);
        if (out_.json()) {
            out_.write(record(pause, end));
        } else {
            out_.write((is_modern_ ? modern_.stanza(pause, end) : classic_.stanza(pause, end)) + '\n');
        }
    }

private:
    /// Bounds the starts whose ends were lost.
    static constexpr std::size_t most_open = 256;

    static Json space_json(std::string_view name, const Area& before, const Area& after) {
        Json json = Json().add("name", name).add("before_bytes", before.used).add("after_bytes", after.used);
        return json.add("total_bytes", after.total);
    }

    static std::vector<Json> spaces_json(const Pause& pause) {
        const auto find = [](const Occupancy& heap, const std::string& name) -> std::optional<Area> {
            for (const auto& [each, area] : heap.spaces) {
                if (each == name) return area;
            }
            return std::nullopt;
        };
        std::vector<Json> spaces;
        spaces.reserve(pause.after.spaces.size());
        for (const auto& [name, after] : pause.after.spaces) {
            spaces.push_back(space_json(name, find(pause.before, name).value_or(Area{}), after));
        }
        for (const auto& [name, before] : pause.before.spaces) {
            if (!find(pause.after, name)) spaces.push_back(space_json(name, before, {}));
        }
        if (spaces.empty() && (pause.before.heap.used || pause.after.heap.used)) {
            spaces.push_back(space_json("heap", pause.before.heap, pause.after.heap));
        }
        return spaces;
    }

    Json record(const Pause& pause, const PauseEnd& end) const {
        Json json = out_.record("pause", end).add("cycle", end.cycle()).add("kind", end.kind());
        json.add("cause", end.cause()).add("duration_ms", end.duration()).add("time_to_stop_ms", pause.stopping.time);
        json.add("mean_time_to_stop_ms", pause.stopping.mean).add("threads", pause.stopping.threads);
        json.add("last_thread", pause.stopping.last_thread).add("last_tid", pause.stopping.last_tid);
        if (pause.delayed) json.add("delayed", true);
        json.add("spaces", spaces_json(pause));
        json.add("heap_before_bytes", pause.before.heap.used).add("heap_after_bytes", pause.after.heap.used);
        json.add("heap_total_bytes", pause.after.heap.total);
        const Extended& more = pause.extended;
        json.add("remembered_set", more.remembered_set).add("buffer_count", more.buffer_count);
        json.add("buffer_bytes", more.buffer_bytes).add("buffer_requested_bytes", more.buffer_requested_bytes);
        return json.add("outside_count", more.outside_count).add("outside_bytes", more.outside_bytes);
    }

    Output out_;
    bool extended_;
    bool is_modern_;
    Classic classic_;
    Modern modern_;
    std::map<std::int64_t, Pause> open_;  // by cycle
};

}  // namespace verbose

GCTAP_PLUGIN(verbose::Verbose, "verbose", PLUGIN_VERSION, "A stanza of XML for each pause, as IBM's -verbose:gc writes",
             verbose::Verbose::extended, verbose::Verbose::dialect)

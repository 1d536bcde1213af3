#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>
#include <map>

#include "dialects.hpp"

namespace verbose {

class Verbose {
public:
    static constexpr auto extension = "xml";
    static constexpr Option extended{"extended", false,
                                     "Add the remembered set, allocation buffers, phases, waits, other stops, stalls, "
                                     "memory outside the heap and custom events"};
    static constexpr auto dialect =
        Option{"dialect", "classic", "IBM's classic form, or today's OpenJ9 form"}.one_of("classic|modern");

    explicit Verbose(Host& host)
        : out_(host.output()), extended_(host.get(extended)), is_modern_(host.get(dialect) == "modern") {
        host.want(Detail::last_thread);
        if (extended_) {
            host.want(Detail::remembered_set);
            host.want(Detail::buffers);
            host.want(Detail::phases);
            host.want(Detail::pause_waits);
            host.want(Detail::requester);
        } else {
            host.ignore<Stop>();
            host.ignore<Stall>();
            host.ignore<MemoryUse>();
            host.ignore<Custom>();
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
        // Few sources tell of it, and no stanza lacks anything without it.
        if (event.name() == OutOfMemory::hook_name && !extended_) return;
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

    void on(const Stop& stop) {
        if (out_.json()) {
            Json json =
                out_.record("stop", stop).add("operation", stop.operation()).add("duration_ms", stop.duration());
            json.add("time_to_stop_ms", stop.time_to_stop()).add("requester", stop.requester());
            return out_.write(json.add("requester_tid", stop.requester_tid()));
        }
        Element element = timed("stop", stop.time() - stop.duration()).set("operation", stop.operation());
        element.set("durationms", stop.duration()).set("exclusiveaccessms", stop.time_to_stop());
        write(element.set("requester", stop.requester()).set("requestertid", stop.requester_tid()));
    }

    void on(const Stall& stall) {
        if (out_.json()) {
            Json json = out_.record("stall", stall).add("kind", stall.kind()).add("duration_ms", stall.duration());
            return out_.write(json.add("thread", stall.thread()).add("tid", stall.tid()).add("holder", stall.holder()));
        }
        Element element = timed("stall", stall.time() - stall.duration()).set("kind", stall.kind());
        element.set("durationms", stall.duration()).set("thread", stall.thread()).set("tid", stall.tid());
        write(element.set("holder", stall.holder()));
    }

    void on(const MemoryUse& use) {
        if (out_.json()) {
            Json json =
                out_.record("memory", use).add("cycle", use.cycle()).add("metadata_bytes", use.metadata_bytes());
            json.add("metadata_limit_bytes", use.metadata_limit_bytes()).add("classes", use.classes());
            json.add("direct_bytes", use.direct_bytes()).add("direct_limit_bytes", use.direct_limit_bytes());
            return out_.write(json.add("pending_finalizers", use.pending_finalizers()));
        }
        Element element = timed("memory", use.time()).set("metadatabytes", use.metadata_bytes());
        element.set("metadatalimitbytes", use.metadata_limit_bytes()).set("classes", use.classes());
        element.set("directbytes", use.direct_bytes()).set("directlimitbytes", use.direct_limit_bytes());
        write(element.set("pendingfinalizers", use.pending_finalizers()));
    }

    void on(const OutOfMemory& failure) {
        const std::string_view memory = name_of(failure.memory());
        if (out_.json()) {
            Json json = out_.record("out_of_memory", failure).add("memory", memory).add("message", failure.message());
            return out_.write(json.add("fatal", failure.fatal()).add("thread", failure.thread()));
        }
        Element element = timed("out-of-memory", failure.time()).set("memory", memory);
        element.set("message", failure.message()).set("fatal", failure.fatal() ? "true" : "false");
        write(element.set("thread", failure.thread()));
    }

    void on(const Custom& event) {
        Json items;
        Element element = timed("custom", event.time()).set("name", event.name());
        for (const Item& item : event.items()) {
            item.number() ? items.add(item.key(), item.number()) : items.add(item.key(), item.text());
            element.add(Element("item").set("key", item.key()).set("number", item.number()).set("text", item.text()));
        }
        if (!out_.json()) return write(element);
        out_.write(out_.record("custom", event).add("name", event.name()).add("items", items));
    }

private:
    static Element timed(const char* name, Ns time) { return Element(name).set("uptimems", time); }
    void write(const Element& element) { out_.write(element.str() + '\n'); }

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
        json.add("outside_count", more.outside_count).add("outside_bytes", more.outside_bytes);
        json.add("mean_idle_ms", pause.stopping.idle()).add("time_to_resume_ms", end.time_to_resume());
        json.add("requester", end.requester()).add("requester_tid", end.requester_tid());
        if (end.evacuation_failed()) json.add("evacuation_failed", true);
        if (!end.phases().empty()) json.add("phases", phases_json(end));
        json.add("promoted_bytes", end.promoted_bytes()).add("tenuring_threshold", end.tenuring_threshold());
        json.add("freed_objects", end.freed_objects()).add("user_ms", end.user_cpu());
        json.add("system_ms", end.system_cpu()).add("real_ms", end.real_time()).add("cpu_wait_ms", end.cpu_wait());
        return json.add("blocked_ms", end.blocked()).add("major_faults", end.major_faults());
    }

    static std::vector<Json> phases_json(const PauseEnd& end) {
        std::vector<Json> phases;
        for (const PausePhase& phase : end.phases()) {
            Json json = Json().add("name", phase.name()).add("role", role_of(phase));
            phases.push_back(json.add("duration_ms", phase.duration()));
        }
        return phases;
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

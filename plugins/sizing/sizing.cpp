#include <gctap/plugin.hpp>

#include "analysis/naming.hpp"
#include "diagnosis/examination.hpp"
#include "diagnosis/sizing_forms.hpp"

namespace sizing {

using namespace diagnosis;

class Sizer {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option interval{"interval", 0s, "Also report this often, on all the time so far; 0 for never"};
    static constexpr auto max_stopped =
        Option{"max_stopped_percent", 5.0, "The share of the time that the program may be stopped"}.between(0.01, 100);
    static constexpr auto steps = Option{"steps", 2, "How many sizes to list for each doubling"}.between(1, 32);
    static constexpr Option from{"from", unset<Bytes>, "The smallest size to list; else the smallest that may fit"};
    static constexpr Option to{"to", unset<Bytes>, "The largest size to list; else today's, or twice the recommended"};

    static constexpr Option samples{"samples", true,
                                    "Sample allocations, which tells a leak from data that the work needs"};

    explicit Sizer(Host& host)
        : out_(host.output()),
          every_(host, host.get(interval)),
          request_{host.get(max_stopped) / 100, host.get(steps), count_of(host.get(from)), count_of(host.get(to))} {
        if (request_.to && request_.from > request_.to) throw std::runtime_error("the option from is above to");
        host.tick_every(1s);
        host.want(Detail::memory_parts);
        if (host.get(samples)) {
            host.want(Detail::sampling);
        } else {
            host.ignore<AllocationSample>();
            host.ignore<Survivors>();
        }
    }

    void on(const ProcessStart& start) {
        const auto added = processes_.emplace(start.id(), Watched{{start, Depth::cheap}, every_});
        added.first->second.every.start(start.time());
    }

    void on(const Unavailable& event) { add(event); }
    void on(const PauseStart& event) { add(event); }
    void on(const PauseEnd& event) { add(event); }
    void on(const CycleEnd& event) { add(event); }
    void on(const Stop& event) { add(event); }
    void on(const Stall& event) { add(event); }
    void on(const CpuSample& event) { add(event); }
    void on(const AllocationSample& event) { add(event); }
    void on(const Survivors& event) { add(event); }
    void on(const MemoryUse& event) { add(event); }
    void on(const ResidentMemory& event) { add(event); }
    void on(const OutOfMemory& event) { add(event); }
    void on(const SettingsChanged& event) { add(event); }
    void on(const Lost& event) { add(event); }

    void on(const Tick& tick) {
        if (watched_of(tick).every.due(tick.time())) report(tick, std::nullopt);
    }

    void on(const ProcessEnd& end) {
        report(end, end);
        processes_.erase(end.process().id());
    }

    void on(const OutputClose& close) {
        if (close.last() && refused_ > most_refusals_shown)
            out_.line(fmt::format("sizing: no size for {} more short-lived processes", refused_ - most_refusals_shown));
    }

private:
    static constexpr int most_refusals_shown = 3;

    struct Watched {
        Examination examination;
        Every every;
    };

    static std::optional<std::int64_t> count_of(std::optional<Bytes> size) {
        return size ? std::optional(size->count) : std::nullopt;
    }

    Watched& watched_of(const Event auto& event) { return processes_.at(event.process().id()); }
    void add(const Event auto& event) { watched_of(event).examination.add(event); }

    void report(const Event auto& event, const std::optional<ProcessEnd>& end) {
        const Sizing sizing = watched_of(event).examination.size(request_, event.time(), end);
        if (out_.json()) {
            const auto record = [&](const char* type) {
                return out_.record(type, event).add("at", name_of(end ? Moment::exit : Moment::tick));
            };
            for (const Size& size : sizing.sizes) out_.write(size_json(record("size"), size));
            return out_.write(
                sizing_json(record("sizing").add("title", event.process().title()), sizing, request_.max_stopped));
        }
        // A build can start hundreds of processes.
        const bool is_brief = end && sizing.duration < 10s && event.process().file().empty();
        if (is_brief && sizing.recommended() == nullptr && ++refused_ > most_refusals_shown) return;
        const std::string when = end ? "" : ", at " + moment_text(event.process(), event.time());
        out_.write("sizing: " + process_text(event.process()) + when + '\n' + text_of(sizing));
    }

    std::string text_of(const Sizing& sizing) const {
        std::string evidence;
        for (const std::string& sentence : evidence_sentences(sizing)) append(evidence, sentence);
        std::string text = paragraph("  ", evidence) + curve_of(sizing.sizes);
        for (const std::string& sentence : verdict_sentences(sizing, request_.max_stopped))
            text += paragraph("  ", sentence);
        return text;
    }

    static std::string curve_of(const std::vector<Size>& sizes) {
        double most = 0;
        bool has_cpu = false;
        for (const Size& size : sizes) {
            if (size.cost) most = std::max(most, size.cost->stopped + size.cost->concurrent);
            has_cpu = has_cpu || (size.cost && size.cost->gcu);
        }
        if (most == 0) return "";
        constexpr int width = 30;
        const auto row = [&](const std::string& heap, const std::string& stopped, const std::string& cpu,
                             const std::string& rest) {
            const std::string line =
                fmt::format("  {:>10} {:>9}{:>{}}  {}", heap, stopped, has_cpu ? cpu : "", has_cpu ? 10 : 1, rest);
            return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
        };
        std::string text = row("heap", "stopped", "GC's CPU", "# stopped, - concurrent work");
        for (const Size& size : sizes) {
            if (!size.cost) {
                text += row(bytes_text(size.heap_bytes), "", "", "the live data may not fit");
                continue;
            }
            const Prediction& cost = *size.cost;
            std::string bar(std::lround(width * cost.stopped / most), '#');
            bar.append(std::lround(width * cost.concurrent / most), '-');
            const std::string mark =
                joined(size.is_today ? "today, as measured" : "", "; ", size.is_recommended ? "recommended" : "");
            text += row(bytes_text(size.heap_bytes), percent_text(cost.stopped),
                        cost.gcu ? percent_text(*cost.gcu) : "", fmt::format("{:<{}}  {}", bar, width + 1, mark));
        }
        return text + (has_cpu ? "" : "  GC's CPU time is left out, as this source does not give all of it.\n");
    }

    Output out_;
    Every every_;
    SizingRequest request_;
    std::map<std::int64_t, Watched> processes_;
    std::int64_t refused_ = 0;
};

}  // namespace sizing

using sizing::Sizer;
GCTAP_PLUGIN(Sizer, "sizing", PLUGIN_VERSION, "Predicts the cost of each heap size from one run, and recommends one",
             Sizer::interval, Sizer::max_stopped, Sizer::steps, Sizer::from, Sizer::to, Sizer::samples)

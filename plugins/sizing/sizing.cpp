#include <gctap/plugin.hpp>

#include "analysis/naming.hpp"
#include "diagnosis/examination.hpp"
#include "diagnosis/sizing_words.hpp"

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
        Examination& examination = watched_of(event).examination;
        const Verdict verdict = end ? examination.finish(*end) : examination.so_far(event.time());
        const Sizing sizing = examination.size(request_, verdict, event.time(), end);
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
        out_.write("sizing: " + process_text(event.process()) + when + '\n' +
                   text_of(SizingWords(sizing, request_.max_stopped), sizing.sizes));
    }

    static std::string text_of(const SizingWords& words, const std::vector<Size>& sizes) {
        std::string text = paragraph("  ", words.evidence) + curve_text(words.curve, sizes);
        for (const std::string& sentence : words.verdict) text += paragraph("  ", sentence);
        return text;
    }

    static std::string curve_text(const std::vector<Cells>& rows, const std::vector<Size>& sizes) {
        constexpr int width = 30;
        double most = 0;
        for (const Size& size : sizes) {
            if (size.cost) most = std::max(most, size.cost->stopped + size.cost->concurrent);
        }
        std::string text;
        for (std::size_t at = 0; at < rows.size(); ++at) {
            const Cells& row = rows[at];
            std::string bar = at == 0 ? "# stopped, - concurrent work" : "";
            if (const auto cost = at > 0 ? sizes[at - 1].cost : std::nullopt) {
                bar.append(std::lround(width * cost->stopped / most), '#');
                bar.append(std::lround(width * cost->concurrent / most), '-');
                bar.resize(width + 3, ' ');
            }
            const std::string line = fmt::format("  {:>10} {:>9}{:>{}}  {}{}", row[0], row[1], row[2],
                                                 rows[0][2].empty() ? 1 : 10, bar, row[3]);
            text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
        }
        return text;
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

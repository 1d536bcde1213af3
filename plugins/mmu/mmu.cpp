#include <fmt/core.h>

#include <gctap/plugin.hpp>
#include <gctap/reports.hpp>
#include <gctap/utilisation.hpp>

#include "analysis/cpu_periods.hpp"

namespace mmu {

using namespace analysis;

class Mmu {
public:
    static constexpr auto default_windows = durations(2ms, 5ms, 10ms, 20ms, 50ms, 100ms, 1s);
    static constexpr Option interval{"interval", 5s, "The time between periodic samples; 0 for none"};
    static constexpr Option windows{"windows", default_windows, "The windows of minimum mutator utilisation"};

    explicit Mmu(Host& host) : out_(host.output()), every_(host, host.get(interval)), windows_(host.get(windows)) {
        if (host.get(interval) == 0s) host.ignore<Tick>();
        if (windows_.empty()) {
            host.ignore<PauseEnd>();
            host.ignore<Stop>();
        }
    }

    void on(const ProcessStart& start) {
        every_.start(start.time());
        all_ = work_ = MinimumUtilisation(windows_, start.time());
    }

    void on(const Unavailable& event) {
        if (event.name() == PauseEnd::hook_name) windows_.clear();
        if (event.name() == Stop::hook_name) knows_stops_ = false;
        report_unavailable(out_, name, event);
    }

    void on(const PauseEnd& pause) {
        all_.add(standstill_of(pause));
        work_.add(work_of(pause));
    }

    void on(const Stop& stop) { all_.add(standstill_of(stop)); }
    void on(const Lost& lost) { missed_ += lost.count(); }
    void on(const CpuSample& sample) { cpu_.add(sample); }

    void on(const CycleEnd& cycle) {
        const auto use = cpu_.end_cycle(cycle);
        if (!use) return;
        const std::string_view kind = kind_of(cycle);
        if (out_.json()) {
            out_.write(use_json(out_.record("cycle", cycle).add("cycle", cycle.cycle()).add("kind", kind), *use));
            return;
        }
        const std::string period = seconds_text(use->period);
        const std::string when = is_increment(cycle)
                                     ? "for duration " + period + " (totals to be subsumed in next gc report)"
                                     : "during period of " + period;
        out_.write(fmt::format("{}\nAt end of {}: {}\n", heading(name, cycle, Moment::end), printable(kind),
                               use_text(*use, ":", 1, when)));
    }

    void on(const Tick& tick) {
        if (!every_.due(tick.time())) return;
        const auto use = cpu_.end_timer_period();
        if (use && out_.json()) out_.write(use_json(out_.record("sample", tick).add("kind", "periodic"), *use));
        std::string text;
        if (use && !out_.json()) {
            const std::string when = fmt::format("during most recent {:.1f}s", in_seconds(use->period));
            text = "Periodic Sample: " + use_text(*use, " =", 3, when) + '\n';
        }
        report_windows(tick, Moment::tick, text);
    }

    void on(const ProcessEnd& end) { report_windows(end, Moment::exit, ""); }

private:
    static constexpr auto name = "mmu";
    using Worst = MinimumUtilisation::Worst;

    static std::string_view kind_of(const CycleEnd& cycle) {
        if (cycle.outcome() == Outcome::increment) return "OLD marking increment";
        if (cycle.outcome() == Outcome::last_increment) return "last OLD marking increment";
        if (!cycle.title().empty()) return cycle.title();
        return cycle.kind().empty() ? "GC" : cycle.kind();
    }

    static Json use_json(Json json, const CpuUse& use) {
        json.add("gcu_percent", use.percent(use.gc)).add("mu_percent", use.percent(use.mutators));
        return json.add("period_ms", use.period).add("processors", use.processors);
    }

    static std::string use_text(const CpuUse& use, const char* separator, int decimals, const std::string& when) {
        const auto gc = use.percent(use.gc);
        const auto mutators = use.percent(use.mutators);
        if (gc && mutators) {
            return fmt::format("GCU{0} {1}%, MU{0} {2}% {3}", separator, fixed(*gc, decimals),
                               fixed(*mutators, decimals), when);
        }
        return use.period > 0s ? "not known, as the number of processors is not" : "not known, as no time has passed";
    }

    static std::string windows_text(const char* which, const std::vector<Worst>& all) {
        std::string shares;
        std::string times;
        for (const Worst& worst : all) {
            const std::string window = duration_text(worst.window);
            shares += fmt::format("{} {}/{:.1f}%", shares.empty() ? "" : ",", window, worst.percent());
            if (worst.stopped == 0s) continue;
            times += fmt::format("{} {} from {}", times.empty() ? "" : ",", window, seconds_text(worst.from));
        }
        const std::string text = fmt::format("MMU{}:{}\n", which, shares);
        return times.empty() ? text : text + fmt::format("Worst windows{}:{}\n", which, times);
    }

    std::vector<Json> windows_json(const std::vector<Worst>& all, const std::vector<Worst>& work) const {
        const auto began = [](const Worst& worst) {
            return worst.stopped > 0s ? std::optional(worst.from) : std::nullopt;
        };
        std::vector<Json> list(work.size());
        for (std::size_t i = 0; i < work.size(); ++i) {
            list[i].add("window_ms", work[i].window);
            if (knows_stops_) list[i].add("percent", all[i].percent()).add("worst_from_ms", began(all[i]));
            list[i].add("gc_only_percent", work[i].percent()).add("gc_only_worst_from_ms", began(work[i]));
        }
        return list;
    }

    /// In text, `lines` come first, in the same report.
    void report_windows(const Event auto& event, Moment at, std::string lines) const {
        if (!windows_.empty()) {
            std::vector<Worst> all = all_.worst(event.time());
            std::vector<Worst> work = work_.worst(event.time());
            // A stop that outlasts the event can make room for a window in one measure alone.
            all.resize(std::min(all.size(), work.size()));
            work.resize(all.size());
            if (out_.json()) {
                Json json = out_.record("mmu", event).add("at", name_of(at)).add("windows", windows_json(all, work));
                out_.write(missed_ > 0 ? json.add("missed", missed_) : json);
            } else if (all.empty()) {
                lines += "No window of minimum mutator utilisation fits in the time watched\n";
            } else {
                lines += (knows_stops_ ? windows_text("", all) : "") + windows_text(" (GC work only)", work);
                if (missed_ > 0)
                    lines += fmt::format("These may be too high: {} events or lines were missed\n", missed_);
            }
        }
        if (!lines.empty()) out_.write(heading(name, event, at) + '\n' + lines);
    }

    Output out_;
    Every every_;
    std::vector<Ns> windows_;  // empty if there is no minimum utilisation to report
    MinimumUtilisation all_{windows_};
    MinimumUtilisation work_{windows_};
    CpuPeriods cpu_;
    bool knows_stops_ = true;
    std::int64_t missed_ = 0;
};

}  // namespace mmu

GCTAP_PLUGIN(mmu::Mmu, "mmu", PLUGIN_VERSION, "CPU time of GC and mutators, and minimum mutator utilisation",
             mmu::Mmu::interval, mmu::Mmu::windows)

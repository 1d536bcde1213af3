#include <fmt/core.h>

#include <gctap/plugin.hpp>

#include "analysis/naming.hpp"
#include "spending.hpp"

namespace budget {

class Budget {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option max_pause{"max_pause", unset<Ns>, "The longest GC pause allowed"};
    static constexpr Option p99_pause{"p99_pause", unset<Ns>, "The limit on the 99th percentile of GC pauses"};
    static constexpr Option max_stop{"max_stop", unset<Ns>,
                                     "The longest standstill allowed, with time to stop and stops not for GC"};
    static constexpr auto min_mmu =
        Option{"min_mmu", unset<double>, "The least mutator utilisation allowed in any mmu_window, in percent"}.between(
            0, 100);
    static constexpr auto mmu_window = Option{"mmu_window", 100ms, "The window of min_mmu"}.between(1e3, 3600e9);
    static constexpr auto max_gcu =
        Option{"max_gcu", unset<double>, "The most of the processors that GC may use, in percent"}.between(0, 100);
    static constexpr Option max_allocation_rate{"max_allocation_rate", unset<Bytes>,
                                                "The most that may be allocated in a second, on average"};
    static constexpr Option warm_up{"warm_up", 0s, "Leave out this much of the start of each process"};
    static constexpr auto unavailable =
        Option{"unavailable", "fail", "What to do about a limit whose figure the runtime cannot give"}.one_of(
            "fail|pass");

    explicit Budget(Host& host)
        : host_(host),
          out_(host.output()),
          limits_{host.get(max_pause),  host.get(p99_pause), host.get(max_stop),           host.get(min_mmu),
                  host.get(mmu_window), host.get(max_gcu),   host.get(max_allocation_rate)},
          warm_up_(host.get(warm_up)),
          strict_(host.get(unavailable) == "fail") {
        if (!limits_.max_gcu) host.ignore<CpuSample>();
        // So that a sample of CPU time falls on the end of the warm-up.
        if (limits_.max_gcu && warm_up_ > 0s) host.tick_every(warm_up_);
        if (limits_.any() && strict_) host.require_tracing();
        if (!limits_.any()) host.log("no limit is set, so nothing is checked; set one, as in -s budget.max_pause=50ms");
    }

    void on(const ProcessStart& start) { processes_.try_emplace(start.id(), limits_, start.time(), warm_up_); }
    void on(const Unavailable& event) { add(event); }
    void on(const PauseStart& event) { add(event); }
    void on(const PauseEnd& event) { add(event); }
    void on(const CycleEnd& event) { add(event); }
    void on(const Stop& event) { add(event); }
    void on(const CpuSample& event) { add(event); }
    void on(const Lost& event) { add(event); }

    void on(const ProcessEnd& end) {
        const auto ended = processes_.extract(end.process().id());
        if (!limits_.any()) return;
        const std::vector<Check> checks = ended.mapped().checks(end.time());
        const std::int64_t missed = ended.mapped().missed();
        std::string failed;
        for (const Check& check : checks) {
            if (fails(check)) failed = joined(failed, ", ", check.limit);
        }
        if (out_.json()) {
            for (const Check& check : checks) out_.write(check_json(end, check, missed));
        } else if (!failed.empty() || ++passed_ <= most_passes_shown) {
            out_.write(table(end.process(), checks, missed));
        }
        if (!failed.empty()) host_.fail_run(joined(process_text(end.process()), " ", "failed " + failed));
    }

    void on(const OutputClose& close) {
        if (close.last() && passed_ > most_passes_shown) {
            out_.line(fmt::format("budget: {} more processes broke no limit", passed_ - most_passes_shown));
        }
    }

private:
    static constexpr int most_passes_shown = 3;

    void add(const Event auto& event) { processes_.at(event.process().id()).add(event); }

    bool fails(const Check& check) const { return check.breached() || (strict_ && check.unavailable); }

    static const char* verdict(const Check& check) {
        if (!check.measured) return "unchecked";
        return check.breached() ? "breach" : "ok";
    }

    Json check_json(const ProcessEnd& end, const Check& check, std::int64_t missed) const {
        const std::string unit = std::array{"ms", "percent", "bytes_per_s"}[static_cast<std::size_t>(check.unit)];
        Json json = out_.record("limit", end).add("limit", check.limit).add("verdict", verdict(check));
        json.add("allowed_" + unit, check.allowed).add("measured_" + unit, check.measured);
        if (check.is_minimum) json.add("window_ms", limits_.mmu_window);
        json.add("worst_at_ms", check.worst_at).add("reason", check.unmeasured);
        return missed > 0 ? json.add("missed", missed) : json;
    }

    static std::string amount(double value, Unit unit) {
        if (unit == Unit::bytes_per_s) return size_text(value) + "/s";
        return unit == Unit::ms ? fixed(value, 3) + " ms" : fixed(value, 2) + "%";
    }

    std::string table(const ProcessStart& process, const std::vector<Check>& checks, std::int64_t missed) const {
        std::string text = "budget: " + process_text(process) + '\n';
        for (const Check& check : checks) {
            std::string figure = check.unmeasured;
            if (check.measured) {
                figure = amount(*check.measured, check.unit);
                if (check.is_minimum) figure += " of " + duration_text(limits_.mmu_window);
                if (check.worst_at) figure += " at " + seconds_text(*check.worst_at);
                figure += "; the limit is " + amount(check.allowed, check.unit);
            }
            text += fmt::format("  {:<9} {:<19} {}\n", verdict(check), check.limit, figure);
        }
        if (missed > 0) text += fmt::format("  The figures may be too good: {} events or lines were missed\n", missed);
        return text;
    }

    Host host_;
    Output out_;
    Limits limits_;
    Ns warm_up_;
    bool strict_;
    std::map<std::int64_t, Spending> processes_;
    std::int64_t passed_ = 0;
};

}  // namespace budget

using budget::Budget;
GCTAP_PLUGIN(Budget, "budget", PLUGIN_VERSION, "Fails the run if pauses, utilisation or allocation break a limit",
             Budget::max_pause, Budget::p99_pause, Budget::max_stop, Budget::min_mmu, Budget::mmu_window,
             Budget::max_gcu, Budget::max_allocation_rate, Budget::warm_up, Budget::unavailable)

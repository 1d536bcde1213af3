#include <fmt/core.h>

#include <gctap/plugin.hpp>

#include "analysis/naming.hpp"
#include "spending.hpp"

namespace budget {

class Budget {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option warm_up{"warm_up", 0s, "Leave out this much of the start of each process"};
    static constexpr auto unavailable =
        Option{"unavailable", "fail",
               "What to do about a limit whose figure the runtime cannot give, or whose data is missing"}
            .one_of("fail|pass");

    explicit Budget(Host& host)
        : host_(host),
          out_(host.output()),
          limits_{host},
          warm_up_(host.get(warm_up)),
          strict_(host.get(unavailable) == "fail") {
        if (limits_.findings.empty()) {
            ignore_what_no_limit_needs();
        } else {
            depth_ = diagnosis::ask_for_evidence(host);
        }
        if (limits_.max_phase) host.want(Detail::phases);
        // So that a sample of CPU time falls on the end of the warm-up.
        if (limits_.max_gcu && warm_up_ > 0s) host.tick_every(warm_up_);
        if (strict_ || !limits_.any()) host.require_tracing();
        if (!limits_.any())
            host.fail_run("no limit is set, so nothing is checked; set one, as in -s budget.max_pause=50ms");
    }

    void on(const ProcessStart& start) { processes_.try_emplace(start.id(), limits_, start, warm_up_, depth_); }
    void on(const Unavailable& event) { add(event); }
    void on(const PauseStart& event) { add(event); }
    void on(const PauseEnd& event) { add(event); }
    void on(const CycleEnd& event) { add(event); }
    void on(const Stop& event) { add(event); }
    void on(const CpuSample& event) { add(event); }
    void on(const Stall& event) { add(event); }
    void on(const Threads& event) { add(event); }
    void on(const MemoryUse& event) { add(event); }
    void on(const OutOfMemory& event) { add(event); }
    void on(const CardCleaning& event) { add(event); }
    void on(const CardRefinement& event) { add(event); }
    void on(const AllocContexts& event) { add(event); }
    void on(const AllocationSample& event) { add(event); }
    void on(const Survivors& event) { add(event); }
    void on(const ResidentMemory& event) { add(event); }
    void on(const SettingsChanged& event) { add(event); }
    void on(const Lost& event) { add(event); }

    void on(const ProcessEnd& end) {
        auto ended = processes_.extract(end.process().id());
        if (!limits_.any()) return;
        const std::vector<Check> checks = ended.mapped().finish(end);
        const std::int64_t missed = ended.mapped().missed();
        std::string failed;
        for (const Check& check : checks) {
            if (fails(check)) failed = joined(failed, ", ", check.finding.empty() ? check.limit : check.finding);
        }
        if (out_.json()) {
            for (const Check& check : checks) out_.write(check_json(end, check, missed));
        } else if (!failed.empty() || ++passed_ <= most_passes_shown) {
            out_.write(table(end.process(), ended.mapped().zones(), checks));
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

    void ignore_what_no_limit_needs() const {
        if (!limits_.max_gcu) host_.ignore<CpuSample>();
        if (!limits_.max_allocation_rate) host_.ignore<Threads>();
        if (!limits_.on_stalls()) host_.ignore<Stall>();
        if (!limits_.on_memory_use()) host_.ignore<MemoryUse>();
        if (!limits_.max_resident) host_.ignore<ResidentMemory>();
        host_.ignore<OutOfMemory>();
        host_.ignore<CardCleaning>();
        host_.ignore<CardRefinement>();
        host_.ignore<AllocContexts>();
        host_.ignore<AllocationSample>();
        host_.ignore<Survivors>();
        host_.ignore<SettingsChanged>();
    }

    void add(const Event auto& event) { processes_.at(event.process().id()).add(event); }

    bool fails(const Check& check) const { return check.breached() || (strict_ && check.unavailable); }

    static const char* verdict(const Check& check) {
        if (!check.measured) return "unchecked";
        return check.breached() ? "breach" : "ok";
    }

    Json check_json(const ProcessEnd& end, const Check& check, std::int64_t missed) const {
        const std::string unit =
            std::array{"ms", "percent", "bytes_per_s", "bytes", "count"}[static_cast<std::size_t>(check.unit)];
        Json json = out_.record("limit", end).add("limit", check.limit).add("verdict", verdict(check));
        json.add("allowed_" + unit, check.allowed).add("measured_" + unit, check.measured);
        if (check.is_minimum) json.add("window_ms", limits_.mmu_window);
        json.add("worst_at_ms", check.worst_at).add("reason", check.unmeasured);
        if (check.worst_at) json.add("started", utc_time(end.process(), *check.worst_at));
        json.add("finding", check.finding).add("evidence", check.evidence);
        return missed > 0 ? json.add("missed", missed) : json;
    }

    static std::string amount(double value, Unit unit) {
        if (unit == Unit::bytes_per_s) return size_text(value) + "/s";
        if (unit == Unit::bytes) return size_text(value);
        if (unit == Unit::count) return fixed(value, 0);
        return unit == Unit::ms ? fixed(value, 3) + " ms" : fixed(value, 2) + "%";
    }

    std::string figure_text(const ProcessStart& process, const Zones& zones, const Check& check) const {
        if (!check.measured) return joined(check.finding, ": ", check.unmeasured);
        if (check.finding == "any") return "none";
        if (!check.finding.empty()) {
            return check.breached() ? check.finding + ": " + printable(check.evidence) : "no " + check.finding;
        }
        std::string figure = amount(*check.measured, check.unit);
        if (check.is_minimum) figure += " of " + duration_text(limits_.mmu_window);
        if (check.worst_at) figure += " at " + zones.moment_text(process, *check.worst_at);
        return figure + "; the limit is " + amount(check.allowed, check.unit);
    }

    std::string table(const ProcessStart& process, const Zones& zones, const std::vector<Check>& checks) const {
        std::size_t width = 19;
        for (const Check& check : checks) width = std::max(width, std::string_view(check.limit).size());
        std::string text = "budget: " + process_text(process) + '\n';
        for (const Check& check : checks) {
            text += fmt::format("  {:<9} {:<{}} {}\n", verdict(check), check.limit, width,
                                figure_text(process, zones, check));
        }
        return text;
    }

    Host host_;
    Output out_;
    Limits limits_;
    Ns warm_up_;
    bool strict_;
    diagnosis::Depth depth_ = diagnosis::Depth::cheap;
    std::map<std::int64_t, Spending> processes_;
    std::int64_t passed_ = 0;
};

}  // namespace budget

using budget::Budget;
namespace option = budget::option;
GCTAP_PLUGIN(Budget, "budget", PLUGIN_VERSION, "Fails the run if pauses, stalls, memory or findings break a limit",
             option::max_pause, option::p99_pause, option::max_stop, option::max_stopped_percent, option::min_mmu,
             option::mmu_window, option::max_gcu, option::max_allocation_rate, option::max_stall,
             option::max_stall_percent, option::max_phase, option::phase, option::max_heap_after_gc,
             option::max_heap_growth, option::max_full_collections, option::max_evacuation_failures,
             option::max_promotion_rate, option::max_metaspace, option::max_direct_memory, option::max_resident,
             option::max_pending_finalizers, option::findings, diagnosis::evidence_option, Budget::warm_up,
             Budget::unavailable)

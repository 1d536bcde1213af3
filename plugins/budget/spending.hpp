// Holds one process's figures against the limits.
#pragma once

#include "analysis/account.hpp"
#include "analysis/cpu_periods.hpp"
#include "analysis/zones.hpp"
#include "diagnosis/examination.hpp"
#include "heap_growth.hpp"
#include "limits.hpp"

namespace budget {

using namespace analysis;

class Spending {
public:
    /// What ends before `warm_up` does not count.
    Spending(const Limits& limits, const ProcessStart& start, Ns warm_up, diagnosis::Depth depth)
        : limits_(limits),
          from_(std::max(start.time(), warm_up)),
          account_(from_, joined_late(start) || warm_up > start.time()),
          zones_(start),
          mmu_(limits.min_mmu ? std::vector{limits.mmu_window} : std::vector<Ns>{}, from_),
          growth_(diagnosis::runtime_of(start)->traits.concurrent_cycle == diagnosis::ConcurrentCycle::only_marks) {
        if (limits.findings.empty()) return;
        ProcessStart warm = start;
        warm.raw.event.time_ns = from_.count();
        examination_.emplace(warm.joined_late(joined_late(start) || warm_up > start.time()), depth);
    }

    void add(const Unavailable& event) {
        gaps_[std::string(event.name())] = unavailable_text(event);
        if (examination_) examination_->add(event);
    }

    template <Event E>
    void add(const E& event) {
        zones_.add(event);
        if (event.time() < from_) return;
        if constexpr (requires { account_.add(event); }) account_.add(event);
        if constexpr (requires { examination_->add(event); }) {
            if (examination_) examination_->add(event);
        }
        note(event);
    }

    const Zones& zones() const { return zones_; }
    std::int64_t missed() const { return account_.whole().events_lost + account_.whole().lines_unparsed; }

    std::vector<Check> finish(const ProcessEnd& end) {
        now_ = end.time();
        check_times();
        check_stalls_and_phases();
        check_heap();
        check_other_memory();
        if (examination_) check_findings(examination_->finish(end), examination_->gaps());
        return std::move(checks_);
    }

private:
    struct Longest {
        Ns length{};
        std::optional<Ns> at;

        void add(Interval interval) {
            if (interval.length() > length) *this = {interval.length(), interval.from};
        }
    };

    void note(const Event auto& /*event*/) {}
    void note(const Stop& stop) { note_standstill(standstill_of(stop)); }
    void note(const Stall& stall) { longest_stall_.add({stall.time() - stall.duration(), stall.time()}); }
    void note(const CpuSample& sample) { cpu_.add(sample); }

    /// Samples are dropped so that nothing else has to be, and no limit counts them.
    void note(const Lost& lost) {
        if (lost.what() != Loss::output && lost.where() != "allocation samples") missed_facts_ += lost.count();
    }

    void note(const PauseEnd& pause) {
        longest_pause_.add(work_of(pause));
        note_standstill(standstill_of(pause));
        if (!limits_.max_phase) return;
        std::map<std::string, Ns> phases;
        for (const PausePhase& phase : pause.phases()) phases[phase_name(phase)] += phase.duration();
        const Ns began = work_of(pause).from;
        for (const auto& [name, length] : phases) {
            if (limits_.phase == "any" || limits_.phase == name) longest_phase_.add({began, began + length});
        }
    }

    void note(const CycleEnd& cycle) {
        growth_.add(cycle);
        full_collections_ += cycle.scope() == Scope::global && !cycle.concurrent() ? 1 : 0;
    }

    void note_standstill(Interval standstill) {
        longest_stop_.add(standstill);
        mmu_.add(standstill);
    }

    void check_times() {
        const char* pauses = PauseEnd::hook_name;
        check("max_pause", pauses, limits_.max_pause, longest_pause_);
        check("p99_pause", pauses, limits_.p99_pause, {account_.whole().pauses.percentile(99).value_or(Ns{})});
        check("max_stop", pauses, limits_.max_stop, longest_stop_);
        if (limits_.max_stopped_percent) {
            // In a log without times, or with a single pause, the pauses seem to be all of the time.
            const double share = ratio(account_.whole().stopped, now_ - from_);
            const auto gap = share > 0.995 ? "it does not show the time between its pauses" : gap_in(pauses);
            add_check({"max_stopped_percent", Unit::percent, *limits_.max_stopped_percent, 100 * share}, gap);
        }
        if (limits_.min_mmu) {
            Check mmu{.limit = "min_mmu", .unit = Unit::percent, .allowed = *limits_.min_mmu, .is_minimum = true};
            mmu.unmeasured = "it was watched for less than " + duration_text(limits_.mmu_window);
            for (const auto& worst : mmu_.worst(now_)) {
                mmu.measured = worst.percent();
                if (worst.stopped > Ns{}) mmu.worst_at = worst.from;
            }
            add_check(mmu, gap_in(pauses));
        }
        if (limits_.max_gcu) {
            add_check({"max_gcu", Unit::percent, *limits_.max_gcu, cpu_.use().percent(cpu_.use().gc), std::nullopt,
                       "too few samples of its CPU time came"},
                      gap_in(CpuSample::hook_name));
        }
    }

    void check_stalls_and_phases() {
        const Tally& tally = account_.whole();
        check("max_stall", Stall::hook_name, limits_.max_stall, longest_stall_);
        if (limits_.max_stall_percent) {
            add_check({"max_stall_percent", Unit::percent, *limits_.max_stall_percent,
                       100 * ratio(tally.stalls.total(), now_ - from_)},
                      gap_in(Stall::hook_name));
        }
        if (limits_.max_phase) {
            const auto gap = gap_in(name_of(Detail::phases));
            add_check(
                {"max_phase", Unit::ms, in_ms(*limits_.max_phase), in_ms(longest_phase_.length), longest_phase_.at},
                gap ? gap : gap_unless(!tally.phases.empty(), "their phases"));
        }
    }

    void check_heap() {
        const Tally& tally = account_.whole();
        const auto pauses = gap_in(PauseEnd::hook_name);
        const auto heap = gap_unless(tally.heap.has_value(), "the heap in use");
        check("max_allocation_rate", Unit::bytes_per_s, limits_.max_allocation_rate, tally.allocation_rate(now_),
              "no collection showed how much it allocated", pauses);
        check("max_promotion_rate", Unit::bytes_per_s, limits_.max_promotion_rate,
              tally.per_second(tally.promoted_bytes, now_), "it had no collection",
              gap_unless(tally.promoted_bytes.has_value(), "the bytes promoted"));
        check("max_heap_after_gc", Unit::bytes, limits_.max_heap_after_gc,
              tally.heap ? std::optional(tally.heap->most_used) : std::nullopt, "it had no collection", heap);
        const auto growth = growth_.finish();
        check("max_heap_growth", Unit::bytes, limits_.max_heap_growth,
              growth ? std::optional(growth->bytes) : std::nullopt, "it had too few global collections", heap);
        check("max_full_collections", Unit::count, limits_.max_full_collections, full_collections_, "", pauses);
        check("max_evacuation_failures", Unit::count, limits_.max_evacuation_failures, tally.evacuation_failures, "",
              pauses);
    }

    void check_other_memory() {
        const Tally& tally = account_.whole();
        const auto gauge = [&](const char* name, Unit unit, const auto& limit, const Gauge& figure) {
            const bool others_came = tally.metadata.most || tally.direct.most || tally.pending_finalizers.most;
            auto gap = gap_in(MemoryUse::hook_name);
            if (!gap && others_came && !figure.most) gap = "this source does not give it";
            check(name, unit, limit, figure.most, "it ended before that was measured", gap);
        };
        gauge("max_metaspace", Unit::bytes, limits_.max_metaspace, tally.metadata);
        gauge("max_direct_memory", Unit::bytes, limits_.max_direct_memory, tally.direct);
        gauge("max_pending_finalizers", Unit::count, limits_.max_pending_finalizers, tally.pending_finalizers);
        check("max_resident", Unit::bytes, limits_.max_resident, tally.resident.most,
              "it ended before that was measured", gap_in(ResidentMemory::hook_name));
    }

    void check_findings(const diagnosis::Verdict& verdict, const std::vector<diagnosis::Gap>& gaps) {
        for (const std::string& name : limits_.findings) {
            bool found = false;
            for (const diagnosis::Finding& finding : verdict.findings) {
                if (name != "any" && name != finding.name) continue;
                found = true;
                checks_.push_back({.limit = "findings",
                                   .unit = Unit::count,
                                   .measured = 1,
                                   .worst_at = finding.worst_at,
                                   .finding = std::string(finding.name),
                                   .evidence = finding.evidence});
            }
            if (found) continue;
            auto reason = gap_in(PauseEnd::hook_name);
            for (const diagnosis::Gap& gap : gaps) {
                if (gap.finding == name && !gap.thread_only) reason = printable(gap.reason);
            }
            add_check({.limit = "findings", .unit = Unit::count, .measured = 0, .finding = name}, reason);
        }
    }

    /// Why no run could give this hook or detail, if none could.
    std::optional<std::string> gap_in(const std::string& name) const {
        return gaps_.contains(name) ? std::optional(gaps_.at(name)) : std::nullopt;
    }

    /// For a figure that comes with pauses: if there were some and none had it, the source does not give it.
    std::optional<std::string> gap_unless(bool came, const std::string& figure) const {
        if (came || account_.whole().pauses.count() == 0) return gap_in(PauseEnd::hook_name);
        return "its pauses do not give " + figure;
    }

    static double number(Bytes bytes) { return static_cast<double>(bytes.count); }
    static double number(std::int64_t count) { return static_cast<double>(count); }

    template <class Limit>
    void check(const char* name, Unit unit, const std::optional<Limit>& limit, std::optional<double> measured,
               const char* unmeasured, const std::optional<std::string>& gap) {
        if (limit) add_check({name, unit, number(*limit), measured, std::nullopt, unmeasured}, gap);
    }

    void check(const char* name, const char* hook, std::optional<Ns> limit, Longest longest) {
        if (limit) add_check({name, Unit::ms, in_ms(*limit), in_ms(longest.length), longest.at}, gap_in(hook));
    }

    void add_check(Check check, std::optional<std::string> gap) {
        // What was seen can break a limit, but only all of it can keep one.
        if (!gap && missed_facts_ > 0 && !check.breached())
            gap = std::to_string(missed_facts_) + " events or lines were missed, and any of them may break it";
        check.unavailable = gap.has_value();
        if (gap || now_ < from_) {
            check.measured.reset();
            check.unmeasured = gap.value_or("it ended during the warm-up");
        }
        if (check.measured) check.unmeasured.clear();
        checks_.push_back(std::move(check));
    }

    const Limits& limits_;
    Ns from_;
    Ns now_{};
    Account account_;
    Zones zones_;
    MinimumUtilisation mmu_;
    std::optional<diagnosis::Examination> examination_;
    std::map<std::string, std::string> gaps_;
    CpuSpan cpu_;
    HeapGrowth growth_;
    Longest longest_pause_;
    Longest longest_stop_;
    Longest longest_stall_;
    Longest longest_phase_;
    std::int64_t full_collections_ = 0;
    std::int64_t missed_facts_ = 0;
    std::vector<Check> checks_;
};

}  // namespace budget

// Holds one process's figures against the limits.
#pragma once

#include "analysis/account.hpp"
#include "analysis/cpu_periods.hpp"

namespace budget {

using namespace analysis;

struct Limits {
    std::optional<Ns> max_pause;
    std::optional<Ns> p99_pause;
    std::optional<Ns> max_stop;
    std::optional<double> min_mmu;
    Ns mmu_window{};
    std::optional<double> max_gcu;
    std::optional<Bytes> max_allocation_rate;

    bool any() const { return max_pause || p99_pause || max_stop || min_mmu || max_gcu || max_allocation_rate; }
};

enum class Unit { ms, percent, bytes_per_s };

struct Check {
    const char* limit;
    Unit unit;
    double allowed;
    bool is_minimum = false;
    std::optional<double> measured;
    std::optional<Ns> worst_at;
    std::string unmeasured;    // why there is no figure
    bool unavailable = false;  // no run of this runtime could give one, however long

    bool breached() const { return measured && (is_minimum ? *measured < allowed : *measured > allowed); }
};

class Spending {
public:
    /// What ends before `warm_up` does not count.
    Spending(const Limits& limits, Ns begin, Ns warm_up)
        : limits_(limits),
          from_(std::max(begin, warm_up)),
          account_(from_, warm_up > begin),
          mmu_(limits.min_mmu ? std::vector{limits.mmu_window} : std::vector<Ns>{}, from_) {}

    void add(const Unavailable& event) { account_.add(event); }

    void add(const Event auto& event) {
        if constexpr (std::same_as<decltype(event), const PauseEnd&>) saw_pause_ = true;
        if (event.time() >= from_) count(event);
    }

    std::int64_t missed() const { return account_.whole().events_lost + account_.whole().lines_unparsed; }

    std::vector<Check> checks(Ns now) const {
        std::vector<Check> all;
        const Tally& tally = account_.whole();
        const auto timed = [&](const char* name, std::optional<Ns> limit, Ns value, std::optional<Ns> at) {
            if (!limit) return;
            all.push_back(needing(PauseEnd::hook_name, {name, Unit::ms, in_ms(*limit), false, in_ms(value), at}, now));
        };
        timed("max_pause", limits_.max_pause, longest_pause_.length, longest_pause_.at);
        timed("p99_pause", limits_.p99_pause, tally.pauses.percentile(99).value_or(Ns{}), std::nullopt);
        timed("max_stop", limits_.max_stop, longest_stop_.length, longest_stop_.at);
        if (limits_.min_mmu) {
            Check check{"min_mmu", Unit::percent, *limits_.min_mmu, true};
            check.unmeasured = "it was watched for less than " + duration_text(limits_.mmu_window);
            for (const auto& worst : mmu_.worst(now)) {
                check.measured = worst.percent();
                if (worst.stopped > Ns{}) check.worst_at = worst.from;
            }
            all.push_back(needing(PauseEnd::hook_name, check, now));
        }
        if (limits_.max_gcu) {
            const CpuUse& use = cpu_.use();
            all.push_back(needing(CpuSample::hook_name,
                                  {"max_gcu", Unit::percent, *limits_.max_gcu, false, use.percent(use.gc), std::nullopt,
                                   "too few samples of its CPU time came"},
                                  now));
        }
        if (limits_.max_allocation_rate) {
            all.push_back(needing(
                PauseEnd::hook_name,
                {"max_allocation_rate", Unit::bytes_per_s, static_cast<double>(limits_.max_allocation_rate->count),
                 false, tally.allocation_rate(now), std::nullopt, "no collection showed how much it allocated"},
                now));
        }
        return all;
    }

private:
    struct Longest {
        Ns length{};
        std::optional<Ns> at;

        void add(Interval interval) {
            if (interval.length() > length) *this = {interval.length(), interval.from};
        }
    };

    void count(const PauseEnd& pause) {
        longest_pause_.add(work_of(pause));
        count_standstill(pause);
    }
    void count(const PauseStart& pause) { account_.add(pause); }
    void count(const Stop& stop) { count_standstill(stop); }
    void count(const CpuSample& sample) { cpu_.add(sample); }
    void count(const CycleEnd& cycle) { account_.add(cycle); }
    void count(const Lost& lost) { account_.add(lost); }

    void count_standstill(const auto& event) {
        account_.add(event);
        longest_stop_.add(standstill_of(event));
        mmu_.add(standstill_of(event));
    }

    std::optional<std::string> gap_in(const std::string& hook) const {
        if (account_.gaps().contains(hook)) return account_.gaps().at(hook);
        if (hook != PauseEnd::hook_name || saw_pause_ || missed() == 0) return std::nullopt;
        return "no pause was read, and " + std::to_string(missed()) + " lines or events that may be pauses were missed";
    }

    Check needing(const char* hook, Check check, Ns now) const {
        const auto gap = gap_in(hook);
        check.unavailable = gap.has_value();
        if (check.unavailable || now < from_) {
            check.measured.reset();
            check.unmeasured = gap.value_or("it ended during the warm-up");
        }
        if (check.measured) check.unmeasured.clear();
        return check;
    }

    Limits limits_;
    Ns from_;
    Account account_;
    MinimumUtilisation mmu_;
    CpuSpan cpu_;
    Longest longest_pause_;
    Longest longest_stop_;
    bool saw_pause_ = false;
};

}  // namespace budget

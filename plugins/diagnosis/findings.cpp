// The rules. Each needs a pattern and harm, and harm is judged by work, so that a busy machine is not taken for an ill.
#include <fmt/core.h>

#include "advice.hpp"
#include "examination.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

namespace {

/// Less than this in all is no harm, however short the run.
constexpr Ns noticeable = 100ms;

std::string time_text(Ns time) {
    return time < 10s ? fixed(in_ms(time), time < 10ms ? 1 : 0) + " ms" : fixed(in_seconds(time), 1) + " s";
}
std::string percent_text(double part) { return fixed(100 * part, part < 0.1 ? 1 : 0) + "%"; }
std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }
std::string counted(std::int64_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}
std::string name_text(const std::optional<Shares::Share>& share) { return share ? share->thread : ""; }

class Rules {
public:
    using Found = std::optional<Finding>;

    Rules(const Evidence& evidence, const HeapTrend& heap, const Placement& placement, Ns now)
        : e_(evidence), heap_(heap), placement_(placement), now_(now), elapsed_(now - evidence.from) {}

    Found slow_to_stop() const {
        const Cost& waits = e_.slow_stops;
        if (!harms(waits, 0.01) && waits.longest_work < noticeable) return {};
        std::string text = fmt::format("{} waited {} for the last thread, at worst {}, while the others stood still.",
                                       counted(waits.count, "stop"), took(waits.wall), time_text(waits.longest_wall));
        const auto culprit = e_.last_to_stop.dominant();
        if (culprit)
            text += fmt::format(" {} of that wait was for this thread.", percent_text(e_.last_to_stop.part(*culprit)));
        return Finding{"slow-to-stop", waits.wall, name_text(culprit), text};
    }

    Found explicit_gc() const {
        const Triggered& asked = e_.by_program;
        const Cost cost = with_concurrent(asked);
        // A short program may well collect once or twice, say to measure its memory.
        if (!(asked.cycles >= 3 && harms(cost, 0.01, noticeable / 2)) && cost.longest_work < noticeable) return {};
        return Finding{"explicit-gc", cost.wall, name_text(asked.requesters.dominant()),
                       fmt::format("The program asked for {}. {}", counted(asked.cycles, "collection"), toll(asked))};
    }

    Found large_objects() const {
        const Triggered& large = e_.by_large_objects;
        const Cost cost = with_concurrent(large);
        if (large.cycles < 5 || !harms(cost, 0.02, noticeable / 2)) return {};
        const auto culprit = (large.requesters.total() > 0 ? large.requesters : e_.allocators).dominant();
        return Finding{"large-objects", cost.wall, name_text(culprit),
                       fmt::format("Allocations of large objects forced {}. {}", counted(large.cycles, "collection"),
                                   toll(large))};
    }

    Found allocation_hog() const {
        const auto hog = e_.allocators.dominant();
        Cost cost = card_storm() ? e_.garbage.without(e_.card_scans) : e_.garbage;
        if (e_.stalled.total() > 0) cost.add(Ns(e_.stalled.total()), Ns(e_.stalled.total()));
        // A concurrent collector is meant to use some processors; it harms when it takes many.
        const Ns beside = concurrent_cost(e_.concurrent - e_.by_program.concurrent - e_.by_large_objects.concurrent);
        if (ratio(beside, elapsed_) >= 0.2) cost.add(beside, beside);
        if (!hog || e_.garbage.count < 5 || !harms(cost, 0.08, 2 * noticeable)) return {};
        const double part = e_.allocators.part(*hog);
        return Finding{
            "allocation-hog", scaled(cost.wall, part), hog->thread,
            fmt::format("This thread allocated {} ({}/s), {} of all. Collecting the garbage took {}.",
                        bytes_text(hog->amount), size_text(static_cast<double>(hog->amount) / in_seconds(elapsed_)),
                        percent_text(part), took(cost.wall))};
    }

    Found heap_growth() const {
        const auto growth = heap_.growth(now_);
        if (!growth) return {};
        std::string text = fmt::format("The heap in use after collections rose steadily from {} to {} in {} ({}/s).",
                                       bytes_text(growth->from_bytes), bytes_text(growth->to_bytes),
                                       time_text(growth->during.length()), size_text(growth->per_second()));
        if (const auto limit = growth->limit_bytes) {
            const double left = static_cast<double>(std::max<std::int64_t>(*limit - growth->to_bytes, 0));
            text += fmt::format(" That is {} of the {} allowed; at this rate the rest lasts {} s.",
                                percent_text(ratio(Ns(growth->to_bytes), Ns(*limit))), bytes_text(*limit),
                                fixed(left / growth->per_second(), 1));
        }
        // What it costs is the collection of what stayed, as opposed to garbage.
        const Ns others = e_.garbage.wall + e_.by_large_objects.pauses.wall;
        return Finding{"heap-growth", std::max(e_.unasked.wall - others, e_.futile.wall), "", text};
    }

    Found card_storm() const {
        const Cost& scans = e_.card_scans;
        const Cost& refining = e_.refinement;
        const Cost cost{std::max(scans.count, refining.count), scans.wall + refining.wall, scans.work + refining.work};
        if (cost.count < 3 || !harms(cost, 0.04)) return {};
        std::string text;
        if (scans.count > 0) {
            text = fmt::format("{} scanned {} cards each, on average. {} took {}.", counted(scans.count, "collection"),
                               e_.scanned_cards / scans.count, e_.scans_timed ? "The scans" : "Their pauses",
                               took(scans.wall));
        }
        if (refining.count > 0) {
            text =
                joined(text, " ",
                       fmt::format("Refining {} cards between pauses took {}.", e_.refined_cards, took(refining.wall)));
        }
        return Finding{"card-storm", cost.wall, "", text};
    }

    Found cpu_throttled() const {
        if (e_.throttled < noticeable || ratio(e_.throttled, elapsed_) < 0.05) return {};
        // The count is the whole cgroup's, so this process must show that it was among those held back.
        const double used = e_.cpu.percent(e_.cpu.gc + e_.cpu.mutators).value_or(0) / 100;
        const Ns in_pauses = std::min(e_.cpu_wait, e_.throttled);
        const bool stretched = in_pauses >= noticeable && ratio(in_pauses, elapsed_) >= 0.02 && used >= 0.25;
        if (used < 0.8 && !stretched) return {};
        return Finding{
            "cpu-throttled", used >= 0.8 ? std::min(e_.throttled, elapsed_) : in_pauses, "",
            fmt::format("A quota of {} processors held its cgroup back for {}, summed over CPUs, in {}. It used {} of "
                        "the quota itself. Of {} in GC pauses, {} went in waiting for a CPU.",
                        fixed(e_.cpu.processors.value_or(0), 2), time_text(e_.throttled), time_text(elapsed_),
                        percent_text(used), time_text(e_.pauses.wall), time_text(e_.cpu_wait))};
    }

    Found allocation_stall() const {
        const Cost& stalls = e_.stalls;
        if (!harms(stalls, 0.02) && stalls.longest_work < noticeable) return {};
        std::string text =
            fmt::format("{} for the collector to free memory took {} in all, at worst {}.",
                        counted(stalls.count, "wait"), time_text(stalls.wall), time_text(stalls.longest_wall));
        for (const auto& held : e_.stalled.top(1)) {
            text += fmt::format(" \"{}\" waited most: {}.", held.thread, took(Ns(held.amount)));
        }
        return Finding{"allocation-stall", stalls.wall, name_text(e_.allocators.dominant()), text};
    }

    Found numa_remote() const {
        const std::int64_t placed = placement_.local + placement_.foreign;
        const bool idle = e_.cpu.period > 0s && e_.cpu.gc + e_.cpu.mutators < std::max(2 * noticeable, elapsed_ / 20);
        if (placement_.foreign < 4 || placement_.foreign < placed / 3 || idle) return {};
        return Finding{"numa-remote", std::nullopt, "",
                       fmt::format("{} of {} regions lie on NUMA nodes where no mutator may run, so each cache miss on "
                                   "them crosses to another node.",
                                   placement_.foreign, placed)};
    }

    Found gc_thrash() const {
        const Cost& futile = e_.futile;
        if (futile.count >= 5 && harms(futile, 0.2, 2 * noticeable)) {
            return Finding{"gc-thrash", futile.wall, "",
                           fmt::format("{} freed little of a nearly full heap, and took {}.",
                                       counted(futile.count, "pause"), took(futile.wall))};
        }
        const Ns beside = concurrent_cost(e_.concurrent - e_.by_program.concurrent);
        const Cost all =
            Cost{e_.unasked.count, e_.unasked.wall + beside, e_.unasked.work + beside}.without(e_.card_scans);
        if (all.count < 10 || !harms(all, 0.5, 5 * noticeable)) return {};
        return Finding{"gc-thrash", all.wall, "",
                       fmt::format("The collector ran more than the program: it took {}, with {}.", took(all.wall),
                                   counted(all.count, "pause"))};
    }

private:
    /// Whether the work came to `part` of the time. A busy machine stretches the whole run too, so work that took twice
    /// that part both of the clock and of the process's CPU time harms as well.
    bool harms(const Cost& cost, double part, Ns least = noticeable) const {
        if (cost.work < least) return false;
        const double more = std::min(2 * part, part + 0.1);
        return ratio(cost.work, elapsed_) >= part ||
               (ratio(cost.wall, elapsed_) >= more && ratio(cost.work, e_.pauses.work + e_.cpu.mutators) >= more);
    }

    /// The CPU time of concurrent cycles of this total length, as time of all the processors.
    Ns concurrent_cost(Ns length) const {
        const Ns cpu = std::max(e_.cpu.gc - e_.pause_cpu, Ns{});
        return std::min(length,
                        scaled(cpu, ratio(length, e_.concurrent) / std::max(1.0, e_.cpu.processors.value_or(1))));
    }

    Cost with_concurrent(const Triggered& by) const {
        Cost cost = by.pauses;
        cost.wall += concurrent_cost(by.concurrent);
        cost.work += concurrent_cost(by.concurrent);
        return cost;
    }

    std::string toll(const Triggered& by) const {
        std::string text =
            fmt::format("Pauses took {}, at worst {}.", took(by.pauses.wall), time_text(by.pauses.longest_wall));
        const Ns beside = concurrent_cost(by.concurrent);
        return beside >= 1ms ? text + fmt::format(" Concurrent work took the processors for {}.", took(beside)) : text;
    }

    std::string took(Ns time) const {
        return fmt::format("{} ({} of the time)", time_text(time), percent_text(ratio(time, elapsed_)));
    }

    const Evidence& e_;
    const HeapTrend& heap_;
    const Placement& placement_;
    Ns now_;
    Ns elapsed_;
};

}  // namespace

std::vector<Finding> findings_of(const Evidence& evidence, const HeapTrend& heap, const Placement& placement,
                                 std::string_view collector, Ns now) {
    const Rules rules(evidence, heap, placement, now);
    std::vector<Finding> all;
    for (const auto rule : {&Rules::slow_to_stop, &Rules::explicit_gc, &Rules::allocation_hog, &Rules::large_objects,
                            &Rules::heap_growth, &Rules::card_storm, &Rules::cpu_throttled, &Rules::allocation_stall,
                            &Rules::numa_remote, &Rules::gc_thrash}) {
        auto found = (rules.*rule)();
        if (!found) continue;
        found->advice = advice_for(found->name, collector);
        all.push_back(std::move(*found));
    }
    std::stable_sort(all.begin(), all.end(), [](const Finding& a, const Finding& b) { return a.cost > b.cost; });
    return all;
}

}  // namespace diagnosis

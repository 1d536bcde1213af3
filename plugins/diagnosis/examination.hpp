// Watches one process, and says what hurts it. doctor prints this, and report shows it.
#pragma once

#include <gctap/host.hpp>

#include "analysis/ledger.hpp"
#include "heap_trend.hpp"

namespace diagnosis {

/// How much evidence is gathered, and so how much the traced process pays.
enum class Depth { cheap, moderate, full };

inline constexpr auto evidence_option =
    Option{"evidence", "full",
           "What to gather: moderate leaves out cards; cheap also leaves out NUMA, and who was waited for or asked"}
        .one_of("cheap|moderate|full");

/// Reads evidence_option, and asks the host for that much.
Depth ask_for_evidence(const Host& host);

struct Finding {
    const char* name;
    std::optional<Ns> cost;
    std::string thread;  // to blame
    std::string evidence;
    std::string advice;

    Json json(Json record = {}) const;
};

/// What could not be looked for, and why.
struct Gap {
    std::string finding;
    bool thread_only = false;  // it can be found, but not the thread to blame
    std::string reason;

    auto operator<=>(const Gap&) const = default;
    Json json(Json record = {}) const;
};

/// How many of the heap's regions lie on nodes where no mutator may run.
struct Placement {
    std::int64_t local = 0;
    std::int64_t foreign = 0;
};

/// The findings of the stretch that ends `now`, costliest first.
std::vector<Finding> findings_of(const Evidence& evidence, const HeapTrend& heap, const Placement& placement,
                                 std::string_view collector, Ns now);

class Examination {
public:
    Examination(const ProcessStart& start, Depth depth);

    void add(const Unavailable& event);
    void add(const PauseEnd& pause);
    void add(const CycleEnd& cycle);
    void add(const Stop& stop);
    void add(const Stall& stall);
    void add(const Threads& threads);
    void add(const CardCleaning& cards);
    void add(const CardRefinement& cards);
    void add(const AllocContexts& contexts);
    void add(const CpuSample& sample);
    void add(const Lost& lost);

    const Evidence& whole() const { return whole_; }

    /// The evidence since the last call.
    Evidence end_interval(Ns now) { return std::exchange(interval_, Evidence{.from = now}); }

    /// Call before the last findings, for what was waiting for a sample that will not come.
    void finish() { weigh_waits(std::nullopt); }

    std::vector<Finding> findings(const Evidence& evidence, Ns now) const {
        return findings_of(evidence, heap_, placement_, collector_, now);
    }

    std::vector<Gap> gaps() const;

private:
    struct Wait {
        Ns length;
        std::string thread;
    };

    void both(const auto& change) {
        change(whole_);
        change(interval_);
    }

    void add_wait(std::optional<Ns> length, std::string_view thread);
    void weigh_waits(std::optional<double> running);
    void add_collection(const auto& event);
    bool is_futile(const PauseEnd& pause) const;

    std::string collector_;
    Evidence whole_;
    Evidence interval_;
    HeapTrend heap_;
    Placement placement_;
    Ledger ledger_;
    std::map<std::string, std::string> unavailable_;  // the reason, by hook or detail

    std::vector<Wait> waits_;  // for threads to stop, since the last sample of CPU time
    bool knows_waits_ = false;
    CpuSpan cpu_;
    Ns paused_since_sample_{};
    std::optional<Ns> throttled_;
    std::optional<std::int64_t> heap_used_;
    std::optional<std::int64_t> collected_cycle_;
    Cost last_pause_;
    Ns stalled_since_cycle_{};
    bool avoids_full_pauses_ = false;  // it has run a local or a concurrent cycle
};

}  // namespace diagnosis

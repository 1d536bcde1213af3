// What a rule is given to judge.
#pragma once

#include "evidence.hpp"
#include "finding.hpp"
#include "memory.hpp"
#include "phrases.hpp"
#include "runtime.hpp"

namespace diagnosis {

using namespace std::chrono_literals;

/// A cost harms if it comes to both.
struct Harm {
    double share;  // of the time
    Ns total;      // however short the run
};

/// The causes of collections that nothing special brought about.
inline constexpr Causes ordinary_causes{Cause::garbage, Cause::survivors, Cause::old_generation};

/// One stretch of one process, under judgement.
class Case {
public:
    Case(const Evidence& facts, const Memory& state, const Runtime& its_runtime, Ns end, bool alive);

    /// Whether this time, by the clock alone, comes to the harm.
    bool reaches(Ns time, Harm harm) const;

    /// Whether the work comes to the harm. A busy machine stretches the whole run too, so work that took twice that
    /// share both of the clock and of the process's CPU time harms as well. Large harm counts by the clock alone.
    bool harms(const Cost& cost, Harm harm) const;
    bool is_large(const Cost& cost) const;

    /// Whether the pauses are known to have done little, and to have waited for a CPU most of their time.
    bool only_waited_for_cpu() const;

    /// The CPU time of its concurrent cycles, and of the threads that were made to assist them, as time of all the
    /// processors.
    Ns concurrent_cost(const Entry& entry) const;

    /// Its stops, and its concurrent work.
    Cost cost_of(const Entry& entry) const;

    /// "153 ms (5.8% of the time)"
    std::string took(Ns time) const;

    /// What a cause's collections took, as sentences and as numbers.
    std::string cost_text(const Entry& entry) const;
    static Json figures_of(const Entry& entry);

    /// Whether an earlier rule has made this finding.
    bool has_found(std::string_view name) const;

    /// 0 if it is unknown.
    std::int64_t heap_limit() const { return memory.heap.limit().value_or(0); }

    /// Whether some finding has shown that memory is never let go, so that no size would be enough.
    bool leaks() const { return leaks_in_whole_run || has_found("heap-growth") || has_found("soft-references"); }

    const Evidence& evidence;
    const Memory& memory;
    const Runtime& runtime;
    Ns now;
    Ns length{};   // 0 if it is unknown
    Ns elapsed{};  // what harm is measured against: the length, or less if only a part of the stretch shows the harm
    bool runs_on;  // the process has not ended
    bool leaks_in_whole_run = false;
    LostTime unclaimed;
    std::map<Cause, std::string_view> claimed;  // with the first finding that did
    std::vector<Finding> found;                 // by earlier rules
};

}  // namespace diagnosis

// What the doctor says.
#pragma once

#include <map>

#include "lost_time.hpp"
#include "shares.hpp"

namespace diagnosis {

/// What a remedy costs, at most.
struct Price {
    std::int64_t more_memory_bytes = 0;
    Ns longest_pause{};
};

/// A change that has been tried on this problem, with values worked out for this process.
struct Remedy {
    std::vector<std::string> flags;
    std::string code;                                // for a runtime that is tuned by a call
    std::map<std::string, std::string> environment;  // for one that is tuned by variables
    std::string text;                                // that offers it; it ends the finding's advice
    Price price;

    /// Whether they have a flag, a variable or a call in common, whatever its values.
    bool overlaps(const Remedy& other) const;

    bool empty() const { return flags.empty() && code.empty() && environment.empty(); }

    /// As a shell takes it before a command: "GOGC=400 GOMEMLIMIT=2GiB".
    std::string environment_text() const;

    /// Adds its flags, variables or code.
    Json settings_json(Json json = {}) const;
    Json json() const;
};

struct Finding {
    std::optional<Ns> cost;
    std::string thread;  // to blame
    std::string evidence;
    std::string advice;
    Remedy remedy;
    Json figures;
    std::optional<Code> code;
    bool fatal = false;
    bool has_happened = false;  // it is fatal, and no forecast
    bool has_no_end = false;    // it grows until the process dies, which is worse than any cost
    bool is_secondary = false;  // the other findings bring it about, whichever they are
    std::string_view name;
    std::optional<Interval> during;  // if the harm was in one stretch
    std::optional<Ns> worst_at;      // when its longest stop began

    Json json(Json record = {}) const;
};

/// One cause's line of the ledger.
struct LedgerLine {
    Cause cause;
    Ns stopped{};
    Ns stalled{};
    std::optional<Ns> concurrent_cpu;
    std::string_view finding;  // that explains it

    Json json() const;
};

struct Verdict {
    Ns duration{};
    std::vector<Finding> findings;   // what is fatal first, then by cost, with each cause before its symptoms
    std::vector<LedgerLine> ledger;  // by stopped time
    std::int64_t missed = 0;
    std::vector<std::string> checked;  // if there is no finding: what was looked at, and what grew
};

/// What could not be looked for, and why.
struct Gap {
    std::string finding;       // or "stack", for the code behind all findings
    bool thread_only = false;  // it can be found, but not the thread to blame
    std::string reason;

    /// A reason that the user can do something about goes on to say what, after a semicolon.
    bool can_be_closed() const { return reason.find("; ") != std::string::npos; }

    auto operator<=>(const Gap&) const = default;
    Json json(Json record = {}) const {
        return record.add("name", finding).add("thread_only", thread_only).add("reason", reason);
    }
};

}  // namespace diagnosis

// A verdict in the words that the doctor and the page both show.
#pragma once

#include <set>

#include "analysis/words.hpp"
#include "analysis/zones.hpp"
#include "finding.hpp"
#include "long_stops.hpp"

namespace diagnosis {

inline constexpr Ns default_long_pause = std::chrono::milliseconds(100);

/// "explicit-gc, thread "main", cost 120 ms"
std::string headline(const Finding& finding);

struct FindingWords {
    FindingWords(const Finding& finding, const ProcessStart& process, const Zones& zones);

    std::string heading;            // the headline, and the stretch in which the harm was
    std::vector<std::string> code;  // the class, and the frames that matter
    Facts advice;

    Json json() const;
};

/// When a stop began, what it was for, and where its time went.
std::string stop_sentence(const StopDetail& stop, const ProcessStart& process, const Zones& zones);

/// What stands in place of findings: why pauses are unknown, and what was checked.
Facts grounds_of(const Verdict& verdict, const std::optional<std::string>& why_pauses_are_unknown);

/// What was missed, and each reason for not looking that the user can do something about. A gap whose reason has been
/// `said` is left out.
Facts caveats_on(const std::vector<Finding>& findings, std::int64_t missed, const std::set<Gap>& gaps,
                 const std::optional<std::string>& said = std::nullopt);

}  // namespace diagnosis

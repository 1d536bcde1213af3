#include "compare/conclusion.h"

#include <fmt/core.h>

#include <algorithm>

#include "compare/wording.h"

namespace gctap::compare {
namespace {

/// What the later side gains and loses, each in a phrase. Leaks and what is fatal come first.
struct Balance {
    explicit Balance(const Differences& differences) {
        for (const FindingChange& finding : differences.findings) {
            const std::string name = printable(finding.name);
            const bool is_grave = finding.fatal || finding.unbounded;
            if (finding.turned_fatal) {
                losses.push_back(name + " is fatal in more runs");
            } else if (is_grave && finding.before == 0) {
                losses.push_back(name + ", which may be a leak, is new");
            } else if (is_grave && finding.change == "went") {
                gains.push_back(
                    name + (finding.fatal ? ", which was fatal, is gone" : ", which may have been a leak, is gone"));
            } else if (finding.change == "came") {
                doubts.push_back(name + " is new");
            }
        }
        is_gravely_worse = !losses.empty();
        is_gravely_better = !gains.empty();
        for (const Difference& each : differences.figures) {
            const std::string phrase =
                fmt::format("{} from {} to {}", each.figure->label, value_text(each.figure->name, each.before),
                            value_text(each.figure->name, each.after));
            if (each.verdict == Verdict::better) {
                gains.push_back(phrase);
            } else if (is_price(each)) {
                (each.verdict == Verdict::worse ? losses : doubts).push_back(phrase);
            }
        }
    }

    std::vector<std::string> gains;
    std::vector<std::string> losses;
    std::vector<std::string> doubts;  ///< other new findings, and costs that have doubled within the noise
    bool is_gravely_worse = false;    ///< by a leak, or a fatal finding
    bool is_gravely_better = false;
};

/// Where figures disagree, stopped time decides, unless stalls have only taken its place.
std::string_view better_side(const Differences& differences, const Balance& balance) {
    if (balance.is_gravely_worse) return "before";
    if (balance.is_gravely_better) return "after";
    if (balance.gains.empty() != balance.losses.empty()) return balance.losses.empty() ? "after" : "before";
    const auto lost_time_is = [&](Verdict verdict) {
        return differences.is("stopped_percent", verdict) || differences.is("paused_percent", verdict);
    };
    if (lost_time_is(Verdict::better) && !differences.is("stall_percent", Verdict::worse)) return "after";
    if (lost_time_is(Verdict::worse) && !differences.is("stall_percent", Verdict::better)) return "before";
    return "neither";
}

const char* opening(const Differences& differences, const Balance& balance, std::string_view better, bool is_whole) {
    if (better != "neither") return better == "after" ? "After is better." : "Before is better.";
    if (!is_whole) return "There is no verdict, as the runs after failed or could not be checked.";
    if (!balance.gains.empty()) return "Neither side is better in all.";
    const bool is_same =
        std::ranges::all_of(differences.figures, [](const Difference& each) { return each.verdict == Verdict::same; });
    return is_same ? "No figure differs by enough to matter." : "Neither side is shown to be better.";
}

}  // namespace

Conclusion conclusion_of(const Differences& differences, bool is_whole) {
    const Balance balance(differences);
    Conclusion conclusion{better_side(differences, balance), {}};
    conclusion.sentences.emplace_back(opening(differences, balance, conclusion.better, is_whole));
    const auto list = [&](const char* lead, const std::vector<std::string>& phrases) {
        if (!phrases.empty()) conclusion.sentences.push_back(fmt::format("{}: {}.", lead, joined(phrases, "; ")));
    };
    if (conclusion.better == "before") {
        list("What after loses", balance.losses);
        list("What it gains for that", balance.gains);
        if (!is_whole)
            conclusion.sentences.emplace_back("No gain is credited, as the runs after failed or could not be checked.");
        return conclusion;
    }
    list("What after gains", balance.gains);
    list("The price", balance.losses);
    list("Perhaps worse, but not proved", balance.doubts);
    if (conclusion.better == "after" && balance.losses.empty() && balance.doubts.empty())
        conclusion.sentences.emplace_back("No figure is shown to be worse.");
    return conclusion;
}

}  // namespace gctap::compare

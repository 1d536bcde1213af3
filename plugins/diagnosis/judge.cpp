#include "judge.hpp"

#include "checked.hpp"
#include "rules.hpp"

namespace diagnosis {
namespace {

void apply_rules(Case& c) {
    for (const Rule& rule : rules) {
        const Decision claims = rule.decide(c);
        if (!claims) continue;
        Finding& finding = c.found.emplace_back(rule.describe(c));
        finding.name = rule.name;
        for (const Cause cause : *claims) {
            c.unclaimed[cause] = {};
            c.claimed.try_emplace(cause, rule.name);
        }
        const auto& longest = c.evidence.longest;
        if (!longest || finding.worst_at) continue;
        const auto owner = c.claimed.find(longest->cause);
        if (finding.name == (owner != c.claimed.end() ? owner->second : std::rbegin(rules)->name))
            finding.worst_at = longest->detail.time;
    }
}

std::vector<LedgerLine> ledger_of(const Case& c) {
    const Evidence& evidence = c.evidence;
    std::vector<LedgerLine> lines;
    for (std::size_t index = 0; index < cause_names.size(); ++index) {
        const auto cause = static_cast<Cause>(index);
        const Entry& entry = evidence.lost[cause];
        LedgerLine line{cause, entry.stopped.wall, entry.stalled.wall};
        if (evidence.cpu.period > Ns{} || evidence.cpu.gc > Ns{})
            line.concurrent_cpu = evidence.concurrent_cpu(entry.concurrent);
        if (c.claimed.contains(cause)) line.finding = c.claimed.at(cause);
        if (line.stopped > Ns{} || line.stalled > Ns{} || line.concurrent_cpu > Ns{}) lines.push_back(line);
    }
    std::stable_sort(lines.begin(), lines.end(),
                     [](const LedgerLine& a, const LedgerLine& b) { return a.stopped > b.stopped; });
    return lines;
}

const Rule& rule_of(const Finding& finding) { return *std::ranges::find(rules, finding.name, &Rule::name); }

bool is_symptom_of(const Finding& finding, const Finding& cause) {
    return std::ranges::count(rule_of(finding).symptom_of, cause.name) > 0;
}

// A rule's causes all come before it in the order of rules, so moving causes up comes to an end.
void rank(std::vector<Finding>& findings) {
    const auto key = [](const Finding& each) {
        return std::tuple(each.has_happened, each.fatal, each.has_no_end, !each.is_secondary, each.cost);
    };
    std::stable_sort(findings.begin(), findings.end(),
                     [&](const Finding& a, const Finding& b) { return key(a) > key(b); });
    for (auto each = findings.begin(); each != findings.end();) {
        const auto cause =
            std::find_if(each + 1, findings.end(), [&](const Finding& other) { return is_symptom_of(*each, other); });
        if (cause == findings.end()) {
            ++each;
            continue;
        }
        cause->fatal = cause->fatal || each->fatal;
        std::rotate(each, cause, cause + 1);
    }
}

/// Any pause can lose its processor for a time slice, so no price promises less.
constexpr Ns least_priced_pause = 5ms;

std::string price_text(const Price& price, Ns longest_now) {
    const bool is_longer = price.longest_pause > std::max(longest_now + longest_now / 10, least_priced_pause);
    const std::string memory = price.more_memory_bytes >= megabyte
                                   ? fmt::format("up to {} more memory", bytes_text(price.more_memory_bytes))
                                   : "no more memory";
    if (longest_now == Ns{}) return fmt::format("The price: {}.", memory);
    return fmt::format(
        "The price: {}, and {}.", memory,
        is_longer ? fmt::format("pauses of up to {}, from {}", time_text(price.longest_pause), time_text(longest_now))
                  : "pauses that are no longer than now");
}

/// Advice that names some of a remedy's flags must name them all, or it would offer another remedy than was priced.
std::string other_flags_text(const Finding& finding) {
    std::vector<std::string> others = finding.remedy.flags;
    const auto is_named = [&](const std::string& flag) { return finding.advice.find(flag) != std::string::npos; };
    if (std::erase_if(others, is_named) == 0 || others.empty()) return "";
    std::string text;
    for (const std::string& flag : others) text = joined(text, " and ", flag);
    return "Set " + text + " too.";
}

/// A report gives each setting one value: that of the finding which ranks first.
void offer_remedies(std::vector<Finding>& findings, Ns longest_now) {
    for (auto each = findings.begin(); each != findings.end(); ++each) {
        Remedy& remedy = each->remedy;
        if (remedy.empty()) continue;
        const auto first =
            std::find_if(findings.begin(), each, [&](const Finding& other) { return other.remedy.overlaps(remedy); });
        if (first != each) {
            remedy = {};
            append(each->advice, fmt::format("The settings for {} bear on this too, so try those first.", first->name));
            continue;
        }
        remedy.price.longest_pause = std::max({remedy.price.longest_pause, longest_now, least_priced_pause});
        append(each->advice, remedy.text);
        append(each->advice, other_flags_text(*each));
        append(each->advice, price_text(remedy.price, longest_now));
    }
}

void add_worst_stretch(Case& whole, const WorstStretch& worst, const Subject& subject) {
    const bool is_large = ratio(worst.window.stopped, worst.window.window) >= large_harm.share;
    if (!is_large || worst.to - worst.evidence.from >= whole.now - whole.evidence.from) return;
    Case c(worst.evidence, subject.memory, subject.runtime, worst.to, subject.runs_on);
    c.leaks_in_whole_run = whole.leaks();
    // Unlike a whole log, a stretch can truly be all stops.
    if (whole.length > Ns{}) c.elapsed = c.length = worst.to - worst.evidence.from;
    // Its whole slices must not dilute the window's share.
    const Ns all = worst.evidence.lost.total().stopped.wall;
    if (c.elapsed > Ns{} && ratio(all, c.elapsed) < large_harm.share)
        c.elapsed = scaled(worst.window.window, ratio(all, worst.window.stopped));
    apply_rules(c);
    for (Finding& finding : c.found) {
        if (whole.has_found(finding.name) || rule_of(finding).span == Span::whole_run) continue;
        finding.during = {worst.evidence.from, worst.to};
        if (finding.during->length() > worst.window.window) {
            append(finding.evidence,
                   fmt::format("In the worst {} s of this stretch, the program was stopped for {}% of the time.",
                               worst.window.window / 1s, fixed(100 - worst.window.percent(), 1)));
        }
        whole.found.push_back(std::move(finding));
    }
}

}  // namespace

Verdict judge(const Evidence& evidence, const std::optional<WorstStretch>& worst, const Subject& subject, Ns now) {
    Case c(evidence, subject.memory, subject.runtime, now, subject.runs_on);
    apply_rules(c);
    if (worst) add_worst_stretch(c, *worst, subject);
    rank(c.found);
    offer_remedies(c.found, evidence.pauses.longest_wall);
    std::vector<std::string> checked = c.found.empty() ? what_was_checked(c) : std::vector<std::string>();
    return {now - evidence.from, std::move(c.found), ledger_of(c), evidence.missed, std::move(checked)};
}

std::vector<Gap> gaps_given(const std::map<std::string, std::string>& unavailable) {
    std::vector<Gap> gaps;
    for (const Rule& rule : rules) {
        if (unavailable.contains(rule.needs)) {
            gaps.push_back({rule.name, false, unavailable.at(rule.needs)});
        } else if (rule.needs_for_thread != nullptr && unavailable.contains(rule.needs_for_thread)) {
            gaps.push_back({rule.name, true, unavailable.at(rule.needs_for_thread)});
        }
    }
    for (const char* source : {name_of(Detail::stacks), name_of(Detail::sampling)}) {
        if (unavailable.contains(source) && (gaps.empty() || gaps.back().finding != "stack"))
            gaps.push_back({"stack", false, unavailable.at(source)});
    }
    return gaps;
}

std::vector<std::string_view> finding_names() {
    std::vector<std::string_view> names;
    for (const Rule& rule : rules) names.emplace_back(rule.name);
    return names;
}

}  // namespace diagnosis

#include "verdict_words.hpp"

#include "phrases.hpp"

namespace diagnosis {

std::string headline(const Finding& finding) {
    std::string text(finding.name);
    if (finding.fatal) text += " (fatal)";
    if (!finding.thread.empty()) text += fmt::format(", thread \"{}\"", printable(finding.thread));
    if (finding.cost && !finding.fatal) text += fmt::format(", cost {} ms", fixed(in_ms(*finding.cost), 0));
    return text;
}

FindingWords::FindingWords(const Finding& finding, const ProcessStart& process, const Zones& zones)
    : heading(headline(finding)) {
    if (const auto& during = finding.during)
        heading +=
            fmt::format(", in the {} from {}", time_text(during->length()), zones.moment_text(process, during->from));
    if (const auto& blamed = finding.code) {
        code = stack_lines(blamed->stack);
        if (!blamed->object_class.empty()) code.insert(code.begin(), printable(blamed->object_class) + ", allocated");
    }
    std::string flags;
    for (const std::string& flag : finding.remedy.flags) flags = joined(flags, " ", flag);
    advice = {{"Try", finding.advice}, {"Flags", flags}, {"Environment", finding.remedy.environment_text()}};
    std::erase_if(advice, [](const Fact& fact) { return fact.text.empty(); });
}

Json FindingWords::json() const {
    return Json().add("heading", heading).add_texts("code", code).add("advice", facts_json(advice));
}

std::string stop_sentence(const StopDetail& stop, const ProcessStart& process, const Zones& zones) {
    std::string parts;
    if (stop.time_to_stop) {
        parts = ms(*stop.time_to_stop) + " reaching the stop";
        const bool waited = !stop.last_thread.empty() && *stop.time_to_stop > stop.stopped / 10;
        if (waited) parts += fmt::format(" (last: \"{}\")", stop.last_thread);
    }
    const char* work = !stop.cycle ? " in the operation" : stop.not_running ? " GC work" : " in the pause";
    parts = joined(parts, ", ", ms(stop.work) + work);
    if (stop.not_running > Ns{})
        parts +=
            ", " + ms(*stop.not_running) + (stop.waited_for_cpu ? " waiting for a CPU" : " with no GC thread running");
    if (stop.blocked > Ns{}) parts += ", " + ms(*stop.blocked) + " blocked";
    if (stop.rest > stop.stopped / 100) parts += ", " + ms(stop.rest) + " other";
    const std::string what = joined(zones.moment_text(process, stop.time), ", ", joined(stop.kind, ": ", stop.cause));
    return printable(fmt::format("{} ms at {}: {}", ms(stop.stopped), what, parts));
}

Facts grounds_of(const Verdict& verdict, const std::optional<std::string>& why_pauses_are_unknown) {
    Facts facts;
    if (verdict.findings.empty() && why_pauses_are_unknown)
        facts.push_back({"Pauses are unknown", *why_pauses_are_unknown});
    std::string checked;
    for (const std::string& sentence : verdict.checked) append(checked, sentence);
    if (!checked.empty()) facts.push_back({"Checked", checked});
    return facts;
}

Facts caveats_on(const std::vector<Finding>& findings, std::int64_t missed, const std::set<Gap>& gaps,
                 const std::optional<std::string>& said) {
    std::map<std::string, std::string> by_reason;
    for (const Gap& gap : gaps) {
        if (findings.empty() && gap.reason == said) continue;
        // A thread or a line is missed only where there is a finding to blame it for.
        const auto lacks_it = [&](const Finding& found) {
            return gap.thread_only ? found.name == gap.finding && found.thread.empty() : !found.code;
        };
        const bool is_blame = gap.thread_only || gap.finding == "stack";
        if (!gap.can_be_closed() || (is_blame && std::none_of(findings.begin(), findings.end(), lacks_it))) continue;
        std::string& names = by_reason[gap.reason];
        names = joined(
            names, ", ",
            gap.finding == "stack" ? "lines of code" : (gap.thread_only ? "the thread behind " : "") + gap.finding);
    }
    Facts facts;
    if (missed > 0) facts.push_back({"There may be more", fmt::format("{} events or lines were missed", missed)});
    for (const auto& [reason, names] : by_reason)
        facts.push_back({"Not looked for", fmt::format("{} ({})", names, reason)});
    return facts;
}

}  // namespace diagnosis

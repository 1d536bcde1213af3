// The doctor's text form.
#pragma once

#include <fmt/core.h>

#include <gctap/reports.hpp>
#include <set>

#include "analysis/naming.hpp"
#include "diagnosis/examination.hpp"
#include "diagnosis/phrases.hpp"

namespace doctor {

using namespace diagnosis;
using namespace std::chrono_literals;

/// The heading's line, without its rank.
inline std::string headline(const Finding& finding) {
    std::string text(finding.name);
    if (finding.fatal) text += " (fatal)";
    if (!finding.thread.empty()) text += fmt::format(", thread \"{}\"", printable(finding.thread));
    if (finding.cost && !finding.fatal) text += fmt::format(", cost {} ms", fixed(in_ms(*finding.cost), 0));
    return text;
}

inline std::string findings_text(const ProcessStart& process, const std::vector<Finding>& findings) {
    const std::string indent = "     ";
    std::string text;
    int rank = 0;
    for (const Finding& finding : findings) {
        text += fmt::format("  {}. {}", ++rank, headline(finding));
        if (const auto& during = finding.during)
            text += fmt::format(", in the {} from {}", time_text(during->length()), moment_text(process, during->from));
        text += '\n' + paragraph(indent, finding.evidence);
        if (const auto& code = finding.code) {
            if (!code->object_class.empty()) text += indent + "  " + printable(code->object_class) + ", allocated\n";
            text += stack_text(code->stack, indent + "  ");
        }
        text += paragraph(indent + "Try: ", finding.advice);
        std::string flags;
        for (const std::string& flag : finding.remedy.flags) flags = joined(flags, " ", flag);
        if (!flags.empty()) text.append(indent).append("Flags: ").append(flags).append("\n");
        if (!finding.remedy.environment.empty())
            text.append(indent).append("Environment: ").append(finding.remedy.environment_text()).append("\n");
    }
    return text;
}

/// Where one kind of lost time went. It is left out if it is small and no finding rests on it. Causes of under a
/// twentieth share one line, so that the lines add up.
inline std::string ledger_text(const Verdict& verdict, const char* title, const auto& time_of) {
    std::vector<std::pair<Ns, std::string>> rows;
    Ns total{};
    for (const LedgerLine& line : verdict.ledger) {
        total += time_of(line);
        rows.emplace_back(time_of(line),
                          names_of(line.cause).text + (line.finding.empty() ? "" : fmt::format(" ({})", line.finding)));
    }
    const bool explains = std::any_of(verdict.ledger.begin(), verdict.ledger.end(), [&](const LedgerLine& line) {
        return !line.finding.empty() && time_of(line) > total / 2;
    });
    if (!explains && total < std::max<Ns>(verdict.duration / 20, std::chrono::milliseconds(100))) return "";
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::string text = fmt::format("  {} {} ms:\n", title, fixed(in_ms(total), 0));
    Ns rest = total;
    for (const auto& [time, what] : rows) {
        if (time < total / 20) break;
        text += fmt::format("  {:>9} ms  {}\n", fixed(in_ms(time), 0), what);
        rest -= time;
    }
    return in_ms(rest) >= 0.5 ? text + fmt::format("  {:>9} ms  the rest\n", fixed(in_ms(rest), 0)) : text;
}

inline std::string ledger_text(const Verdict& verdict, bool knows_stops) {
    return ledger_text(verdict, knows_stops ? "Stopped for" : "Paused for",
                       [](const LedgerLine& line) { return line.stopped; }) +
           ledger_text(verdict, "Threads stalled for", [](const LedgerLine& line) { return line.stalled; }) +
           ledger_text(verdict, "GC threads ran beside the program for",
                       [](const LedgerLine& line) { return line.concurrent_cpu.value_or(Ns{}); });
}

inline std::string stop_text(const ProcessStart& process, const StopDetail& stop) {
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
    const std::string what = joined(moment_text(process, stop.time), ", ", joined(stop.kind, ": ", stop.cause));
    return "    " + printable(fmt::format("{} ms at {}: {}", ms(stop.stopped), what, parts)) + '\n';
}

/// Why there is no verdict.
inline std::string unknown_pauses_text(const std::string& reason) {
    return paragraph("  Pauses are unknown: ", reason);
}

/// A line for each reason that the user can do something about.
inline std::string gaps_text(const std::set<Gap>& gaps, const std::vector<Finding>& findings) {
    std::map<std::string, std::string> by_reason;
    for (const Gap& gap : gaps) {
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
    std::string text;
    for (const auto& [reason, names] : by_reason)
        text += paragraph("  Not looked for: ", fmt::format("{} ({})", names, reason));
    return text;
}

}  // namespace doctor

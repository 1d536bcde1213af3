// The doctor's text form.
#pragma once

#include <fmt/core.h>

#include <gctap/reports.hpp>
#include <set>

#include "analysis/naming.hpp"
#include "diagnosis/examination.hpp"

namespace doctor {

using namespace diagnosis;

/// Lines of at most 116 columns. The first begins with `lead`, and the others are indented as far.
inline std::string paragraph(std::string lead, std::string_view raw) {
    const std::string safe = printable(raw);
    const std::size_t room = 116 - lead.size();
    std::string lines;
    for (std::string_view rest = safe; !rest.empty(); lead.assign(lead.size(), ' ')) {
        std::size_t end = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
        if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
        lines.append(lead).append(rest.substr(0, end)) += '\n';
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return lines;
}

inline std::string findings_text(const std::vector<Finding>& findings) {
    std::string text;
    int rank = 0;
    for (const Finding& finding : findings) {
        text += fmt::format("  {}. {}", ++rank, finding.name);
        if (!finding.thread.empty()) text += fmt::format(", thread \"{}\"", printable(finding.thread));
        if (finding.cost) text += fmt::format(", cost {} ms", fixed(in_ms(*finding.cost), 0));
        text += '\n' + paragraph("     ", finding.evidence) + paragraph("     Try: ", finding.advice);
    }
    return text;
}

inline std::string standstill_text(const Standstill& still) {
    std::string parts;
    if (still.time_to_stop) {
        parts = ms(*still.time_to_stop) + " reaching the stop";
        const bool waited = !still.last_thread.empty() && *still.time_to_stop > still.stopped / 10;
        if (waited) parts += fmt::format(" (last: \"{}\")", still.last_thread);
    }
    parts = joined(parts, ", ", ms(still.work) + (still.cycle ? " GC work" : " work not for GC"));
    if (still.cpu_wait) parts += ", " + ms(*still.cpu_wait) + " waiting for a CPU";
    if (still.rest > still.stopped / 100) parts += ", " + ms(still.rest) + " other";
    const std::string what = joined(still.kind, ": ", still.cause);
    return "    " +
           printable(
               fmt::format("{} ms at {}: {}", ms(still.stopped), joined(seconds_text(still.time), ", ", what), parts)) +
           '\n';
}

/// A line for each reason.
inline std::string gaps_text(const std::set<Gap>& gaps) {
    std::map<std::string, std::string> by_reason;
    for (const Gap& gap : gaps) {
        std::string& names = by_reason[gap.reason];
        names = joined(names, ", ", (gap.thread_only ? "the thread behind " : "") + gap.finding);
    }
    std::string text;
    for (const auto& [reason, names] : by_reason) {
        text += printable(fmt::format("  Not looked for: {} ({})", names, reason)) + '\n';
    }
    return text;
}

}  // namespace doctor

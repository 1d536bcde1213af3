// Lays a verdict's words out for a terminal.
#pragma once

#include <fmt/core.h>

#include <gctap/reports.hpp>

#include "diagnosis/examination.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/verdict_words.hpp"

namespace doctor {

using namespace diagnosis;
using namespace std::chrono_literals;

inline std::string facts_text(const Facts& facts, const std::string& indent = "  ") {
    std::string text;
    for (const auto& [label, fact] : facts) text += paragraph(indent + label + ": ", fact);
    return text;
}

inline std::string findings_text(const std::vector<Finding>& findings, const ProcessStart& process,
                                 const Zones& zones) {
    const std::string indent = "     ";
    std::string text;
    int rank = 0;
    for (const Finding& finding : findings) {
        const FindingWords words(finding, process, zones);
        text += fmt::format("  {}. {}\n{}", ++rank, words.heading, paragraph(indent, finding.evidence));
        for (const std::string& line : words.code) text += fmt::format("{}  {}\n", indent, line);
        // Settings stay on one line, to be copied.
        for (const Fact& fact : words.advice)
            text += fact.label == "Try" ? facts_text({fact}, indent)
                                        : fmt::format("{}{}: {}\n", indent, fact.label, fact.text);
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

}  // namespace doctor

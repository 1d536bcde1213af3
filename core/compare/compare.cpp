#include "compare/compare.h"

#include <algorithm>
#include <filesystem>

#include "compare/comparison.h"
#include "compare/wording.h"
#include "system/error.h"

namespace gctap::compare {
namespace {

std::string comparison_text(const Comparison& comparison) {
    std::string text;
    for (const Pair& pair : comparison.pairs) {
        text += "compare: " + printable(heading_of(pair, comparison)) + '\n';
        for (const std::string& sentence : pair.conclusion.sentences) text += "  " + sentence + '\n';
        text += differences_text(pair.differences, "before", "after");
    }
    for (const std::string& note : comparison.notes) text += printable(note) + '\n';
    return text;
}

std::string comparison_json(const Comparison& comparison) {
    std::string lines;
    const auto write = [&](const Json& json) { lines += json.str() + '\n'; };
    for (const Pair& pair : comparison.pairs) {
        const auto record = [&](const char* type) { return Json().add("type", type).add("title", pair.title); };
        const Differences& differences = pair.differences;
        Json json =
            record("pair").add("runs_before", pair.before.runs.size()).add("runs_after", pair.after.runs.size());
        write(json.add("better", pair.conclusion.better).add("verdict", joined(pair.conclusion.sentences, " ")));
        for (const Difference& each : differences.figures) write(difference_json(record("difference"), each));
        for (const NotCompared& each : differences.not_compared) {
            write(record("not_compared").add("name", each.figure->name).add("reason", each.reason));
        }
        for (const FindingChange& each : differences.findings) write(finding_json(record("finding_change"), each));
        for (const SiteChange& each : differences.sites) write(site_json(record("site_change"), each));
    }
    for (const std::string& note : comparison.notes) write(Json().add("type", "note").add("text", note));
    return lines;
}

/// Says what is worse and what could not be checked, and returns whether there is any.
bool fails_gate(const Comparison& comparison) {
    bool any = !comparison.gaps.empty();
    for (const std::string& gap : comparison.gaps) fmt::print(stderr, "gctap: cannot pass: {}\n", printable(gap));
    for (const Pair& pair : comparison.pairs) {
        const std::vector<std::string> names = pair.differences.worse();
        if (names.empty()) continue;
        fmt::print(stderr, "gctap: worse{}: {}\n", pair.title.empty() ? "" : " in " + printable(pair.title),
                   joined(names, ", "));
        any = true;
    }
    return any;
}

void check_page_flags(const CompareFlags& flags) {
    for (const std::string& side : {flags.before, flags.after}) {
        std::error_code ignored;
        if (side == "-" || std::filesystem::is_other(side, ignored)) {
            throw Error("--html reads each side twice, so {} must be a file or a folder, not a pipe", side);
        }
    }
    require_page_replaceable(flags.html);
}

}  // namespace

int compare_command(const CompareFlags& flags) try {
    if (!flags.html.empty()) check_page_flags(flags);
    std::vector<std::string> window;
    if (!flags.from.empty()) window.push_back("--from=" + flags.from);
    if (!flags.to.empty()) window.push_back("--to=" + flags.to);
    Replayer replayer(window);
    Side before = replayer.read_side(flags.before);
    Side after = replayer.read_side(flags.after);
    Comparison comparison = compare_sides(flags.before, std::move(before), flags.after, std::move(after));
    if (!window.empty())
        comparison.notes.push_back("Only a part of each run is compared: " + joined(window, " ") + ".");
    const auto has_figures = [](const Pair& pair) { return !pair.differences.figures.empty(); };
    if (std::ranges::none_of(comparison.pairs, has_figures)) throw Error("no figure is known on both sides");

    fmt::print("{}", flags.format == "json" ? comparison_json(comparison) : comparison_text(comparison));
    if (std::fflush(stdout) != 0) throw system_failure("write to stdout");
    if (!flags.html.empty()) write_page(comparison, replayer, flags.html);
    return flags.fail_on_worse && fails_gate(comparison) ? 1 : 0;
} catch (const Interrupted& interrupted) {
    return 128 + interrupted.signal;
}

}  // namespace gctap::compare

#include "compare/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gctap::compare {
namespace {

double percent_of_change(double ratio) { return 100 * (ratio - 1); }

std::optional<double> ratio_of(const Difference& difference) {
    return difference.before > 0 ? std::optional(difference.after / difference.before) : std::nullopt;
}

std::string change_text(double ratio) {
    if (ratio >= 10) return fmt::format("{:.0f}x", ratio);
    return fmt::format("{:+}%", std::lround(percent_of_change(ratio)));
}

/// Of an interval that spans a factor of 100, only a bound that excludes no change says anything.
std::string interval_text(const RatioInterval& interval) {
    if (interval.high < 100 * interval.low) return change_text(interval.low) + " to " + change_text(interval.high);
    if (interval.low > 1) return change_text(interval.low) + " or more";
    return interval.high < 1 ? change_text(interval.high) + " or less" : "too wide";
}

/// A large ratio between small values is the same, which would puzzle a reader without the reason.
std::string verdict_text(const Difference& difference) {
    const double change = std::abs(difference.after - difference.before);
    const bool looks_large = change > 0.2 * difference.before && change < difference.figure->least_difference;
    return std::string(name_of(difference.verdict)) +
           (difference.verdict == Verdict::same && looks_large ? " (too small to matter)" : "");
}

Cells figure_cells(const Difference& difference) {
    const std::string_view name = difference.figure->name;
    // A utilisation is judged by the share that the program did not get, which a ratio of its own would contradict.
    const auto ratio = difference.figure->is_utilisation() ? std::nullopt : ratio_of(difference);
    return {std::string(difference.figure->label),
            value_text(name, difference.before),
            value_text(name, difference.after),
            ratio ? change_text(*ratio) : "",
            difference.interval ? interval_text(*difference.interval) : "",
            verdict_text(difference)};
}

void add_not_compared(std::vector<std::string>& lines, const std::vector<NotCompared>& figures) {
    std::map<std::string_view, std::vector<std::string>> by_reason;
    for (const NotCompared& each : figures) by_reason[each.reason].emplace_back(each.figure->label);
    for (const auto& [reason, labels] : by_reason)
        lines.push_back(fmt::format("Not compared ({}): {}", reason, joined(labels, "; ")));
}

void add_findings(std::vector<std::string>& lines, const std::vector<FindingChange>& findings) {
    for (const std::string_view change : {"went", "came", "stayed", "unclear"}) {
        std::vector<std::string> names;
        for (const FindingChange& finding : findings) {
            if (finding.change != change) continue;
            names.push_back(printable(finding.name) + (finding.turned_fatal && finding.before > 0 ? " (turned fatal)"
                                                       : finding.fatal                            ? " (fatal)"
                                                                                                  : ""));
            if (change == "unclear")
                names.back() += fmt::format(" ({} before, {} after)", finding.before, finding.after);
        }
        if (names.empty()) continue;
        lines.push_back(fmt::format("Findings {}: {}",
                                    change == "unclear" ? "in some runs" : "that " + std::string(change),
                                    joined(names, ", ")));
    }
}

std::string_view unit_of(const SiteChange& site) {
    if (site.name.profile == "live") return "bytes";
    return site.name.profile == "triggers" ? "collections_per_s" : "bytes_per_s";
}

std::vector<SiteRows> site_rows(const std::vector<SiteChange>& sites) {
    std::vector<SiteRows> tables;
    std::string_view profile;
    for (const SiteChange& site : sites) {
        const SiteName& name = site.name;
        if (std::exchange(profile, name.profile) != name.profile) {
            const char* measure = profile == "live"       ? "what survived, old garbage included"
                                  : profile == "triggers" ? "the collections that began there"
                                                          : "allocation";
            tables.push_back({fmt::format("Sites that changed most, by {}", measure), {}});
        }
        std::string place = name.function.empty() ? "(unnamed)" : name.function;
        if (!name.file.empty()) place += " (" + name.file + (site.line > 0 ? fmt::format(":{})", site.line) : ")");
        if (name.file.empty() && site.line > 0) place += fmt::format(" (line {})", site.line);
        if (!name.object_class.empty()) place.insert(0, name.object_class + " at ");
        tables.back().rows.push_back(
            {value_text(unit_of(site), site.before), value_text(unit_of(site), site.after), printable(place)});
    }
    return tables;
}

}  // namespace

std::string value_text(std::string_view figure, double value) {
    if (figure.ends_with("percent")) return fixed(value, 2) + "%";
    if (figure.ends_with("bytes")) return size_text(value);
    if (figure.ends_with("bytes_per_s")) return size_text(value) + "/s";
    if (figure.ends_with("per_s")) return fixed(value, 1) + "/s";
    return value >= 1000 ? fixed(value / 1000, 2) + " s" : fixed(value, value >= 1 ? 1 : 3) + " ms";
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view between) {
    std::string text;
    for (const std::string& part : parts) text.append(&part != parts.data() ? between : "").append(part);
    return text;
}

DifferenceWords::DifferenceWords(const Differences& differences) : sites(site_rows(differences.sites)) {
    for (const Difference& each : differences.figures) figures.push_back(figure_cells(each));
    add_not_compared(remarks, differences.not_compared);
    add_findings(remarks, differences.findings);
}

std::string differences_text(const Differences& differences, std::string_view before, std::string_view after) {
    DifferenceWords words(differences);
    const bool has_intervals = std::ranges::any_of(words.figures, [](const Cells& row) { return !row[4].empty(); });
    words.figures.insert(words.figures.begin(), Cells{"", std::string(before), std::string(after), "change",
                                                      has_intervals ? "interval" : "", "verdict"});
    std::string text;
    for (const Cells& row : words.figures) {
        text += fmt::format("  {:<14} {:>12} {:>12} {:>7}{:>{}}  {}\n", row[0], row[1], row[2], row[3], row[4],
                            has_intervals ? 17 : 1, row[5]);
    }
    for (const std::string& remark : words.remarks) text += "  " + remark + '\n';
    for (const SiteRows& table : words.sites) {
        text += "  " + table.title + ":\n";
        for (const Cells& row : table.rows) text += fmt::format("{:>29} {:>12}  {}\n", row[0], row[1], row[2]);
    }
    return text;
}

Json difference_json(Json json, const Difference& difference) {
    json.add("figure", difference.figure->name).add("label", difference.figure->label);
    json.add("before", difference.before).add("after", difference.after).add("verdict", name_of(difference.verdict));
    if (const auto ratio = ratio_of(difference)) json.add("change_percent", percent_of_change(*ratio));
    if (const auto& interval = difference.interval) {
        json.add("low_percent", percent_of_change(interval->low))
            .add("high_percent", percent_of_change(interval->high));
    }
    return json;
}

Json finding_json(Json json, const FindingChange& finding) {
    json.add("finding", finding.name).add("change", finding.change).add("severity", finding.fatal ? "fatal" : "harm");
    return json.add("runs_before", finding.before).add("runs_after", finding.after);
}

Json site_json(Json json, const SiteChange& site) {
    Json frame = Json().add("function", site.name.function).add("file", site.name.file);
    if (site.line > 0) frame.add("line", site.line);
    json.add("profile", site.name.profile).add("class", site.name.object_class);
    if (!frame.empty()) json.add("stack", std::vector{frame});
    return json.add("unit", unit_of(site)).add("before", site.before).add("after", site.after);
}

}  // namespace gctap::compare

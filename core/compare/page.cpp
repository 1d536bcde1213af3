#include <fstream>
#include <gctap/named_file.hpp>
#include <nlohmann/json.hpp>
#include <numeric>

#include "compare/comparison.h"
#include "compare/wording.h"
#include "system/error.h"
#include "system/files.h"

namespace gctap::compare {
namespace {

using Record = nlohmann::json;

constexpr NamedFile page_kind{"a page that gctap compare wrote", "<!DOCTYPE html>", R"(id="data">{"comparison":)"};

bool is_device_or_pipe(const std::string& file) {
    std::error_code ignored;
    return std::filesystem::is_other(file, ignored);
}

/// The index of the run whose share of pauses is the median.
std::size_t typical_run(const Runs& runs) {
    std::vector<std::size_t> order(runs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
        const auto paused = runs[index].values.find("paused_percent");
        return paused != runs[index].values.end() ? paused->second : 0;
    });
    return order[order.size() / 2];
}

/// The report of the typical run; of several processes with its title, the one with the most to show.
Record report_of(const Program& program, Replayer& replayer) {
    const std::size_t run = typical_run(program.runs);
    const Files& files = program.sources[run];
    const std::string& title = program.runs[run].title;
    // A log can hold several runs, which come in order.
    auto earlier =
        std::count(program.sources.begin(), program.sources.begin() + static_cast<std::ptrdiff_t>(run), files);
    std::ifstream records(replayer.replay({"--format=json", "--tracers=report"}, files));
    Record chosen;
    std::size_t longest = 0;
    for (std::string line; std::getline(records, line);) {
        Record record = Record::parse(line);
        if (record.value("type", "") != "report") continue;
        if (title.empty() && earlier-- == 0) return record;
        if (record.value("title", record.value("command", "")) != title || line.size() <= longest) continue;
        longest = line.size();
        chosen = std::move(record);
    }
    return chosen;
}

Record pair_data(const Pair& pair, Replayer& replayer) {
    Record data{
        {"title", pair.title}, {"before_runs", pair.before.runs.size()}, {"after_runs", pair.after.runs.size()}};
    for (const char* list : {"differences", "findings_gone", "findings_new", "sites"}) data[list] = Record::array();
    for (const Difference& difference : pair.differences.figures) {
        data["differences"].push_back(Record::parse(difference_json({}, difference).str()));
    }
    for (const FindingChange& finding : pair.differences.findings) {
        if (finding.change == "went") data["findings_gone"].push_back(finding.name);
        if (finding.change == "came") data["findings_new"].push_back(finding.name);
    }
    for (const SiteChange& site : pair.differences.sites) {
        if (site.name.profile == "allocated") data["sites"].push_back(Record::parse(site_json({}, site).str()));
    }
    for (const auto& [side, program] : {std::pair{"before", &pair.before}, {"after", &pair.after}}) {
        if (Record report = report_of(*program, replayer); !report.is_null()) data[side] = std::move(report);
    }
    return data;
}

}  // namespace

void require_page_replaceable(const std::string& file) {
    if (!is_device_or_pipe(file)) page_kind.require_replaceable(file);
}

void write_page(const Comparison& comparison, Replayer& replayer, const std::string& file) {
    Record data{{"before", comparison.before}, {"after", comparison.after}, {"notes", comparison.notes}};
    for (const Pair& pair : comparison.pairs) data["pairs"].push_back(pair_data(pair, replayer));
    std::string script;
    for (const char c : Record{{"comparison", data}}.dump(-1, ' ', false, Record::error_handler_t::replace)) {
        script += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    }

    const Files& any = comparison.pairs.front().before.sources.front();
    std::string page = read_file(replayer.replay({"--tracers=report"}, any), SIZE_MAX).value_or("");
    constexpr std::string_view opening = R"(<script type="application/json" id="data">)";
    const std::size_t tag = page.find(opening);
    if (tag == std::string::npos) throw Error("the plugin report gave no page for {}", any.front());
    const std::size_t begin = tag + opening.size();
    page.replace(begin, page.find("</script>", begin) - begin, script);
    if (!is_device_or_pipe(file)) return page_kind.replace(file, page);
    if (!(std::ofstream(file) << page << std::flush)) throw system_failure("write " + file);
}

}  // namespace gctap::compare

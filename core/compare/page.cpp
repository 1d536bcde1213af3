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

/// The reports of the processes that make up one of a program's runs.
std::vector<Record> reports_of(const Program& program, std::size_t run, Replayer& replayer) {
    const Files& files = program.sources[run];
    const std::string& title = program.runs[run].title;
    // A log can hold several runs, which come in order.
    auto earlier =
        std::count(program.sources.begin(), program.sources.begin() + static_cast<std::ptrdiff_t>(run), files);
    std::ifstream records(replayer.replay({"--format=json", "--tracers=report"}, files));
    std::vector<Record> reports;
    for (std::string line; std::getline(records, line);) {
        Record record = Record::parse(line);
        if (record.value("type", "") != "report") continue;
        if (title.empty() ? earlier-- == 0 : record.value("title", record.value("command", "")) == title)
            reports.push_back(std::move(record));
    }
    return reports;
}

/// Replays each run of one side at most once.
class Reports {
public:
    Reports(const Program& program, Replayer& replayer)
        : program_(program), replayer_(replayer), typical_(typical_run(program.runs)) {}

    /// Of several processes in the typical run, the one with the most to show.
    Record typical() {
        const std::vector<Record>& reports = of_run(typical_);
        const auto longest =
            std::ranges::max_element(reports, {}, [](const Record& each) { return each.dump().size(); });
        return longest != reports.end() ? *longest : Record();
    }

    /// The finding as a run has it, which is the typical run if it can be. It is null if none has it so.
    Record finding(const std::string& name, bool fatal) {
        const auto has_it = [&](const Measurement& run) {
            return run.findings.contains(name) && run.findings.at(name).fatal == fatal;
        };
        const Runs& runs = program_.runs;
        const std::size_t run = has_it(runs[typical_]) ? typical_ : std::ranges::find_if(runs, has_it) - runs.begin();
        if (run == runs.size()) return {};
        for (const Record& report : of_run(run)) {
            for (const Record& each : report.at("findings")) {
                if (each.at("finding") == name && (each.at("severity") == "fatal") == fatal) return each;
            }
        }
        return {};
    }

private:
    const std::vector<Record>& of_run(std::size_t run) {
        if (!by_run_.contains(run)) by_run_[run] = reports_of(program_, run, replayer_);
        return by_run_[run];
    }

    const Program& program_;
    Replayer& replayer_;
    std::size_t typical_;
    std::map<std::size_t, std::vector<Record>> by_run_;
};

Record pair_data(const Pair& pair, const Comparison& comparison, Replayer& replayer) {
    const DifferenceWords words(pair.differences);
    Record data{{"heading", heading_of(pair, comparison)},
                {"title", pair.title},
                {"before_runs", pair.before.runs.size()},
                {"after_runs", pair.after.runs.size()},
                {"better", pair.conclusion.better},
                {"verdict", pair.conclusion.sentences},
                {"remarks", words.remarks}};
    for (const char* list : {"differences", "findings", "sites"}) data[list] = Record::array();
    for (std::size_t row = 0; row < words.figures.size(); ++row) {
        const Json json = difference_json({}, pair.differences.figures[row]).add_texts("cells", words.figures[row]);
        data["differences"].push_back(Record::parse(json.str()));
    }
    for (const SiteRows& table : words.sites) data["sites"].push_back({{"title", table.title}, {"rows", table.rows}});
    Reports before(pair.before, replayer);
    Reports after(pair.after, replayer);
    if (Record report = before.typical(); !report.is_null()) data["before"] = std::move(report);
    if (Record report = after.typical(); !report.is_null()) data["after"] = std::move(report);
    for (const FindingChange& change : pair.differences.findings) {
        Record record = Record::parse(finding_json({}, change).str());
        for (const auto& [side, reports] : {std::pair{"after", &after}, {"before", &before}}) {
            record["side"] = side;
            record["example"] = reports->finding(change.name, change.fatal);
            if (!record["example"].is_null()) break;
        }
        data["findings"].push_back(std::move(record));
    }
    return data;
}

}  // namespace

void require_page_replaceable(const std::string& file) {
    if (!is_device_or_pipe(file)) page_kind.require_replaceable(file);
}

void write_page(const Comparison& comparison, Replayer& replayer, const std::string& file) {
    Record data{{"before", comparison.before}, {"after", comparison.after}, {"notes", comparison.notes}};
    for (const Pair& pair : comparison.pairs) data["pairs"].push_back(pair_data(pair, comparison, replayer));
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

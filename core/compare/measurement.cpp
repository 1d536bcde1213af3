#include "compare/measurement.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "compare/figures.h"

namespace gctap::compare {
namespace {

using Record = nlohmann::json;

std::optional<double> number(const Record& record, const char* path) {
    const Record::json_pointer pointer(path);
    return record.contains(pointer) ? std::optional(record.at(pointer).get<double>()) : std::nullopt;
}

std::int64_t pid_of(const Record& record) { return record.value("pid", std::int64_t{0}); }

Change settings_in(const Record& record) {
    return {record.value("flags", std::vector<std::string>()), record.value("code", ""),
            record.value("environment", Environment())};
}

std::optional<std::int64_t> bytes_in(const Record& record, const char* key) {
    return record.contains(key) ? std::optional(record.at(key).get<std::int64_t>()) : std::nullopt;
}

/// Of a time in RFC 3339 and UTC, with milliseconds; 0 if it is not one.
double ms_since_1970(const std::string& time) {
    std::tm parts{};
    const char* rest = strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
    return rest != nullptr ? 1000 * static_cast<double>(timegm(&parts)) + std::strtod(rest, nullptr) : 0;
}

class Reader {
public:
    void add(Record record) {
        const std::string type = record.value("type", "");
        if (type == "summary") {
            add_process(record);
        } else if (type == "unavailable" && record.value("plugin", "") == "summary") {
            unavailable_[pid_of(record)].insert(record.value("name", ""));
        } else if (type == "cycle") {
            // The CPU time of an increment of marking counts again in the next cycle.
            const auto percent = number(record, "/gcu_percent");
            if (!percent || record.value("kind", "").ends_with("increment")) return;
            cycles_.push_back({pid_of(record), record.value("t_ms", 0.0), *percent * record.value("period_ms", 0.0)});
        } else if (record.value("at", "") == "exit") {
            last_records_.push_back(std::move(record));
        }
    }

    std::vector<Measurement> finish() {
        for (const Cycle& cycle : cycles_) {
            Measurement* process = process_at(cycle.pid, cycle.end_ms);
            if (process != nullptr) process->values["gcu_percent"] += cycle.percent_ms / process->duration_ms;
        }
        for (const Record& record : last_records_) {
            Measurement* process = process_at(pid_of(record), record.value("t_ms", 0.0));
            if (process == nullptr) continue;
            if (record["type"] == "mmu") add_utilisation(*process, record);
            if (record["type"] == "finding") add_finding(*process, record);
            if (record["type"] == "site") add_site(*process, record);
            if (record["type"] == "size" || record["type"] == "sizing") add_size(process->sizing, record);
        }
        return std::move(processes_);
    }

private:
    struct Cycle {
        std::int64_t pid;
        double end_ms;
        double percent_ms;
    };

    void add_process(const Record& summary) {
        const std::set<std::string> unavailable = std::exchange(unavailable_[pid_of(summary)], {});
        const double duration = summary.value("duration_ms", 0.0);
        if (duration <= 0) return;
        ends_.emplace(std::pair(pid_of(summary), summary.value("t_ms", 0.0)), processes_.size());
        Measurement& process = processes_.emplace_back();
        process.title = summary.value("title", summary.value("command", ""));
        process.runtime = summary.value("runtime", "");
        if (summary.contains("collector")) process.collectors.insert(summary.value("collector", ""));
        process.duration_ms = duration;
        process.began_ms = ms_since_1970(summary.value("started", ""));
        process.allocation_estimated = summary.value("allocation_estimated", false);
        process.ran_out_of_memory = summary.contains("out_of_memory");
        process.ending_known = summary.value("ending", "unknown") != "unknown";
        if (const int status = summary.value("exit_status", 0); status != 0)
            process.bad_ending = "exited with status " + std::to_string(status);
        if (const int signal = summary.value("signal", 0); signal != 0)
            process.bad_ending = "died of signal " + std::to_string(signal);
        process.missed = summary.value("events_lost", std::int64_t{0}) + summary.value("lines_unparsed", 0);

        const auto take = [&](std::string_view figure, const char* path, double scale = 1) {
            if (const auto value = number(summary, path)) process.values[figure] = *value * scale;
        };
        if (number(summary, "/pauses/count") == 0) process.values["pause_max_ms"] = 0;
        if (!unavailable.contains("stall")) process.values["stall_percent"] = 0;
        take("stopped_percent", "/stopped_ms", 100 / duration);
        take("paused_percent", "/pauses/total_ms", 100 / duration);
        take("stall_percent", "/stalls/total_ms", 100 / duration);
        take("pause_p50_ms", "/pauses/p50_ms");
        take("pause_p99_ms", "/pauses/p99_ms");
        take("pause_max_ms", "/pauses/max_ms");
        take("allocation_bytes_per_s", "/allocation_bytes_per_s");
        take("max_resident_bytes", "/peak_resident_bytes");
        take("heap_after_gc_bytes", "/heap_after_gc/used_bytes");
    }

    /// Processes can share a pid, or have none. A process's last records bear the time of its end.
    Measurement* process_at(std::int64_t pid, double time_ms) {
        const auto end = ends_.lower_bound({pid, time_ms});
        return end != ends_.end() && end->first.first == pid ? &processes_[end->second] : nullptr;
    }

    static void add_utilisation(Measurement& process, const Record& record) {
        for (const Record& window : record.at("windows")) {
            const auto percent = number(window, "/percent");
            if (percent && window.at("window_ms") == 100) process.values["mmu_100ms_percent"] = *percent;
            if (percent && window.at("window_ms") == 1000) process.values["mmu_1s_percent"] = *percent;
        }
    }

    static void add_finding(Measurement& process, const Record& record) {
        process.findings.emplace(
            record.value("finding", ""),
            Finding{record.value("severity", "") == "fatal", record.value("rank", 0),
                    settings_in(record.value("remedy", Record::object())), record.value("unbounded", false)});
    }

    static void add_size(Sizing& sizing, const Record& record) {
        if (record["type"] == "size") {
            return sizing.sizes.push_back({record.at("heap_bytes"), settings_in(record),
                                           number(record, "/stopped_percent"), bytes_in(record, "memory_limit_bytes")});
        }
        sizing.today_bytes = bytes_in(record, "today_bytes");
        if (const auto most = number(record, "/heap_bytes"))
            sizing.predicted_bytes = std::llround(std::sqrt(*most * record.value("least_heap_bytes", *most)));
        sizing.refusal = record.value("reason", "");
    }

    /// Sites come largest first.
    static void add_site(Measurement& process, const Record& record) {
        const Record stack = record.value("stack", Record::array());
        const auto own = std::ranges::find_if(stack, [](const Record& frame) { return !frame.contains("builtin"); });
        const Record frame = own != stack.end() ? *own : stack.empty() ? Record::object() : stack.front();
        const SiteName name{record.value("profile", ""), record.value("class", ""), frame.value("function", ""),
                            frame.value("file", "")};
        Site& site = process.sites.emplace(name, Site{0, frame.value("line", 0)}).first->second;
        site.amount += record.value("bytes", record.value("collections", 0.0));
    }

    std::vector<Measurement> processes_;
    std::map<std::pair<std::int64_t, double>, std::size_t> ends_;  // by pid and time
    std::map<std::int64_t, std::set<std::string>> unavailable_;    // by pid, until its summary comes
    std::vector<Cycle> cycles_;
    std::vector<Record> last_records_;
};

}  // namespace

void Measurement::add(const Measurement& other) {
    if (duration_ms == 0) {
        *this = other;
        return;
    }
    const double weight = other.duration_ms / (duration_ms + other.duration_ms);
    for (const Figure& figure : figures) {
        const auto ours = values.find(figure.name);
        const auto theirs = other.values.find(figure.name);
        if (ours == values.end() && theirs == other.values.end()) continue;
        const double a = ours != values.end() ? ours->second : 0;
        const double b = theirs != other.values.end() ? theirs->second : 0;
        if (figure.kind == Kind::rate) {
            // Among processes of one runtime, one that lacks a rate which another has is one that never collected.
            values[figure.name] = a + weight * (b - a);
        } else if (theirs != other.values.end() && (ours == values.end() || figure.cost(b) > figure.cost(a))) {
            values[figure.name] = b;
        }
    }
    duration_ms += other.duration_ms;
    collectors.insert(other.collectors.begin(), other.collectors.end());
    for (const auto& [name, finding] : other.findings)
        findings.emplace(name, finding).first->second.fatal |= finding.fatal;
    for (const auto& [name, site] : other.sites)
        sites.emplace(name, Site{0, site.line}).first->second.amount += site.amount;
    allocation_estimated = allocation_estimated || other.allocation_estimated;
    ran_out_of_memory = ran_out_of_memory || other.ran_out_of_memory;
    ending_known = ending_known || other.ending_known;
    if (bad_ending.empty()) bad_ending = other.bad_ending;
    missed += other.missed;
}

std::vector<Measurement> read_measurements(std::istream& records) {
    Reader reader;
    for (std::string line; std::getline(records, line);) {
        if (!line.empty()) reader.add(Record::parse(line));
    }
    return reader.finish();
}

}  // namespace gctap::compare

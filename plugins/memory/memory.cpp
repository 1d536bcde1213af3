#include <fmt/core.h>

#include <gctap/plugin.hpp>
#include <map>
#include <utility>

#include "analysis/resident_account.hpp"

namespace memory {

using namespace analysis;

/// What is known of one process.
struct Watched : ResidentAccount {
    Every every;
    std::optional<Reading> reported;
    std::int64_t warned_percent = 0;
};

class Memory {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option interval{"interval", 0s,
                                     "Also report this often; 0 for only near the limit and at the end"};
    static constexpr auto warn_at =
        Option{"warn_at", 90, "Warn on stderr, and report, from this percentage of the memory limit"}.between(1, 100);

    explicit Memory(Host& host)
        : host_(host), out_(host.output()), every_(host, host.get(interval)), warn_at_(host.get(warn_at)) {
        host.want(Detail::memory_parts);
        if (host.get(interval) == 0s) host.ignore<Tick>();
    }

    void on(const ProcessStart& start) {
        processes_.emplace(start.id(), Watched{{}, every_}).first->second.every.start(start.time());
    }

    void on(const Unavailable& event) {
        if (out_.json()) out_.write(unavailable_record(out_, event));
        watched(event).add(event);
    }

    void on(const ResidentMemory& memory) {
        Watched& process = watched(memory);
        process.add(memory);
        warn_near_limit(process, memory);
    }

    void on(const Tick& tick) {
        Watched& process = watched(tick);
        if (process.every.due(tick.time()) && process.totals) report(process, tick, Moment::tick);
    }

    void on(const ProcessEnd& end) {
        Watched& process = watched(end);
        if (process.totals) {
            report(process, end, Moment::exit);
        } else if (!out_.json()) {
            out_.write(fmt::format("memory: {}: {}\n", process_text(end.process()), process.words({}).totals));
        }
        add_to_total();
        processes_.erase(end.process().id());
    }

    void on(const OutputClose& close) {
        if (!close.last() || most_at_once_.processes < 2) return;
        if (out_.json()) {
            return out_.write(out_.record("total")
                                  .add("processes", most_at_once_.processes)
                                  .add("proportional_bytes", most_at_once_.bytes));
        }
        out_.write(fmt::format("memory: {} processes at once held {} in all, with each shared page counted once\n",
                               most_at_once_.processes, bytes_text(most_at_once_.bytes)));
    }

private:
    struct Total {
        std::int64_t bytes = 0;
        std::int64_t processes = 0;
    };

    Watched& watched(const Event auto& event) { return processes_.at(event.process().id()); }

    /// Of all that run when one ends. A sum that would leave some process out is not given.
    void add_to_total() {
        Total total;
        for (const auto& [id, process] : processes_) {
            if (!process.latest || !process.latest->proportional_bytes) return;
            total = {total.bytes + *process.latest->proportional_bytes, total.processes + 1};
        }
        if (std::pair(total.processes, total.bytes) > std::pair(most_at_once_.processes, most_at_once_.bytes))
            most_at_once_ = total;
    }

    /// The kernel may kill gctap with the program. So each step towards the limit is written down at once.
    void warn_near_limit(Watched& process, const ResidentMemory& memory) {
        constexpr std::int64_t step = 2;
        constexpr std::int64_t calm = 10;
        const std::int64_t limit = memory.limit_bytes().value_or(0);
        if (limit < 100) return;
        const std::int64_t percent = charged_bytes(memory) / (limit / 100);
        if (percent < warn_at_ - calm) process.warned_percent = 0;
        if (percent < std::max(warn_at_, process.warned_percent + step)) return;
        const auto is_larger = [&](const auto& other) {
            const auto& totals = other.second.totals;
            return totals && totals->limit_bytes() == limit && totals->resident_bytes() > memory.resident_bytes();
        };
        const bool is_first = std::exchange(process.warned_percent, percent) == 0;
        if (is_first && std::ranges::none_of(processes_, is_larger)) {
            const std::string parts = process.latest ? process.latest->parts.text(4) : "";
            host_.log(joined(fmt::format("{}% of the memory limit of {} is in use {}, which has {} resident", percent,
                                         bytes_text(limit), moment_of_process_text(memory.process(), memory.time()),
                                         bytes_text(memory.resident_bytes())),
                             ": ", parts));
        }
        report(process, memory, Moment::tick);
    }

    void report(Watched& process, const Event auto& event, Moment at) {
        const std::optional<Reading>& since =
            at == Moment::exit || !process.reported ? process.first : process.reported;
        if (out_.json()) {
            out_.write(json_of(out_.record("memory", event).add("at", name_of(at)), process, since));
        } else {
            out_.write(fmt::format("memory: {}, at {}\n{}", process_text(event.process()),
                                   moment_text(event.process(), event.time()), text_of(process.words(since))));
        }
        process.reported = process.latest;
    }

    static Json json_of(Json json, const Watched& process, const std::optional<Reading>& since) {
        const ResidentMemory& totals = process.totals.value();
        const std::optional<Reading>& account = process.latest;
        json.add("resident_bytes", account ? account->resident_bytes : totals.resident_bytes());
        json.add("read_at_ms", account ? account->time : totals.time());
        json.add("peak_resident_bytes", totals.peak_resident_bytes()).add("limit_bytes", totals.limit_bytes());
        json.add("charged_bytes", totals.charged_bytes()).add("swapped_bytes", totals.swapped_bytes());
        json.add("threads", totals.threads());
        if (!account || !since) return json.add("reason", process.unavailable);
        const bool has_past = since->time < account->time;
        std::vector<Json> parts;
        for (const MemoryPart part : account->parts.ranked()) {
            Json& each = parts.emplace_back().add("name", part_name(part)).add("bytes", account->parts[part]);
            if (has_past) each.add("grown_bytes", account->parts[part] - since->parts[part]);
        }
        if (!parts.empty()) json.add("parts", parts);
        if (has_past) json.add("since_ms", since->time);
        return json.add("proportional_bytes", account->proportional_bytes).add("reason", account->problem);
    }

    static std::string text_of(const ResidentWords& words) {
        std::string text = "  " + words.totals + '\n';
        if (!words.rows.empty()) text += "  " + words.caption + ":\n";
        for (const Cells& row : words.rows) {
            text += fmt::format("    {:<12} {:>10} {:>6}", row[0], row[1], row[2]);
            text += row.size() > 3 ? fmt::format(" {:>11} {:>13}\n", row[3], row[4]) : "\n";
        }
        for (const std::string& remark : words.remarks) text += "  " + remark + '\n';
        return text;
    }

    Host host_;
    Output out_;
    Every every_;
    std::int64_t warn_at_;
    std::map<std::int64_t, Watched> processes_;
    Total most_at_once_;
};

}  // namespace memory

GCTAP_PLUGIN(memory::Memory, "memory", PLUGIN_VERSION, "Where the resident memory is, part by part, and how each grows",
             memory::Memory::interval, memory::Memory::warn_at)

// One process's figures as JSON, as a screenful and as a line.
#pragma once

#include "analysis/account_words.hpp"

namespace summary {

using namespace analysis;

inline std::optional<Json> gauge_json(const Gauge& gauge) {
    if (!gauge.last) return std::nullopt;
    return Json().add("used_bytes", gauge.last).add("max_used_bytes", gauge.most).add("limit_bytes", gauge.limit);
}

/// What only some runtimes give.
inline void add_extras(Json& json, const Tally& tally) {
    std::vector<Json> phases;
    for (const auto& [name, time] : ranked_phases(tally))
        phases.push_back(Json().add("name", name).add("total_ms", time));
    if (!phases.empty()) json.add("phases", phases);
    json.add("cpu_wait_ms", tally.cpu_wait).add("blocked_ms", tally.blocked);
    json.add("promoted_bytes", tally.promoted_bytes).add("tenuring_threshold", tally.tenuring_threshold);
    if (tally.evacuation_failures > 0) json.add("evacuation_failures", tally.evacuation_failures);
    json.add("freed_objects", tally.freed_objects).add("metaspace", gauge_json(tally.metadata));
    json.add("direct_memory", gauge_json(tally.direct)).add("pending_finalizers", tally.pending_finalizers.last);
    if (const auto& out = tally.ran_out) {
        json.add("out_of_memory", Json()
                                      .add("memory", name_of(out->memory))
                                      .add("t_ms", out->time)
                                      .add("thread", out->thread)
                                      .add("fatal", out->fatal));
    }
}

inline Json tally_json(Json json, const ProcessStart& process, const Account& account, const Tally& tally, Ns now) {
    json.add("started", utc_time(process, tally.from)).add("title", process.title());
    json.add("command", process.command()).add("runtime", process.runtime()).add("version", process.version());
    json.add("collector", process.collector()).add("duration_ms", now - tally.from);
    if (account.knows_pauses()) {
        std::vector<Json> groups;
        for (const auto* group : ranked_groups(tally)) {
            const auto& [kind, cause] = group->first;
            groups.push_back(durations_json(group->second, Json().add("kind", kind).add("cause", cause)));
        }
        json.add("pauses", durations_json(tally.pauses)).add("pause_groups", groups);
    }
    if (account.knows_stopped()) json.add("stopped_ms", tally.stopped).add("stopped_parts", tally.stopped_parts.json());
    if (tally.time_to_stop.count() > 0) json.add("time_to_stop", durations_json(tally.time_to_stop));
    if (tally.stops.count() > 0) json.add("stops", durations_json(tally.stops));
    if (tally.stalls.count() > 0) json.add("stalls", durations_json(tally.stalls));
    if (const auto rate = tally.allocation_rate(now)) {
        json.add("allocation_bytes_per_s", *rate).add("allocation_estimated", tally.allocation_estimated());
        json.add("allocated_bytes", tally.allocated_bytes());
    }
    if (tally.heap) {
        json.add("heap_after_gc", Json()
                                      .add("used_bytes", tally.heap->used)
                                      .add("max_used_bytes", tally.heap->most_used)
                                      .add("committed_bytes", tally.heap->committed));
    }
    json.add("resident_bytes", tally.resident.last).add("peak_resident_bytes", tally.resident.most);
    json.add("memory_limit_bytes", tally.resident.limit);
    add_extras(json, tally);
    return json.add("events_lost", tally.events_lost).add("lines_unparsed", tally.lines_unparsed);
}

inline std::string pause_table(const std::vector<Cells>& rows) {
    std::size_t width = 0;
    for (const Cells& row : rows) width = std::max(width, row[0].size());
    std::string text;
    for (const Cells& row : rows) {
        text += fmt::format("  {:<{}} {:>7} {:>11} {:>9} {:>9} {:>9}\n", (text.empty() ? "" : "  ") + row[0],
                            std::clamp<std::size_t>(width, 12, 60) + 2, row[1], row[2], row[3], row[4], row[5]);
    }
    return text;
}

inline std::string screenful(const ProcessEnd& end, const Zones& zones, const Account& account) {
    const ProcessStart& process = end.process();
    const Ns from = account.whole().from;
    std::string text =
        "summary: " + joined(process_text(process), ", ", "watched for " + seconds_text(end.time() - from));
    text = joined(text, " from ", local_time(zones.at_first(process), from, "%Y-%m-%d %H:%M:%S").value_or(""));
    text += '\n' + pause_table(pause_rows(account));
    for (const auto& [label, fact] : facts_of_run(end, zones, account))
        text += fmt::format("  {:<14} {}\n", label, fact);
    return text;
}

inline std::string interval_line(const Tick& tick, const Zones& zones, const Account& account, const Tally& tally) {
    Facts facts = facts_of(tick.process(), zones, account, tally, tick.time());
    if (account.knows_pauses()) facts.insert(facts.begin(), {"Pauses", durations_text(tally.pauses)});
    std::string text = fmt::format("summary: interval of {} {}", seconds_text(tick.time() - tally.from),
                                   moment_of_process_text(tick.process(), tick.time()));
    for (const auto& [label, fact] : facts) text += fmt::format(". {}: {}", label, fact);
    return text + '\n';
}

}  // namespace summary

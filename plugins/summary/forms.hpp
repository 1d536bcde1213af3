// One process's figures as JSON, as a screenful and as a line.
#pragma once

#include <fmt/core.h>

#include "analysis/account.hpp"
#include "analysis/naming.hpp"

namespace summary {

using namespace analysis;

/// Longest in total first.
inline std::vector<const std::pair<const Tally::KindAndCause, Histogram>*> ranked_groups(const Tally& tally) {
    std::vector<const std::pair<const Tally::KindAndCause, Histogram>*> ranked;
    for (const auto& group : tally.groups) ranked.push_back(&group);
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto* a, const auto* b) { return a->second.total() > b->second.total(); });
    return ranked;
}

/// Longest first.
inline std::vector<std::pair<std::string, Ns>> ranked_phases(const Tally& tally) {
    std::vector<std::pair<std::string, Ns>> ranked(tally.phases.begin(), tally.phases.end());
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    return ranked;
}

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

inline std::string ms_or_dash(std::optional<Ns> duration) { return duration ? ms(*duration) : "-"; }

inline std::string durations_text(const Histogram& durations) {
    if (durations.count() == 0) return "none";
    return fmt::format("{}, {} ms in all, p99 {} ms, longest {} ms", durations.count(), ms(durations.total()),
                       ms_or_dash(durations.percentile(99)), ms_or_dash(durations.max()));
}

inline std::string pause_table(const Tally& tally) {
    std::vector<std::pair<std::string, const Histogram*>> rows{{"all", &tally.pauses}};
    std::size_t width = 0;
    for (const auto* group : ranked_groups(tally)) {
        const std::string name = printable(joined(group->first.first, ": ", group->first.second));
        rows.emplace_back(name.empty() ? "(unnamed)" : name, &group->second);
        width = std::max(width, rows.back().first.size());
    }
    width = std::clamp<std::size_t>(width, 12, 60);
    constexpr auto row = "  {:<{}} {:>7} {:>11} {:>9} {:>9} {:>9}\n";
    std::string text = fmt::format(row, "Pauses", width + 2, "count", "total ms", "p50 ms", "p99 ms", "max ms");
    for (const auto& [name, pauses] : rows) {
        text += fmt::format(row, "  " + name, width + 2, pauses->count(), ms(pauses->total()),
                            ms_or_dash(pauses->percentile(50)), ms_or_dash(pauses->percentile(99)),
                            ms_or_dash(pauses->max()));
    }
    return text;
}

/// A label and its text.
using Facts = std::vector<std::pair<const char*, std::string>>;

inline std::string missed_text(std::int64_t events, std::int64_t lines) {
    return joined(events > 0 ? fmt::format("{} events lost", events) : "", ", ",
                  lines > 0 ? fmt::format("{} GC lines not understood", lines) : "");
}

inline std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }

/// The parts add up to the whole. If the pauses are all of it, there is nothing to split.
inline std::string stopped_text(const Tally& tally, Ns now) {
    std::string text = ms(tally.stopped) + " ms";
    if (now > tally.from) text += fmt::format(", {:.2f}% of the time", 100 * ratio(tally.stopped, now - tally.from));
    const StopParts& parts = tally.stopped_parts;
    if (parts.pauses == tally.stopped) return text;
    std::string split;
    for (const auto& [time, what] : {std::pair{parts.pauses, "pauses"},
                                     {parts.operations, "non-GC work"},
                                     {parts.reaching, "reaching stops"},
                                     {parts.resuming, "leaving stops"},
                                     {parts.other, "other"}}) {
        if (time > Ns{}) split = joined(split, " + ", ms(time) + " " + what);
    }
    return text + ": " + split;
}

inline void add_pause_facts(Facts& facts, const Tally& tally) {
    std::string phases;
    for (const auto& [name, time] : ranked_phases(tally)) {
        const double part = ratio(time, tally.pauses.total());
        if (part >= 0.02) phases = joined(phases, ", ", fmt::format("{} {:.0f}%", printable(name), 100 * part));
    }
    if (!phases.empty()) facts.emplace_back("Phases", phases);
    // These are measured over the whole stop, which is longer than its pause.
    std::string waits;
    for (const auto& [time, what] :
         {std::pair{tally.cpu_wait, "for a CPU"}, {tally.blocked, "for I/O or page faults"}}) {
        if (time > tally.stopped / 20) waits = joined(waits, ", ", fmt::format("{} ms {}", ms(*time), what));
    }
    if (!waits.empty()) facts.emplace_back("Stops waited", waits);
    if (tally.evacuation_failures > 0) {
        facts.emplace_back("Evacuation", fmt::format("failed in {} of the pauses", tally.evacuation_failures));
    }
}

inline void add_memory_facts(Facts& facts, const Tally& tally, Ns now) {
    if (const auto rate = tally.allocation_rate(now)) {
        const std::string text =
            size_text(*rate) + "/s, " + bytes_text(tally.allocated_bytes().value_or(0)) + " in all";
        facts.emplace_back("Allocation",
                           tally.allocation_estimated() ? "at least " + text + ", by the heap's growth" : text);
    }
    if (const auto rate = tally.per_second(tally.promoted_bytes, now); rate > 0) {
        const auto threshold = tally.tenuring_threshold;
        facts.emplace_back("Promotion", size_text(*rate) + "/s" +
                                            (threshold ? fmt::format(", tenuring threshold {}", *threshold) : ""));
    }
    if (tally.freed_objects) facts.emplace_back("Freed", fmt::format("{} objects", *tally.freed_objects));
    const auto level = [&](const char* label, const Gauge& gauge) {
        if (gauge.most <= 0) return;
        facts.emplace_back(label, bytes_text(*gauge.last) + (gauge.limit ? " of " + bytes_text(*gauge.limit) : "") +
                                      (gauge.most > gauge.last ? ", at most " + bytes_text(*gauge.most) : ""));
    };
    if (const auto& heap = tally.heap) {
        facts.emplace_back("Heap after GC", bytes_text(heap->used) +
                                                (heap->committed ? " of " + bytes_text(*heap->committed) : "") +
                                                ", at most " + bytes_text(heap->most_used));
    }
    level("Resident", tally.resident);
    level("Metaspace", tally.metadata);
    level("Direct memory", tally.direct);
    if (const Gauge& waiting = tally.pending_finalizers; waiting.most > 0) {
        facts.emplace_back("Finalizers", fmt::format("{} objects wait, at most {}", *waiting.last, *waiting.most));
    }
}

/// All that is known but the pauses.
inline Facts facts_of(const ProcessStart& process, const Account& account, const Tally& tally, Ns now) {
    Facts facts;
    if (const auto& out = tally.ran_out) {
        const std::string text = fmt::format("{} at {}", name_of(out->memory), moment_text(process, out->time));
        facts.emplace_back("Out of memory",
                           joined(text, ", in thread ", printable(out->thread)) + (out->fatal ? "; it was fatal" : ""));
    }
    if (account.knows_stopped()) facts.emplace_back("Stopped", stopped_text(tally, now));
    if (tally.time_to_stop.count() > 0) {
        facts.emplace_back("Time to stop", fmt::format("{} ms in all, longest {} ms", ms(tally.time_to_stop.total()),
                                                       ms_or_dash(tally.time_to_stop.max())));
    }
    if (tally.stops.count() > 0) facts.emplace_back("Non-GC stops", durations_text(tally.stops));
    if (tally.stalls.count() > 0) facts.emplace_back("Stalls", durations_text(tally.stalls));
    add_pause_facts(facts, tally);
    add_memory_facts(facts, tally, now);
    const std::string missed = missed_text(tally.events_lost, tally.lines_unparsed);
    if (!missed.empty()) facts.emplace_back("Missed", missed);
    return facts;
}

/// The runtime counted them when tracing began, which says nothing to a plugin that joined later.
inline std::optional<std::int64_t> unobserved_cycles(const ProcessStart& process, const Account& account) {
    return process.joined_late() || account.whole().from > process.time() ? std::nullopt : process.unobserved_cycles();
}

inline std::string screenful(const ProcessStart& process, const Account& account, Ns now) {
    const Tally& tally = account.whole();
    const std::string who = process_text(process);
    std::string text = "summary: " + joined(who, ", ", "watched for " + seconds_text(now - tally.from));
    text += (process.wall_clock() ? " from " + local_time(process, tally.from, "%Y-%m-%d %H:%M:%S").value_or("") : "") +
            '\n';
    Facts facts = facts_of(process, account, tally, now);
    if (account.knows_pauses() && tally.pauses.count() > 0) {
        text += pause_table(tally);
    } else if (account.knows_pauses()) {
        facts.emplace(facts.begin(), "Pauses", "none");
    }
    if (const std::int64_t cycles = unobserved_cycles(process, account).value_or(0); cycles > 0) {
        facts.emplace_back("Unobserved", fmt::format("{} cycles ran before gctap could watch", cycles));
    }
    for (const auto& [hook, why] : account.gaps()) facts.emplace_back("Not known", why);
    for (const auto& [label, fact] : facts) text += fmt::format("  {:<14} {}\n", label, fact);
    return text;
}

inline std::string interval_line(const Tick& tick, const Account& account, const Tally& tally) {
    Facts facts = facts_of(tick.process(), account, tally, tick.time());
    if (account.knows_pauses()) facts.emplace(facts.begin(), "Pauses", durations_text(tally.pauses));
    std::string text = fmt::format("summary: interval of {} {}", seconds_text(tick.time() - tally.from),
                                   moment_of_process_text(tick.process(), tick.time()));
    for (const auto& [label, fact] : facts) text += fmt::format(". {}: {}", label, fact);
    return text + '\n';
}

}  // namespace summary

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

inline Json tally_json(Json json, const ProcessStart& process, const Account& account, const Tally& tally, Ns now) {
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
    if (account.knows_stopped()) json.add("stopped_ms", tally.stopped);
    if (tally.time_to_stop.count() > 0) json.add("time_to_stop", durations_json(tally.time_to_stop));
    if (tally.stops.count() > 0) json.add("stops", durations_json(tally.stops));
    if (tally.stalls.count() > 0) json.add("stalls", durations_json(tally.stalls));
    if (const auto rate = tally.allocation_rate()) {
        json.add("allocation_bytes_per_s", *rate).add("allocation_estimated", tally.allocation_estimated());
    }
    if (tally.heap) {
        json.add("heap_after_gc", Json()
                                      .add("used_bytes", tally.heap->used)
                                      .add("max_used_bytes", tally.heap->most_used)
                                      .add("committed_bytes", tally.heap->committed));
    }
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

/// All that is known but the pauses.
inline Facts facts_of(const Account& account, const Tally& tally, Ns now) {
    Facts facts;
    if (account.knows_stopped()) {
        std::string text = ms(tally.stopped) + " ms";
        if (now > tally.from) {
            text += fmt::format(", {:.2f}% of the time", 100 * in_ms(tally.stopped) / in_ms(now - tally.from));
        }
        facts.emplace_back("Stopped", text);
    }
    if (tally.time_to_stop.count() > 0) {
        facts.emplace_back("Time to stop", fmt::format("{} ms in all, longest {} ms", ms(tally.time_to_stop.total()),
                                                       ms_or_dash(tally.time_to_stop.max())));
    }
    if (tally.stops.count() > 0) facts.emplace_back("Non-GC stops", durations_text(tally.stops));
    if (tally.stalls.count() > 0) facts.emplace_back("Stalls", durations_text(tally.stalls));
    if (const auto rate = tally.allocation_rate()) {
        facts.emplace_back("Allocation",
                           size_text(*rate) + (tally.allocation_estimated() ? "/s, by the heap's growth" : "/s"));
    }
    if (const auto& heap = tally.heap) {
        const auto size = [](std::int64_t bytes) { return size_text(static_cast<double>(bytes)); };
        facts.emplace_back("Heap after GC", size(heap->used) +
                                                (heap->committed ? " of " + size(*heap->committed) : "") +
                                                ", at most " + size(heap->most_used));
    }
    const std::string missed = missed_text(tally.events_lost, tally.lines_unparsed);
    if (!missed.empty()) facts.emplace_back("Missed", missed);
    return facts;
}

inline std::string screenful(const ProcessStart& process, const Account& account, Ns now) {
    const Tally& tally = account.whole();
    const std::string who = process_text(process);
    std::string text = "summary: " + joined(who, ", ", "watched for " + seconds_text(now - tally.from)) + '\n';
    Facts facts = facts_of(account, tally, now);
    if (account.knows_pauses() && tally.pauses.count() > 0) {
        text += pause_table(tally);
    } else if (account.knows_pauses()) {
        facts.emplace(facts.begin(), "Pauses", "none");
    }
    if (const std::int64_t cycles = process.unobserved_cycles().value_or(0); cycles > 0) {
        facts.emplace_back("Unobserved", fmt::format("{} cycles ran before gctap could watch", cycles));
    }
    for (const auto& [hook, why] : account.gaps()) facts.emplace_back("Not known", why);
    for (const auto& [label, fact] : facts) text += fmt::format("  {:<14} {}\n", label, fact);
    return text;
}

inline std::string interval_line(const Tick& tick, const Account& account, const Tally& tally) {
    Facts facts = facts_of(account, tally, tick.time());
    if (account.knows_pauses()) facts.emplace(facts.begin(), "Pauses", durations_text(tally.pauses));
    std::string text =
        fmt::format("summary: interval of {} {}", seconds_text(tick.time() - tally.from), when_text(tick));
    for (const auto& [label, fact] : facts) text += fmt::format(". {}: {}", label, fact);
    return text + '\n';
}

}  // namespace summary

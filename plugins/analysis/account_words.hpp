// An account of a process's pauses and memory, in the words that the summary and the page both show.
#pragma once

#include <fmt/core.h>

#include <csignal>

#include "account.hpp"
#include "words.hpp"
#include "zones.hpp"

namespace analysis {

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

inline std::string ms_or_dash(std::optional<Ns> duration) { return duration ? ms(*duration) : "-"; }

inline std::string durations_text(const Histogram& durations) {
    if (durations.count() == 0) return "none";
    return fmt::format("{}, {} ms in all, p99 {} ms, longest {} ms", durations.count(), ms(durations.total()),
                       ms_or_dash(durations.percentile(99)), ms_or_dash(durations.max()));
}

/// The headings, all pauses, and those of each kind and cause. It is empty if there is no pause to list.
inline std::vector<Cells> pause_rows(const Account& account) {
    const Tally& tally = account.whole();
    if (!account.knows_pauses() || tally.pauses.count() == 0) return {};
    std::vector<Cells> rows{{"Pauses", "count", "total ms", "p50 ms", "p99 ms", "max ms"}};
    const auto add = [&](const std::string& name, const Histogram& pauses) {
        rows.push_back({name.empty() ? "(unnamed)" : name, std::to_string(pauses.count()), ms(pauses.total()),
                        ms_or_dash(pauses.percentile(50)), ms_or_dash(pauses.percentile(99)),
                        ms_or_dash(pauses.max())});
    };
    add("all", tally.pauses);
    for (const auto* group : ranked_groups(tally))
        add(printable(joined(group->first.first, ": ", group->first.second)), group->second);
    return rows;
}

inline std::string missed_text(std::int64_t events, std::int64_t lines) {
    return joined(events > 0 ? counted(events, "event") + " lost" : "", ", ",
                  lines > 0 ? counted(lines, "GC line") + " not understood" : "");
}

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
    if (!phases.empty()) facts.push_back({"Phases", phases});
    // These are measured over the whole stop, which is longer than its pause.
    std::string waits;
    for (const auto& [time, what] :
         {std::pair{tally.cpu_wait, "for a CPU"}, {tally.blocked, "for I/O or page faults"}}) {
        if (time > tally.stopped / 20) waits = joined(waits, ", ", fmt::format("{} ms {}", ms(*time), what));
    }
    if (!waits.empty()) facts.push_back({"Stops waited", waits});
    if (tally.evacuation_failures > 0) {
        facts.push_back({"Evacuation", fmt::format("failed in {} of the pauses", tally.evacuation_failures)});
    }
}

inline void add_memory_facts(Facts& facts, const Tally& tally, Ns now) {
    if (const auto rate = tally.allocation_rate(now)) {
        const std::string text =
            size_text(*rate) + "/s, " + bytes_text(tally.allocated_bytes().value_or(0)) + " in all";
        facts.push_back(
            {"Allocation", tally.allocation_estimated() ? "at least " + text + ", by the heap's growth" : text});
    }
    if (const auto rate = tally.per_second(tally.promoted_bytes, now); rate > 0) {
        const auto threshold = tally.tenuring_threshold;
        facts.push_back({"Promotion", size_text(*rate) + "/s" +
                                          (threshold ? fmt::format(", tenuring threshold {}", *threshold) : "")});
    }
    if (tally.freed_objects) facts.push_back({"Freed", fmt::format("{} objects", *tally.freed_objects)});
    const auto level = [&](const char* label, const Gauge& gauge) {
        if (gauge.most <= 0) return;
        facts.push_back({label, bytes_text(*gauge.last) + (gauge.limit ? " of " + bytes_text(*gauge.limit) : "") +
                                    (gauge.most > gauge.last ? ", at most " + bytes_text(*gauge.most) : "")});
    };
    if (const auto& heap = tally.heap) {
        facts.push_back({"Heap after GC", bytes_text(heap->used) +
                                              (heap->committed ? " of " + bytes_text(*heap->committed) : "") +
                                              ", at most " + bytes_text(heap->most_used)});
    }
    level("Resident", tally.resident);
    level("Metaspace", tally.metadata);
    if (const auto committed = tally.committed_metadata.last;
        committed && tally.metadata.limit && tally.metadata.most > 0)
        facts.back().text += "; " + bytes_text(*committed) + " is committed, which is what the limit counts";
    level("Direct memory", tally.direct);
    if (const Gauge& waiting = tally.pending_finalizers; waiting.most > 0) {
        facts.push_back({"Finalizers", fmt::format("{} objects wait, at most {}", *waiting.last, *waiting.most)});
    }
}

/// All that is known but the pauses.
inline Facts facts_of(const ProcessStart& process, const Zones& zones, const Account& account, const Tally& tally,
                      Ns now) {
    Facts facts;
    if (const auto& out = tally.ran_out) {
        const std::string text = fmt::format("{} at {}", name_of(out->memory), zones.moment_text(process, out->time));
        facts.push_back({"Out of memory",
                         joined(text, ", in thread ", printable(out->thread)) + (out->fatal ? "; it was fatal" : "")});
    }
    if (account.knows_stopped()) facts.push_back({"Stopped", stopped_text(tally, now)});
    if (tally.time_to_stop.count() > 0) {
        facts.push_back({"Time to stop", fmt::format("{} ms in all, longest {} ms", ms(tally.time_to_stop.total()),
                                                     ms_or_dash(tally.time_to_stop.max()))});
    }
    if (tally.stops.count() > 0) facts.push_back({"Non-GC stops", durations_text(tally.stops)});
    if (tally.stalls.count() > 0) facts.push_back({"Stalls", durations_text(tally.stalls)});
    add_pause_facts(facts, tally);
    add_memory_facts(facts, tally, now);
    const std::string missed = missed_text(tally.events_lost, tally.lines_unparsed);
    if (!missed.empty()) facts.push_back({"Missed", missed});
    return facts;
}

/// The runtime counted them when tracing began, which says nothing to a plugin that joined later.
inline std::optional<std::int64_t> unobserved_cycles(const ProcessStart& process, const Account& account) {
    return process.joined_late() || account.whole().from > process.time() ? std::nullopt : process.unobserved_cycles();
}

/// Empty if it succeeded, runs on, or ended in a way that is not known.
inline std::string ending_text(const ProcessEnd& end) {
    if (!end.problem().empty()) return printable(end.problem()) + ", so these figures are of only a part of the run";
    if (const auto signal = end.signal())
        return fmt::format("it was killed by signal {}{}", *signal, signal == SIGKILL ? " (SIGKILL)" : "");
    return end.exit_status().value_or(0) != 0 ? fmt::format("it exited with status {}", end.exit_status().value_or(0))
                                              : "";
}

/// All that is known of the whole run, but for the rows of its pauses.
inline Facts facts_of_run(const ProcessEnd& end, const Zones& zones, const Account& account) {
    const ProcessStart& process = end.process();
    const Tally& tally = account.whole();
    Facts facts = facts_of(process, zones, account, tally, end.time());
    if (account.knows_pauses() && tally.pauses.count() == 0) facts.insert(facts.begin(), {"Pauses", "none"});
    if (const std::int64_t cycles = unobserved_cycles(process, account).value_or(0); cycles > 0)
        facts.push_back({"Unobserved", counted(cycles, "cycle") + " ran before gctap could watch"});
    if (const std::string ending = ending_text(end); !ending.empty()) facts.push_back({"Ending", ending});
    for (const auto& [hook, why] : account.gaps()) facts.push_back({"Not known", why});
    return facts;
}

}  // namespace analysis

// The first and the latest account of a process's resident memory, and the words that the plugin `memory` and the page
// both show of them.
#pragma once

#include <fmt/core.h>

#include "naming.hpp"
#include "resident.hpp"
#include "words.hpp"

namespace analysis {

/// A reading that has parts, or says why it has none.
struct Reading {
    Ns time{};
    std::int64_t resident_bytes = 0;
    std::optional<std::int64_t> proportional_bytes;
    Parts parts;
    std::string problem;
};

struct ResidentWords {
    std::string totals;
    std::string caption;
    std::vector<Cells> rows;  // a part, its bytes and its share; and over some time, its growth and the rate of that
    std::vector<std::string> remarks;

    Json json() const {
        Json words = Json().add("totals", totals).add("caption", caption);
        return words.add("rows", rows_json(rows)).add_texts("remarks", remarks);
    }
};

struct ResidentAccount {
    std::optional<ResidentMemory> totals;  // of the latest reading; its lists and texts are gone
    std::optional<Reading> first;
    std::optional<Reading> latest;
    std::string unavailable;

    void add(const Unavailable& event) {
        const bool matters = event.name() == ResidentMemory::hook_name || event.name() == name_of(Detail::memory_parts);
        if (matters && unavailable.empty()) unavailable = unavailable_text(event);
    }

    void add(const ResidentMemory& memory) {
        totals = memory;
        if (memory.parts().empty() && memory.problem().empty()) return;
        latest = {memory.time(), memory.resident_bytes(), memory.proportional_bytes(), Parts(memory),
                  std::string(memory.problem())};
        if (!first) first = latest;
    }

    /// Growth counts from the reading `since`.
    ResidentWords words(const std::optional<Reading>& since) const {
        if (!totals) return {unavailable.empty() ? "it ended before it was read" : unavailable};
        ResidentWords words{totals_text(*totals)};
        if (!latest || !since) {
            words.remarks = {unavailable.empty() ? "It ended before its parts were read" : unavailable};
            return words;
        }
        if (latest->parts.sum() > 0) add_table(words, *latest, *since);
        if (const auto share = latest->proportional_bytes; share && *share < latest->resident_bytes)
            words.remarks.push_back("It shares pages with its forks, and its own share is " + bytes_text(*share));
        if (!latest->problem.empty()) words.remarks.push_back("Not known: " + printable(latest->problem));
        return words;
    }

private:
    static std::string change_text(std::int64_t bytes) { return (bytes > 0 ? "+" : "") + bytes_text(bytes); }

    static std::string totals_text(const ResidentMemory& memory) {
        std::string text = bytes_text(memory.resident_bytes()) + " resident";
        if (const auto peak = memory.peak_resident_bytes()) text += ", at most " + bytes_text(*peak);
        if (memory.swapped_bytes() > 0) text += ", and " + bytes_text(memory.swapped_bytes().value_or(0)) + " in swap";
        if (const auto limit = memory.limit_bytes()) {
            text += fmt::format("; its cgroup holds {} of the {} allowed", bytes_text(charged_bytes(memory)),
                                bytes_text(*limit));
        }
        return text;
    }

    static void add_table(ResidentWords& words, const Reading& now, const Reading& since) {
        const Ns span = now.time - since.time;
        const auto add_row = [&](const std::string& name, std::int64_t bytes, std::int64_t before) {
            const double share = static_cast<double>(bytes) / static_cast<double>(now.resident_bytes);
            Cells& cells = words.rows.emplace_back(Cells{name, bytes_text(bytes), fixed(100 * share, 1) + "%"});
            if (span <= Ns{}) return;
            cells.push_back(change_text(bytes - before));
            cells.push_back(change_text(std::llround(static_cast<double>(bytes - before) / in_seconds(span))) + "/s");
        };
        words.caption = "Parts at " + seconds_text(now.time) +
                        (span > Ns{} ? ", and their growth since " + seconds_text(since.time) : "");
        for (const MemoryPart part : now.parts.ranked()) add_row(part_name(part), now.parts[part], since.parts[part]);
        add_row("all", now.resident_bytes, since.resident_bytes);
    }
};

}  // namespace analysis

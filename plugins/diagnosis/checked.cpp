#include "checked.hpp"

namespace diagnosis {
namespace {

std::string change_text(std::int64_t from, std::int64_t to) {
    const std::string first = bytes_text(from);
    const std::string last = bytes_text(to);
    return first == last ? "stayed at " + last : fmt::format("went from {} to {}", first, last);
}

std::string heap_text(const Case& c) {
    const HeapTrend& heap = c.memory.heap;
    const auto floors = heap.first_and_last();
    if (!floors) return "";
    std::string text =
        fmt::format("{} {}", c.memory.trend_is_of_size ? "The heap's size" : "The heap after collections",
                    change_text(floors->from_bytes, floors->to_bytes));
    text += heap.live() ? fmt::format(", and {} survived the last collection of all of it.", bytes_text(*heap.live()))
                        : ", which may include old garbage, as none was of the whole heap.";
    const auto& line = c.memory.sites.growing();
    if (line && c.memory.sites.growing_for() && line->amount >= std::max(megabyte, floors->bytes() / 20)) {
        const auto own = first_own_frame(line->stack);
        append(text, fmt::format("The objects of {} grew most, by about {}.",
                                 frame_text(own != line->stack.end() ? *own : line->stack.front()),
                                 bytes_text(line->amount)));
    }
    return text;
}

std::string resident_text(const Case& c) {
    const auto points = c.memory.resident.points(!c.runs_on);
    if (points.size() < 2) return "";
    const Parts& first = points.front().parts;
    const Parts& last = points.back().parts;
    std::string text = "Resident memory " + change_text(first.sum(), last.sum());
    const auto growth_of = [&](MemoryPart part) { return last[part] - first[part]; };
    const MemoryPart most = *std::ranges::max_element(all_parts, {}, growth_of);
    if (growth_of(most) >= megabyte)
        text += fmt::format("; {} grew most, by {}", part_name(most), bytes_text(growth_of(most)));
    if (most == MemoryPart::heap && growth_of(most) >= megabyte) text += ", garbage included";
    const std::int64_t peak = c.memory.resident.peak().value_or(0);
    return text + (peak > last.sum() / 2 * 3 ? ". Its peak was " + bytes_text(peak) + "." : ".");
}

}  // namespace

std::vector<std::string> what_was_checked(const Case& c) {
    std::vector<std::string> sentences{heap_text(c), resident_text(c)};
    if (const auto& longest = c.evidence.longest) {
        sentences.insert(sentences.begin(),
                         fmt::format("Stops took {}, at worst {}.", c.took(c.evidence.lost.total().stopped.wall),
                                     time_text(longest->detail.stopped)));
    }
    std::erase(sentences, "");
    return sentences;
}

}  // namespace diagnosis

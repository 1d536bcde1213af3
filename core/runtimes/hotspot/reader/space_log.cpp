#include "runtimes/hotspot/reader/space_log.h"

#include <utility>

namespace gctap::hotspot {
namespace {

struct SpaceLabel {
    std::string_view label;
    const char* name;
    SpaceRole role;
};

constexpr SpaceLabel space_labels[] = {
    {"Eden regions: ", "eden", SpaceRole::nursery},
    {"Survivor regions: ", "survivor", SpaceRole::nursery},
    {"Old regions: ", "old", SpaceRole::tenured},
    {"Archive regions: ", "archive", SpaceRole::tenured},
    {"Humongous regions: ", "humongous", SpaceRole::large},
    {"DefNew: ", "young", SpaceRole::nursery},
    {"ParNew: ", "young", SpaceRole::nursery},
    {"PSYoungGen: ", "young", SpaceRole::nursery},
    {"Tenured: ", "old", SpaceRole::tenured},
    {"CMS: ", "old", SpaceRole::tenured},
    {"ParOldGen: ", "old", SpaceRole::tenured},
    {"PSOldGen: ", "old", SpaceRole::tenured},
};

}  // namespace

// "17472K(19648K)", where older JDKs leave out the first size in brackets.
SpaceLog::Fill SpaceLog::eat_fill(std::string_view& text) {
    const Fill fill{eat_size(text), eat(text, "(") ? eat_size(text) : std::nullopt};
    eat(text, ")");
    return fill;
}

bool SpaceLog::read(std::int64_t cycle, std::string_view text) {
    for (const auto& [label, name, role] : space_labels) {
        if (text.empty() || text[0] != label[0] || !eat(text, label)) continue;
        Change change{name, role};
        if (label.ends_with(" regions: ")) {
            if (!region_bytes) return true;
            const auto before = eat_integer(text);
            const auto now = eat(text, "->") ? eat_integer(text) : std::nullopt;
            if (!before || !now || (*before | *now) >> 24 != 0) return false;
            change.before.used = *before * *region_bytes;
            change.after.used = *now * *region_bytes;
        } else {
            change.before = eat_fill(text);
            if (!eat(text, "->")) return false;
            change.after = eat_fill(text);
        }
        Changes& changes = recent_[static_cast<std::uint64_t>(cycle) % recent_.size()];
        if (std::exchange(changes.cycle, cycle) != cycle || changes.spaces.size() > 8) changes.spaces.clear();
        changes.spaces.push_back(change);
        return true;
    }
    return false;
}

void SpaceLog::add_to(Pause& pause) const {
    // A full pause inside a young one is logged under the young one's number.
    for (const std::int64_t cycle : {pause.cycle.id, pause.outer_cycle.value_or(pause.cycle.id)}) {
        const Changes& changes = recent_[static_cast<std::uint64_t>(cycle) % recent_.size()];
        if (changes.cycle != cycle || !pause.is_cycle || !pause.spaces_after.empty()) continue;
        pause.spaces_before.reserve(changes.spaces.size());
        pause.spaces_after.reserve(changes.spaces.size());
        for (const Change& change : changes.spaces) {
            const auto add = [&](std::vector<Space>& spaces, const Fill& fill) {
                Space& space = spaces.emplace_back().name(change.name).role(change.role);
                space.used_bytes(fill.used).committed_bytes(fill.committed);
            };
            add(pause.spaces_before, change.before);
            add(pause.spaces_after, change.after);
        }
    }
}

}  // namespace gctap::hotspot

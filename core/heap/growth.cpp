#include "heap/growth.h"

#include <algorithm>
#include <utility>

namespace gctap::heap {
namespace {

std::int64_t bytes_at(const BytesByKey& bytes, std::uint64_t key) {
    const auto found = bytes.find(key);
    return found != bytes.end() ? static_cast<std::int64_t>(found->second) : 0;
}

}  // namespace

Growth::Growth(const Groups& groups, const BytesByKey& baseline)
    : groups_(groups), baseline_(baseline), known_(groups.all.size()) {
    // A group comes after its parent.
    for (std::size_t id = groups.all.size(); id-- > 1;) {
        const Group& group = groups.all[id];
        const std::uint64_t key = matching_key(group);
        if (baseline.contains(key) && std::cmp_equal(bytes_at(groups.bytes_by_key, key), group.retained_bytes))
            known_[id] = of_key(key);
        known_[group.parent] += known_[id];
        for (const std::uint64_t each : {group.key, group.short_key}) known_by_key_[each] += known_[id];
    }
}

std::uint64_t Growth::matching_key(const Group& group) const {
    return baseline_.contains(group.key) ? group.key : group.short_key;
}

std::int64_t Growth::of_key(std::uint64_t key) const {
    return bytes_at(groups_.bytes_by_key, key) - bytes_at(baseline_, key);
}

std::int64_t Growth::of(std::span<const GroupId> ids) const {
    struct Part {
        std::int64_t bytes = 0;
        std::int64_t known = 0;
    };
    std::unordered_map<std::uint64_t, Part> parts;
    for (const GroupId id : ids) {
        Part& part = parts[matching_key(groups_.all[id])];
        part.bytes += static_cast<std::int64_t>(groups_.all[id].retained_bytes);
        part.known += known_[id];
    }
    std::int64_t grown = 0;
    for (const auto& [key, part] : parts) {
        const auto known = known_by_key_.find(key);
        const bool is_new = known == known_by_key_.end() || !baseline_.contains(key);
        grown += is_new ? part.bytes : std::min(part.bytes, of_key(key) - (known->second - part.known));
    }
    return grown;
}

}  // namespace gctap::heap

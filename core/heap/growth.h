// How much the groups of a dump have grown since an earlier dump, in which only their keys can find them.
#pragma once

#include <span>

#include "heap/holders.h"

namespace gctap::heap {

class Growth {
public:
    /// Both must outlive this.
    Growth(const Groups& groups, const BytesByKey& baseline);

    /// Where other groups have the same key, the growth of them all is taken to be of these, except what is known to
    /// lie below the others.
    std::int64_t of(std::span<const GroupId> ids) const;

private:
    std::uint64_t matching_key(const Group& group) const;
    std::int64_t of_key(std::uint64_t key) const;

    const Groups& groups_;
    const BytesByKey& baseline_;
    /// Each group's growth if it has its key to itself, and otherwise the sum of this figure over its children.
    std::vector<std::int64_t> known_;
    std::unordered_map<std::uint64_t, std::int64_t> known_by_key_;
};

}  // namespace gctap::heap

#include "heap/accumulation.h"

#include <algorithm>
#include <optional>

namespace gctap::heap {
namespace {

/// Less than this share of the whole, as its inverse, is no holder.
constexpr std::uint64_t least_share = 200;
constexpr std::uint64_t least_table = 8;
/// The same steps so many times over are a chain.
constexpr std::size_t chain_repeats = 5;

/// It descends the groups, which are at most a hundred deep, and never the objects.
class Search {
public:
    Search(const Graph& graph, const Groups& groups, std::span<const std::uint64_t> weights)
        : graph_(graph), groups_(groups.all), weights_(weights) {
        std::uint64_t whole = 0;
        for (const GroupId child : groups_[0].children) whole += weights[child];
        least_ = std::max(whole, weights[0]) / least_share + 1;
    }

    std::vector<Accumulation> run() {
        visit(0);
        return std::move(found_);
    }

private:
    const Type& type_of(GroupId id) const { return graph_.types[groups_[id].type]; }

    /// The many objects of one kind are where the memory is, unless each is a thread or the like.
    bool is_crowd(GroupId parent, GroupId id) const {
        return fans_out(groups_[parent], groups_[id]) && !type_of(id).is(scope);
    }

    /// Whether most of it is in a few of its parts, which then say more than it does.
    bool should_descend(GroupId id) const {
        const Group& group = groups_[id];
        if (group.leftover) return false;
        // A table whose keys pass for names has many children of one class, each under a label of its own.
        std::map<TypeId, std::uint64_t> large_of_type;
        for (const GroupId child : group.children)
            large_of_type[groups_[child].type] += weights_[child] >= least_ ? 1 : 0;
        std::uint64_t in_parts = 0;
        for (const GroupId child : group.children) {
            if (weights_[child] < least_) continue;
            if (type_of(id).is(scope)) return true;
            if (!fans_out(group, groups_[child]) && large_of_type[groups_[child].type] < least_table)
                in_parts += weights_[child];
        }
        return in_parts > weights_[id] / 2;
    }

    /// Whether a holder is better known by the group above it.
    bool belongs_to(GroupId id, GroupId parent) const {
        const Group& group = groups_[id];
        const Type& owner = type_of(parent);
        if (owner.is(scope) || group.leftover || weights_[id] <= weights_[parent] / 2) return false;
        if (type_of(id).is(inner) || group.type == groups_[parent].type)
            return !type_of(id).is(anonymous) || is_list(id);
        return type_of(id).is(collection) && owner.is(collection) && !owner.is(anonymous) &&
               group.label != element_label;
    }

    bool is_list(GroupId id) const { return groups_[id].members > groups_[id].heads; }

    /// If the way here ends with the same steps over and over, notes where on the way they began.
    bool ends_in_chain() {
        const auto alike = [this](std::size_t one, std::size_t other) {
            const Group& group = groups_[way_[one]];
            return group.type == groups_[way_[other]].type && group.label == groups_[way_[other]].label;
        };
        for (std::size_t period = 1; period * chain_repeats < way_.size(); ++period) {
            std::size_t first = way_.size() - period;
            while (first > 1 && alike(first - 1, first - 1 + period)) --first;
            if (way_.size() - first < period * chain_repeats) continue;
            if (first > 1 && groups_[way_[first - 1]].type == groups_[way_[first - 1 + period]].type) --first;
            for (std::size_t step = 1; step < period && type_of(way_[first]).is(scope | inner); ++step) ++first;
            settled_ = {way_[first], Accumulation::chain, groups_[way_[first + period]].label};
            return true;
        }
        return false;
    }

    /// Whether the class of this group comes again a little way down, as in a B-tree.
    bool recurs(GroupId id) const {
        GroupId below = id;
        for (int step = 0; step < 4 && !groups_[below].children.empty(); ++step) {
            below = groups_[below].children.front();
            if (groups_[below].type == groups_[id].type) return !type_of(id).is(anonymous | inner | scope) && step > 0;
        }
        return false;
    }

    /// If the way ends at the root of a tree, notes the collection whose tree it is.
    void find_owner_of_tree() {
        constexpr std::array endings{"Map", "Set", "Tree", "Cache", "Index", "List", "Queue", "Table"};
        const Group& root = groups_[way_.back()];
        if (!recurs(way_.back())) return;
        for (std::size_t at = way_.size() - 1; at-- > 1 && at + 8 > way_.size();) {
            const Type& type = type_of(way_[at]);
            if (type.is(scope) || groups_[way_[at]].heads != root.heads ||
                groups_[way_[at + 1]].label == element_label || weights_[way_.back()] < weights_[way_[at]] / 10 * 9) {
                return;
            }
            if (std::ranges::none_of(endings, [&](const char* ending) { return type.name.ends_with(ending); }))
                continue;
            settled_ = {way_[at], Accumulation::tree};
            return;
        }
    }

    void visit(GroupId id) {
        const std::size_t before = found_.size();
        way_.push_back(id);
        if (!ends_in_chain() && should_descend(id)) {
            for (const GroupId child : groups_[id].children) {
                if (weights_[child] < least_ || settled_) continue;
                is_crowd(id, child) ? found_.push_back({child}) : visit(child);
            }
        }
        if (!settled_ && found_.size() == before) find_owner_of_tree();
        way_.pop_back();
        if (settled_ && settled_->group == id) {
            found_.resize(before);
            found_.push_back(*settled_);
            settled_.reset();
        } else if (found_.size() == before) {
            if (!type_of(id).is(synthetic)) found_.push_back({id});
        } else if (found_.size() == before + 1 && groups_[found_.back().group].parent == id &&
                   belongs_to(found_.back().group, id)) {
            found_.back().group = id;
        }
    }

    const Graph& graph_;
    const std::vector<Group>& groups_;
    std::span<const std::uint64_t> weights_;
    std::uint64_t least_ = 0;
    std::vector<GroupId> way_;
    std::optional<Accumulation> settled_;  ///< a group on the way, to which the search goes back
    std::vector<Accumulation> found_;
};

}  // namespace

std::vector<Accumulation> find_accumulations(const Graph& graph, const Groups& groups,
                                             std::span<const std::uint64_t> weights) {
    return Search(graph, groups, weights).run();
}

}  // namespace gctap::heap

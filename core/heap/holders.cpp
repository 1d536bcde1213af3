#include "heap/holders.h"

#include <algorithm>
#include <set>

#include "heap/growth.h"

namespace gctap::heap {
namespace {

constexpr std::size_t most_holders = 20;

/// Whether the two differ at most in the thread or the class that they begin with, and in the lengths of lists.
bool is_same_way(const Graph& graph, const Path& one, const Path& other) {
    if (graph.shape_of(one.end).type != graph.shape_of(other.end).type || one.name != other.name) return false;
    const auto same_field = [](const Step& a, const Step& b) { return a.field == b.field; };
    return !one.name.empty() && std::ranges::equal(one.steps, other.steps, same_field);
}

class Describer {
public:
    Describer(const Graph& graph, const DominatorTree& tree, const Groups& groups)
        : graph_(graph), tree_(tree), groups_(groups.all) {}

    void add(const Accumulation& found, std::vector<HolderFigures>& holders) {
        const Group& group = groups_[found.group];
        const bool is_crowd = group.heads >= 4 * groups_[group.parent].heads && group.shared;
        const Path path = typical_path(group, !is_crowd);
        auto holder =
            std::ranges::find_if(holders, [&](const auto& each) { return is_same_way(graph_, each.path, path); });
        if (holder == holders.end()) {
            const Type& type = graph_.type_of(path.end);
            holder = holders.insert(holder, {path, type.name, type.brief()});
            elements_.emplace_back();
        }
        // The parts of one collection can have different dominators, while a thread is at work in it.
        const bool is_part = graph_.shape_of(path.end).type != group.type;
        if (!is_part || holder->instances == 0 || path.end != holder->path.end) {
            holder->instances += is_part && group.heads > groups_[group.parent].heads ? 1 : group.heads;
        }
        holder->retained_bytes += group.retained_bytes;
        holder->retained_objects += group.retained_objects;
        holder->groups.push_back(found.group);
        const Group* rest = rest_of_list(group);
        holder->is_chain = found.form == Accumulation::chain || group.members > group.heads || rest != nullptr;
        Tally& tally = elements_[holder - holders.begin()];
        if (rest != nullptr) {
            tally[group.type].count += group.members + rest->members;
            tally[group.type].bytes += group.retained_bytes;
        } else if (found.form == Accumulation::flat) {
            tally_elements(group, tally);
        } else if (group.heads <= group.samples.size()) {
            const TypeId type = found.form == Accumulation::chain ? group.type : leaf_type(group);
            for (const Node head : std::set(group.samples.begin(), group.samples.end()))
                tally[type].count += count_below(head, type, found);
            tally[type].bytes += group.retained_bytes;
        }
    }

    void name_elements(std::vector<HolderFigures>& holders) const {
        for (std::size_t at = 0; at < holders.size(); ++at) {
            const Tally& tally = elements_[at];
            const auto most = std::ranges::max_element(tally, {}, [](const auto& each) { return each.second.bytes; });
            if (most == tally.end() || most->second.count <= 2 * holders[at].instances) continue;
            const bool is_collection = graph_.type_of(holders[at].path.end).is(collection | inner);
            if (!is_collection && most->second.bytes < holders[at].retained_bytes / 2) continue;
            holders[at].element_class = graph_.types[most->first].name;
            holders[at].short_element_class = graph_.types[most->first].brief();
            holders[at].elements = most->second.count;
        }
    }

private:
    struct Share {
        std::uint64_t count = 0;
        std::uint64_t bytes = 0;
    };
    using Tally = std::map<TypeId, Share>;

    /// The path to the largest of a group, without its name unless most of the others have that too.
    Path typical_path(const Group& group, bool whole) const {
        Path path = path_to(graph_, tree_, group.largest, whole);
        if (group.heads == 1) return path;
        std::vector<Path> others;
        for (const Node sample : group.samples) others.push_back(path_to(graph_, tree_, sample, whole));
        const auto is_common = [&](const Path& one) { return std::ranges::count(others, one.name, &Path::name) >= 3; };
        if (is_common(path)) return path;
        if (const auto common = std::ranges::find_if(others, is_common); common != others.end()) return *common;
        path.name.clear();
        return path;
    }

    /// A plain object that begins a list is in a group of its own, as another label leads to it than to the rest.
    const Group* rest_of_list(const Group& head) const {
        const Group* next = head.children.empty() ? nullptr : &groups_[head.children.front()];
        return next != nullptr && next->type == head.type && next->members > next->heads ? next : nullptr;
    }

    /// Looks through a collection's inner nodes for what it holds.
    void tally_elements(const Group& holder, Tally& tally) const {
        const auto note = [&](const Group& group, std::uint64_t bytes) {
            tally[group.type].count += group.members;
            tally[group.type].bytes += bytes;
        };
        if (holder.members > holder.heads && !graph_.types[holder.type].is(entry)) {
            return note(holder, holder.retained_bytes);
        }
        for (std::vector<const Group*> pending{&holder}; !pending.empty();) {
            const Group& above = *pending.back();
            pending.pop_back();
            for (const GroupId id : above.children) {
                const Group& group = groups_[id];
                const Type& type = graph_.types[group.type];
                const bool is_storage = type.is(inner | collection) && !type.is(anonymous) &&
                                        !fans_out(holder, group) && !graph_.types[above.type].is(entry) &&
                                        group.label != element_label;
                if (type.is(entry) || is_storage) pending.push_back(&group);
                // Entries stand for their elements where those are kept elsewhere too.
                if (!is_storage) note(group, type.is(entry) ? group.retained_bytes / 16 : group.retained_bytes);
            }
        }
    }

    /// What a tree has most of its memory in: the last class on the way down of which there are many for each above.
    TypeId leaf_type(const Group& top) const {
        TypeId type = top.type;
        for (const Group* above = &top; !above->children.empty(); above = &groups_[above->children.front()]) {
            const Group& below = groups_[above->children.front()];
            if (fans_out(*above, below)) type = below.type;
        }
        return type;
    }

    /// The links of a chain, or the objects of a class in a tree.
    std::uint64_t count_below(Node top, TypeId type, const Accumulation& found) const {
        const bool is_chain = found.form == Accumulation::chain;
        Bits seen(graph_.size());
        std::uint64_t count = is_chain ? 1 : 0;
        std::vector<Node> stack{top};
        const auto push = [&](Node child, std::optional<LabelId> label = std::nullopt) {
            stack.push_back(child);
            if (graph_.shape_of(child).type != type) return;
            count += !is_chain || (label ? *label : graph_.label_between(tree_.referrer_of(child), child)) == found.link
                         ? 1
                         : 0;
        };
        while (!stack.empty()) {
            const Node node = stack.back();
            stack.pop_back();
            tree_.each_child(node, seen, push, push);
        }
        return count;
    }

    const Graph& graph_;
    const DominatorTree& tree_;
    const std::vector<Group>& groups_;
    std::vector<Tally> elements_;  ///< of each holder
};

bool dominates(const DominatorTree& tree, Node above, Node node) {
    // What an object retains is larger than what any object below it does.
    while (node != above && tree.retained_objects(node) < tree.retained_objects(above)) node = tree.dominator_of(node);
    return node == above;
}

/// Many objects that nothing retains by itself are in two collections or more, and the user must know of both.
void add_other_paths(const Graph& graph, const DominatorTree& tree, const Groups& groups,
                     std::vector<HolderFigures>& holders) {
    constexpr int most_tries = 16;
    Bits wanted(graph.size());
    std::map<Node, std::pair<HolderFigures*, int>> searches;
    for (HolderFigures& holder : holders) {
        const Group& group = groups.all[holder.groups.front()];
        if (!group.shared || group.heads < 4 || graph.shape_of(holder.path.end).type != group.type) continue;
        wanted.set(holder.path.end);
        searches[holder.path.end] = {&holder, 0};
    }
    for (Node node = 0; node < graph.size() && !searches.empty(); ++node) {
        for (const Node target : graph.strong_references(node)) {
            const auto search = wanted[target] && tree.is_reachable(node) ? searches.find(target) : searches.end();
            if (search == searches.end()) continue;
            auto& [holder, tries] = search->second;
            if (!dominates(tree, target, node)) {
                Path path = path_through(graph, tree, node, target);
                if (path.name != holder->path.name) holder->other_path = std::move(path);
            }
            if (holder->other_path || ++tries == most_tries) searches.erase(search);
        }
    }
}

std::vector<std::uint64_t> weights_of(const Groups& groups, const std::optional<Growth>& growth) {
    std::vector<std::uint64_t> weights;
    for (GroupId id = 0; id < groups.all.size(); ++id)
        weights.push_back(growth ? std::max<std::int64_t>(growth->of({&id, 1}), 0) : groups.all[id].retained_bytes);
    if (!growth) return weights;
    // What grew must be found even where something beside it shrank.
    weights[0] = 0;
    for (std::size_t id = weights.size(); id-- > 1;) {
        std::uint64_t& above = weights[groups.all[id].parent];
        above = std::max(above, weights[id]);
    }
    return weights;
}

}  // namespace

std::vector<HolderFigures> find_holders(const Graph& graph, const DominatorTree& tree, const Groups& groups,
                                        const BytesByKey* baseline) {
    std::optional<Growth> growth;
    if (baseline != nullptr) growth.emplace(groups, *baseline);
    const std::vector<std::uint64_t> weights = weights_of(groups, growth);
    std::vector<Accumulation> found = find_accumulations(graph, groups, weights);
    std::ranges::stable_sort(found, std::greater(), [&](const Accumulation& each) { return weights[each.group]; });
    std::vector<HolderFigures> holders;
    Describer describer(graph, tree, groups);
    for (const Accumulation& each : found) describer.add(each, holders);
    describer.name_elements(holders);
    if (growth) {
        for (HolderFigures& holder : holders) holder.grown_bytes = growth->of(holder.groups);
        std::erase_if(holders, [](const HolderFigures& each) { return each.grown_bytes <= 0; });
    }
    std::ranges::stable_sort(holders, std::greater(), [](const HolderFigures& each) {
        return each.grown_bytes.value_or(static_cast<std::int64_t>(each.retained_bytes));
    });
    if (holders.size() > most_holders) holders.resize(most_holders);
    add_other_paths(graph, tree, groups, holders);
    return holders;
}

std::vector<LoaderFigures> find_leftover_loaders(const Graph& graph, const DominatorTree& tree) {
    constexpr std::size_t most_ways = 20;
    std::vector<LoaderFigures> loaders;
    for (const auto& [node, leftover] : graph.leftover_loaders) {
        if (!tree.is_reachable(node)) continue;
        const Path path = path_to(graph, tree, node, false);
        auto same =
            std::ranges::find_if(loaders, [&](const auto& each) { return is_same_way(graph, each.path, path); });
        if (same == loaders.end() && loaders.size() == most_ways) continue;
        if (same == loaders.end()) {
            same = loaders.insert(same, {path, graph.type_of(node).name, graph.type_of(node).brief(), leftover.reason});
        }
        ++same->instances;
        same->retained_bytes += tree.retained_bytes(node);
    }
    std::ranges::stable_sort(loaders, std::greater(), &LoaderFigures::retained_bytes);
    return loaders;
}

}  // namespace gctap::heap

#include "heap/groups.h"

#include <algorithm>
#include <optional>
#include <queue>

namespace gctap::heap {
namespace {

constexpr std::size_t most_opened = 4000;
constexpr std::size_t most_children = 200;
constexpr std::size_t most_owners = 4096;
constexpr std::uint32_t most_depth = 100;
/// These are shares of the reachable bytes, as their inverses.
constexpr std::uint64_t least_opened_share = 20'000;
constexpr std::uint64_t least_single_share = 200;
/// An object that is this many times as large as its siblings is not one of a kind with them.
constexpr std::uint64_t outlier_factor = 8;

class Grouper {
public:
    Grouper(const Graph& graph, const DominatorTree& tree)
        : graph_(graph), tree_(tree), reachable_(tree.retained_bytes(graph.root)), seen_(graph.size()) {}

    Groups run() {
        Bucket root{{.type = graph_.shape_of(graph_.root).type}};
        add(root, graph_.root);
        keep(std::move(root));
        for (std::size_t opened = 0; opened < most_opened && !waiting_.empty(); ++opened) {
            const GroupId id = waiting_.top().second;
            waiting_.pop();
            open(id);
        }
        return std::move(groups_);
    }

private:
    struct Bucket {
        Group group;
        TypeId referrer_type = 0;  ///< for a shared group
        std::vector<Node> nodes;
        std::vector<Node> large;
        std::uint64_t largest_bytes = 0;
    };

    void add(Bucket& bucket, Node node) const {
        const std::uint64_t bytes = tree_.retained_bytes(node);
        ++bucket.group.heads;
        bucket.group.retained_bytes += bytes;
        bucket.group.retained_objects += tree_.retained_objects(node);
        bucket.nodes.push_back(node);
        if (bytes <= bucket.largest_bytes && bucket.group.heads > 1) return;
        bucket.largest_bytes = bytes;
        bucket.group.largest = node;
    }

    /// Whether a child of the same class goes on with a list or a tree.
    bool continues(const Group& group, LabelId label) const {
        if (!graph_.types[group.type].is(scope | collection | anonymous)) return !group.leftover;
        return label == group.label && label != element_label && group.depth > 0;
    }

    /// The object that refers to a shared one, and by which label. For an element of a collection it is the one that
    /// refers to the collection, as the elements of all maps have the same kind of referrer.
    std::pair<Node, LabelId> owner_of(Node node) {
        constexpr int most_steps = 8;
        Node top = tree_.referrer_of(node);
        const Type& referrer = graph_.type_of(top);
        if (graph_.type_of(node).is(inner) || !referrer.is(inner | collection) || referrer.is(scope)) {
            return {top, graph_.label_between(top, node)};
        }
        for (int step = 0; step < most_steps && graph_.type_of(tree_.dominator_of(top)).is(inner | collection);
             ++step) {
            top = tree_.dominator_of(top);
        }
        const std::uint32_t number = collections_.number(top);
        if (number == owners_.size()) {
            const Node owner = tree_.referrer_of(top);
            owners_.emplace_back(owner, owner != graph_.root ? graph_.label_between(owner, top) : element_label);
        }
        const auto found = owners_[number];
        if (owners_.size() == most_owners) std::tie(collections_, owners_) = std::pair(FlatMap(), decltype(owners_)());
        return found;
    }

    std::vector<Bucket> sort_children(Group& group, std::vector<Node> nodes) {
        std::vector<Bucket> buckets;
        FlatMap numbers;
        const auto place = [&](Node child, LabelId label, std::optional<TypeId> referrer) {
            const TypeId type = graph_.shape_of(child).type;
            if (type == group.type && continues(group, label)) return nodes.push_back(child);
            const bool leftover = graph_.types[type].is(scope) && graph_.leftover_loaders.contains(child);
            const std::uint64_t way = (referrer ? std::uint64_t{*referrer} + 1 : 0) << 1 | (leftover ? 1 : 0);
            const std::uint32_t number = numbers.number(std::uint64_t{type} << 32 | label, way);
            if (number == buckets.size()) buckets.push_back({{type, label, referrer.has_value(), leftover}});
            Bucket& bucket = buckets[number];
            bucket.referrer_type = referrer.value_or(0);
            add(bucket, child);
            if (tree_.retained_bytes(child) > reachable_ / least_single_share) bucket.large.push_back(child);
        };
        const auto direct = [&](Node child, LabelId label) { place(child, label, std::nullopt); };
        const auto indirect = [&](Node child) {
            const auto [owner, label] = owner_of(child);
            place(child, label, graph_.shape_of(owner).type);
        };
        for (std::size_t at = 0; at < nodes.size(); ++at) {
            if (at + 16 < nodes.size()) prefetch(nodes[at + 16], nodes[at + 8], nodes[at + 4]);
            tree_.each_child(nodes[at], seen_, direct, indirect);
        }
        group.members = nodes.size();
        return buckets;
    }

    void prefetch(Node far, Node nearer, Node next) const {
        graph_.objects.prefetch(far);
        graph_.references.prefetch(graph_.objects[nearer].first_reference);
        const auto targets = graph_.strong_references(next);
        for (const Node target : targets.first(std::min<std::size_t>(targets.size(), 8))) tree_.prefetch(target);
    }

    /// Gives a bucket of its own to each object that stands out: one context among a server's many, say.
    void split_outliers(Bucket& bucket, std::vector<Bucket>& singles) const {
        std::ranges::sort(bucket.large, std::greater(), [this](Node node) { return tree_.retained_bytes(node); });
        std::uint64_t rest = bucket.group.retained_bytes;
        std::size_t count = 0;
        for (std::size_t at = 0; at < bucket.large.size() && at + 1 < bucket.nodes.size(); ++at) {
            const std::uint64_t bytes = tree_.retained_bytes(bucket.large[at]);
            rest -= bytes;
            const std::size_t others = bucket.nodes.size() - at - 1;
            // Where many are large, it is their number that matters, and not that a few others are small.
            if (bytes / outlier_factor >= rest / others && (at < 3 || at < others / 4)) count = at + 1;
        }
        if (count == 0) return;
        const auto outliers = std::span(bucket.large).first(count);
        std::ranges::sort(outliers);
        const Group& kind = bucket.group;
        const Bucket empty{{kind.type, kind.label, kind.shared, kind.leftover}, bucket.referrer_type};
        Bucket others = empty;
        for (const Node node : bucket.nodes) {
            add(std::ranges::binary_search(outliers, node) ? singles.emplace_back(empty) : others, node);
        }
        bucket = std::move(others);
    }

    void add_keys(const Group& parent, Bucket& bucket) {
        const std::hash<std::string> hash;
        Group& group = bucket.group;
        const Label& label = graph_.labels[group.label];
        const Type& owner = graph_.types[group.shared ? bucket.referrer_type : parent.type];
        const std::uint64_t step = mix(mix(hash(owner.name), hash(label.text)), hash(graph_.types[group.type].name));
        const bool is_telling = label.kind == Label::variable ||
                                (label.kind == Label::field && (owner.is(scope) || !owner.is(inner | collection)));
        group.key = mix(parent.key + 1, step);
        group.short_key = mix(is_telling || group.shared ? 2 : parent.short_key + 3, step);
        for (const std::uint64_t key : {group.key, group.short_key}) groups_.bytes_by_key[key] += group.retained_bytes;
    }

    void open(GroupId id) {
        std::vector<Bucket> buckets = sort_children(groups_.all[id], std::move(nodes_[id]));
        std::vector<Bucket> singles;
        for (Bucket& bucket : buckets) split_outliers(bucket, singles);
        std::ranges::move(singles, std::back_inserter(buckets));
        std::vector<Bucket*> ranked;
        for (Bucket& bucket : buckets) {
            add_keys(groups_.all[id], bucket);
            ranked.push_back(&bucket);
        }
        std::ranges::stable_sort(ranked, std::greater(), [](const Bucket* each) { return each->group.retained_bytes; });
        for (std::size_t rank = 0; rank < std::min(ranked.size(), most_children); ++rank) {
            Group& child = ranked[rank]->group;
            if (rank >= 8 && child.retained_bytes <= reachable_ / least_opened_share) break;
            child.parent = id;
            child.depth = groups_.all[id].depth + 1;
            groups_.all[id].children.push_back(static_cast<GroupId>(groups_.all.size()));
            keep(std::move(*ranked[rank]));
        }
    }

    void keep(Bucket bucket) {
        Group& group = bucket.group;
        group.members = group.heads;
        for (std::size_t at = 0; at < group.samples.size(); ++at) {
            group.samples[at] = bucket.nodes[(2 * at + 1) * bucket.nodes.size() / (2 * group.samples.size())];
        }
        const bool worth_opening = group.retained_bytes > reachable_ / least_opened_share && group.depth < most_depth &&
                                   (group.retained_objects > group.heads || graph_.types[group.type].is(synthetic));
        if (worth_opening) waiting_.emplace(group.retained_bytes, groups_.all.size());
        nodes_.push_back(worth_opening ? std::move(bucket.nodes) : std::vector<Node>());
        groups_.all.push_back(std::move(group));
    }

    const Graph& graph_;
    const DominatorTree& tree_;
    std::uint64_t reachable_;
    Bits seen_;
    FlatMap collections_;
    std::vector<std::pair<Node, LabelId>> owners_;  ///< of those, as a cache
    Groups groups_;
    std::vector<std::vector<Node>> nodes_;  ///< the heads of each group that waits
    std::priority_queue<std::pair<std::uint64_t, GroupId>> waiting_;
};

}  // namespace

Groups group_objects(const Graph& graph, const DominatorTree& tree) { return Grouper(graph, tree).run(); }

}  // namespace gctap::heap

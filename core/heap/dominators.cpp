#include "heap/dominators.h"

#include <algorithm>

#include "heap/parallel.h"
#include "heap/semi_nca.h"

namespace gctap::heap {

// Most objects have one referrer, which is then their dominator. Most of those with very many referrers are reached
// from two roots, so that nothing else dominates them. The general algorithm gets only the other shared objects, and
// those from which one can be reached.
DominatorTree::DominatorTree(const Graph& graph) : graph_(graph), dominators_(graph.size()), shared_(graph.size()) {
    Bits joining(graph.size());
    Bits rooted(graph.size());
    const Array<Node> order = search(joining, rooted);
    referrers_ = Array<Node>(shared_.count());
    std::uint32_t rank = 0;
    shared_.each([&](Node node) {
        referrers_[rank++] = dominators_[node];
        if (rooted[node]) dominators_[node] = graph.root;
        if (!rooted[node]) joining.set(node);
    });
    for (std::size_t at = order.size(); at-- > 0;) {
        if (joining[order[at]]) joining.set(dominators_[order[at]]);
    }
    joining.set(graph.root);
    find_dominators(graph, joining, dominators_);
    auto listed = in_background([this] { list_indirect_children(); });
    add_up(order);
    listed.get();
}

/// Goes breadth first, and notes each object's first referrer as its dominator. Marks in `rooted` objects that only the
/// root can dominate, and in `joining` each object that refers to any other that had been found. Returns the objects in
/// an order in which each comes after its dominators.
Array<Node> DominatorTree::search(Bits& joining, Bits& rooted) {
    std::vector<std::uint8_t> is_transient;
    for (const Shape& shape : graph_.shapes) is_transient.push_back(graph_.types[shape.type].is(transient) ? 1 : 0);
    const Node root = graph_.root;
    std::ranges::fill(dominators_, no_node);
    Array<Node> order(graph_.size());
    // Objects of different colours were found from different roots, and so by paths that have nothing else in common.
    Array<std::uint8_t> colours(graph_.size());
    std::size_t found = 0;
    const auto follow = [&](Node node) {
        const std::uint8_t colour = colours[node];
        for (const Node target : graph_.strong_references(node)) {
            if (colours[target] == 0) {
                colours[target] = node == root ? 1 + found % 255 : colour;
                if (node == root) rooted.set(target);
                dominators_[target] = node;
                order[found++] = target;
            } else if (!rooted[target] && target != node && dominators_[target] != node) {
                shared_.set(target);
                colours[target] != colour ? rooted.set(target) : joining.set(node);
            }
        }
    };
    order[found++] = dominators_[root] = root;
    colours[root] = 1;
    rooted.set(root);
    Array<Node> postponed;
    for (std::size_t next = 0, resumed = 0; next < found || resumed < postponed.size();) {
        if (next == found) {
            follow(postponed[resumed++]);
            continue;
        }
        if (next + lookahead < found) {
            graph_.objects.prefetch(order[next + lookahead]);
            graph_.references.prefetch(graph_.objects[order[next + lookahead / 2]].first_reference);
        }
        const Node node = order[next++];
        is_transient[graph_.objects[node].shape] != 0 ? postponed.push_back(node) : follow(node);
    }
    order.resize(found);
    return order;
}

void DominatorTree::add_up(const Array<Node>& order) {
    retained_ = Array<Retained>(graph_.size());
    const auto add = [this](Node node, std::uint64_t bytes, std::uint32_t objects) {
        if (bytes > most_heap_bytes - retained_bytes(node)) throw Error("the heap is larger than 1 TB, the limit");
        bytes += retained_bytes(node);
        retained_[node] = {retained_objects(node) + objects, static_cast<std::uint32_t>(bytes),
                           static_cast<std::uint8_t>(bytes >> 32)};
    };
    for (std::size_t at = order.size(); at-- > 0;) {
        if (at >= lookahead) {
            prefetch(order[at - lookahead]);
            retained_.prefetch(dominators_[order[at - lookahead / 2]]);
        }
        const Node node = order[at];
        const Shape& shape = graph_.shape_of(node);
        add(node, shape.bytes, graph_.types[shape.type].is(synthetic) ? 0 : 1);
        if (at > 0) add(dominators_[node], retained_bytes(node), retained_objects(node));
    }
}

// A dominator that refers to its child is the first to be found to do so.
void DominatorTree::list_indirect_children() {
    const auto each_indirect = [this](const auto& visit) {
        std::uint32_t rank = 0;
        shared_.each([&](Node node) {
            if (referrers_[rank++] != dominators_[node]) visit(node, dominators_[node]);
        });
    };
    has_indirect_ = Bits(graph_.size());
    each_indirect([this](Node /*node*/, Node dominator) { has_indirect_.set(dominator); });
    indirect_starts_ = Array<std::uint32_t>(std::size_t{has_indirect_.count()} + 1);
    each_indirect([this](Node /*node*/, Node dominator) { ++indirect_starts_[has_indirect_.rank(dominator)]; });
    std::uint32_t total = 0;
    for (std::uint32_t& end : indirect_starts_) end = total += end;
    indirect_ = Array<Node>(total);
    each_indirect(
        [this](Node node, Node dominator) { indirect_[--indirect_starts_[has_indirect_.rank(dominator)]] = node; });
}

}  // namespace gctap::heap

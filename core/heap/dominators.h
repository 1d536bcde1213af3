// An object dominates another if every path of strong references from the root to that one leads through it. What an
// object dominates is what it retains.
#pragma once

#include "heap/graph.h"

namespace gctap::heap {

class DominatorTree {
public:
    /// The graph must outlive it. Throws Error if the heap is past the limit.
    explicit DominatorTree(const Graph& graph);

    bool is_reachable(Node node) const { return dominators_[node] != no_node; }
    /// The nearest one. The root's is the root.
    Node dominator_of(Node node) const { return dominators_[node]; }
    /// The object before this one on a short path from the root.
    Node referrer_of(Node node) const { return shared_[node] ? referrers_[shared_.rank(node)] : dominators_[node]; }

    std::uint64_t retained_bytes(Node node) const {
        return std::uint64_t{retained_[node].high_bytes} << 32 | retained_[node].low_bytes;
    }
    std::uint32_t retained_objects(Node node) const { return retained_[node].objects; }

    /// Calls `direct(child, label)` for each child to which the object refers, and `indirect(child)` for the others.
    /// `seen` keeps a child from coming twice, so one will do for a walk of the whole tree.
    void each_child(Node node, Bits& seen, const auto& direct, const auto& indirect) const {
        const Shape& shape = graph_.shape_of(node);
        const auto targets = graph_.references.part(graph_.objects[node].first_reference, shape.strong);
        for (std::size_t index = 0; index < targets.size(); ++index) {
            if (index + lookahead < targets.size()) prefetch(targets[index + lookahead]);
            const Node target = targets[index];
            if (dominators_[target] == node && target != node && seen.claim(target)) {
                direct(target, graph_.label_at(shape, index));
            }
        }
        if (!has_indirect_[node]) return;
        const std::uint32_t list = has_indirect_.rank(node);
        const auto children =
            indirect_.part(indirect_starts_[list], indirect_starts_[list + 1] - indirect_starts_[list]);
        for (std::size_t at = 0; at < children.size(); ++at) {
            if (at + lookahead < children.size()) {
                prefetch(children[at + lookahead]);
                graph_.objects.prefetch(referrer_of(children[at + lookahead]));
                graph_.references.prefetch(graph_.objects[referrer_of(children[at + lookahead / 2])].first_reference);
            }
            indirect(children[at]);
        }
    }

    /// Asks the processor for what each_child() and the sizes will read of this object.
    void prefetch(Node node) const {
        graph_.objects.prefetch(node);
        retained_.prefetch(node);
        dominators_.prefetch(node);
    }

private:
    /// How many objects ahead of its turn an object is asked for, so that it has come from memory by then.
    static constexpr std::size_t lookahead = 24;

    struct [[gnu::packed]] Retained {
        std::uint32_t objects;
        std::uint32_t low_bytes;
        std::uint8_t high_bytes;
    };

    Array<Node> search(Bits& joining, Bits& rooted);
    void add_up(const Array<Node>& order);
    void list_indirect_children();

    const Graph& graph_;
    Array<Node> dominators_;
    Bits shared_;            ///< more than one object refers to it, and the root does not
    Array<Node> referrers_;  ///< of the shared ones
    Array<Retained> retained_;
    Bits has_indirect_;
    Array<std::uint32_t> indirect_starts_;
    Array<Node> indirect_;
};

}  // namespace gctap::heap

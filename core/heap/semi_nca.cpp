#include "heap/semi_nca.h"

#include <algorithm>

namespace gctap::heap {
namespace {

/// An object's place in the preorder of a depth-first search.
using Number = std::uint32_t;

/// To save memory, each step takes over the arrays that the one before has finished with.
class SemiNca {
public:
    SemiNca(const Graph& graph, Bits& part, Array<Node>& result)
        : graph_(graph), part_(part), count_(part.count()), numbers_(result), followed_(graph.size()) {
        part.each([&](Node node) {
            if (result[node] != graph.root) followed_.set(node);
            numbers_[node] = no_node;
        });
    }

    void run() {
        Array<Node> nodes(count_);
        Array<std::uint32_t> ends(count_);
        Array<std::uint32_t> spare(count_);
        parents_ = Array<Number>(count_);
        search(nodes, spare, ends);
        Array<Number> sources = list_sources(nodes, ends);
        find_semidominators(sources, ends, nodes, spare);
        sources = {};
        climb(ends, nodes, spare);
        part_.each([&](Node node) { nodes[numbers_[node]] = node; });
        part_.each([&](Node node) { numbers_[node] = nodes[parents_[numbers_[node]]]; });
    }

private:
    /// Numbers the objects, and counts the references to each that are not in the tree. An object that only the root
    /// dominates is taken to have one reference, from the root, which changes no object's dominator.
    void search(Array<Node>& nodes, Array<std::uint32_t>& positions, Array<std::uint32_t>& counts) {
        Number found = 0;
        const auto enter = [&](Node node, Number parent) {
            nodes[found] = node;
            numbers_[node] = found;
            parents_[found] = parent;
            return found++;
        };
        enter(graph_.root, 0);
        part_.each([&](Node first) {
            if (followed_[first] || first == graph_.root) return;
            for (Number current = enter(first, 0); current != 0;) {
                const auto targets = graph_.strong_references(nodes[current]);
                std::uint32_t at = positions[current];
                for (; at < targets.size(); ++at) {
                    if (!followed_[targets[at]]) continue;
                    const Number number = numbers_[targets[at]];
                    if (number == no_node) break;
                    if (parents_[number] != current) ++counts[number];
                }
                positions[current] = at + 1;
                current = at < targets.size() ? enter(targets[at], current) : parents_[current];
            }
        });
    }

    /// Turns the counts into the end of each object's part of the result.
    Array<Number> list_sources(const Array<Node>& nodes, Array<std::uint32_t>& counts) const {
        std::uint32_t total = 0;
        for (std::uint32_t& count : counts) total += std::exchange(count, total);
        Array<Number> sources(total);
        for (Number from = 1; from < count_; ++from) {
            if (from + 16 < count_) {
                graph_.objects.prefetch(nodes[from + 16]);
                graph_.references.prefetch(graph_.objects[nodes[from + 8]].first_reference);
            }
            for (const Node target : graph_.strong_references(nodes[from])) {
                if (!followed_[target]) continue;
                if (const Number to = numbers_[target]; parents_[to] != from) sources[counts[to]++] = from;
            }
        }
        return sources;
    }

    /// Puts each object's semidominator in the place of its end.
    void find_semidominators(const Array<Number>& sources, Array<std::uint32_t>& ends, Array<Number>& ancestors,
                             Array<Number>& least) const {
        for (Number current = count_ - 1; current > 0; --current) {
            Number best = parents_[current];
            for (std::uint32_t at = ends[current - 1]; at < ends[current]; ++at) {
                Number step = sources[at];
                if (step < current) best = std::min(best, step);
                // Halving the path shortens it as well as compressing it would, and needs no stack.
                for (; step > current; step = ancestors[step]) {
                    if (const Number above = ancestors[step]; above > current) {
                        least[step] = std::min(least[step], least[above]);
                        ancestors[step] = ancestors[above];
                    }
                    best = std::min(best, least[step]);
                }
            }
            ends[current] = least[current] = best;
            ancestors[current] = parents_[current];
        }
    }

    /// Turns each parent into the dominator: the nearest of the parent's dominators that is not below the
    /// semidominator. Single steps would take quadratic time on a long list whose elements are in a table too, so each
    /// object also has one of Myers's skew-binary jumps.
    void climb(const Array<Number>& semidominators, Array<Number>& jumps, Array<std::uint32_t>& depths) {
        jumps[0] = depths[0] = 0;
        for (Number current = 1; current < count_; ++current) {
            const Number bound = semidominators[current];
            Number above = bound == 0 ? 0 : parents_[current];
            while (above > bound) above = jumps[above] > bound ? jumps[above] : parents_[above];
            parents_[current] = above;
            depths[current] = depths[above] + 1;
            const Number jump = jumps[above];
            jumps[current] = depths[above] - depths[jump] == depths[jump] - depths[jumps[jump]] ? jumps[jump] : above;
        }
    }

    const Graph& graph_;
    const Bits& part_;
    Number count_;
    Array<Number>& numbers_;  ///< in the place of the result
    Bits followed_;           ///< the objects whose dominators are to be found
    Array<Number> parents_;
};

}  // namespace

void find_dominators(const Graph& graph, Bits& part, Array<Node>& dominators) {
    SemiNca(graph, part, dominators).run();
}

}  // namespace gctap::heap

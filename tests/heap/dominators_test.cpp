#include <gtest/gtest.h>

#include "graphs.h"
#include "heap/census.h"

namespace gctap::heap {
namespace {

/// What can be reached without one object, by references up to a weakness.
std::vector<bool> reachable(const Graph& graph, Node without = no_node, int weakest = -1) {
    std::vector<bool> found(graph.size());
    for (std::vector<Node> stack{graph.root}; !stack.empty();) {
        const Node node = stack.back();
        stack.pop_back();
        if (node == without || found[node]) continue;
        found[node] = true;
        const bool weak_too = static_cast<int>(graph.shape_of(node).weakness) <= weakest;
        for (const Node target : weak_too ? graph.all_references(node) : graph.strong_references(node))
            stack.push_back(target);
    }
    return found;
}

/// For each object, those that would be freed with it.
std::vector<std::vector<bool>> freed_with_each(const Graph& graph) {
    const std::vector<bool> alive = reachable(graph);
    std::vector<std::vector<bool>> freed;
    for (Node node = 0; node < graph.size(); ++node) {
        freed.push_back(reachable(graph, node));
        for (Node other = 0; other < graph.size(); ++other) freed[node][other] = alive[other] && !freed[node][other];
    }
    return freed;
}

std::uint64_t bytes_of(const Graph& graph, const std::vector<bool>& objects) {
    std::uint64_t bytes = 0;
    for (Node node = 0; node < graph.size(); ++node) bytes += objects[node] ? graph.shape_of(node).bytes : 0;
    return bytes;
}

TEST(Dominators, MatchBruteForceOnRandomGraphs) {
    for (unsigned seed = 0; seed < 1500; ++seed) {
        const Graph graph = random_graph(seed);
        const DominatorTree tree(graph);
        const auto freed = freed_with_each(graph);
        std::vector<std::ptrdiff_t> counts;
        counts.reserve(freed.size());
        for (const auto& each : freed) counts.push_back(std::ranges::count(each, true));
        for (Node node = 1; node < graph.size(); ++node) {
            ASSERT_EQ(tree.is_reachable(node), freed[0][node]) << "seed " << seed;
            if (!freed[0][node]) continue;
            Node nearest = 0;
            for (Node other = 1; other < graph.size(); ++other) {
                if (other != node && freed[other][node] && counts[other] < counts[nearest]) nearest = other;
            }
            ASSERT_EQ(tree.dominator_of(node), nearest) << "seed " << seed << ", object " << node;
            ASSERT_EQ(tree.retained_bytes(node), bytes_of(graph, freed[node])) << "seed " << seed;
            ASSERT_EQ(tree.retained_objects(node), counts[node]) << "seed " << seed;
            ASSERT_GT(std::ranges::count(graph.strong_references(tree.referrer_of(node)), node), 0) << "seed " << seed;
        }
    }
}

TEST(Census, MatchesBruteForceOnRandomGraphs) {
    for (unsigned seed = 0; seed < 300; ++seed) {
        const Graph graph = random_graph(seed);
        const Census census = take_census(graph, DominatorTree(graph));
        const auto freed = freed_with_each(graph);
        for (const ClassFigures& figures : census.classes) {
            std::vector<bool> its(graph.size());
            std::vector<bool> retained(graph.size());
            for (Node node = 0; node < graph.size(); ++node) {
                its[node] = graph.type_of(node).name == figures.name;
                for (Node other = 0; its[node] && other < graph.size(); ++other)
                    retained[other] = retained[other] || freed[node][other];
            }
            ASSERT_EQ(figures.objects, std::ranges::count(its, true)) << "seed " << seed;
            ASSERT_EQ(figures.bytes, bytes_of(graph, its)) << "seed " << seed;
            ASSERT_EQ(figures.retained_bytes, bytes_of(graph, retained)) << "seed " << seed;
        }
        std::uint64_t kept = bytes_of(graph, reachable(graph));
        ASSERT_EQ(census.reachable_bytes, kept) << "seed " << seed;
        for (int level = 0; level < 3; ++level) {
            kept += census.weakly_kept_bytes[level];
            ASSERT_EQ(kept, bytes_of(graph, reachable(graph, no_node, level))) << "seed " << seed;
        }
        ASSERT_EQ(kept + census.unreachable_bytes, bytes_of(graph, std::vector<bool>(graph.size(), true)));
    }
}

// Recursion would overflow the stack on this, and climbing the dominators step by step would take hours.
TEST(Dominators, AreFoundForALongListWhoseElementsAreInATableToo) {
    constexpr Node length = 1'000'000;
    Graph graph;
    const TypeId type = graph.add_type({"Object"});
    const Node owner = 2 * length;
    const Node table = owner + 1;
    graph.objects.resize(table + 1);
    std::vector<Node> elements;
    for (Node link = 0; link < length; ++link) {
        graph.define(link, type, 24, std::array{std::min(link + 1, length - 1), length + link}, {});
        graph.define(elements.emplace_back(length + link), type, 16, {}, {});
    }
    graph.define(table, type, 0, elements, {});
    graph.define(owner, type, 0, std::array{Node{0}, table}, {});
    graph.root = graph.add_roots(std::array{owner}, {});
    const DominatorTree tree(graph);
    EXPECT_EQ(tree.retained_bytes(0), 24 * length);
    EXPECT_EQ(tree.retained_bytes(owner), 40 * length);
    EXPECT_EQ(tree.dominator_of(elements.back()), owner);
    EXPECT_EQ(take_census(graph, tree).classes.front().retained_bytes, 40 * length);
}

}  // namespace
}  // namespace gctap::heap

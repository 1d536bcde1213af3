#include <gmock/gmock.h>

#include "graphs.h"
#include "heap/report.h"

namespace gctap::heap {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Analysis analysis_of(const Graph& graph, const Analysis* baseline = nullptr) {
    Progress silent(false);
    return analyse(graph, baseline, silent);
}

/// A hash table of these elements, with two in each bucket. It takes 32 bytes an element.
Node map_of(Sketch& sketch, const std::vector<Node>& elements) {
    const Node map = sketch.add("Map", 0, collection);
    const Node table = sketch.refer(map, sketch.add("Entry[]", 0, inner), "table");
    Node last = no_node;
    for (std::size_t at = 0; at < elements.size(); ++at) {
        const Node next = sketch.add("Entry", 32, inner | entry);
        last = at % 2 == 0 ? sketch.refer(table, next) : sketch.refer(last, next, "next");
        sketch.refer(last, elements[at], "value");
    }
    return map;
}

/// Each retains 1,000 bytes.
std::vector<Node> sessions(Sketch& sketch, std::size_t count) {
    std::vector<Node> all;
    while (all.size() < count) {
        sketch.refer(all.emplace_back(sketch.add("Session", 24)), sketch.add("byte[]", 976, collection), "cart");
    }
    return all;
}

TEST(Holders, AreTheMapAndNeitherItsOwnerNorItsEntries) {
    Sketch sketch;
    const Node shop = sketch.keep("Main.shop", sketch.add("Shop", 0));
    sketch.refer(shop, map_of(sketch, sessions(sketch, 3000)), "sessions");
    sketch.refer(shop, sketch.add("byte[]", 1'032'000, collection), "logo");
    const Analysis analysis = analysis_of(sketch.finish());
    EXPECT_THAT(text_report(analysis),
                StartsWith("Shop.sessions, a Map of 3,000 Session objects, retains 3.0 MB, 75% of the heap.\n"
                           "  It is held by a class:\n"
                           "    Class  Main.shop\n"
                           "    Shop   sessions\n"
                           "    Map\n"));
    ASSERT_EQ(analysis.holders.size(), 2);
    EXPECT_EQ(analysis.holders[0].retained_bytes, 3000 * 1032);
    EXPECT_EQ(analysis.holders[0].retained_objects, 2 + 3 * 3000);
    EXPECT_EQ(analysis.holders[1].path.name, "Shop.logo");
}

TEST(Holders, AreFoundInsideTheOneLargeElementOfAMap) {
    Sketch sketch;
    std::vector<Node> applications;
    while (applications.size() < 30) applications.push_back(sketch.add("Application", 500));
    sketch.refer(applications[17], map_of(sketch, sessions(sketch, 1000)), "sessions");
    sketch.keep("Server.applications", map_of(sketch, applications));
    const HolderFigures first = analysis_of(sketch.finish()).holders.at(0);
    EXPECT_EQ(first.path.name, "Application.sessions");
    EXPECT_THAT(first.path.steps, testing::ElementsAre(Step{"Class", "Server.applications"}, Step{"Map", "[]"},
                                                       Step{"Application", "sessions"}, Step{"Map"}));
}

TEST(Holders, AreTheElementsWithBothPathsWhenTwoMapsShareThem) {
    Sketch sketch;
    const std::vector<Node> shared = sessions(sketch, 1000);
    sketch.keep("Shop.byName", map_of(sketch, shared));
    sketch.keep("Shop.byAge", map_of(sketch, shared));
    const HolderFigures first = analysis_of(sketch.finish()).holders.at(0);
    EXPECT_EQ(std::tuple(first.path.name, first.object_class, first.instances, first.retained_bytes),
              std::tuple("Shop.byName[]", "Session", 1000, 1'000'000));
    EXPECT_EQ(first.other_path.value_or(Path()).name, "Shop.byAge[]");
}

TEST(Holders, AreTheMapWhileAThreadIsAtWorkInItsTable) {
    Sketch sketch;
    const Node map = sketch.keep("Shop.sessions", map_of(sketch, sessions(sketch, 1000)));
    const Node stack = sketch.refer(0, sketch.add("(stack)", 0, synthetic | scope | transient), "a stack", Label::root);
    sketch.refer(stack, map + 1, "a local variable", Label::variable);
    const Analysis analysis = analysis_of(sketch.finish());
    EXPECT_THAT(text_report(analysis), StartsWith("Shop.sessions, a Map of 1,000 Session objects, retains 1007.8 KB"));
}

TEST(Holders, AreTheHeadOfAChainWhoseLinksAreSeveralObjects) {
    Sketch sketch;
    Node link = sketch.keep("Log.latest", sketch.add("Record", 100));
    for (int count = 1; count < 5000; ++count) {
        link = sketch.refer(sketch.refer(link, sketch.add("Cause", 100), "cause"), sketch.add("Record", 100), "record");
    }
    EXPECT_THAT(text_report(analysis_of(sketch.finish())),
                StartsWith("Log.latest, a Record that begins a chain of 5,000 Record objects"));
}

TEST(Holders, AreNotWhatOnlyASoftReferenceKeeps) {
    Sketch sketch;
    sketch.keep("Shop.sessions", map_of(sketch, sessions(sketch, 100)));
    sketch.refer_weakly(sketch.keep("Shop.cache", sketch.add("SoftReference", 40)), sketch.add("byte[]", 8 << 20),
                        Weakness::soft);
    const Analysis analysis = analysis_of(sketch.finish());
    EXPECT_EQ(analysis.holders.size(), 1);
    EXPECT_THAT(text_report(analysis), StartsWith("Most of the dump, 8.0 MB, is kept only by soft references"));
}

TEST(Holders, RankByGrowthAgainstABaseline) {
    const auto shop = [](std::size_t catalogue, std::size_t open, std::size_t closed) {
        Sketch sketch;
        const Node owner = sketch.keep("Main.shop", sketch.add("Shop", 0));
        sketch.refer(owner, map_of(sketch, sessions(sketch, catalogue)), "catalogue");
        sketch.refer(owner, map_of(sketch, sessions(sketch, open)), "open");
        sketch.refer(owner, map_of(sketch, sessions(sketch, closed)), "closed");
        return sketch.finish();
    };
    const Analysis before = analysis_of(shop(9000, 10, 500));
    const Analysis after = analysis_of(shop(9000, 30, 100), &before);
    ASSERT_EQ(after.holders.size(), 1);
    EXPECT_EQ(after.holders[0].path.name, "Shop.open");
    EXPECT_EQ(after.holders[0].grown_bytes, 20 * 1032);
    EXPECT_EQ(after.grown_bytes, -380 * 1032);
    EXPECT_EQ(after.census.classes.back().grown_bytes, -380 * 976);
    EXPECT_THAT(text_report(analysis_of(shop(9000, 10, 500), &before)), StartsWith("Nothing has grown"));
}

TEST(Holders, DoNotTakeTheGrowthOfOneThatIsReachedInTheSameWay) {
    const auto server = [](std::size_t leaked) {
        Sketch sketch;
        const Node contexts = sketch.keep("Main.contexts", sketch.add("Context[]", 0, collection));
        for (int each = 0; each < 100; ++each) {
            const Node context = sketch.refer(contexts, sketch.add("Context", 5000));
            if (each == 0) sketch.refer(context, map_of(sketch, sessions(sketch, leaked)), "sessions");
        }
        return sketch.finish();
    };
    const Analysis before = analysis_of(server(1000));
    const Analysis after = analysis_of(server(3000), &before);
    ASSERT_EQ(after.holders.size(), 1);
    EXPECT_EQ(after.holders[0].path.name, "Context.sessions");
    EXPECT_EQ(after.holders[0].grown_bytes, 2000 * 1032);
}

TEST(Holders, NeverOverlapOnRandomGraphs) {
    std::size_t seen = 0;
    for (unsigned seed = 0; seed < 500; ++seed) {
        const Graph graph = random_graph(seed);
        const DominatorTree tree(graph);
        const Groups groups = group_objects(graph, tree);
        std::vector<Node> tops;
        std::uint64_t total = 0;
        for (const HolderFigures& holder : find_holders(graph, tree, groups, nullptr)) {
            total += holder.retained_bytes;
            for (const GroupId id : holder.groups) tops.push_back(groups.all[id].largest);
        }
        ASSERT_LE(total, tree.retained_bytes(graph.root)) << "seed " << seed;
        for (Node node : tops) {
            while ((node = tree.dominator_of(node)) != graph.root)
                ASSERT_EQ(std::ranges::count(tops, node), 0) << "seed " << seed;
        }
        seen += tops.size();
    }
    EXPECT_GT(seen, 500);
}

TEST(Reports, KeepNamesAsText) {
    Sketch sketch;
    sketch.keep("\x1b[2J</script>", sketch.add("\"\n<!--", 100));
    const Analysis analysis = analysis_of(sketch.finish());
    EXPECT_THAT(text_report(analysis), StartsWith("\\x1b[2J</script>, a \"\\x0a<!--, retains"));
    EXPECT_THAT(json_report(analysis, ""),
                HasSubstr(R"("name":"\u001b[2J\u003c/script>","class":"\"\u000a\u003c!--")"));
    EXPECT_THAT(html_report(analysis, "</script>"),
                testing::Not(testing::AnyOf(HasSubstr("J</script>"), HasSubstr("<!--"))));
}

}  // namespace
}  // namespace gctap::heap

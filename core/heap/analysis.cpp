#include "heap/analysis.h"

#include <algorithm>

#include "heap/parallel.h"

namespace gctap::heap {
namespace {

constexpr std::size_t most_branches = 5000;

/// The largest groups, and the holders. A group is never larger than its parent, so they form a tree.
std::vector<Branch> branches_of(const Graph& graph, const Groups& groups, const std::vector<HolderFigures>& holders) {
    std::vector<std::size_t> ranks(groups.all.size());
    std::vector<bool> kept(groups.all.size());
    const auto keep = [&](GroupId id) {
        for (; !kept[id]; id = groups.all[id].parent) kept[id] = true;
    };
    for (std::size_t at = 0; at < holders.size(); ++at) {
        for (const GroupId id : holders[at].groups) {
            ranks[id] = at + 1;
            keep(id);
        }
    }
    std::vector<GroupId> by_size;
    for (GroupId id = 0; id < groups.all.size(); ++id) by_size.push_back(id);
    std::ranges::stable_sort(by_size, std::greater(), [&](GroupId id) { return groups.all[id].retained_bytes; });
    for (std::size_t at = 0; at < std::min(by_size.size(), most_branches); ++at) keep(by_size[at]);

    std::vector<Branch> branches;
    std::vector<std::uint32_t> places(groups.all.size());
    for (GroupId id = 0; id < groups.all.size(); ++id) {
        if (!kept[id]) continue;
        const Group& group = groups.all[id];
        const Label& label = graph.labels[group.label];
        const auto title = group.heads == 1 ? graph.titles.find(group.largest) : graph.titles.end();
        places[id] = static_cast<std::uint32_t>(branches.size());
        branches.push_back({places[group.parent],
                            title != graph.titles.end() ? title->second : graph.types[group.type].name,
                            label.kind == Label::element ? "[]" : label.text, group.shared, group.members,
                            group.retained_bytes, group.retained_objects, ranks[id]});
    }
    return branches;
}

void add_growth(Analysis& analysis, const Analysis& baseline) {
    const auto change = [](std::uint64_t now, std::uint64_t then) { return static_cast<std::int64_t>(now - then); };
    analysis.grown_bytes = change(analysis.census.reachable_bytes, baseline.census.reachable_bytes);
    std::map<std::string_view, std::uint64_t> earlier;
    for (const ClassFigures& each : baseline.census.classes) earlier[each.name] = each.bytes;
    for (ClassFigures& each : analysis.census.classes) {
        const auto then = earlier.extract(each.name);
        each.grown_bytes = change(each.bytes, then ? then.mapped() : 0);
    }
    for (const auto& [name, bytes] : earlier) {
        analysis.census.classes.push_back({.name = std::string(name), .grown_bytes = change(0, bytes)});
    }
    if (baseline.cut_off) analysis.notes.emplace_back("The baseline was cut off, so what it lacks counts as growth.");
}

}  // namespace

Analysis analyse(const Graph& graph, const Analysis* baseline, Progress& progress) {
    progress.begin("finding what each object retains");
    const DominatorTree tree(graph);
    progress.begin("finding the holders");
    auto census = in_background([&] { return take_census(graph, tree); });
    Groups groups = group_objects(graph, tree);
    Analysis analysis{graph.runtime, graph.cut_off, graph.notes};
    analysis.holders = find_holders(graph, tree, groups, baseline != nullptr ? &baseline->bytes_by_key : nullptr);
    analysis.loaders = find_leftover_loaders(graph, tree);
    analysis.branches = branches_of(graph, groups, analysis.holders);
    analysis.bytes_by_key = std::move(groups.bytes_by_key);
    analysis.census = census.get();
    if (baseline != nullptr) add_growth(analysis, *baseline);
    std::ranges::sort(analysis.census.classes, [](const ClassFigures& one, const ClassFigures& other) {
        return std::tie(other.grown_bytes, other.bytes, one.name) < std::tie(one.grown_bytes, one.bytes, other.name);
    });
    progress.clear();
    return analysis;
}

}  // namespace gctap::heap

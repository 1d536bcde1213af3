#include "heap/census.h"

namespace gctap::heap {
namespace {

/// Makes a class for each name, and returns the class of each shape.
std::vector<std::uint32_t> count_objects(const Graph& graph, Census& census) {
    std::vector<std::uint32_t> counts(graph.shapes.size());
    for (const Graph::Object& object : graph.objects) ++counts[object.shape];
    std::unordered_map<std::string_view, std::uint32_t> by_name;
    std::vector<std::uint32_t> classes(graph.shapes.size());
    for (ShapeId id = 0; id < graph.shapes.size(); ++id) {
        if (counts[id] == 0) continue;
        const Shape& shape = graph.shapes[id];
        const Type& type = graph.types[shape.type];
        const auto [place, is_new] = by_name.try_emplace(type.name, census.classes.size());
        if (is_new) census.classes.push_back({type.name});
        classes[id] = place->second;
        if (type.is(synthetic)) continue;
        if (shape.bytes > (most_heap_bytes - census.bytes) / counts[id])
            throw Error("the heap is larger than 1 TB, the limit");
        census.classes[place->second].objects += counts[id];
        census.classes[place->second].bytes += counts[id] * shape.bytes;
        census.objects += counts[id];
        census.bytes += counts[id] * shape.bytes;
    }
    return classes;
}

void add_retained(const Graph& graph, const DominatorTree& tree, const std::vector<std::uint32_t>& classes,
                  Census& census) {
    // The classes that have an object above the current one, each with the height of the stack when that was taken.
    std::vector<std::pair<std::uint32_t, std::size_t>> open;
    const auto ephemerons = static_cast<std::uint32_t>(census.classes.size());
    std::vector<std::uint8_t> is_open(ephemerons + 1);
    Bits seen(graph.size());
    Bits is_ephemeron(graph.size());
    std::vector<Node> stack{graph.root};
    const auto push = [&](Node child, LabelId label = element_label) {
        if (label != element_label && graph.labels[label].kind == Label::ephemeron) is_ephemeron.set(child);
        stack.push_back(child);
    };
    const auto enter = [&](std::uint32_t its_class, Node node, std::uint64_t& total) {
        if (std::exchange(is_open[its_class], 1) != 0) return;
        total += tree.retained_bytes(node);
        open.emplace_back(its_class, stack.size());
    };
    while (!stack.empty()) {
        for (; !open.empty() && open.back().second >= stack.size(); open.pop_back()) is_open[open.back().first] = 0;
        const Node node = stack.back();
        stack.pop_back();
        if (stack.size() >= 8) tree.prefetch(stack[stack.size() - 8]);
        const std::uint32_t its_class = classes[graph.objects[node].shape];
        enter(its_class, node, census.classes[its_class].retained_bytes);
        if (is_ephemeron[node]) enter(ephemerons, node, census.ephemeron_bytes);
        tree.each_child(node, seen, push, push);
    }
}

void add_weakly_kept(const Graph& graph, const DominatorTree& tree, Census& census) {
    std::array<std::vector<Node>, 3> pending;
    Bits counted(graph.size());
    const auto note = [&](std::span<const Node> targets, std::size_t level) {
        for (const Node target : targets) {
            if (!tree.is_reachable(target) && !counted[target]) pending[level].push_back(target);
        }
    };
    const auto note_weak = [&](Node node, std::size_t least) {
        const Shape& shape = graph.shape_of(node);
        if (shape.weak == 0) return;
        note(graph.all_references(node).last(shape.weak), std::max(least, static_cast<std::size_t>(shape.weakness)));
    };
    for (Node node = 0; node < graph.size(); ++node) {
        if (tree.is_reachable(node)) note_weak(node, 0);
    }
    census.unreachable_bytes = census.bytes - census.reachable_bytes;
    for (std::size_t level = 0; level < pending.size(); ++level) {
        while (!pending[level].empty()) {
            const Node node = pending[level].back();
            pending[level].pop_back();
            if (!counted.claim(node)) continue;
            census.weakly_kept_bytes[level] += graph.shape_of(node).bytes;
            note(graph.strong_references(node), level);
            note_weak(node, level);
        }
        census.unreachable_bytes -= census.weakly_kept_bytes[level];
    }
}

}  // namespace

Census take_census(const Graph& graph, const DominatorTree& tree) {
    Census census{.reachable_bytes = tree.retained_bytes(graph.root)};
    add_retained(graph, tree, count_objects(graph, census), census);
    add_weakly_kept(graph, tree, census);
    std::erase_if(census.classes, [](const ClassFigures& each) { return each.objects == 0; });
    return census;
}

}  // namespace gctap::heap

#include "heap/graph.h"

#include <algorithm>

namespace gctap::heap {

Graph::Graph() { label(Label::element, ""); }

LabelId Graph::label_between(Node from, Node to) const {
    const Shape& its = shape_of(from);
    const auto named = strong_references(from).first(its.labelled);
    return label_at(its, std::ranges::find(named, to) - named.begin());
}

TypeId Graph::add_type(Type type) {
    types.push_back(std::move(type));
    return static_cast<TypeId>(types.size() - 1);
}

LabelId Graph::label(Label::Kind kind, std::string_view text) {
    const auto [place, is_new] = label_numbers_.try_emplace({kind, std::string(text)}, labels.size());
    if (is_new) labels.push_back({kind, std::string(text)});
    return place->second;
}

ShapeId Graph::shape(Shape wanted, std::span<const LabelId> its_labels) {
    std::uint64_t hash = mix(mix(wanted.bytes, std::uint64_t{wanted.weak} << 32), static_cast<int>(wanted.weakness));
    for (const LabelId each : its_labels) hash = mix(hash, each + 1);
    for (;; ++hash) {
        const std::uint32_t number = shape_numbers_.number(std::uint64_t{wanted.type} << 32 | wanted.strong, hash);
        if (number == numbered_shapes_.size()) break;
        const Shape& known = shapes[numbered_shapes_[number]];
        if (known.type == wanted.type && known.bytes == wanted.bytes && known.weak == wanted.weak &&
            known.weakness == wanted.weakness &&
            std::ranges::equal(its_labels, std::span(shape_labels).subspan(known.first_label, known.labelled))) {
            return numbered_shapes_[number];
        }
    }
    wanted.labelled = static_cast<std::uint32_t>(its_labels.size());
    wanted.first_label = static_cast<std::uint32_t>(shape_labels.size());
    shape_labels.insert(shape_labels.end(), its_labels.begin(), its_labels.end());
    shapes.push_back(wanted);
    return numbered_shapes_.emplace_back(shapes.size() - 1);
}

void Graph::define(Node node, TypeId type, std::uint64_t bytes, std::span<const Node> targets,
                   std::span<const LabelId> its_labels) {
    const std::size_t first = references.size();
    if (first + targets.size() > most_references) throw Error("a dump may have {} references", most_references);
    references.resize(first + targets.size());
    std::ranges::copy(targets, references.part(first, targets.size()).begin());
    objects[node] = {shape({bytes, type, static_cast<std::uint32_t>(targets.size())}, its_labels),
                     static_cast<std::uint32_t>(first)};
}

Node Graph::add_roots(std::span<const Node> targets, std::span<const LabelId> its_labels, std::uint32_t traits) {
    traits |= synthetic | scope;
    if (types.empty() || types.back().traits != traits) add_type({"(roots)", traits});
    const auto node = static_cast<Node>(size());
    objects.push_back({});
    define(node, static_cast<TypeId>(types.size() - 1), 0, targets, its_labels);
    return node;
}

void Graph::adopt_orphans() {
    Bits referred(size());
    referred.set(root);
    for (Node node = 0; node < size(); ++node) {
        for (const Node target : all_references(node)) referred.set(target);
    }
    std::vector<Node> orphans;
    for (Node node = 0; node < size(); ++node) {
        if (!referred[node]) orphans.push_back(node);
    }
    const Node list = add_roots(orphans, {}, transient);
    const Shape old = shape_of(root);
    std::vector<Node> targets{list};
    std::vector<LabelId> names{label(Label::root, "something in the part of the dump that is missing")};
    for (std::size_t index = 0; index < old.strong; ++index) {
        targets.push_back(strong_references(root)[index]);
        names.push_back(label_at(old, index));
    }
    define(root, old.type, 0, targets, names);
}

}  // namespace gctap::heap

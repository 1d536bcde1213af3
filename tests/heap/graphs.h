#pragma once

#include <algorithm>
#include <random>

#include "heap/graph.h"

namespace gctap::heap {

/// A graph whose objects are given one by one. The root is object 0.
class Sketch {
public:
    Sketch() { add("(roots)", 0, synthetic | scope); }

    Node add(const std::string& type, std::uint64_t bytes, std::uint32_t traits = 0) {
        const auto [place, is_new] = types_.try_emplace(type, graph_.types.size());
        if (is_new) graph_.add_type({type, traits});
        objects_.push_back({{bytes, place->second}});
        return static_cast<Node>(objects_.size() - 1);
    }

    /// Returns `to`. Without a name, it is an element.
    Node refer(Node from, Node to, const std::string& name = "", Label::Kind kind = Label::field) {
        objects_[from].strong.push_back(to);
        objects_[from].labels.push_back(name.empty() ? element_label : graph_.label(kind, name));
        return to;
    }

    void refer_weakly(Node from, Node to, Weakness weakness) {
        objects_[from].weak.push_back(to);
        objects_[from].shape.weakness = weakness;
    }

    /// A static field of a class that is a root.
    Node keep(const std::string& name, Node node) {
        return refer(refer(0, add("Class", 0, scope), "a class", Label::root), node, name, Label::variable);
    }

    Graph finish() {
        for (Object& each : objects_) {
            each.shape.strong = static_cast<std::uint32_t>(each.strong.size());
            each.shape.weak = static_cast<std::uint32_t>(each.weak.size());
            graph_.objects.push_back(
                {graph_.shape(each.shape, each.labels), static_cast<std::uint32_t>(graph_.references.size())});
            for (const Node target : each.strong) graph_.references.push_back(target);
            for (const Node target : each.weak) graph_.references.push_back(target);
        }
        graph_.root = 0;
        return std::move(graph_);
    }

private:
    struct Object {
        Shape shape;
        std::vector<Node> strong;
        std::vector<LabelId> labels;
        std::vector<Node> weak;
    };

    Graph graph_;
    std::map<std::string, TypeId> types_;
    std::vector<Object> objects_;
};

/// From nearly a tree to dense, and from bushy to deep, with loops, repeated references and garbage.
inline Graph random_graph(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
    const Node count = 2 + below(60);
    const Node reach = 1 + below(count);
    Sketch sketch;
    for (Node node = 1; node < count; ++node) {
        constexpr std::uint32_t traits[] = {0, 0, scope, inner, inner | entry, collection, anonymous, transient};
        const std::uint32_t type = below(std::size(traits));
        sketch.add("Type" + std::to_string(type), std::uint64_t{8} << below(seed % 5 == 0 ? 30 : 8), traits[type]);
        if (below(12) != 0) sketch.refer(node - 1 - below(std::min(node, reach)), node, below(2) != 0 ? "next" : "");
    }
    for (std::uint32_t left = below(1 + count * (1 + seed % 3) / (1 + seed % 4)); left > 0; --left) {
        sketch.refer(below(count), below(count), below(2) != 0 ? "other" : "");
    }
    for (std::uint32_t left = below(8); left > 0; --left) {
        sketch.refer_weakly(1 + below(count - 1), below(count), static_cast<Weakness>(below(3)));
    }
    return sketch.finish();
}

}  // namespace gctap::heap

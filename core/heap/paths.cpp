#include "heap/paths.h"

#include <algorithm>

namespace gctap::heap {
namespace {

constexpr std::size_t most_steps = 24;
constexpr std::size_t most_name_parts = 4;

/// An object, and its reference to the next.
struct Hop {
    Node node;
    LabelId label;
    std::uint64_t repeats = 1;
};

/// From the root to the object. A list's links are one hop, and of a very long way only the ends are kept.
std::vector<Hop> hops_to(const Graph& graph, const DominatorTree& tree, Node referrer, Node node) {
    constexpr std::size_t most_hops = 4096;
    std::vector<Hop> hops{{node, element_label}};
    for (; node != graph.root; node = std::exchange(referrer, tree.referrer_of(referrer))) {
        const Hop hop{referrer, graph.label_between(referrer, node)};
        Hop& last = hops.back();
        if (hops.size() > 1 && last.label == hop.label && !graph.type_of(referrer).is(scope) &&
            graph.shape_of(last.node).type == graph.shape_of(referrer).type) {
            ++last.repeats;
            continue;
        }
        if (hops.size() == most_hops) hops.erase(hops.begin() + most_hops / 4, hops.end() - most_hops / 4);
        hops.push_back(hop);
    }
    std::ranges::reverse(hops);
    return hops;
}

/// Whether `hop` is a part of the object before it.
bool is_part(const Graph& graph, const Hop& before, const Hop& hop) {
    const Type& owner = graph.type_of(before.node);
    const Type& type = graph.type_of(hop.node);
    if (owner.is(synthetic)) return false;
    const Label::Kind kind = graph.labels[before.label].kind;
    if (type.is(inner)) return kind != Label::variable;
    return type.is(collection) && owner.is(collection) && !owner.is(anonymous) && kind != Label::element;
}

/// Takes the inner nodes out, so that a collection leads straight to its element.
std::vector<Hop> fold(const Graph& graph, const std::vector<Hop>& hops, bool whole) {
    std::vector<Hop> folded;
    for (std::size_t at = 0; at < hops.size(); ++at) {
        const Hop& hop = hops[at];
        const bool stays = at + 1 == hops.size() && !whole;
        if (at == 0 || !is_part(graph, hops[at - 1], hop)) {
            folded.push_back(hop);
        } else if (stays) {
            folded.back().label = element_label;
            folded.push_back(hop);
        } else {
            const Label::Kind kind = graph.labels[hop.label].kind;
            const bool is_named =
                kind == Label::variable || (kind == Label::field && graph.type_of(hop.node).is(scope));
            folded.back().label = is_named ? hop.label : element_label;
        }
    }
    return folded;
}

bool is_phrase(std::string_view text) { return text.find(' ') != std::string_view::npos; }

/// `rest` is such as ".items[]". What has no name of its own is described, and nothing can follow a description.
std::string joined(const std::string& start, std::string_view rest) {
    if (rest.empty() || !is_phrase(start)) return start + std::string(rest);
    const std::size_t field = rest.find('.');
    return (field != std::string_view::npos ? std::string(rest.substr(field + 1)) : "an element") + " of " + start;
}

std::string name_of(const Graph& graph, std::span<const Hop> hops) {
    std::string name;
    std::size_t parts = 0;
    for (std::size_t at = hops.size() - 1; at-- > 0;) {
        const Label& label = graph.labels[hops[at].label];
        const Type& owner = graph.type_of(hops[at].node);
        if (label.kind == Label::variable) return joined(label.text, name);
        if (label.kind == Label::root || owner.is(synthetic)) break;
        if (label.kind == Label::internal || label.kind == Label::ephemeron) continue;
        if (is_phrase(label.text) && !label.text.starts_with('['))
            return joined(label.text + " of " + owner.brief(), name);
        name.insert(0, label.kind == Label::element  ? "[]"
                       : label.text.starts_with('[') ? label.text
                                                     : "." + label.text);
        const bool is_telling = label.kind == Label::field && !owner.is(anonymous | collection);
        if (is_telling || ++parts == most_name_parts || at == 0 || graph.type_of(hops[at - 1].node).is(synthetic)) {
            return owner.brief() + name;
        }
    }
    return name.starts_with('.') ? name.substr(1) : "";
}

Step step_for(const Graph& graph, const Hop& hop, bool is_last) {
    const Label& label = graph.labels[hop.label];
    const Type& type = graph.type_of(hop.node);
    Step step{type.name, is_last ? "" : label.kind == Label::element ? "[]" : label.text, hop.repeats};
    const auto title = graph.titles.find(hop.node);
    if (title == graph.titles.end()) return step;
    step.title = title->second;
    if (type.is(synthetic)) step.object_class = step.title;
    if (step.title.starts_with("class ") || step.title.starts_with("module ")) {
        step.object_class = step.title.substr(step.title.find(' ') + 1);
        if (label.kind == Label::variable && !is_phrase(step.field)) step.field.erase(0, step.field.rfind('.') + 1);
    }
    return step;
}

Path describe(const Graph& graph, const std::vector<Hop>& hops) {
    Path path{.name = name_of(graph, hops), .end = hops.back().node};
    for (const Hop& hop : hops) {
        const Label& label = graph.labels[hop.label];
        if (label.kind == Label::root) {
            path.root = label.text;
        } else if (!graph.type_of(hop.node).is(synthetic) || graph.titles.contains(hop.node)) {
            path.steps.push_back(step_for(graph, hop, &hop == &hops.back()));
        }
    }
    if (path.steps.size() > most_steps) {
        const auto first = path.steps.begin() + most_steps / 2;
        *first = {"(more objects)", "..."};
        path.steps.erase(first + 1, path.steps.end() - most_steps / 2 + 1);
    }
    return path;
}

}  // namespace

Path path_to(const Graph& graph, const DominatorTree& tree, Node node, bool whole) {
    return describe(graph, fold(graph, hops_to(graph, tree, tree.referrer_of(node), node), whole));
}

Path path_through(const Graph& graph, const DominatorTree& tree, Node referrer, Node node) {
    return describe(graph, fold(graph, hops_to(graph, tree, referrer, node), false));
}

}  // namespace gctap::heap

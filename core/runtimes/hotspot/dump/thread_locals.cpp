#include "runtimes/hotspot/dump/thread_locals.h"

#include <algorithm>

namespace gctap::hotspot::hprof {
namespace {

using heap::Label;
using heap::Node;

std::vector<Node> find_entries(const JavaClasses& classes, const heap::Graph& graph) {
    const auto entry = std::ranges::find(classes.all(), "java.lang.ThreadLocal$ThreadLocalMap$Entry", &JavaClass::name);
    std::vector<Node> entries;
    for (Node node = 0; node < graph.size() && entry != classes.all().end(); ++node) {
        if (graph.shape_of(node).type == entry->type) entries.push_back(node);
    }
    return entries;
}

/// Names each key after a field that refers to it, and a static one if there is one.
std::unordered_map<Node, heap::LabelId> name_keys(const heap::Bits& keys, heap::Graph& graph) {
    std::unordered_map<Node, heap::LabelId> names;
    for (Node node = 0; node < graph.size(); ++node) {
        const heap::Shape& shape = graph.shape_of(node);
        const auto targets = graph.strong_references(node).first(shape.labelled);
        for (std::size_t at = 0; at < targets.size(); ++at) {
            if (!keys[targets[at]]) continue;
            const Label& label = graph.labels[graph.label_at(shape, at)];
            const heap::Type& owner = graph.types[shape.type];
            const bool is_static = label.kind == Label::variable;
            const bool is_field = label.kind == Label::field && !owner.is(heap::inner);
            if (!is_static && (!is_field || names.contains(targets[at]))) continue;
            const std::string field = is_static ? label.text : owner.brief() + "." + label.text;
            names[targets[at]] = graph.label(Label::variable, "the ThreadLocal " + field);
        }
    }
    return names;
}

}  // namespace

void name_thread_locals(const JavaClasses& classes, heap::Graph& graph) {
    const std::vector<Node> entries = find_entries(classes, graph);
    if (entries.empty()) return;
    heap::Bits keys(graph.size());
    for (const Node entry : entries) {
        if (graph.shape_of(entry).weak > 0) keys.set(graph.all_references(entry).back());
    }
    const auto names = name_keys(keys, graph);
    const heap::LabelId value = graph.label(Label::field, "value");
    const heap::LabelId unnamed = graph.label(Label::variable, "a ThreadLocal that is in no field");
    const heap::LabelId gone = graph.label(Label::variable, "a ThreadLocal that has been collected");
    std::map<std::pair<heap::ShapeId, heap::LabelId>, heap::ShapeId> renamed;
    for (const Node entry : entries) {
        const heap::Shape shape = graph.shape_of(entry);
        const auto found = shape.weak > 0 ? names.find(graph.all_references(entry).back()) : names.end();
        const heap::LabelId name = found != names.end() ? found->second : shape.weak > 0 ? unnamed : gone;
        const auto [place, is_new] = renamed.try_emplace({graph.objects[entry].shape, name});
        if (is_new) {
            const auto first = graph.shape_labels.begin() + shape.first_label;
            std::vector<heap::LabelId> labels(first, first + shape.labelled);
            std::ranges::replace(labels, value, name);
            place->second = graph.shape(shape, labels);
        }
        graph.objects[entry].shape = place->second;
    }
}

}  // namespace gctap::hotspot::hprof

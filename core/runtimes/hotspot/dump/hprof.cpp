#include "runtimes/hotspot/dump/class_loaders.h"
#include "runtimes/hotspot/dump/dumps.h"
#include "runtimes/hotspot/dump/java_roots.h"
#include "runtimes/hotspot/dump/object_sizes.h"
#include "runtimes/hotspot/dump/thread_locals.h"

namespace gctap::hotspot {
namespace {

using namespace hprof;
using heap::Label;

void define_class(const JavaClass& each, const Survey& survey, const JavaClasses& classes, std::uint64_t bytes,
                  heap::Graph& graph) {
    std::vector<heap::Node> targets;
    std::vector<heap::LabelId> labels;
    const auto add = [&](Id id, Label::Kind kind, std::string_view text) {
        const heap::Node target = survey.index.find(id);
        if (target == heap::no_node) return;
        targets.push_back(target);
        labels.push_back(graph.label(kind, text));
    };
    for (const FieldRecord& field : each.record->statics) {
        if (field.target == 0) continue;
        const std::string_view name = survey.text(field.name);
        if (name.starts_with('<')) {
            add(field.target, Label::internal, name);
        } else {
            add(field.target, Label::variable, fmt::format("{}.{}", graph.types[each.type].brief(), name));
        }
    }
    add(each.record->loader, Label::internal, "(its loader)");
    add(each.record->super, Label::internal, "(its superclass)");
    for (const Id other : each.record->others) add(other, Label::internal, "(the JVM's own)");
    graph.define(each.node, classes.mirror().type, bytes, targets, labels);
    graph.titles[each.node] = "class " + each.name;
}

/// The copies of a class that many loaders have defined are alike for the analysis.
void merge_namesakes(heap::Graph& graph) {
    std::map<std::pair<std::string_view, std::uint32_t>, heap::TypeId> first;
    for (heap::Shape& shape : graph.shapes) {
        const heap::Type& type = graph.types[shape.type];
        shape.type = first.try_emplace({type.name, type.traits}, shape.type).first->second;
    }
}

}  // namespace

void read_hprof(heap::Reading& reading, heap::Graph& graph) {
    const Survey found = survey(reading);
    graph.runtime = "HotSpot";
    graph.cut_off = found.cut_off;
    graph.objects.resize(found.objects);
    JavaClasses classes(found, reading, graph);
    Lookup lookup(reading.file, found, classes);
    reading.progress.begin("reading the references in " + reading.file.name());
    classes.allow_unloading(collectable_loaders(found, lookup), graph);

    const Gaps gaps = read_objects(reading, found, classes, graph);
    const ObjectSizes sizes(found, classes, graph, gaps);
    sizes.apply(graph);
    for (const JavaClass& each : classes.all()) {
        if (each.record != nullptr) define_class(each, found, classes, sizes.of_mirror(each), graph);
    }
    name_thread_locals(classes, graph);
    find_leftover_loaders(found, classes, graph);
    add_roots(found, classes, lookup, graph);
    merge_namesakes(graph);

    if (!sizes.is_proven()) {
        graph.notes.emplace_back(
            "The dump's addresses do not show how objects were laid out, so sizes are the usual ones.");
    }
    if (found.has_more_dumps) graph.notes.emplace_back("The file has several dumps, and this is the first.");
}

}  // namespace gctap::hotspot

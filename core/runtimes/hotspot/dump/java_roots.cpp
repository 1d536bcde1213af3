#include "runtimes/hotspot/dump/java_roots.h"

namespace gctap::hotspot::hprof {
namespace {

using heap::Label;

/// References with their labels, without those to objects that the dump lacks.
struct Targets {
    void add(heap::Node node, heap::LabelId label) {
        if (node == heap::no_node) return;
        nodes.push_back(node);
        labels.push_back(label);
    }

    std::vector<heap::Node> nodes;
    std::vector<heap::LabelId> labels;
};

struct JavaThread {
    Id object = 0;
    std::uint32_t trace = 0;
    std::vector<const RootRecord*> locals;
};

/// "Shop.main"; empty if the dump does not say.
std::string method_of(const Survey& survey, const JavaClasses& classes, const heap::Graph& graph, std::uint32_t trace,
                      std::uint32_t depth) {
    const auto frames = survey.traces.find(trace);
    if (frames == survey.traces.end() || depth >= frames->second.size()) return "";
    const auto frame = survey.frames.find(frames->second[depth]);
    if (frame == survey.frames.end()) return "";
    const auto id = survey.classes_by_serial.find(frame->second.class_serial);
    const JavaClass* its = id != survey.classes_by_serial.end() ? classes.with_id(id->second) : nullptr;
    return its != nullptr ? fmt::format("{}.{}", graph.types[its->type].brief(), survey.text(frame->second.method))
                          : "";
}

const char* kind_of(std::uint8_t tag) {
    switch (tag) {
        case root_jni_global: return "a global reference of native code";
        case root_sticky_class: return "a class that cannot be unloaded";
        case root_monitor: return "a lock that is in use";
        case root_thread: return "a live thread";
        default: return "the JVM";
    }
}

}  // namespace

void add_roots(const Survey& survey, const JavaClasses& classes, Lookup& lookup, heap::Graph& graph) {
    Targets roots;
    const heap::LabelId lasting = graph.label(Label::root, kind_of(root_sticky_class));
    for (const JavaClass& each : classes.all()) {
        if (!each.can_be_unloaded) roots.add(each.node, lasting);
    }
    std::map<std::uint32_t, JavaThread> threads;
    std::vector<Id> thread_objects;
    for (const RootRecord& root : survey.roots) {
        if (root.tag == root_thread) {
            threads[root.thread].object = thread_objects.emplace_back(root.target);
            threads[root.thread].trace = root.place;
        }
        if (root.tag == root_jni_local || root.tag == root_java_frame || root.tag == root_native_stack ||
            root.tag == root_thread_block) {
            threads[root.thread].locals.push_back(&root);
        } else {
            roots.add(survey.index.find(root.target), graph.label(Label::root, kind_of(root.tag)));
        }
    }
    std::map<Id, std::string> names = lookup.names_of(thread_objects);
    for (const auto& [serial, thread] : threads) {
        const std::string& name = names[thread.object];
        const std::string title = name.empty() ? "a thread with no name" : fmt::format("thread \"{}\"", name);
        if (const heap::Node node = survey.index.find(thread.object); node != heap::no_node) graph.titles[node] = title;
        Targets locals;
        for (const RootRecord* local : thread.locals) {
            const std::string method = method_of(survey, classes, graph, thread.trace, local->place);
            const std::string text = method.empty() ? "a local variable" : "a local variable in " + method;
            locals.add(survey.index.find(local->target), graph.label(Label::variable, text));
        }
        if (locals.nodes.empty()) continue;
        const heap::Node stack = graph.add_roots(locals.nodes, locals.labels, heap::transient);
        graph.titles[stack] = title;
        roots.add(stack, graph.label(Label::root, "a thread's stack"));
    }
    graph.root = graph.add_roots(roots.nodes, roots.labels);
}

}  // namespace gctap::hotspot::hprof

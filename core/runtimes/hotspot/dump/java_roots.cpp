#include "runtimes/hotspot/dump/java_roots.h"

#include <set>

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

struct Method {
    const JavaClass* declarer = nullptr;
    std::string name;  ///< "Shop.main"; empty if the dump does not say
};

/// From the top of the stack.
std::span<const Id> frames_of(const Survey& survey, std::uint32_t trace) {
    const auto frames = survey.traces.find(trace);
    return frames != survey.traces.end() ? frames->second : std::span<const Id>();
}

Method method_of(const Survey& survey, const JavaClasses& classes, const heap::Graph& graph, Id frame_id) {
    const auto frame = survey.frames.find(frame_id);
    if (frame == survey.frames.end()) return {};
    const auto id = survey.classes_by_serial.find(frame->second.class_serial);
    const JavaClass* its = id != survey.classes_by_serial.end() ? classes.with_id(id->second) : nullptr;
    if (its == nullptr) return {};
    return {its, fmt::format("{}.{}", graph.types[its->type].brief(), survey.text(frame->second.method))};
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
    // Paths take the roots in order. These go last, so that a static field is named before a local with the same value.
    Targets stacks_of_locals;
    std::set<std::uint32_t> traces;
    for (const auto& [serial, thread] : threads) {
        const std::string& name = names[thread.object];
        const std::string title = name.empty() ? "a thread with no name" : fmt::format("thread \"{}\"", name);
        if (const heap::Node node = survey.index.find(thread.object); node != heap::no_node) graph.titles[node] = title;
        const auto add_stack = [&](Targets& stacks, const Targets& held) {
            if (held.nodes.empty()) return;
            const heap::Node stack = graph.add_roots(held.nodes, held.labels, heap::transient);
            graph.titles[stack] = title;
            stacks.add(stack, graph.label(Label::root, "a thread's stack"));
        };
        const std::span<const Id> frames = frames_of(survey, thread.trace);
        Targets running;
        // Only a damaged dump gives many threads one trace.
        for (const Id frame : traces.insert(thread.trace).second ? frames : std::span<const Id>()) {
            const auto [declarer, method] = method_of(survey, classes, graph, frame);
            if (declarer != nullptr && declarer->can_be_unloaded)
                running.add(declarer->node, graph.label(Label::variable, "the running method " + method));
        }
        add_stack(roots, running);
        Targets locals;
        for (const RootRecord* local : thread.locals) {
            const std::string method =
                local->place < frames.size() ? method_of(survey, classes, graph, frames[local->place]).name : "";
            const std::string text = method.empty() ? "a local variable" : "a local variable in " + method;
            locals.add(survey.index.find(local->target), graph.label(Label::variable, text));
        }
        add_stack(stacks_of_locals, locals);
    }
    for (std::size_t at = 0; at < stacks_of_locals.nodes.size(); ++at)
        roots.add(stacks_of_locals.nodes[at], stacks_of_locals.labels[at]);
    graph.root = graph.add_roots(roots.nodes, roots.labels);
}

}  // namespace gctap::hotspot::hprof

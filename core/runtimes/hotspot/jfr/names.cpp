#include "runtimes/hotspot/jfr/names.h"

#include <algorithm>

#include "runtimes/hotspot/libraries.h"
#include "runtimes/hotspot/live/stack_record.h"
#include "system/scan.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr std::size_t most_frames = 256;

}  // namespace

ThreadName::ThreadName(const Value& thread)
    : name(thread["javaName"].text()),
      is_java(thread["javaThreadId"].integer() > 0),
      is_virtual(thread["virtual"].is_true()) {
    if (name.empty() && !is_virtual) name = thread["osName"].text();
    if (const auto id = thread["osThreadId"].amount(); id > 0) tid = id;
}

std::string class_name(const Value& java_class) {
    std::string name = java_class["name"].text();
    // Flight Recorder's own samplers write slashes, and others dots. A lambda's name goes on with its address.
    constexpr std::string_view lambda = "$$Lambda";
    if (const std::size_t at = name.find(lambda); at != std::string::npos) name.resize(at + lambda.size());
    std::ranges::replace(name, '.', '/');
    return name.empty() ? name : class_in_source(name.starts_with('[') ? name : 'L' + name);
}

bool is_builtin(const Value& java_class) {
    const std::string name = class_name(java_class);
    if (name.starts_with("java.") || name.starts_with("jdk.") || name.starts_with("sun.")) return true;
    // The JDK's tools, such as javac, are loaded by the application's loader.
    const Value loader = java_class["classLoader"];
    const std::string kind = class_name(loader["type"]);
    return loader && (kind.empty() || kind.ends_with("$PlatformClassLoader") || kind.ends_with("$ExtClassLoader"));
}

const Stacks::Method& Stacks::method_of(const Value& frame) {
    const auto [entry, is_new] = methods_.try_emplace(frame.key("method"));
    Method& known = entry->second;
    if (const Value method = is_new ? frame["method"] : Value()) {
        known.function = class_name(method["type"]) + '.' + method["name"].text();
        known.builtin = is_builtin(method["type"]);
        known.library = known.builtin ? "" : library_of(known.function);
        known.hidden = method["hidden"].is_true();
    }
    return known;
}

Stack Stacks::of(const Value& stack_trace) {
    const std::vector<Value> frames = stack_trace.elements("frames", most_frames);
    Stack stack;
    stack.reserve(frames.size());
    for (const Value& frame : frames) {
        const Method& method = method_of(frame);
        if (method.hidden) continue;
        StackFrame& added = stack.emplace_back().function(method.function).builtin(method.builtin);
        added.library(method.library);
        if (const auto line = frame["lineNumber"].amount(); line > 0) added.line(line);
    }
    return stack;
}

}  // namespace gctap::hotspot::jfr

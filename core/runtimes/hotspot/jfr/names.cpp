#include "runtimes/hotspot/jfr/names.h"

#include <algorithm>

#include "runtimes/shared/java/libraries.h"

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
    constexpr std::string_view letters = "BCDFIJSZ";
    constexpr const char* primitives[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    std::string name = java_class["name"].text();
    // An array has its signature for a name: "[[I", "[Ljava/lang/String;".
    const std::size_t dimensions = std::min(name.find_first_not_of('['), name.size());
    if (dimensions > 0 && dimensions < name.size()) {
        const std::size_t letter = letters.find(name[dimensions]);
        name = letter != std::string::npos ? primitives[letter]
                                           : name.substr(dimensions + 1, name.size() - dimensions - 2);
    }
    // A lambda's name goes on with an address, which differs from run to run.
    constexpr std::string_view lambda = "$$Lambda";
    if (const std::size_t at = name.find(lambda); at != std::string::npos) name.resize(at + lambda.size());
    std::ranges::replace(name, '/', '.');
    for (std::size_t done = 0; done < dimensions; ++done) name += "[]";
    return name;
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
        known.library = known.builtin ? "" : jvmti::library_of(known.function);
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

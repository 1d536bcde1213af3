// Threads, classes and stacks, as gctap's events name them.
#pragma once

#include "runtimes/hotspot/jfr/chunk.h"
#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot::jfr {

struct ThreadName {
    ThreadName() = default;
    explicit ThreadName(const Value& thread);

    std::string name;
    std::optional<std::int64_t> tid;
    bool is_java = false;
    bool is_virtual = false;
};

/// As source code writes it: "byte[]", "java.util.HashMap$Node".
std::string class_name(const Value& java_class);

/// Whether a class is of the JDK's own library.
bool is_builtin(const Value& java_class);

/// The stacks of one chunk. A recording does not name source files, so frames have only a function and a line.
class Stacks {
public:
    /// The text of its frames lives as long as this.
    Stack of(const Value& stack_trace);

private:
    struct Method {
        std::string function;
        const char* library = "";
        bool builtin = false;
        bool hidden = false;
    };

    const Method& method_of(const Value& frame);

    std::unordered_map<std::uint64_t, Method> methods_;
};

}  // namespace gctap::hotspot::jfr

// Stacks that outlive their events, and how reports write them.
#pragma once

#include <algorithm>
#include <gctap/json.hpp>

namespace analysis {

using namespace gctap;

struct Frame {
    std::string function;
    std::string file;
    std::int64_t line = 0;  // 0 if it is unknown
    bool builtin = false;

    auto operator<=>(const Frame&) const = default;
};

/// Innermost frame first.
using Stack = std::vector<Frame>;

inline Stack stack_of(const List<StackFrame>& frames) {
    Stack stack;
    stack.reserve(frames.size());
    for (const StackFrame& frame : frames) {
        stack.push_back(
            {std::string(frame.function()), std::string(frame.file()), frame.line().value_or(0), frame.builtin()});
    }
    return stack;
}

/// The value of the key `stack`; absent for an empty stack.
inline std::optional<std::vector<Json>> stack_json(const Stack& stack) {
    if (stack.empty()) return std::nullopt;
    std::vector<Json> frames;
    for (const Frame& frame : stack) {
        Json& json = frames.emplace_back().add("function", frame.function).add("file", frame.file);
        if (frame.line > 0) json.add("line", frame.line);
        if (frame.builtin) json.add("builtin", true);
    }
    return frames;
}

/// "com.shop.Cart.add (Cart.java:42)", safe for a terminal.
inline std::string frame_text(const Frame& frame) {
    const std::string place = frame.file + (frame.line > 0 ? ":" + std::to_string(frame.line) : "");
    const std::string function = frame.function.empty() ? "(unnamed)" : frame.function;
    return printable(frame.file.empty() ? function : function + " (" + place + ")");
}

/// The program's innermost frame, or the end if all are the runtime's.
inline Stack::const_iterator first_own_frame(const Stack& stack) {
    return std::find_if(stack.begin(), stack.end(), [](const Frame& frame) { return !frame.builtin; });
}

/// The frames that matter, one line each: at most `most` of them from the program's innermost frame on, and then the
/// function of the runtime's library that this frame had called.
inline std::string stack_text(const Stack& stack, const std::string& indent, std::size_t most = 5) {
    const auto own = first_own_frame(stack) != stack.end() ? first_own_frame(stack) : stack.begin();
    std::string text;
    for (auto frame = own; frame != stack.end() && most > 0; ++frame) {
        if (frame->builtin && !own->builtin) continue;
        text += indent + "at " + frame_text(*frame);
        if (frame == own && own != stack.begin()) text += ", in its call of " + printable(std::prev(own)->function);
        text += '\n';
        --most;
    }
    return text;
}

}  // namespace analysis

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
    std::string library;         // empty unless it is a third party's
    bool function_line = false;  // `line` is where the function begins

    auto operator<=>(const Frame&) const = default;
};

/// Innermost frame first.
using Stack = std::vector<Frame>;

inline Frame frame_of(const StackFrame& frame) {
    return {std::string(frame.function()), std::string(frame.file()), frame.line().value_or(0), frame.builtin(),
            std::string(frame.library()),  frame.function_line()};
}

inline Stack stack_of(const List<StackFrame>& frames) {
    Stack stack;
    stack.reserve(frames.size());
    for (const StackFrame& frame : frames) stack.push_back(frame_of(frame));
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
        if (frame.function_line) json.add("function_line", true);
        json.add("library", frame.library);
    }
    return frames;
}

/// "com.shop.Cart.add (Cart.java:42)", or "(line 42)" if the file is unknown, safe for a terminal.
inline std::string frame_text(const Frame& frame) {
    const std::string line = (frame.file.empty() ? "line " : ":") + std::to_string(frame.line);
    const std::string place = frame.file + (frame.line > 0 ? line : "");
    const std::string function = frame.function.empty() ? "(unnamed)" : frame.function;
    return printable(place.empty() ? function : function + " (" + place + ")");
}

/// The program's innermost frame, or the end if all are the runtime's.
inline Stack::const_iterator first_own_frame(const Stack& stack) {
    return std::find_if(stack.begin(), stack.end(), [](const Frame& frame) { return !frame.builtin; });
}

/// The places in a stack of the frames that matter. The first is the innermost that is not the runtime's. Up to `most`
/// frames of the user's own code follow, however deep they lie, and of a library between them, only the frame that was
/// called. A stack with none of the user's code is cut after `most` frames.
inline std::vector<std::size_t> shown_frames(std::size_t size, std::size_t most, const auto& is_builtin,
                                             const auto& is_library) {
    std::size_t first = 0;
    while (first < size && is_builtin(first)) ++first;
    const bool has_program = first < size;
    if (!has_program) first = 0;
    std::size_t end_of_own = 0;
    for (std::size_t at = first; has_program && at < size; ++at) {
        if (!is_builtin(at) && !is_library(at)) end_of_own = at + 1;
    }
    std::vector<std::size_t> shown;
    for (std::size_t at = first; at < (end_of_own > 0 ? end_of_own : size) && most > 0; ++at) {
        if (has_program && is_builtin(at)) continue;
        const bool is_folded = end_of_own > 0 && is_library(at);
        if (is_folded && shown.size() > 1 && is_library(shown.back())) shown.pop_back();
        shown.push_back(at);
        if (!is_folded) --most;
    }
    return shown;
}

/// Those frames, one line each, with the function of the runtime's library that the first had called.
inline std::vector<std::string> stack_lines(const Stack& stack, std::size_t most = 5) {
    const auto is_library = [&](std::size_t at) { return !stack[at].library.empty(); };
    const auto shown = shown_frames(
        stack.size(), most, [&](std::size_t at) { return stack[at].builtin; }, is_library);
    std::vector<std::string> lines;
    for (const std::size_t at : shown) {
        const Frame& frame = stack[at];
        if (at != shown.front() && is_library(at) && !is_library(shown.back())) {
            lines.push_back("... through " + printable(frame.library));
            continue;
        }
        lines.push_back((frame.function_line ? "in " : "at ") + frame_text(frame));
        if (at == shown.front() && at > 0) lines.back() += ", in its call of " + printable(stack[at - 1].function);
    }
    return lines;
}

inline std::string stack_text(const Stack& stack, const std::string& indent, std::size_t most = 5) {
    std::string text;
    for (const std::string& line : stack_lines(stack, most)) text.append(indent).append(line) += '\n';
    return text;
}

}  // namespace analysis

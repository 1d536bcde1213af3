#include "runtimes/node/dump/v8_names.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::node {
namespace {

using heap::Label;

constexpr std::size_t longest_name = 120;

constexpr std::pair<std::string_view, NodeKind> node_kinds[] = {
    {"hidden", NodeKind::hidden},
    {"array", NodeKind::array},
    {"string", NodeKind::string},
    {"concatenated string", NodeKind::string},
    {"sliced string", NodeKind::string},
    {"object", NodeKind::object},
    {"code", NodeKind::code},
    {"closure", NodeKind::closure},
    {"native", NodeKind::native},
    {"synthetic", NodeKind::synthetic},
    {"object shape", NodeKind::shape},
    {"number", NodeKind::leaf},
    {"regexp", NodeKind::leaf},
    {"symbol", NodeKind::leaf},
    {"bigint", NodeKind::leaf},
};

constexpr std::pair<std::string_view, EdgeKind> edge_kinds[] = {
    {"context", EdgeKind::context},   {"element", EdgeKind::element},   {"property", EdgeKind::property},
    {"internal", EdgeKind::internal}, {"shortcut", EdgeKind::shortcut}, {"weak", EdgeKind::weak},
};

constexpr std::string_view collections[] = {"Array",   "Map",     "Set",    "WeakMap",     "WeakSet",   "SafeMap",
                                            "SafeSet", "Promise", "Buffer", "ArrayBuffer", "Uint8Array"};

bool is_identifier(std::string_view name) {
    const auto is_letter = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '#' || (c & 0x80) != 0;
    };
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    // Tokens and hashes can pass for names, but for their many digits.
    return !name.empty() && name.size() <= 64 && is_letter(name[0]) && std::ranges::count_if(name, is_digit) <= 4 &&
           std::ranges::all_of(name, [&](char c) { return is_letter(c) || is_digit(c); });
}

/// A browser adds an address or a tag's attributes to some names, and V8 a number to a context's.
std::string class_name(std::string_view name) {
    const std::size_t from = name.starts_with("system / ") ? 9 : name.starts_with("Node / ") ? 7 : 0;
    name = name.substr(0, std::min({name.find(" / ", from), name.find(" (", from), name.find("://"), longest_name}));
    const std::size_t tag = from == 0 ? name.find('<') : std::string_view::npos;
    const std::size_t attributes = name.find(' ', tag);
    return attributes != std::string_view::npos ? std::string(name.substr(0, attributes)) + ">" : std::string(name);
}

heap::Type object_type(const std::string& name) {
    if (name == "system / Context") return {name, heap::scope, "Context"};
    if (name == "global" || name == "Window") return {name, heap::scope};
    if (name == "Object" || name.empty()) return {"Object", heap::anonymous};
    return {name, std::ranges::count(collections, name) > 0 ? std::uint32_t{heap::collection} : 0};
}

}  // namespace

NodeKind node_kind(std::string_view type) {
    const auto* found = std::ranges::find(node_kinds, type, [](const auto& each) { return each.first; });
    return found != std::end(node_kinds) ? found->second : NodeKind::other;
}

EdgeKind edge_kind(std::string_view type) {
    const auto* found = std::ranges::find(edge_kinds, type, [](const auto& each) { return each.first; });
    return found != std::end(edge_kinds) ? found->second : EdgeKind::hidden;
}

heap::Type type_for(std::string_view type, std::string_view given) {
    const std::string name = class_name(given);
    const std::string or_type = name.empty() ? fmt::format("({})", type) : name;
    const std::string brief = name.starts_with("system / ") ? name.substr(9) : "";
    switch (node_kind(type)) {
        case NodeKind::object: return object_type(name);
        case NodeKind::closure: return {name.empty() ? "function" : "function " + name, heap::anonymous};
        case NodeKind::array: return {or_type, heap::inner, brief};
        case NodeKind::code: return {"(compiled code)", heap::transient};
        case NodeKind::shape: return {or_type, heap::transient, brief};
        case NodeKind::native: return {or_type, brief.empty() ? 0 : std::uint32_t{heap::inner}, brief};
        case NodeKind::hidden: return {or_type, brief == "NativeContext" ? heap::scope : heap::inner, brief};
        case NodeKind::synthetic: {
            const bool is_passing =
                name == "(Stack roots)" || name == "(Handle scope)" || contains(name, "stack roots");
            const std::uint32_t traits =
                heap::scope | (name.starts_with("Node / ") ? 0 : std::uint32_t{heap::synthetic});
            return {name.empty() ? "(roots)" : name, traits | (is_passing ? std::uint32_t{heap::transient} : 0)};
        }
        case NodeKind::string: return {"string", heap::collection};
        default: return {type == "regexp" ? "RegExp" : std::string(type.substr(0, longest_name))};
    }
}

heap::Label label_for(EdgeKind kind, std::string_view name) {
    if (kind == EdgeKind::context)
        return is_identifier(name) ? Label{Label::variable, std::string(name)} : Label{Label::internal, "(a variable)"};
    if (kind == EdgeKind::property) {
        if (std::string_view symbol = name; eat(symbol, "<symbol ") && symbol.ends_with('>')) {
            symbol.remove_suffix(1);
            return {Label::field, is_identifier(symbol) ? fmt::format("[{}]", symbol) : "[a symbol]"};
        }
        return is_identifier(name) ? Label{Label::field, std::string(name)} : Label{};
    }
    if (contains(name, "pair in WeakMap") || contains(name, "pair in ephemeron table")) {
        return {Label::ephemeron, "(its value in a WeakMap)"};
    }
    return is_identifier(name) ? Label{Label::internal, fmt::format("({})", name)} : Label{};
}

}  // namespace gctap::node

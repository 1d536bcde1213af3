// What V8's types and names mean. A string's name is its content, and a property's can be a user's data, so only what
// passes through here may be shown.
#pragma once

#include "heap/graph.h"

namespace gctap::node {

enum class NodeKind : std::uint8_t {
    other,
    hidden,
    array,
    string,
    object,
    code,
    closure,
    native,
    synthetic,
    shape,
    leaf
};
enum class EdgeKind : std::uint8_t { context, element, property, internal, hidden, shortcut, weak };

NodeKind node_kind(std::string_view type);
EdgeKind edge_kind(std::string_view type);

/// Whether the name of such a node is that of its class, and not its content.
inline bool is_named_for_class(NodeKind kind) {
    return kind != NodeKind::string && kind != NodeKind::leaf && kind != NodeKind::other && kind != NodeKind::code;
}

/// `type` is V8's word for it. The name that is `given` is empty if it is not known, or not to be shown.
heap::Type type_for(std::string_view type, std::string_view given);
heap::Label label_for(EdgeKind kind, std::string_view name);

}  // namespace gctap::node

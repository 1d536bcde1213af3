// A heap's objects and references, whichever runtime they came from. An object takes 8 bytes and a reference 4, because
// all else that is known of them is in a shape, which objects that are alike share.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "heap/array.h"
#include "heap/flat_map.h"

namespace gctap::heap {

using Node = std::uint32_t;
using TypeId = std::uint32_t;
using LabelId = std::uint32_t;
using ShapeId = std::uint32_t;

constexpr Node no_node = ~Node{0};
constexpr std::uint64_t most_objects = 4'000'000'000;
constexpr std::uint64_t most_references = 4'000'000'000;
constexpr std::uint64_t most_heap_bytes = (std::uint64_t{1} << 40) - 1;

/// What the analysis must know of a class, as it knows no runtime.
enum Trait : std::uint32_t {
    synthetic = 1,    ///< no object, but a list of roots, which has no bytes
    scope = 2,        ///< has variables, each with a purpose of its own: a class, a module, a thread
    inner = 4,        ///< a part of the object that refers to it, such as a hash table's array
    entry = 8,        ///< an inner node that stands for one element
    collection = 16,  ///< a container or a wrapper from the runtime's library, whose fields mean nothing to users
    anonymous = 32,   ///< its name says nothing of its purpose, like a plain object's
    transient = 64,   ///< a path leads through it only if there is no other
};

struct Type {
    std::string name;
    std::uint32_t traits = 0;
    std::string short_name;  ///< for sentences; empty if that is `name`

    bool is(std::uint32_t any) const { return (traits & any) != 0; }
    const std::string& brief() const { return short_name.empty() ? name : short_name; }
};

/// The name of a reference.
struct Label {
    enum Kind : std::uint8_t {
        element,
        field,      ///< means something after its owner's name
        variable,   ///< means something by itself
        internal,   ///< the runtime's own, which is left out of names
        ephemeron,  ///< from a key to its value in a weak table
        root,       ///< says what kind of root the target is
    };
    Kind kind = element;
    std::string text;
};
constexpr LabelId element_label = 0;

/// From the strongest to the weakest.
enum class Weakness : std::uint8_t { soft, weak, finalizer };

/// An object's references are in this order: strong with a label, strong elements, and then those that are not strong.
struct Shape {
    std::uint64_t bytes = 0;
    TypeId type = 0;
    std::uint32_t strong = 0;
    std::uint32_t weak = 0;
    Weakness weakness = Weakness::weak;
    std::uint32_t labelled = 0;
    std::uint32_t first_label = 0;
};

/// Why an object that owns code, such as a class loader, should have gone.
struct Leftover {
    std::string reason;
};

struct Graph {
    struct Object {
        ShapeId shape;
        std::uint32_t first_reference;
    };

    Graph();

    std::size_t size() const { return objects.size(); }
    const Shape& shape_of(Node node) const { return shapes[objects[node].shape]; }
    const Type& type_of(Node node) const { return types[shape_of(node).type]; }
    std::span<Node> strong_references(Node node) const {
        return references.part(objects[node].first_reference, shape_of(node).strong);
    }
    std::span<Node> all_references(Node node) const {
        const Shape& shape = shape_of(node);
        return references.part(objects[node].first_reference, std::size_t{shape.strong} + shape.weak);
    }
    LabelId label_at(const Shape& shape, std::size_t index) const {
        return index < shape.labelled ? shape_labels[shape.first_label + index] : element_label;
    }
    /// Of the first strong reference between the two.
    LabelId label_between(Node from, Node to) const;

    TypeId add_type(Type type);
    /// Equal labels get the same number.
    LabelId label(Label::Kind kind, std::string_view text);
    /// Equal shapes get the same number. This sets `labelled` and `first_label`.
    ShapeId shape(Shape wanted, std::span<const LabelId> its_labels = {});

    /// Gives an object strong references alone, after all that there are. `its_labels` are those of the first ones.
    void define(Node node, TypeId type, std::uint64_t bytes, std::span<const Node> targets,
                std::span<const LabelId> its_labels);
    /// Adds a synthetic object.
    Node add_roots(std::span<const Node> targets, std::span<const LabelId> its_labels, std::uint32_t traits = 0);
    /// Makes a root of each object to which nothing refers, for a dump that lacks some of its references.
    void adopt_orphans();

    Array<Object> objects;
    Array<Node> references;
    Node root = no_node;
    std::vector<Shape> shapes;
    std::vector<LabelId> shape_labels;
    std::vector<Type> types;
    std::vector<Label> labels;
    /// What a path calls an object in place of its class, such as `class Shop` or `thread "main"`.
    std::unordered_map<Node, std::string> titles;
    std::map<Node, Leftover> leftover_loaders;

    std::string runtime;
    bool cut_off = false;
    /// Sentences on what the figures rest on.
    std::vector<std::string> notes;

private:
    std::map<std::pair<Label::Kind, std::string>, LabelId> label_numbers_;
    FlatMap shape_numbers_;
    std::vector<ShapeId> numbered_shapes_;
};

}  // namespace gctap::heap

#include <algorithm>

#include "heap/reading.h"
#include "runtimes/node/dump/dumps.h"
#include "runtimes/node/dump/snapshot_text.h"
#include "runtimes/node/dump/v8_names.h"

namespace gctap::node {
namespace {

using heap::Label;
using heap::Node;
using Row = std::span<const std::uint64_t>;

/// An object with more properties is a table, whose keys are data. For a plain object the limit is lower.
constexpr std::size_t most_properties = 1024;
constexpr std::size_t most_plain_properties = 64;
/// A small root is not worth a path.
constexpr std::uint64_t most_permanent_bytes = 128;
constexpr std::uint64_t no_name = ~std::uint32_t{0};

/// The strings come last, so until then the graph's shapes hold numbers of (V8's type, index of the name) in the place
/// of types and labels.
class SnapshotReader {
public:
    SnapshotReader(heap::Reading& reading, heap::Graph& graph)
        : reading_(reading), graph_(graph), text_(reading.file) {}

    void run() {
        try {
            while (const auto member = text_.next_member()) read_member(*member);
            if (stage_ != Stage::done) throw text_.damaged("the snapshot lacks its nodes, its edges or its strings");
        } catch (const heap::CutOff&) {
            if (graph_.size() == 0) throw;
            graph_.cut_off = stage_ != Stage::done;
        }
        if (graph_.size() == 0) throw Error("{} holds no objects", reading_.file.name());
        while (current_ < graph_.size()) finish_node();
        put_in_names();
        add_root();
        if (graph_.cut_off) graph_.notes.emplace_back("A snapshot's names come last, so some or all are missing.");
    }

private:
    enum class Stage { header, nodes, edges, strings, done };

    struct Name {
        std::uint32_t type;  ///< of a node, or the EdgeKind
        std::uint32_t index;
    };
    struct Names {
        std::uint32_t number(std::uint64_t type, std::uint64_t index) {
            const std::uint32_t found = numbers.number(type, index = std::min(index, no_name));
            if (found == all.size())
                all.push_back({static_cast<std::uint32_t>(type), static_cast<std::uint32_t>(index)});
            return found;
        }
        heap::FlatMap numbers;
        std::vector<Name> all;
    };
    /// What a node's `shape` stands for until its edges have been read.
    struct Sized {
        std::uint64_t bytes;
        std::uint32_t name;
        NodeKind kind;
    };

    void read_member(const std::string& name) {
        constexpr std::array members{"snapshot", "nodes", "edges", "strings"};
        const auto stage = static_cast<Stage>(std::ranges::find(members, name) - members.begin());
        if (stage == Stage::done) return text_.skip_value();
        if (stage != stage_) throw text_.damaged(fmt::format("\"{}\" is out of its place", name));
        if (stage == Stage::header) {
            read_header();
        } else if (stage == Stage::nodes) {
            text_.numbers(node_size_, [this](Row rows, std::uint64_t offset) { add_nodes(rows, offset); });
            if (graph_.size() != header_.nodes) throw text_.damaged("there are fewer nodes than the header says");
        } else if (stage == Stage::edges) {
            text_.numbers(edge_size_, [this](Row rows, std::uint64_t offset) { add_edges(rows, offset); });
            while (current_ < graph_.size() && graph_.objects[current_].first_reference == 0) finish_node();
            if (current_ < graph_.size()) throw text_.damaged("there are fewer edges than the nodes have");
        } else {
            read_strings();
        }
        stage_ = static_cast<Stage>(static_cast<int>(stage) + 1);
    }

    void read_header() {
        header_ = text_.header();
        const auto column = [this](const char* list, const char* field) {
            const std::vector<std::string>& fields = header_.lists[list];
            const std::size_t place = std::ranges::find(fields, field) - fields.begin();
            if (place == fields.size()) throw text_.damaged(fmt::format("the header's {} lack \"{}\"", list, field));
            return place;
        };
        node_columns_ = {column("node_fields", "type"), column("node_fields", "name"),
                         column("node_fields", "self_size"), column("node_fields", "edge_count")};
        edge_columns_ = {column("edge_fields", "type"), column("edge_fields", "name_or_index"),
                         column("edge_fields", "to_node")};
        node_size_ = header_.lists["node_fields"].size();
        edge_size_ = header_.lists["edge_fields"].size();
        for (const std::string& type : header_.lists["node_types"]) node_kinds_.push_back(node_kind(type));
        for (const std::string& type : header_.lists["edge_types"]) edge_kinds_.push_back(edge_kind(type));
        reading_.require_room(header_.nodes, header_.edges);
        labels_.number(static_cast<int>(EdgeKind::element), no_name);
        permanent_ = heap::Bits(header_.nodes);
        permanent_.set(0);
    }

    void add_nodes(Row rows, std::uint64_t offset) {
        for (; !rows.empty(); rows = rows.subspan(node_size_)) {
            const std::uint64_t type = rows[node_columns_[0]];
            const std::uint64_t bytes = rows[node_columns_[2]];
            const std::uint64_t edges = rows[node_columns_[3]];
            if (type >= node_kinds_.size() || bytes > heap::most_heap_bytes ||
                (edges_promised_ += edges) > header_.edges || graph_.size() == header_.nodes) {
                throw reading_.file.damaged(
                    offset, fmt::format("node {}, soon after, is not as the header says", graph_.size()));
            }
            const NodeKind kind = node_kinds_[type];
            const std::uint64_t name = is_named_for_class(kind) ? std::min(rows[node_columns_[1]], no_name) : no_name;
            const std::uint32_t number = sized_numbers_.number(type << 32 | name, bytes);
            if (number == sized_.size()) sized_.push_back({bytes, types_.number(type, name), kind});
            graph_.objects.push_back({number, static_cast<std::uint32_t>(edges)});
        }
    }

    void add_edges(Row rows, std::uint64_t offset) {
        for (; !rows.empty(); rows = rows.subspan(edge_size_)) {
            while (current_ < graph_.size() && graph_.objects[current_].first_reference == 0) finish_node();
            const std::uint64_t type = rows[edge_columns_[0]];
            const std::uint64_t place = rows[edge_columns_[2]];
            const std::uint64_t target = place / node_size_;
            if (current_ == graph_.size() || type >= edge_kinds_.size() || target >= graph_.size() ||
                target * node_size_ != place) {
                throw reading_.file.damaged(offset,
                                            fmt::format("an edge of node {}, soon after, leads nowhere", current_));
            }
            add_edge(edge_kinds_[type], rows[edge_columns_[1]], static_cast<Node>(target));
            --graph_.objects[current_].first_reference;
        }
    }

    void add_edge(EdgeKind kind, std::uint64_t name, Node target) {
        const NodeKind owner = sized_[graph_.objects[current_].shape].kind;
        if (kind == EdgeKind::weak) return weak_.push_back(target);
        // A third of all edges lead to V8's own permanent objects, which nothing can retain.
        if (permanent_[target] && owner != NodeKind::synthetic) return;
        if (permanent_[current_] && owner == NodeKind::synthetic && target > current_) note_root(target);
        // These say again what other edges say: an object's elements are also those of its backing store.
        if ((kind == EdgeKind::shortcut && current_ != 0) || (kind == EdgeKind::element && owner == NodeKind::object))
            return;
        if (owner == NodeKind::array && kind == EdgeKind::internal && !weak_.empty() && is_weak_value(target)) return;
        const bool is_listed = owner == NodeKind::array || owner == NodeKind::code || owner == NodeKind::synthetic;
        const bool is_table =
            kind == EdgeKind::property && named_.size() + graph_.objects[current_].first_reference > most_properties;
        if (kind == EdgeKind::element || kind == EdgeKind::hidden || is_listed || is_table || is_table_) {
            is_table_ = is_table_ || is_table;
            graph_.references.push_back(target);
        } else {
            named_.push_back(target);
            named_labels_.push_back(labels_.number(static_cast<int>(kind), name));
        }
    }

    void note_root(Node target) {
        const Sized& its = sized_[graph_.objects[target].shape];
        const bool is_the_programs = its.kind == NodeKind::object || its.kind == NodeKind::closure ||
                                     its.kind == NodeKind::array || its.kind == NodeKind::native;
        if (!is_the_programs && its.bytes <= most_permanent_bytes &&
            (its.kind != NodeKind::synthetic || its.bytes == 0)) {
            permanent_.set(target);
        }
    }

    /// A WeakMap's table has a weak edge to each value, and then another that V8 calls internal.
    bool is_weak_value(Node target) const { return weak_.back() == target; }

    /// Puts the named edges before the elements, which are in the graph already, and the weak ones after them.
    void finish_node() {
        const Sized& sized = sized_[graph_.objects[current_].shape];
        const std::size_t elements = graph_.references.size() - first_;
        graph_.references.resize(first_ + elements + named_.size() + weak_.size());
        const auto all = graph_.references.part(first_, graph_.references.size() - first_);
        std::copy_backward(all.begin(), all.begin() + elements, all.begin() + elements + named_.size());
        std::ranges::copy(named_, all.begin());
        std::ranges::copy(weak_, all.end() - weak_.size());
        const heap::Shape shape{sized.bytes, sized.name, static_cast<std::uint32_t>(elements + named_.size()),
                                static_cast<std::uint32_t>(weak_.size())};
        graph_.objects[current_++] = {graph_.shape(shape, named_labels_), static_cast<std::uint32_t>(first_)};
        first_ = graph_.references.size();
        named_.clear();
        named_labels_.clear();
        weak_.clear();
        is_table_ = false;
    }

    void read_strings() {
        std::vector<std::uint32_t> wanted;
        for (const Names* names : {&types_, &labels_}) {
            for (const Name& name : names->all) wanted.push_back(name.index);
        }
        std::ranges::sort(wanted, std::greater());
        text_.strings([&](std::uint64_t index, std::string_view text) {
            if (wanted.empty() || wanted.back() != index) return;
            while (!wanted.empty() && wanted.back() == index) wanted.pop_back();
            strings_.emplace(index, text.substr(0, 400));
        });
        if (!wanted.empty() && wanted.back() != no_name) throw text_.damaged("there are fewer strings than are used");
    }

    std::string_view string_at(std::uint32_t index) const {
        const auto found = strings_.find(index);
        return found != strings_.end() ? std::string_view(found->second) : "";
    }

    void put_in_names() {
        std::vector<heap::TypeId> types;
        std::map<std::pair<std::string, std::uint32_t>, heap::TypeId> by_name;
        for (const Name& name : types_.all) {
            heap::Type type = type_for(header_.lists["node_types"][name.type], string_at(name.index));
            const auto [place, is_new] = by_name.try_emplace({type.name, type.traits});
            if (is_new) place->second = graph_.add_type(std::move(type));
            types.push_back(place->second);
        }
        std::vector<heap::LabelId> labels;
        for (const Name& name : labels_.all) {
            const Label label = label_for(static_cast<EdgeKind>(name.type), string_at(name.index));
            labels.push_back(graph_.label(label.kind, label.text));
        }
        for (heap::Shape& shape : graph_.shapes) {
            shape.type = types[shape.type];
            if (graph_.types[shape.type].is(heap::synthetic)) shape.bytes = 0;
            const bool is_table =
                graph_.types[shape.type].is(heap::anonymous) && shape.labelled > most_plain_properties;
            for (heap::LabelId& label : std::span(graph_.shape_labels).subspan(shape.first_label, shape.labelled)) {
                label =
                    is_table && graph_.labels[labels[label]].kind == Label::field ? heap::element_label : labels[label];
            }
        }
    }

    /// V8's lists of roots are nodes. What they list becomes the new root's own, under the list's name.
    void add_root() {
        std::vector<Node> targets;
        std::vector<heap::LabelId> labels;
        heap::Bits seen(graph_.size());
        std::vector<Node> lists{0};
        seen.set(0);
        for (std::size_t at = 0; at < lists.size(); ++at) {
            const heap::Type& list = graph_.type_of(lists[at]);
            const heap::LabelId label = graph_.label(Label::root, at == 0 ? "the global scope" : "V8's " + list.name);
            targets.push_back(lists[at]);
            labels.push_back(label);
            for (const Node target : graph_.strong_references(lists[at])) {
                if (!list.is(heap::synthetic) || list.is(heap::transient) || !seen.claim(target)) continue;
                if (graph_.type_of(target).is(heap::synthetic)) {
                    lists.push_back(target);
                } else {
                    targets.push_back(target);
                    labels.push_back(graph_.type_of(target).name.starts_with("Node / ")
                                         ? graph_.label(Label::root, "Node itself")
                                         : label);
                }
            }
        }
        graph_.root = graph_.add_roots(targets, labels);
    }

    heap::Reading& reading_;
    heap::Graph& graph_;
    SnapshotText text_;
    Stage stage_ = Stage::header;
    SnapshotHeader header_;
    std::size_t node_size_ = 0;
    std::size_t edge_size_ = 0;
    std::array<std::size_t, 4> node_columns_{};
    std::array<std::size_t, 3> edge_columns_{};
    std::vector<NodeKind> node_kinds_;
    std::vector<EdgeKind> edge_kinds_;
    std::uint64_t edges_promised_ = 0;

    heap::Bits permanent_;
    Names types_;
    Names labels_;
    heap::FlatMap sized_numbers_;
    std::vector<Sized> sized_;
    std::unordered_map<std::uint32_t, std::string> strings_;

    /// The node whose edges come next. Its `first_reference` counts those that are still to come.
    Node current_ = 0;
    std::size_t first_ = 0;
    bool is_table_ = false;
    std::vector<Node> named_;
    std::vector<heap::LabelId> named_labels_;
    std::vector<Node> weak_;
};

}  // namespace

void read_snapshot(heap::Reading& reading, heap::Graph& graph) {
    graph.runtime = "V8";
    SnapshotReader(reading, graph).run();
}

}  // namespace gctap::node

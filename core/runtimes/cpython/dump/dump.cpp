#include <algorithm>

#include "heap/reading.h"
#include "runtimes/cpython/dump/dumps.h"
#include "runtimes/cpython/dump_records.h"

namespace gctap::cpython {
namespace {

using heap::Label;
using heap::Node;

class DumpReader {
public:
    DumpReader(heap::Reading& reading, heap::Graph& graph) : reading_(reading), graph_(graph), in_(reading.file) {}

    void run() {
        try {
            in_.skip(sizeof CPYTHON_DUMP_MAGIC - 1);
            while (read_record()) continue;
        } catch (const heap::CutOff&) {
            graph_.cut_off = true;
        }
        finish_object();
        if (graph_.size() == 0) throw heap::CutOff();
        add_root();
    }

private:
    template <class T>
    T read() {
        T value;
        std::memcpy(&value, in_.take(sizeof value), sizeof value);
        return value;
    }

    std::string read_text() {
        const std::size_t size = read<std::uint8_t>();
        return {in_.take(size), size};
    }

    heap::LabelId read_name() {
        const auto number = read<std::uint32_t>();
        if (number >= names_.size()) throw in_.damaged("there is no such name");
        return names_[number];
    }

    /// Returns whether there are more.
    bool read_record() {
        const auto tag = read<std::uint8_t>();
        if (tag > CPYTHON_DUMP_OBJECT && !object_) throw in_.damaged("this record belongs to no object");
        switch (tag) {
            case CPYTHON_DUMP_TYPE: read_type(); break;
            case CPYTHON_DUMP_NAME: {
                constexpr std::array kinds{Label::field, Label::variable, Label::internal};
                const Label::Kind kind = kinds[read<std::uint8_t>() % kinds.size()];
                names_.push_back(graph_.label(kind, read_text()));
                break;
            }
            case CPYTHON_DUMP_OBJECT: read_object(); break;
            case CPYTHON_DUMP_ELEMENT: elements_.push_back(read<Node>()); break;
            case CPYTHON_DUMP_ATTRIBUTE: {
                const auto target = read<Node>();
                labels_.push_back(read_name());
                targets_.push_back(target);
                break;
            }
            case CPYTHON_DUMP_TITLE: graph_.titles[graph_.size()] = graph_.labels[read_name()].text; break;
            case CPYTHON_DUMP_END: return false;
            default: throw in_.damaged(fmt::format("there is no record with the tag {:#x}", tag));
        }
        return true;
    }

    void read_type() {
        const auto flags = read<std::uint8_t>();
        const auto trait = [&](int flag, heap::Trait its) { return (flags & flag) != 0 ? std::uint32_t{its} : 0; };
        const std::string name = read_text();
        graph_.add_type({name,
                         trait(CPYTHON_IS_SCOPE, heap::scope) | trait(CPYTHON_IS_INNER, heap::inner) |
                             trait(CPYTHON_IS_COLLECTION, heap::collection),
                         name.substr(name.rfind('.') + 1)});
    }

    void read_object() {
        finish_object();
        const auto object = read<cpython_dumped_object>();
        if (object.type >= graph_.types.size() || object.bytes > heap::most_heap_bytes) {
            throw in_.damaged("no object has such a type or size");
        }
        object_ = object;
        if (graph_.size() % 4096 == 0) reading_.require_room(graph_.size(), graph_.references.size());
    }

    void finish_object() {
        if (!object_) return;
        targets_.insert(targets_.end(), elements_.begin(), elements_.end());
        graph_.objects.push_back({});
        graph_.define(static_cast<Node>(graph_.size() - 1), object_->type, object_->bytes, targets_, labels_);
        counts_.push_back(object_->references);
        object_.reset();
        targets_.clear();
        labels_.clear();
        elements_.clear();
    }

    /// As in CPython's own collector, a root is an object with more references than other objects account for.
    void add_root() {
        std::vector<Node> immortal;
        for (Node node = 0; node < graph_.size(); ++node) {
            if (counts_[node] == 0) immortal.push_back(node);
        }
        for (Node& target : graph_.references) {
            if (target >= graph_.size() && !graph_.cut_off)
                throw in_.damaged("an object refers to one that is missing");
            // A reference to the first root keeps nothing alive.
            if (target >= graph_.size()) target = 0;
            if (counts_[target] > 0) --counts_[target];
        }
        std::vector<Node> outside;
        for (Node node = 1; node < graph_.size(); ++node) {
            if (counts_[node] > 0) outside.push_back(node);
        }
        const std::array targets{Node{0}, graph_.add_roots(outside, {}, heap::transient),
                                 graph_.add_roots(immortal, {}, heap::transient)};
        const std::array labels{graph_.label(Label::root, "sys.modules"),
                                graph_.label(Label::root, "a running function or native code"),
                                graph_.label(Label::root, "the interpreter")};
        graph_.root = graph_.add_roots(targets, labels);
    }

    heap::Reading& reading_;
    heap::Graph& graph_;
    heap::Cursor in_;
    std::vector<heap::LabelId> names_;
    heap::Array<std::uint32_t> counts_;
    std::optional<cpython_dumped_object> object_;  ///< whose references are being read
    std::vector<Node> targets_;
    std::vector<heap::LabelId> labels_;
    std::vector<Node> elements_;
};

}  // namespace

void read_dump(heap::Reading& reading, heap::Graph& graph) {
    graph.runtime = "CPython";
    DumpReader(reading, graph).run();
}

}  // namespace gctap::cpython

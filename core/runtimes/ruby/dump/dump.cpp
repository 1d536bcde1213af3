#include <algorithm>

#include "heap/reading.h"
#include "runtimes/ruby/dump/dump_line.h"
#include "runtimes/ruby/dump/dumps.h"
#include "system/scan.h"

namespace gctap::ruby {
namespace {

using heap::Label;
using heap::no_node;
using heap::Node;

constexpr std::size_t most_named_variables = 256;

struct Lines {
    heap::AddressIndex index;
    std::uint64_t objects = 0;
    std::uint64_t end = 0;  ///< of the last whole line
    bool cut_off = false;
};

/// The text that follows a key, which is in quotes.
std::string_view text_of(std::string_view line, std::string_view key) {
    line = after(after(line, key), "\"");
    return eat_until(line, '"');
}

/// The first pass, which looks only at how each line begins.
Lines number_objects(heap::Reading& reading) {
    Lines lines;
    heap::Cursor cursor(reading.file);
    for (std::string_view text; !(text = cursor.peek(96)).empty(); lines.end = cursor.offset()) {
        const std::string_view head = text.substr(0, std::min<std::size_t>(96, text.find('\n')));
        const std::string_view written = text_of(head, R"("address")");
        const bool is_object = !written.empty() && text_of(head, R"("type")") != "SHAPE";
        const std::uint64_t address = address_in(written);
        for (; !text.empty() && !contains(text, "\n"); text = cursor.peek(1)) cursor.skip(text.size());
        lines.cut_off = text.empty();
        if (lines.cut_off) break;
        cursor.skip(text.find('\n') + 1);
        if (is_object && (address == 0 || !lines.index.add(address))) {
            throw reading.file.damaged(lines.end, "this object has no address of its own");
        }
        if (is_object && ++lines.objects % 256 == 0)
            reading.require_room(lines.objects, lines.objects, lines.index.bytes());
    }
    lines.index.finish();
    return lines;
}

/// A class or a shape can come after its objects, so types and labels get their names at the end.
class DumpReader {
public:
    DumpReader(heap::Reading& reading, heap::Graph& graph, const Lines& lines)
        : reading_(reading), graph_(graph), lines_(lines), line_(lines.index), defined_(lines.objects) {}

    void run() {
        graph_.objects.resize(lines_.objects);
        heap::Cursor cursor(reading_.file);
        heap::JsonStream stream(cursor);
        for (std::uint64_t count = 1; cursor.offset() < lines_.end; ++count) {
            if (const std::string_view next = cursor.peek(1); trimmed(next.substr(0, 1)).empty()) {
                cursor.skip(1);
                continue;
            }
            const std::uint64_t begin = cursor.offset();
            stream.read(line_, "a line of ObjectSpace.dump_all");
            if (!add_line()) throw reading_.file.damaged(begin, "this line does not begin with an address of its own");
            if (count % 4096 == 0) reading_.require_room(lines_.objects, graph_.references.size());
        }
        if (defined_.count() != lines_.objects) throw cursor.damaged("an object is inside another one's line");
        name_types();
        name_variables();
        graph_.root = graph_.add_roots(roots_, root_labels_);
    }

private:
    struct RubyClass {
        std::string name;
        Node superclass;
        bool is_singleton;
    };
    struct RubyShape {
        std::uint64_t parent;
        std::string variable;
    };

    bool add_line() {
        if (line_.type == "SHAPE") {
            shapes_[line_.shape] = {line_.parent_shape, line_.name};
        } else if (line_.type == "ROOT") {
            add_root_list();
        } else if (line_.node == no_node || !defined_.claim(line_.node)) {
            return false;
        } else {
            add_object();
        }
        return true;
    }

    void add_root_list() {
        const bool is_stack = line_.name == "machine_context";
        const std::string kind = is_stack                     ? "a thread's stack"
                                 : line_.name == "global_tbl" ? "a global variable"
                                                              : fmt::format("Ruby's own \"{}\"", line_.name);
        if (is_stack) line_.references = {graph_.add_roots(line_.references, {}, heap::transient)};
        roots_.insert(roots_.end(), line_.references.begin(), line_.references.end());
        root_labels_.resize(roots_.size(), graph_.label(Label::root, kind));
    }

    void add_object() {
        const bool is_module = line_.type == "CLASS" || line_.type == "MODULE";
        labels_.clear();
        if (is_module) {
            classes_[line_.node] = {line_.name, line_.superclass, line_.is_singleton};
            const std::string title = line_.name.empty() ? "a class with no name" : line_.name;
            graph_.titles[line_.node] = line_.name.empty() ? title : lower_case(line_.type) + " " + title;
            // The dump does not have the names of constants.
            labels_.assign(line_.references.size(),
                           graph_.label(Label::variable, "a constant or variable of " + title));
        } else if (line_.type == "OBJECT" && line_.shape != 0 && line_.variables == line_.references.size() &&
                   line_.variables <= most_named_variables) {
            // Only where each variable holds an object can one tell which is which.
            labels_ = variables_of(line_.shape, line_.variables);
        } else if (line_.type != "ARRAY" && line_.type != "HASH" && line_.references.size() <= most_named_variables) {
            labels_.assign(line_.references.size(), line_.type == "OBJECT" ? unnamed_ : internal_);
        }
        if (line_.its_class != no_node) {
            line_.references.insert(line_.references.begin(), line_.its_class);
            labels_.insert(labels_.begin(), class_label_);
        }
        graph_.define(line_.node, type_of_line(is_module), line_.bytes, line_.references, labels_);
    }

    const std::vector<heap::LabelId>& variables_of(std::uint64_t shape, std::uint64_t count) {
        std::vector<heap::LabelId>& labels = variables_[{shape, count}];
        while (labels.size() < count) {
            labels.push_back(static_cast<heap::LabelId>(graph_.labels.size()));
            graph_.labels.push_back(Label(graph_.labels[unnamed_]));
        }
        return labels;
    }

    heap::TypeId type_of_line(bool is_module) {
        const bool is_internal = line_.type == "IMEMO" || line_.type == "ICLASS";
        const Node its_class = is_module || is_internal ? no_node : line_.its_class;
        const std::hash<std::string> hash;
        const std::uint32_t number = type_numbers_.number(its_class, heap::mix(hash(line_.type), hash(line_.detail)));
        if (number < types_.size()) return types_[number].first;
        const std::string kind = lower_case(line_.detail.empty() ? line_.type : line_.detail);
        heap::Type type{fmt::format("({})", kind)};
        if (is_module) type = {line_.type == "CLASS" ? "Class" : "Module", heap::scope};
        if (is_internal || (its_class == no_node && line_.type == "DATA"))
            type.traits = heap::transient | (kind == "env" ? heap::scope : 0U);
        if (kind == "fields") type.traits = heap::inner;
        if (line_.type == "ARRAY" || line_.type == "HASH" || line_.type == "STRING") type.traits = heap::collection;
        if (kind == "vm/thread" || kind == "vm" || kind == "ractor") type.traits = heap::scope;
        return types_.emplace_back(graph_.add_type(type), its_class).first;
    }

    void name_types() {
        for (const auto& [id, its_class] : types_) {
            auto found = classes_.find(its_class);
            for (int step = 0; step < 8 && found != classes_.end() && found->second.is_singleton; ++step) {
                found = classes_.find(found->second.superclass);
            }
            if (found != classes_.end() && !found->second.name.empty()) graph_.types[id].name = found->second.name;
        }
    }

    void name_variables() {
        for (const auto& [key, labels] : variables_) {
            std::vector<std::string_view> names;
            auto shape = shapes_.find(key.first);
            for (std::size_t step = 0; step < 2 * most_named_variables && shape != shapes_.end() && shape->first != 0;
                 ++step) {
                if (!shape->second.variable.empty()) names.push_back(shape->second.variable);
                shape = shapes_.find(shape->second.parent);
            }
            if (names.size() != labels.size()) continue;
            for (std::size_t at = 0; at < labels.size(); ++at)
                graph_.labels[labels[at]].text = names[names.size() - 1 - at];
        }
    }

    heap::Reading& reading_;
    heap::Graph& graph_;
    const Lines& lines_;
    DumpLine line_;
    heap::Bits defined_;
    heap::LabelId unnamed_ = graph_.label(Label::field, "an instance variable");
    heap::LabelId internal_ = graph_.label(Label::internal, "(internal)");
    heap::LabelId class_label_ = graph_.label(Label::internal, "(its class)");
    std::vector<heap::LabelId> labels_;
    std::vector<Node> roots_;
    std::vector<heap::LabelId> root_labels_;
    heap::FlatMap type_numbers_;
    std::vector<std::pair<heap::TypeId, Node>> types_;  ///< each with the class that names it
    std::unordered_map<Node, RubyClass> classes_;
    std::unordered_map<std::uint64_t, RubyShape> shapes_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<heap::LabelId>> variables_;
};

}  // namespace

void read_dump(heap::Reading& reading, heap::Graph& graph) {
    const Lines lines = number_objects(reading);
    if (lines.objects == 0) throw heap::CutOff();
    graph.runtime = "Ruby";
    graph.cut_off = lines.cut_off;
    reading.progress.begin("reading the references in " + reading.file.name());
    DumpReader(reading, graph, lines).run();
}

}  // namespace gctap::ruby

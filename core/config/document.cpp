#include "config/document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "system/scan.h"
#include "system/suggest.h"

namespace gctap {
namespace {

constexpr std::size_t deepest_nesting = 16;
constexpr std::size_t most_nodes = 20'000;

using Kind = YamlNode::Kind;

std::string place_of(const std::string& file, const YAML::Mark& mark) {
    return fmt::format("{}:{}:{}", file, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1);
}

class TreeBuilder : public YAML::EventHandler {
public:
    explicit TreeBuilder(const std::string& file) : file_(file) {}

    YamlNode root;
    /// The last value read, if it was in quotes and ends in a line break, as one that is never closed does.
    std::string open_quote;

    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(node(Kind::nothing, mark), anchor, 1); }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        YamlNode scalar = node(Kind::text, mark);
        scalar.text = value;
        open_quote = tag == "!" && (value.ends_with(' ') || value.ends_with('\n')) ? scalar.place : "";
        add(std::move(scalar), anchor, 1 + value.size() / 256);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) throw Error("{}: this alias is inside what it names", place_of(file_, mark));
        add(found->second.first, YAML::NullAnchor, found->second.second);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        begin(Kind::list, mark, anchor);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        begin(Kind::map, mark, anchor);
    }
    void OnSequenceEnd() override { end(); }
    void OnMapEnd() override { end(); }

private:
    struct Open {
        YamlNode node;
        YAML::anchor_t anchor;
        std::size_t nodes_before;
    };

    YamlNode node(Kind kind, const YAML::Mark& mark) const { return {kind, place_of(file_, mark)}; }

    void begin(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
        if (open_.size() == deepest_nesting) {
            throw Error("{}: this is nested more than {} deep", place_of(file_, mark), deepest_nesting);
        }
        open_.push_back({node(kind, mark), anchor, nodes_});
    }

    void end() {
        Open done = std::move(open_.back());
        open_.pop_back();
        const std::size_t weight = 1 + nodes_ - done.nodes_before;
        nodes_ = done.nodes_before;
        add(std::move(done.node), done.anchor, weight);
    }

    void add(YamlNode child, YAML::anchor_t anchor, std::size_t weight) {
        nodes_ += weight;
        if (nodes_ > most_nodes) {
            throw Error("{}: the file has more than {} values, counting those of aliases", child.place, most_nodes);
        }
        if (anchor != YAML::NullAnchor) anchors_[anchor] = {child, weight};
        if (open_.empty()) {
            root = std::move(child);
            return;
        }
        YamlNode& parent = open_.back().node;
        if (parent.kind == Kind::map && parent.keys.size() == parent.items.size()) {
            add_key(parent, std::move(child));
            return;
        }
        // yaml-cpp places a missing value at whatever follows it.
        if (child.kind == Kind::nothing && parent.kind == Kind::map) child.place = parent.keys.back().place;
        parent.items.push_back(std::move(child));
    }

    static void add_key(YamlNode& map, YamlNode key) {
        key.text = lower_case(key.as_text("a key"));
        if (key.text == "<<") throw Error("{}: merging with << is not supported; write the keys out", key.place);
        for (const YamlNode& earlier : map.keys) {
            if (earlier.text == key.text) {
                throw Error("{}: \"{}\" is given twice, first at {}; keep one", key.place, key.text, earlier.place);
            }
        }
        map.keys.push_back(std::move(key));
    }

    const std::string& file_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, std::pair<YamlNode, std::size_t>> anchors_;
    std::size_t nodes_ = 0;
};

/// Text that is copied from a web page has them, and they look like the spaces that YAML needs.
void refuse_no_break_space(const std::string& file, int number, std::string_view line) {
    const std::size_t at = line.find("\u00a0");
    if (at == std::string_view::npos || line.find_first_of("#\"'") < at) return;
    const std::string_view before = trimmed(line.substr(0, at));
    if (before.empty() || contains(":-,", before.substr(before.size() - 1))) {
        throw Error("{}:{}:{}: this is a no-break space; type a plain one", file, number, at + 1);
    }
}

/// yaml-cpp refuses a tab before a comment or on a blank line, and does not end a line at a lone CR.
std::string with_plain_spacing(const std::string& file, std::string bytes) {
    if (!contains(bytes, "\n")) std::replace(bytes.begin(), bytes.end(), '\r', '\n');
    std::string_view text = bytes;
    std::string clean;
    for (int number = 1; !text.empty(); ++number) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        text.remove_prefix(line.size());
        refuse_no_break_space(file, number, line);
        const std::size_t content = std::min(line.find_first_not_of(" \t"), line.size());
        const bool has_tab = line.find('\t') < content;
        if (has_tab && !trimmed(line).empty() && line[content] != '#') {
            throw Error("{}:{}:{}: YAML does not allow a tab here; indent with spaces", file, number,
                        line.find('\t') + 1);
        }
        clean += line.substr(has_tab ? content : 0);
    }
    return clean;
}

Error wrong_kind(const YamlNode& node, std::string_view what, std::string_view wanted) {
    const char* found = node.kind == Kind::list ? "a list" : node.kind == Kind::map ? "keys and values" : "nothing";
    return Error("{}: {} must be {}, and is {}", node.place, what, wanted,
                 node.kind == Kind::text ? "\"" + node.text.substr(0, 60) + "\"" : found);
}

}  // namespace

const std::string& YamlNode::as_text(std::string_view what) const {
    if (kind != Kind::text) throw wrong_kind(*this, what, "a single value");
    return text;
}

const std::vector<YamlNode>& YamlNode::as_list(std::string_view what) const {
    if (kind != Kind::list && kind != Kind::nothing) throw wrong_kind(*this, what, "a list, like [a, b]");
    return items;
}

const YamlNode& YamlNode::as_map(std::string_view what, std::string_view noun,
                                 const std::vector<std::string>& allowed) const {
    if (kind != Kind::map && kind != Kind::nothing)
        throw wrong_kind(*this, what, "keys and values, like \"key: value\"");
    for (const YamlNode& key : keys) {
        if (std::find(allowed.begin(), allowed.end(), key.text) == allowed.end()) {
            throw Error("{}: {} has no {} \"{}\"; {}", key.place, what, noun, key.text, suggest(key.text, allowed));
        }
    }
    return *this;
}

const YamlNode* YamlNode::find(std::string_view key) const {
    for (std::size_t index = 0; index < keys.size(); ++index) {
        if (keys[index].text == key) return &items[index];
    }
    return nullptr;
}

YamlNode parse_yaml(const std::string& file_name, const std::string& bytes) {
    if (bytes.size() > largest_config_bytes) throw Error("{}:1:1: a config may have at most 1 MB", file_name);
    std::istringstream input(with_plain_spacing(file_name, bytes));
    TreeBuilder first(file_name);
    try {
        YAML::Parser parser(input);
        parser.HandleNextDocument(first);
        TreeBuilder second(file_name);
        if (parser.HandleNextDocument(second) && second.root.kind != Kind::nothing) {
            throw Error("{}: a second YAML document starts here; check the indentation, or remove the --- above",
                        second.root.place);
        }
    } catch (const YAML::Exception& error) {
        const bool after_title = error.msg == YAML::ErrorMsg::MAP_VALUE;
        throw Error("{}: this is not valid YAML ({}); {}", place_of(file_name, error.mark), error.msg,
                    after_title ? "check the indentation, and start any title above with #"
                                : "check the brackets, quotes and indentation up to here");
    }
    const auto odd = [&](char quote) { return std::count(bytes.begin(), bytes.end(), quote) % 2 == 1; };
    if (!first.open_quote.empty() && (odd('"') || odd('\''))) {
        throw Error("{}: this quote is never closed", first.open_quote);
    }
    if (first.root.place.empty()) first.root.place = file_name + ":1:1";
    return std::move(first.root);
}

}  // namespace gctap

// Allocation sites as the trees that flame graphs draw, cut to fit a page.
#pragma once

#include <queue>
#include <set>

#include "analysis/sites.hpp"

namespace report {

using namespace analysis;

/// Callers are parents, and the allocated classes are leaves.
class CallTree {
public:
    explicit CallTree(const SiteTable& sites) {
        sites.for_each([&](const Site& site) { add(site); });
    }

    /// Adds `frames`, and `nodes` with each parent before its children. The largest nodes that fit are kept.
    Json json(Json json) const {
        const std::vector<bool> kept = largest_nodes();
        std::map<const Label*, std::size_t> numbers;
        std::vector<Json> frames;
        std::vector<Json> listed;
        std::vector<std::size_t> pending{0};
        while (!pending.empty()) {
            const Node& node = nodes_[pending.back()];
            pending.pop_back();
            if (node.label != nullptr) {
                const auto [number, is_new] = numbers.try_emplace(node.label, frames.size());
                if (is_new) frames.push_back(node.label->json());
                listed.push_back(Json().add("depth", node.depth).add("frame", number->second).add("bytes", node.bytes));
            }
            const auto first = std::ssize(pending);
            for (const auto& [label, child] : node.children) {
                if (kept[child]) pending.push_back(child);
            }
            std::sort(pending.begin() + first, pending.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
        }
        json.add("pruned", listed.size() + 1 < nodes_.size()).add("frames", frames).add("nodes", listed);
        return json.add("partly_drawn", partly_drawn(kept));
    }

private:
    static constexpr std::size_t most_json_bytes = 600'000;
    static constexpr std::size_t most_total_bytes = 150'000;
    static constexpr std::size_t node_json_bytes = 44;
    static constexpr std::size_t most_depth = 512;

    enum class Kind { own, builtin, object_class };

    struct Label {
        std::string name;
        Kind kind;

        auto operator<=>(const Label&) const = default;
        Json json() const {
            Json json = Json().add("name", name);
            return kind == Kind::own ? json : json.add(kind == Kind::builtin ? "builtin" : "class", true);
        }
    };

    struct Total {
        std::int64_t bytes = 0;
        std::size_t last_site = 0;  // so that a recursive function counts once in a stack
    };

    struct Node {
        const Label* label = nullptr;  // in labels_; null at the root
        std::size_t depth = 0;
        std::int64_t bytes = 0;
        std::map<const Label*, std::size_t> children;
    };

    /// A name that does not tell its file gets it added, as "(anonymous)" of two files is not one function.
    static std::string function_text(const Frame& frame) {
        const std::string_view name = std::string_view(frame.file).substr(frame.file.rfind('/') + 1);
        const std::string stem(name.substr(0, name.rfind('.')));
        const bool tells_file = frame.function.find(stem + '.') != std::string::npos ||
                                frame.function.find(stem + '$') != std::string::npos;
        return frame_text({frame.function, tells_file ? "" : frame.file});
    }

    /// Only the program's innermost frame has its line, so that the calls of any other function are one box.
    void add(const Site& site) {
        ++sites_;
        std::size_t at = 0;
        const auto own = first_own_frame(site.stack);
        for (auto frame = site.stack.begin() + static_cast<std::ptrdiff_t>(std::min(site.stack.size(), most_depth));
             frame != site.stack.begin();) {
            --frame;
            const std::string name = frame == own ? frame_text(*frame) : function_text(*frame);
            at = descend(at, {name, frame->builtin ? Kind::builtin : Kind::own}, site.amount);
        }
        if (!site.object_class.empty()) descend(at, {site.object_class, Kind::object_class}, site.amount);
    }

    std::size_t descend(std::size_t parent, Label name, std::int64_t bytes) {
        auto& [stored, total] = *labels_.try_emplace(std::move(name)).first;
        const Label* label = &stored;
        if (std::exchange(total.last_site, sites_) != sites_) total.bytes += bytes;
        const std::size_t child = nodes_[parent].children.try_emplace(label, nodes_.size()).first->second;
        if (child == nodes_.size()) nodes_.push_back({label, nodes_[parent].depth + 1});
        nodes_[child].bytes += bytes;
        return child;
    }

    /// Of equal nodes, the earlier ranks higher, so that a replay draws what the live run did.
    std::pair<std::int64_t, std::size_t> rank(std::size_t node) const { return {nodes_[node].bytes, SIZE_MAX - node}; }

    /// The whole bytes of the largest names that have lost boxes, so that a search finds them still.
    std::vector<Json> partly_drawn(const std::vector<bool>& kept) const {
        std::set<const Label*> cut;
        for (std::size_t node = 1; node < nodes_.size(); ++node) {
            if (!kept[node]) cut.insert(nodes_[node].label);
        }
        std::multimap<std::int64_t, const Label*, std::greater<>> largest;
        for (const auto& [label, total] : labels_) {
            if (cut.contains(&label)) largest.emplace(total.bytes, &label);
        }
        std::vector<Json> list;
        std::size_t spent = 0;
        for (const auto& [bytes, label] : largest) {
            spent += list.emplace_back(Json().add("name", label->name).add("bytes", bytes)).str().size();
            if (spent > most_total_bytes) break;
        }
        return list;
    }

    std::vector<bool> largest_nodes() const {
        const auto smaller = [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); };
        std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(smaller)> candidates(smaller, {0});
        std::vector<bool> kept(nodes_.size());
        std::set<const Label*> written{nullptr};
        for (std::size_t spent = 0; !candidates.empty();) {
            const std::size_t index = candidates.top();
            const Node& node = nodes_[index];
            candidates.pop();
            spent += node_json_bytes + (written.insert(node.label).second ? node.label->json().str().size() : 0);
            if (spent > most_json_bytes) break;
            kept[index] = true;
            for (const auto& [label, child] : node.children) candidates.push(child);
        }
        return kept;
    }

    std::map<Label, Total> labels_;
    std::size_t sites_ = 0;
    std::vector<Node> nodes_{1};
};

}  // namespace report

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
        return json.add("pruned", listed.size() + 1 < nodes_.size()).add("frames", frames).add("nodes", listed);
    }

private:
    static constexpr std::size_t most_json_bytes = 600'000;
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
        const Label* label = &*labels_.insert(std::move(name)).first;
        const std::size_t child = nodes_[parent].children.try_emplace(label, nodes_.size()).first->second;
        if (child == nodes_.size()) nodes_.push_back({label, nodes_[parent].depth + 1});
        nodes_[child].bytes += bytes;
        return child;
    }

    /// Of equal nodes, the earlier ranks higher, so that a replay draws what the live run did.
    std::pair<std::int64_t, std::size_t> rank(std::size_t node) const { return {nodes_[node].bytes, SIZE_MAX - node}; }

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

    std::set<Label> labels_;
    std::vector<Node> nodes_{1};
};

/// What was allocated, and what is alive.
class Profiles {
public:
    void add(const AllocationSample& sample) {
        allocated_.add(sample.object_class(), sample.stack(), sample.bytes(), sample.objects().value_or(0));
    }

    void add(const Survivors& survivors) {
        if (!ran_out_) live_.add(survivors);
    }

    /// A program that dies of its leak lets go of it on the way out, so what was alive until then is kept.
    void add(const OutOfMemory& event) {
        if (event.fatal() && event.memory() == MemoryKind::heap && !live_[Profile::live].empty()) ran_out_ = true;
    }

    void write(Json& json) const {
        json.add("allocated", profile_json(allocated_, std::nullopt));
        json.add("live", profile_json(live_[Profile::live], live_.survivors_at()));
    }

private:
    static constexpr std::size_t most_listed = 5;

    /// By class and by the program's innermost frame, which many stacks can reach.
    static std::vector<Json> largest_lines(const SiteTable& sites) {
        std::map<std::pair<std::string, Stack>, std::int64_t> bytes;
        sites.for_each([&](const Site& site) {
            const auto own = first_own_frame(site.stack);
            Stack line;
            if (!site.stack.empty()) line.push_back(own != site.stack.end() ? *own : site.stack.front());
            bytes[{site.object_class, line}] += site.amount;
        });
        std::multimap<std::int64_t, const std::pair<std::string, Stack>*, std::greater<>> largest;
        for (const auto& [line, amount] : bytes) largest.emplace(amount, &line);
        std::vector<Json> list;
        for (const auto& [amount, line] : largest) {
            if (list.size() == most_listed) break;
            list.push_back(
                Json().add("class", line->first).add("bytes", amount).add("stack", stack_json(line->second)));
        }
        return list;
    }

    static std::optional<Json> profile_json(const SiteTable& sites, std::optional<Ns> time) {
        if (sites.empty()) return std::nullopt;
        return CallTree(sites).json(
            Json().add("bytes", sites.total()).add("t_ms", time).add("sites", largest_lines(sites)));
    }

    SiteTable allocated_;
    Sites live_;
    bool ran_out_ = false;
};

}  // namespace report

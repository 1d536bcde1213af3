// How an amount is shared among threads, or among lines of code. Small shares are forgotten once there are too many.
#pragma once

#include <cmath>
#include <map>

#include "analysis/pools.hpp"
#include "analysis/stacks.hpp"
#include "analysis/stop_parts.hpp"

namespace diagnosis {

using namespace analysis;

inline double fraction(std::int64_t part, std::int64_t whole) { return ratio(Ns(part), Ns(whole)); }

/// Keeps the `kept` entries of the largest `amount_of(entry)`, once there are twice as many.
template <class Map>
void keep_largest(Map& entries, std::size_t kept, const auto& amount_of) {
    if (entries.size() <= 2 * kept) return;
    std::vector<typename Map::iterator> all;
    for (auto each = entries.begin(); each != entries.end(); ++each) all.push_back(each);
    std::stable_sort(all.begin(), all.end(),
                     [&](auto a, auto b) { return amount_of(a->second) > amount_of(b->second); });
    for (std::size_t index = kept; index < all.size(); ++index) entries.erase(all[index]);
}

/// By name: of a thread, or of a kind of stop.
class Shares {
public:
    struct Share {
        std::string name;
        std::int64_t amount = 0;
        std::int64_t threads = 1;  // more for a pool
    };

    void add(std::string_view name, std::int64_t amount) {
        total_ += amount;
        if (name.empty()) return;
        amounts_[std::string(name)] += amount;
        keep_largest(amounts_, 256, [](std::int64_t each) { return each; });
    }

    void add(const Shares& more) {
        const std::int64_t total = total_ + more.total_;
        for (const auto& [name, amount] : more.amounts_) add(name, amount);
        total_ = total;
    }

    std::int64_t total() const { return total_; }
    double part(const Share& share) const { return fraction(share.amount, total_); }

    /// Largest first.
    std::vector<Share> top(std::size_t count) const {
        std::vector<Share> all;
        for (const auto& [name, amount] : amounts_) all.push_back({name, amount});
        return largest(std::move(all), count);
    }

    /// The same, with one share for all the threads of a pool.
    std::vector<Share> top_pools(std::size_t count) const {
        std::map<std::string, Share> pools;
        for (const auto& [name, amount] : amounts_) {
            const auto [pool, is_new] = pools.try_emplace(pool_name(name), Share{name, amount});
            if (!is_new) pool->second = {pool->first, pool->second.amount + amount, pool->second.threads + 1};
        }
        std::vector<Share> all;
        all.reserve(pools.size());
        for (auto& [name, pool] : pools) all.push_back(std::move(pool));
        return largest(std::move(all), count);
    }

    /// The thread that has half of the total, and twice as much as any other.
    std::optional<Share> dominant() const { return dominant_of(top(2)); }

    /// The name of that thread, or else of such a pool; empty if there is neither.
    std::string to_blame() const {
        const auto share = dominant() ? dominant() : dominant_of(top_pools(2));
        return share ? share->name : "";
    }

private:
    static std::vector<Share> largest(std::vector<Share> all, std::size_t count) {
        std::stable_sort(all.begin(), all.end(), [](const Share& a, const Share& b) { return a.amount > b.amount; });
        all.resize(std::min(count, all.size()));
        return all;
    }

    std::optional<Share> dominant_of(const std::vector<Share>& first) const {
        if (first.empty() || part(first[0]) < 0.5) return std::nullopt;
        return first.size() == 1 || first[0].amount / 2 >= first[1].amount ? std::optional(first[0]) : std::nullopt;
    }

    std::map<std::string, std::int64_t> amounts_;
    std::int64_t total_ = 0;
};

/// A stack, and the class that it allocates if that is what it is blamed for.
struct Code {
    Stack stack;
    std::string object_class;
    std::int64_t amount = 0;
    double variance = 0;  // of an amount that is estimated from samples

    /// What the samples leave little doubt of: the amount less two standard errors. It takes four samples of equal
    /// weight to reach zero.
    double sure_amount() const { return static_cast<double>(amount) - 2 * std::sqrt(variance); }

    /// The stack from the program's innermost frame outward, after the function of the runtime's library that it
    /// called.
    Stack frames_that_matter() const {
        const auto own = first_own_frame(stack);
        return {own == stack.end() || own == stack.begin() ? stack.begin() : std::prev(own), stack.end()};
    }
};

/// By the program's innermost frame, since one line is reached by many stacks. Each line keeps one of its stacks, which
/// is the commonest if any makes up half.
class CodeShares {
public:
    void add(const List<StackFrame>& frames, std::int64_t amount, std::string_view object_class = {}) {
        add(Code{stack_of(frames), std::string(object_class), amount});
    }

    void add(Code code) {
        total_ += code.amount;
        if (code.stack.empty()) return;
        const auto own = first_own_frame(code.stack);
        const Frame line = own != code.stack.end() ? *own : code.stack.front();
        const std::int64_t lead = code.amount;
        add(line, Entry{std::move(code), lead});
    }

    void add(const CodeShares& more) {
        total_ += more.total_;
        for (const auto& [line, entry] : more.lines_) add(line, entry);
    }

    std::int64_t total() const { return total_; }

    std::optional<Code> top() const { return top(CodeShares()); }

    /// The line whose amount is surely furthest above its amount in `baseline`, with that difference.
    std::optional<Code> top(const CodeShares& baseline) const {
        std::optional<Code> most;
        for (const auto& [line, entry] : lines_) {
            const auto before = baseline.lines_.find(line);
            Code grown{{}, entry.code.object_class, entry.code.amount, entry.code.variance};
            if (before != baseline.lines_.end()) grown.amount -= before->second.code.amount;
            if (grown.sure_amount() <= (most ? most->sure_amount() : 0)) continue;
            grown.stack = entry.code.stack;
            most = std::move(grown);
        }
        return most;
    }

private:
    struct Entry {
        Code code;
        std::int64_t lead = 0;  // of its stack over the line's others, as in Boyer and Moore's majority vote
    };

    void add(const Frame& line, Entry more) {
        Entry& entry = lines_[line];
        const std::int64_t amount = entry.code.amount + more.code.amount;
        const double variance = entry.code.variance + more.code.variance;
        const bool same = entry.code.stack == more.code.stack && entry.code.object_class == more.code.object_class;
        entry.lead += same ? more.lead : -more.lead;
        if (entry.lead < 0 || entry.code.stack.empty()) entry = {std::move(more.code), -entry.lead};
        entry.code.amount = amount;
        entry.code.variance = variance;
        keep_largest(lines_, 64, [](const Entry& each) { return each.code.amount; });
    }

    std::map<Frame, Entry> lines_;
    std::int64_t total_ = 0;
};

}  // namespace diagnosis

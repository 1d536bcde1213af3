// How an amount is shared among threads, or among lines of code. Small shares are forgotten once there are too many.
#pragma once

#include <cmath>
#include <map>

#include "analysis/stacks.hpp"
#include "analysis/stop_parts.hpp"

namespace diagnosis {

using namespace analysis;

inline double fraction(std::int64_t part, std::int64_t whole) { return ratio(Ns(part), Ns(whole)); }

/// By name: of a thread, or of a kind of stop.
class Shares {
public:
    struct Share {
        std::string name;
        std::int64_t amount = 0;
        std::int64_t threads = 1;  // more for a pool
    };

    void add(std::string_view name, std::int64_t amount);

    void add(const Shares& more);

    std::int64_t total() const { return total_; }
    std::int64_t amount_of(const std::string& name) const { return amounts_.contains(name) ? amounts_.at(name) : 0; }
    double part(const Share& share) const { return fraction(share.amount, total_); }

    /// Largest first.
    std::vector<Share> top(std::size_t count) const;

    /// The same, with one share for all the threads of a pool.
    std::vector<Share> top_pools(std::size_t count) const;

    /// The thread that has half of the total, and twice as much as any other.
    std::optional<Share> dominant() const;

    /// The name of that thread, or else of such a pool; empty if there is neither.
    std::string to_blame() const;

private:
    static std::vector<Share> largest(std::vector<Share> all, std::size_t count);

    std::optional<Share> dominant_of(const std::vector<Share>& first) const;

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

    /// What the stack is known to point at.
    const char* noun() const {
        const auto own = first_own_frame(stack);
        return own != stack.end() && own->function_line ? "function" : "line";
    }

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
    void add(const List<StackFrame>& frames, std::int64_t amount, std::string_view object_class = {});

    void add(Code code);

    void add(const CodeShares& more);

    std::int64_t total() const { return total_; }

    /// Of the line that this stack is counted under.
    std::int64_t amount_of(const Stack& stack) const;

    /// The sum of the lines that have under a third of their amounts in `other`.
    std::int64_t sum_where_far_below(const CodeShares& other) const;

    std::optional<Code> top() const;

    /// The line whose amount is surely furthest above its amount in `baseline`, with that difference.
    std::optional<Code> top(const CodeShares& baseline) const;

private:
    struct Entry {
        Code code;
        std::int64_t lead = 0;  // of its stack over the line's others, as in Boyer and Moore's majority vote
    };

    void add(const Frame& line, Entry more);

    std::map<Frame, Entry> lines_;
    std::int64_t total_ = 0;
};

}  // namespace diagnosis

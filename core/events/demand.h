#pragma once

#include <gctap/events.hpp>
#include <set>
#include <vector>

namespace gctap {

/// Hook numbers are below this, so that a set of them is one word.
constexpr std::uint32_t hook_limit = 64;

std::optional<std::uint32_t> hook_named(std::string_view name);
std::optional<Detail> detail_named(std::string_view name);
/// Whether a plugin can subscribe to this name: one of this SDK's hooks, or a custom hook, whose name holds a dot.
bool is_subscribable(std::string_view name);

/// What plugins want. No probe or sampler works for anything else.
struct Demand {
    std::uint64_t hooks = 0;
    std::uint64_t details = 0;
    std::set<Ns> periods;

    template <Event... E>
    void add() {
        hooks |= (bit(E::hook) | ...);
    }
    void add(Detail detail) { details |= bit(static_cast<std::uint32_t>(detail)); }
    void add(const Demand& other);

    /// Whether any of these is wanted.
    template <Event... E>
    bool wants() const {
        return (hooks & (bit(E::hook) | ...)) != 0;
    }
    bool wants(Detail detail) const { return (details & bit(static_cast<std::uint32_t>(detail))) != 0; }
    bool wants_hook(std::uint32_t hook) const { return hook < hook_limit && (hooks & bit(hook)) != 0; }

    /// The wanted hooks and details that depend on the source, as gctap itself gives the rest.
    std::vector<std::string_view> capabilities() const;

    /// The first multiple of any period after `time`.
    std::optional<Ns> next_tick(Ns time) const;

    bool operator==(const Demand&) const = default;

    static constexpr std::uint64_t bit(std::uint32_t number) { return std::uint64_t{1} << number; }
};

}  // namespace gctap

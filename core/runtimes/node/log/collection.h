// The text that V8 prints for one collection, in each of its three forms.
#pragma once

#include <gctap/events.hpp>
#include <vector>

namespace gctap::node {

/// No time of a trace is later, which leaves room to add a few up.
inline constexpr Ns latest_time = std::chrono::hours(80'000);

/// What stands before a collection: "[4242:0x5600e380c000:0]      211 ms: ".
struct Stamp {
    std::int64_t pid = 0;
    std::uint64_t address = 0;            ///< of the isolate
    std::optional<std::int64_t> isolate;  ///< its number, which is 0 for the main thread's
    Ns time{};                            ///< at which the pause ended, counted from the start of that isolate
};

/// Takes `text` up to the end of its first stamp, or all of it if it has none. `before` gets what precedes the stamp.
std::optional<Stamp> eat_stamp(std::string_view& text, std::string_view& before);

struct Collection {
    bool young = false;
    bool reduces_memory = false;  ///< as V8 does when a program has gone idle
    Ns pause{};
    std::int64_t used_before = 0;
    std::int64_t used_after = 0;
    std::optional<std::int64_t> committed_before;
    std::optional<std::int64_t> committed_after;
    std::string reason;            ///< in V8's words
    std::optional<Ns> marking;     ///< from the start of incremental marking to the end of the pause
    Ns marking_steps{};            ///< that the isolate's thread was made to take in that time
    bool may_be_first = false;     ///< of its isolate
    std::optional<Ns> since_last;  ///< from the end of the last pause to that of this one
    std::optional<std::int64_t> promoted;
    std::optional<std::int64_t> young_survivors;
    std::vector<PausePhase> phases;
};

/// Whether the text after a stamp begins as --trace-gc begins a collection.
bool begins_summary(std::string_view text);
/// `may_be_cut` is for a last line without an end, which has to show that it is whole.
std::optional<Collection> parse_summary(std::string_view text, bool may_be_cut);

/// The text from where --trace-gc-nvp begins its pairs of names and values; empty if it has none.
std::string_view find_pairs(std::string_view text);
std::optional<Collection> parse_pairs(std::string_view text);

}  // namespace gctap::node

// What is known of a stretch of a process's time, for findings to be drawn from. All of it is bounded.
#pragma once

#include <algorithm>
#include <cmath>
#include <gctap/json.hpp>

#include "analysis/cpu_periods.hpp"
#include "analysis/stop_parts.hpp"

namespace diagnosis {

using namespace analysis;

/// The time that some events took. A busy machine stretches `wall`, and leaves `work` as it is.
struct Cost {
    std::int64_t count = 0;
    Ns wall{};
    Ns work{};
    Ns longest_wall{};
    Ns longest_work{};

    void add(Ns took, Ns worked) {
        *this = {count + 1, wall + took, work + worked, std::max(longest_wall, took), std::max(longest_work, worked)};
    }

    /// Less the time that has another explanation.
    Cost without(const Cost& part) const {
        return {count, std::max(wall - part.wall, Ns{}), std::max(work - part.work, Ns{})};
    }
};

/// How an amount is shared among threads, by name. Small shares are forgotten once there are too many.
class Shares {
public:
    struct Share {
        std::string thread;
        std::int64_t amount = 0;
    };

    void add(std::string_view thread, std::int64_t amount) {
        total_ += amount;
        if (thread.empty()) return;
        amounts_[std::string(thread)] += amount;
        if (amounts_.size() <= 2 * kept) return;
        const std::vector<Share> largest = top(kept);
        amounts_.clear();
        for (const Share& share : largest) amounts_[share.thread] = share.amount;
    }

    std::int64_t total() const { return total_; }
    double part(const Share& share) const { return ratio(Ns(share.amount), Ns(total_)); }

    /// Largest first.
    std::vector<Share> top(std::size_t count) const {
        std::vector<Share> all;
        for (const auto& [thread, amount] : amounts_) all.push_back({thread, amount});
        std::stable_sort(all.begin(), all.end(), [](const Share& a, const Share& b) { return a.amount > b.amount; });
        all.resize(std::min(count, all.size()));
        return all;
    }

    /// The thread that has half of the total, and twice as much as any other.
    std::optional<Share> dominant() const {
        const std::vector<Share> first = top(2);
        if (first.empty() || part(first[0]) < 0.5) return std::nullopt;
        return first.size() == 1 || first[0].amount / 2 >= first[1].amount ? std::optional(first[0]) : std::nullopt;
    }

private:
    static constexpr std::size_t kept = 256;
    std::map<std::string, std::int64_t> amounts_;
    std::int64_t total_ = 0;
};

/// A pause, or a stop not for GC, and where its time went.
struct Standstill {
    Ns time{};  // when it began
    Ns stopped{};
    std::optional<std::int64_t> cycle;  // absent if it was not for GC
    std::string kind;
    std::string cause;
    std::string last_thread;
    std::optional<Ns> time_to_stop;
    Ns work{};
    std::optional<Ns> cpu_wait;  // in which no GC thread ran; where it is unknown, `work` includes it
    Ns rest{};                   // of the runtime's own, around the work, and in setting the threads going again

    explicit Standstill(const PauseEnd& pause);
    explicit Standstill(const Stop& stop);

    Json json(Json record = {}) const;
};

/// The longest standstills so far, longest first.
class Longest {
public:
    explicit Longest(std::size_t most) : most_(most) {}

    void add(const Standstill& standstill) {
        const auto shorter = [&](const Standstill& other) { return other.stopped < standstill.stopped; };
        if (all_.size() >= most_ && (all_.empty() || !shorter(all_.back()))) return;
        all_.insert(std::find_if(all_.begin(), all_.end(), shorter), standstill);
        if (all_.size() > most_) all_.pop_back();
    }

    const std::vector<Standstill>& all() const { return all_; }

private:
    std::size_t most_;
    std::vector<Standstill> all_;
};

/// The cycles that one trigger started.
struct Triggered {
    std::int64_t cycles = 0;
    Cost pauses;
    Ns concurrent{};  // the length of its concurrent cycles
    Shares requesters;
};

struct Evidence {
    Ns from{};
    Cost pauses;
    Ns cpu_wait{};  // in pauses
    Ns pause_cpu{};
    CpuUse cpu;
    Ns throttled{};
    Ns concurrent{};  // the length of all concurrent cycles

    Triggered by_program;
    Triggered by_large_objects;
    Cost unasked;  // pauses that neither the program nor a tool asked for
    Cost garbage;  // of pauses that ordinary allocation caused, the part that went with freeing it
    Cost futile;   // pauses after which the heap was still nearly full
    Shares allocators;

    Cost slow_stops;
    Shares last_to_stop;
    Cost stalls;
    Shares stalled;

    Cost card_scans;  // of cycles that scanned very many cards
    std::int64_t scanned_cards = 0;
    bool scans_timed = true;
    Cost refinement;  // between cycles, where very many cards were refined
    std::int64_t refined_cards = 0;

    std::int64_t missed = 0;
};

}  // namespace diagnosis

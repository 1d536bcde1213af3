// How much the data that survives global collections has grown.
#pragma once

#include <gctap/events.hpp>

namespace budget {

using namespace gctap;

/// A concurrent cycle may only find garbage that later collections free. So what survived a global cycle is the least
/// heap in use from its end until the next one.
class HeapGrowth {
public:
    struct Floor {
        std::int64_t bytes;
        Ns time;
    };

    /// G1's concurrent cycles `only_mark`: the mixed collections that follow free the garbage.
    explicit HeapGrowth(bool only_mark) : only_mark_(only_mark) {}

    void add(const CycleEnd& cycle) {
        const auto used = cycle.heap_used_bytes();
        if (!used || cycle.outcome() == Outcome::abandoned) return;
        if (open_ && *used < open_->bytes) open_ = {*used, cycle.time()};
        if (cycle.scope() == Scope::local && !cycle.mixed()) ++young_cycles_since_;
        if (cycle.scope() != Scope::global || cycle.outcome() == Outcome::increment) return;
        if (open_) close(*open_);
        open_ = {*used, cycle.time()};
        young_cycles_since_ = 0;
        if (cycle.concurrent()) return;
        close(*open_);
        open_.reset();
    }

    /// The highest floor after the first, less the first; absent until there are two.
    std::optional<Floor> finish() {
        // Mixed collections begin after one young collection, and have ended by the next.
        if (open_ && (!only_mark_ || young_cycles_since_ >= 2)) close(*open_);
        if (!first_ || !highest_) return std::nullopt;
        return Floor{std::max<std::int64_t>(highest_->bytes - first_->bytes, 0), highest_->time};
    }

private:
    void close(Floor floor) {
        if (!first_) {
            first_ = floor;
        } else if (!highest_ || floor.bytes > highest_->bytes) {
            highest_ = floor;
        }
    }

    bool only_mark_;
    std::int64_t young_cycles_since_ = 0;
    std::optional<Floor> open_;
    std::optional<Floor> first_;
    std::optional<Floor> highest_;
};

}  // namespace budget

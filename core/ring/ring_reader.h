#pragma once

#include <gctap/ring.h>

#include <functional>
#include <string>

#include "events/demand.h"
#include "ring/handover.h"
#include "system/fd.h"

namespace gctap {

/// Our end of one process's ring. The process can write anything anywhere in it, at any time, so every record is
/// copied out before it is looked at, and no position is read back.
class RingReader {
public:
    using Visitor = std::function<void(std::uint32_t type, std::string_view bytes)>;

    static constexpr std::uint64_t usual_capacity = PROBE_RING_BYTES;

    /// Throws Error if there is no memory for it.
    explicit RingReader(std::uint64_t capacity = usual_capacity);
    /// Takes up a ring that the process has made. Throws Error unless it is sealed, and of the usual capacity.
    explicit RingReader(const Fd& memory);
    RingReader(const RingReader&) = delete;
    /// Tells the probe to stop.
    ~RingReader();

    /// The descriptor to hand to the process.
    Fd take_memory() { return std::move(memory_); }
    std::uint64_t capacity() const { return capacity_; }

    void set_demand(const Demand& demand);

    /// Visits each finished record. Once the `writers_gone`, it also steps over those left half done.
    /// Returns how many it visited.
    std::int64_t drain(bool writers_gone, const Visitor& visit);

    /// Takes the pages that have been read out of our resident memory, now and then. The process keeps them.
    void release_pages();

    /// Whether the last drain stopped at a record that its writer had not finished.
    bool held_up() const { return held_up_; }

    /// Records that the writers had no room for, or left half done, since the last call.
    std::int64_t take_dropped();

    /// Whether the process has overwritten the ring's structure. Nothing is read after that.
    bool damaged() const { return damaged_; }

    /// One of the words that a probe shares with its adapter.
    std::uint64_t shared(std::size_t index) const;
    void share(std::size_t index, std::uint64_t value);

    gctap_ring& ring() const { return *reinterpret_cast<gctap_ring*>(mapping_.get()); }

private:
    char* at(std::uint64_t position) const;

    std::uint64_t capacity_;
    Fd memory_;
    Mapping mapping_;
    std::uint64_t read_ = 0;
    std::uint64_t released_ = 0;
    std::uint64_t heartbeat_ = 0;
    std::uint64_t dropped_seen_ = 0;
    std::int64_t unfinished_ = 0;
    bool damaged_ = false;
    bool held_up_ = false;
    std::string record_;
};

}  // namespace gctap

#pragma once

#include <array>
#include <functional>
#include <map>

#include "samplers/memory_layout.h"

namespace gctap {

/// The kernel's own totals, from /proc/PID/status, which it gives without taking a lock.
struct ResidentTotals {
    std::int64_t anonymous = 0;
    std::int64_t files = 0;
    std::int64_t shared = 0;
    std::optional<std::int64_t> peak;
    std::optional<std::int64_t> swapped;
    std::optional<std::int64_t> threads;

    std::int64_t resident() const { return anonymous + files + shared; }

    /// Nothing once the process has let go of its memory.
    static std::optional<ResidentTotals> of(const Process& process);
};

/// Bytes, by MemoryPart.
class PartBytes {
public:
    std::int64_t& operator[](MemoryPart part) { return bytes_.at(static_cast<std::size_t>(part)); }

    /// Moves up to `most` bytes.
    void move(MemoryPart from, MemoryPart to, std::int64_t most);

    /// Makes them add up to `total`: a lack goes to `other`, and an excess comes off that and then off the largest.
    void settle(std::int64_t total);

    /// Those that are not 0.
    std::vector<ResidentPart> list() const;

private:
    std::array<std::int64_t, static_cast<std::size_t>(MemoryPart::other) + 1> bytes_{};
};

/// Divides a process's resident memory into parts, from outside.
class MemoryAccount {
public:
    using Describe = std::function<void(MemoryLayout& layout, std::span<const Area> areas, const AddressSpace& space)>;

    struct Reading {
        ResidentTotals totals;
        PartBytes parts;
        bool has_parts = false;
        bool shares_with_forks = false;
        const char* problem = "";
    };

    explicit MemoryAccount(const Process& process) : process_(process) {}

    /// Nothing if the process has ended.
    std::optional<Reading> read(const Describe& describe);

    /// Finds what is free in the heaps of malloc that the last reading saw, for later readings. It reads every chunk's
    /// header, and so costs far more than they do.
    void walk_malloc();

private:
    const Process& process_;
    std::vector<AddressRange> heaps_;
    std::optional<std::uint64_t> main_heap_;
    std::map<std::uint64_t, std::int64_t> free_bytes_;  ///< by the start of each heap
    std::size_t next_heap_ = 0;
    std::int64_t searched_in_vain_ = 0;  ///< the unexplained bytes in which the last search found few chunks
};

}  // namespace gctap

#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gctap::heap {

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/// Numbers pairs of words from 0, in the order in which they first come. It is asked about once for each object and
/// reference, which std::unordered_map would make the largest cost of all.
class FlatMap {
public:
    static constexpr std::uint32_t absent = ~std::uint32_t{0};

    std::uint32_t find(std::uint64_t first, std::uint64_t second = 0) const {
        return slots_[place_of(first, second)].number;
    }

    /// The pair is new if the result is what size() was before.
    std::uint32_t number(std::uint64_t first, std::uint64_t second = 0) {
        Slot& slot = slots_[place_of(first, second)];
        if (slot.number != absent) return slot.number;
        slot = {first, second, size_};
        if (2 * std::size_t{++size_} > slots_.size()) grow();
        return size_ - 1;
    }

    std::uint32_t size() const { return size_; }

private:
    struct Slot {
        std::uint64_t first = 0;
        std::uint64_t second = 0;
        std::uint32_t number = absent;
    };

    std::size_t place_of(std::uint64_t first, std::uint64_t second) const {
        for (std::size_t place = mix(mix(0, first), second);; ++place) {
            const Slot& slot = slots_[place & mask_];
            if (slot.number == absent || (slot.first == first && slot.second == second)) return place & mask_;
        }
    }

    void grow() {
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        mask_ = slots_.size() - 1;
        for (const Slot& slot : old) {
            if (slot.number != absent) slots_[place_of(slot.first, slot.second)] = slot;
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(16);
    std::size_t mask_ = 15;
    std::uint32_t size_ = 0;
};

}  // namespace gctap::heap

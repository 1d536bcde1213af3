// Arrays with an item for each object or reference of a heap.
#pragma once

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <span>

#include "system/error.h"
#include "system/fd.h"

namespace gctap::heap {

/// Starts as zeroes, costs only the pages that are touched, and gives them back to the kernel when it goes.
template <class T>
class Array {
public:
    Array() = default;
    explicit Array(std::size_t size) { resize(size); }
    Array(Array&& other) noexcept : memory_(std::move(other.memory_)), items_(std::exchange(other.items_, {})) {}
    Array& operator=(Array other) noexcept {
        std::swap(memory_, other.memory_);
        std::swap(items_, other.items_);
        return *this;
    }
    ~Array() = default;

    /// Nothing is copied, but the items may move.
    void resize(std::size_t size) {
        const std::size_t held = memory_ ? memory_.get_deleter().size : 0;
        if (size * sizeof(T) > held) grow(held, std::max(size * sizeof(T), 2 * held));
        items_ = {reinterpret_cast<T*>(memory_.get()), size};
    }
    void push_back(const T& item) {
        resize(size() + 1);
        items_.back() = item;
    }

    T& operator[](std::size_t index) const { return items_[index]; }
    std::size_t size() const { return items_.size(); }
    auto begin() const { return items_.begin(); }
    auto end() const { return items_.end(); }
    std::span<T> part(std::size_t first, std::size_t count) const { return items_.subspan(first, count); }
    void prefetch(std::size_t index) const {
        __builtin_prefetch(items_.data() + index);
        // GCC drops the calls of a function that only prefetches, as it seems to do nothing.
        asm volatile("");
    }

private:
    void grow(std::size_t held, std::size_t bytes) {
        constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        void* address = memory_ ? mremap(memory_.get(), held, bytes, MREMAP_MAYMOVE)
                                : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (address == MAP_FAILED) throw system_failure("get memory for the heap's graph");
        std::ignore = memory_.release();
        memory_ = Mapping(static_cast<char*>(address), Unmap{bytes});
        // References lead anywhere, so with small pages most of them would miss the TLB.
        if (bytes >= std::size_t{8} << 20) madvise(address, bytes, MADV_HUGEPAGE);
    }

    Mapping memory_;
    std::span<T> items_;
};

/// The baseline of x86-64 has no instruction for this, and a call in its place would slow each look-up of an address.
inline std::uint32_t count_ones(std::uint64_t word) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("popcnt")) {
        asm volatile("popcnt %0, %0" : "+r"(word) : : "cc");
        return static_cast<std::uint32_t>(word);
    }
#endif
    return std::popcount(word);
}

class Bits {
public:
    Bits() = default;
    explicit Bits(std::size_t size) : words_(size / 64 + 1) {}

    bool operator[](std::size_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
    void set(std::size_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
    /// Sets it, and returns whether it was clear.
    bool claim(std::size_t index) {
        if ((*this)[index]) return false;
        set(index);
        return true;
    }

    /// Returns how many are set, and makes rank() work until another is.
    std::uint32_t count() {
        ranks_ = Array<std::uint32_t>(words_.size());
        std::uint32_t total = 0;
        for (std::size_t word = 0; word < words_.size(); ++word) {
            ranks_[word] = total;
            total += count_ones(words_[word]);
        }
        return total;
    }
    /// How many before this one are set.
    std::uint32_t rank(std::size_t index) const {
        return ranks_[index / 64] + count_ones(words_[index / 64] & ((std::uint64_t{1} << index % 64) - 1));
    }

    /// Visits the index of each that is set, in order.
    void each(const auto& visit) const {
        for (std::size_t word = 0; word < words_.size(); ++word) {
            for (std::uint64_t rest = words_[word]; rest != 0; rest &= rest - 1) {
                visit(static_cast<std::uint32_t>(word * 64 + std::countr_zero(rest)));
            }
        }
    }

private:
    Array<std::uint64_t> words_;
    Array<std::uint32_t> ranks_;
};

}  // namespace gctap::heap

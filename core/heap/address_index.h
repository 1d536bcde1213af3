#pragma once

#include "heap/graph.h"

namespace gctap::heap {

/// Numbers objects by their addresses. It has a bit for each 8 bytes of every page in which an object starts, so it is
/// about 3% of the heap, and an object's number is the count of the bits before its own.
class AddressIndex {
public:
    /// Returns false if it was there already.
    bool add(std::uint64_t address) {
        if (const std::uint64_t key = key_of(address); key != last_key_ || words_.size() == 0) {
            last_key_ = key;
            last_page_ = pages_.number(key);
            words_.resize(std::size_t{pages_.size()} * words_in_page);
        }
        std::uint32_t& bits = words_[place_of(last_page_, address)].bits;
        const std::uint32_t before = std::exchange(bits, bits | bit_of(address));
        return before != bits;
    }

    /// Call it after the last add(). Returns how many objects there are.
    std::uint32_t finish() {
        std::uint32_t total = 0;
        for (Word& word : words_) {
            word.rank = total;
            total += count_ones(word.bits);
        }
        return total;
    }

    /// `no_node` if no object starts there.
    Node find(std::uint64_t address) const {
        const std::uint32_t page = pages_.find(key_of(address));
        if (page == FlatMap::absent) return no_node;
        const Word word = words_[place_of(page, address)];
        return (word.bits & bit_of(address)) != 0 ? word.rank + count_ones(word.bits & (bit_of(address) - 1)) : no_node;
    }

    /// How far it is from this object to the next, which its size cannot exceed. 0 if that is more than `most`.
    std::uint64_t gap_after(std::uint64_t address, std::uint64_t most) const {
        for (std::uint64_t gap = 8; gap <= most; gap += 8) {
            if (find(address + gap) != no_node) return gap;
        }
        return 0;
    }

    std::size_t bytes() const { return words_.size() * sizeof(Word); }

private:
    struct Word {
        std::uint32_t bits;
        std::uint32_t rank;
    };
    static constexpr std::size_t words_in_page = 256;

    /// Some dumps number their objects 1, 2, 3, so each remainder by 8 has pages of its own.
    static std::uint64_t key_of(std::uint64_t address) { return address & ~std::uint64_t{0xfff8}; }
    static std::size_t place_of(std::size_t page, std::uint64_t address) {
        return page * words_in_page + (address >> 8) % words_in_page;
    }
    static std::uint32_t bit_of(std::uint64_t address) { return std::uint32_t{1} << (address >> 3) % 32; }

    FlatMap pages_;
    Array<Word> words_;
    std::uint64_t last_key_ = 0;
    std::uint32_t last_page_ = 0;
};

}  // namespace gctap::heap

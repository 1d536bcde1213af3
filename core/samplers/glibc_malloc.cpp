#include "samplers/glibc_malloc.h"

#include <array>

#include "system/clock.h"

namespace gctap::glibc_malloc {
namespace {

struct Chunk {
    std::uint64_t previous_size;  ///< if the chunk before is free
    std::uint64_t size_and_flags;

    std::uint64_t size() const { return size_and_flags & ~std::uint64_t{7}; }
    bool follows_free() const { return (size_and_flags & 1U) == 0; }
    bool is_mapped() const { return (size_and_flags & 2U) != 0; }
};

constexpr std::uint64_t least_chunk_bytes = 32;

struct HeapHeader {
    std::uint64_t arena;
    std::uint64_t previous_heap;
    std::uint64_t size;

    /// An arena lies just after the header of its first heap, so this is the size of every heap's header too.
    std::uint64_t own_bytes() const { return arena % heap_bytes; }
    bool is_valid() const { return (own_bytes() == 32 || own_bytes() == 48) && size > 0 && size <= heap_bytes; }
};

/// Reads the headers of one heap's chunks, with few system calls where they lie close together.
class HeapReader {
public:
    HeapReader(const AddressSpace& space, AddressRange heap) : space_(space), heap_(heap) {
        space.residence(heap, &pages_);
    }

    std::optional<Chunk> chunk_at(std::uint64_t address) {
        if (address < held_.from || address + sizeof(Chunk) > held_.to) {
            const bool is_near = address - held_.to < space_.page_bytes;
            const std::uint64_t most = address + (is_near ? sizeof window_ : 16 * sizeof(Chunk));
            held_ = {address, address};
            while (held_.to < most && is_resident(held_.to)) held_.to = std::min(most, next_page(held_.to));
            if (held_.bytes() == 0 || !space_.read(address, window_.data(), held_.bytes())) return std::nullopt;
        }
        return window_[(address - held_.from) / sizeof(Chunk)];
    }

    std::int64_t resident_bytes(AddressRange range) const {
        std::int64_t bytes = 0;
        for (std::uint64_t at = range.from; at < range.to; at = next_page(at)) {
            if (is_resident(at)) bytes += AddressRange{at, std::min(range.to, next_page(at))}.bytes();
        }
        return bytes;
    }

private:
    std::uint64_t next_page(std::uint64_t address) const { return (address | (space_.page_bytes - 1)) + 1; }
    bool is_resident(std::uint64_t address) const {
        const std::uint64_t page = (address - heap_.from) / space_.page_bytes;
        return page < pages_.size() && pages_[page];
    }

    const AddressSpace& space_;
    AddressRange heap_;
    std::vector<bool> pages_;
    std::array<Chunk, 2048> window_;
    AddressRange held_;
};

/// The addresses that a heap's chunks take. The size of an arena depends on the version, but after its last bitmap, no
/// field can pass for the size of a first chunk.
std::optional<AddressRange> chunks_of(const AddressSpace& space, HeapReader& reader, AddressRange heap) {
    HeapHeader header{};
    if (!space.read(heap.from, &header, sizeof header) || !header.is_valid()) return std::nullopt;
    AddressRange chunks{heap.from + header.own_bytes(), heap.from + header.size};
    if (header.arena != chunks.from) return chunks;
    constexpr std::uint64_t past_bitmap = 2176;
    for (chunks.from += past_bitmap; chunks.from < heap.from + past_bitmap + 256; chunks.from += sizeof(Chunk)) {
        const auto chunk = reader.chunk_at(chunks.from);
        if (chunk && !chunk->follows_free() && chunk->size() >= least_chunk_bytes && chunk->size() < header.size)
            return chunks;
    }
    return std::nullopt;
}

}  // namespace

bool is_heap(const AddressSpace& space, const Area& area, const Area* next) {
    if (!area.is_anonymous() || !area.writable || area.from % heap_bytes != 0) return false;
    if (space.has_memory()) {
        HeapHeader header{};
        return space.residence({area.from, area.from + space.page_bytes}).anonymous() > 0 &&
               space.read(area.from, &header, sizeof header) && header.is_valid();
    }
    return next != nullptr && next->from == area.to && !next->accessible && next->to % heap_bytes == 0 &&
           std::cmp_less(next->bytes(), heap_bytes);
}

std::uint64_t mapped_chunk_at(const AddressSpace& space, AddressRange range) {
    Chunk chunk{};
    const bool is_chunk = space.read(range.from, &chunk, sizeof chunk) && chunk.previous_size == 0 &&
                          chunk.size_and_flags % space.page_bytes == 2 &&
                          std::cmp_less_equal(chunk.size(), range.bytes());
    return is_chunk ? chunk.size() : 0;
}

std::vector<AddressRange> mapped_chunks_in(const AddressSpace& space, AddressRange range, bool may_be_bitmap,
                                           int& reads_left) {
    constexpr std::int64_t least_mapped_chunk = 128 << 10;
    if (range.bytes() < least_mapped_chunk || reads_left <= 0) return {};
    std::vector<bool> resident;
    space.residence(range, &resident);
    const auto size_at = [&](std::uint64_t at) -> std::uint64_t {
        const std::size_t page = (at - range.from) / space.page_bytes;
        if (page >= resident.size() || !resident[page]) return 0;
        --reads_left;
        return mapped_chunk_at(space, {at, range.to});
    };
    std::vector<AddressRange> chunks;
    for (std::uint64_t at = range.from; at < range.to && reads_left > 0;) {
        const std::uint64_t end = at + size_at(at);
        const bool follows_one = !chunks.empty() && chunks.back().to == at;
        const bool is_chunk = end > at && (!may_be_bitmap || follows_one || end == range.to || size_at(end) > 0);
        if (is_chunk) chunks.push_back({at, end});
        at = is_chunk ? end : at + space.page_bytes;
    }
    return chunks;
}

std::optional<std::int64_t> resident_free_bytes(const AddressSpace& space, AddressRange heap, bool is_main,
                                                Ns deadline) {
    HeapReader reader(space, heap);
    const auto chunks = is_main ? heap : chunks_of(space, reader, heap);
    if (!chunks) return std::nullopt;
    std::int64_t free = 0;
    std::uint64_t previous_size = 0;
    for (std::uint64_t at = chunks->from, count = 1;; at += previous_size, ++count) {
        const auto chunk = reader.chunk_at(at);
        if (!chunk || (count % 4096 == 0 && monotonic_now() > deadline)) return std::nullopt;
        if (chunk->follows_free() && chunk->previous_size == previous_size)
            free += reader.resident_bytes({at - previous_size, at});
        // A heap that another has followed ends with chunks that are too small to be real.
        if (!is_main && at + 2 * least_chunk_bytes >= chunks->to) return free;
        previous_size = chunk->size();
        if (previous_size < least_chunk_bytes || previous_size % sizeof(Chunk) != 0 || chunk->is_mapped() ||
            previous_size > heap_bytes + (chunks->to - at)) {
            return std::nullopt;
        }
        // The last chunk is the top, which is free. If a chunk goes further, the heap has grown since it was listed.
        if (at + previous_size == chunks->to) return free + reader.resident_bytes({at, chunks->to});
        if (at + previous_size > chunks->to) return free;
    }
}

}  // namespace gctap::glibc_malloc

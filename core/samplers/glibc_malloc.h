// Recognises the memory of glibc's malloc from outside, by the headers of its chunks. Unlike mallinfo2(), this takes no
// lock of the allocator's, needs no thread in the process, and counts only what is resident. The layout is that of
// every 64-bit glibc from 2.17. The process runs on meanwhile, so whatever does not fit it is given up.
#pragma once

#include "samplers/areas.h"

namespace gctap::glibc_malloc {

/// Each heap of a thread's arena has this many addresses, and begins at a multiple of that.
constexpr std::uint64_t heap_bytes = std::uint64_t{64} << 20;

/// Whether this area is one or more such heaps. `next` is the area after it, or null.
bool is_heap(const AddressSpace& space, const Area& area, const Area* next);

/// The size of the chunk that malloc has mapped by itself at the start of this range; 0 if there is none.
std::uint64_t mapped_chunk_at(const AddressSpace& space, AddressRange range);

/// Such chunks anywhere in this range, since the kernel merges mappings that lie side by side. Each page that is looked
/// at takes one of `reads_left`. A collector's bitmap has words that look like a header, so where the range
/// `may_be_bitmap`, a chunk counts only beside another, or at the range's end.
std::vector<AddressRange> mapped_chunks_in(const AddressSpace& space, AddressRange range, bool may_be_bitmap,
                                           int& reads_left);

/// The resident bytes of the free chunks of one heap, or of the program's break if it `is_main`. Nothing if the chunks
/// changed under the walk, or it would go past the `deadline`.
std::optional<std::int64_t> resident_free_bytes(const AddressSpace& space, AddressRange heap, bool is_main,
                                                Ns deadline);

}  // namespace gctap::glibc_malloc

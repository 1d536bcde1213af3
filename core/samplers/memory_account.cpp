#include "samplers/memory_account.h"

#include <algorithm>
#include <numeric>

#include "samplers/glibc_malloc.h"
#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap {
namespace {

using enum MemoryPart;

/// What lies below a thread's stack: a guard of a few pages.
bool is_stack(const Area& area, const Area* before) {
    constexpr std::int64_t largest_guard = 64 << 10;
    constexpr std::int64_t least_stack = 48 << 10;
    constexpr std::int64_t largest_stack = 256 << 20;
    return before != nullptr && before->to == area.from && !before->accessible && before->is_anonymous() &&
           before->bytes() <= largest_guard && area.bytes() >= least_stack && area.bytes() <= largest_stack;
}

/// What follows a library's data. A large area there is another mapping, which the kernel has merged with it.
bool is_zeroed_data(const Area& area, const Area* before) {
    constexpr std::int64_t largest = 6 << 20;
    return before != nullptr && before->to == area.from && before->writable && contains(before->name, ".so") &&
           area.bytes() <= largest;
}

bool is_other_allocator(const Area& area) {
    return contains(area.name, "/libjemalloc") || contains(area.name, "/libtcmalloc") ||
           contains(area.name, "/libmimalloc") || contains(area.name, "/ld-musl");
}

/// One pass over the areas of a process.
class Survey {
public:
    Survey(const AddressSpace& space, std::span<const Area> areas, MemoryLayout& layout) : space_(space) {
        std::ranges::sort(layout.ranges, {}, &AddressRange::from);
        auto claimed = layout.ranges.begin();
        for (const Area& area : areas) {
            if (!area.accessible) continue;
            const Area* before = &area != areas.data() ? &area - 1 : nullptr;
            const Area* next = &area != &areas.back() ? &area + 1 : nullptr;
            for (std::uint64_t at = area.from; at < area.to;) {
                while (claimed != layout.ranges.end() && claimed->to <= at) ++claimed;
                const bool is_claimed = claimed != layout.ranges.end() && claimed->from <= at;
                const std::uint64_t border = claimed == layout.ranges.end() ? area.to
                                             : is_claimed                   ? claimed->to
                                                                            : claimed->from;
                Area piece = area;
                piece.from = at;
                piece.to = at = std::min(area.to, border);
                is_claimed ? count(claimed->part, piece, area.shared) : classify(piece, before, next);
            }
        }
    }

    void search_for_chunks(bool has_bitmaps) {
        int reads_left = 16'384;
        for (const AddressRange& range : std::exchange(unexplained_, {})) {
            for (const AddressRange& each : glibc_malloc::mapped_chunks_in(space_, range, has_bitmaps, reads_left)) {
                const Residence chunk = space_.residence(each);
                found_[malloc].add(chunk);
                found_[unknown].add({-chunk.exclusive, -chunk.common});
            }
        }
    }

    /// The page of zeroes looks like a page that is shared with a fork, but the kernel does not count it.
    double counted_share_of_common(const ResidentTotals& totals) const {
        const Residence all = total();
        const auto left = static_cast<double>(totals.anonymous - all.exclusive);
        return all.common > 0 ? std::clamp(left / static_cast<double>(all.common), 0.0, 1.0) : 0;
    }

    PartBytes parts(const ResidentTotals& totals) const {
        const double share = counted_share_of_common(totals);
        PartBytes parts;
        parts[files] = totals.files;
        parts[shared] = totals.shared;
        for (const auto& [part, found] : found_) {
            parts[part] += found.exclusive + static_cast<std::int64_t>(share * static_cast<double>(found.common));
            parts.move(shared, part, found.of_files);
        }
        return parts;
    }

    Residence total() const {
        Residence all;
        for (const auto& [part, found] : found_) all.add(found);
        return all;
    }
    std::int64_t unexplained_bytes() { return found_[unknown].anonymous(); }

    std::vector<AddressRange> malloc_heaps;
    std::optional<std::uint64_t> main_heap;

private:
    void count(MemoryPart part, AddressRange range, bool is_shared_memory = false) {
        Residence found = space_.residence(range);
        if (!is_shared_memory) found.of_files = 0;
        found_[part].add(found);
    }

    void classify(const Area& area, const Area* before, const Area* next) {
        if (area.name == "[stack]") return count(stacks, area);
        if (area.name == "[heap]") {
            // A fork can leave the break in several areas.
            if (!main_heap) main_heap = malloc_heaps.emplace_back(area).from;
            if (malloc_heaps.back().to == area.from) malloc_heaps.back().to = area.to;
            return count(malloc, area);
        }
        // What a process has written to the data of its libraries is anonymous too.
        if (!area.is_anonymous()) return area.shared || area.executable ? void() : count(other, area);
        if (area.executable) return count(code, area);
        if (is_zeroed_data(area, before)) return count(other, area);
        if (glibc_malloc::is_heap(space_, area, next)) {
            for (std::uint64_t at = area.from; at < area.to; at += glibc_malloc::heap_bytes)
                malloc_heaps.push_back({at, std::min(area.to, at + glibc_malloc::heap_bytes)});
            return count(malloc, area);
        }
        const AddressRange rest = count_leading_chunks(area);
        if (rest.from == area.from && is_stack(area, before)) return count(stacks, area);
        count(unknown, rest);
        unexplained_.push_back(rest);
    }

    /// Returns what follows them.
    AddressRange count_leading_chunks(AddressRange range) {
        const std::uint64_t from = range.from;
        while (space_.has_memory() && range.from < range.to &&
               space_.residence({range.from, range.from + space_.page_bytes}).anonymous() > 0) {
            const std::uint64_t size = glibc_malloc::mapped_chunk_at(space_, range);
            if (size == 0) break;
            range.from += size;
        }
        count(malloc, {from, range.from});
        return range;
    }

    const AddressSpace& space_;
    std::map<MemoryPart, Residence> found_;
    std::vector<AddressRange> unexplained_;
};

void take_amounts(PartBytes& parts, const MemoryLayout& layout, std::int64_t malloc_free_bytes) {
    for (const auto& [part, bytes] : layout.mapped) parts.move(unknown, part, bytes);
    parts.move(malloc, malloc_free, malloc_free_bytes);
    for (const auto& [part, bytes] : layout.from_malloc) parts.move(malloc, part, bytes);
    parts.move(unknown, other, parts[unknown]);
    if (layout.heap_used_bytes) parts.move(heap, heap_free, parts[heap] - *layout.heap_used_bytes);
}

}  // namespace

std::optional<ResidentTotals> ResidentTotals::of(const Process& process) {
    const std::string status = read_file(process.path("status")).value_or("");
    const auto number = [&](std::string_view label, std::int64_t unit = 1024) -> std::optional<std::int64_t> {
        std::string_view text = trimmed(after(status, label));
        const auto value = eat_integer(text);
        return value ? std::optional(*value * unit) : std::nullopt;
    };
    const auto anonymous = number("\nRssAnon:");
    if (!anonymous) return std::nullopt;
    return ResidentTotals{
        *anonymous,          number("\nRssFile:").value_or(0), number("\nRssShmem:").value_or(0), number("\nVmHWM:"),
        number("\nVmSwap:"), number("\nThreads:", 1)};
}

void PartBytes::move(MemoryPart from, MemoryPart to, std::int64_t most) {
    const std::int64_t bytes = std::max<std::int64_t>(std::min(most, (*this)[from]), 0);
    (*this)[from] -= bytes;
    (*this)[to] += bytes;
}

void PartBytes::settle(std::int64_t total) {
    std::int64_t* taker = &(*this)[other];
    *taker += total - std::accumulate(bytes_.begin(), bytes_.end(), std::int64_t{0});
    while (*taker < 0) {
        const std::int64_t lack = std::exchange(*taker, 0);
        *(taker = &*std::ranges::max_element(bytes_)) += lack;
    }
}

std::vector<ResidentPart> PartBytes::list() const {
    std::vector<ResidentPart> parts;
    for (std::size_t part = 0; part < bytes_.size(); ++part) {
        if (bytes_[part] > 0) parts.push_back(ResidentPart().part(static_cast<MemoryPart>(part)).bytes(bytes_[part]));
    }
    return parts;
}

std::optional<MemoryAccount::Reading> MemoryAccount::read(const Describe& describe) {
    const AddressSpace space(process_);
    const std::string maps = read_file(process_.path("maps")).value_or("");
    const std::vector<Area> areas = parse_areas(maps);
    if (areas.empty() || !space.has_page_map()) {
        const auto totals = ResidentTotals::of(process_);
        if (!totals) return std::nullopt;
        return Reading{.totals = *totals, .problem = "the process hides its maps; run gctap as root to see them"};
    }
    MemoryLayout layout;
    describe(layout, areas, space);
    if (layout.heap_committed_bytes && std::ranges::count(layout.ranges, heap, &MemoryLayout::Range::part) == 0)
        layout.mapped.insert(layout.mapped.begin(), {heap, *layout.heap_committed_bytes});
    Survey survey(space, areas, layout);
    const bool has_other_allocator = std::ranges::any_of(areas, is_other_allocator);
    std::int64_t unexplained = survey.unexplained_bytes();
    // Of a collector's tables only the most is known.
    for (const auto& [part, bytes] : layout.mapped)
        unexplained -= part == collector ? 0 : std::clamp<std::int64_t>(bytes, 0, 1L << 50);
    if (space.has_memory() && !has_other_allocator && unexplained > survey.total().anonymous() / 50 &&
        unexplained > 2 * searched_in_vain_) {
        const std::int64_t before = survey.unexplained_bytes();
        survey.search_for_chunks(std::ranges::count(layout.mapped, collector, &MemoryLayout::Amount::part) > 0);
        searched_in_vain_ = before - survey.unexplained_bytes() < unexplained / 50 ? unexplained : 0;
    }

    const auto totals = ResidentTotals::of(process_);
    if (!totals) return std::nullopt;
    heaps_ = std::move(survey.malloc_heaps);
    main_heap_ = survey.main_heap;
    std::int64_t free = 0;
    for (const auto& [start, bytes] : free_bytes_) free += bytes;
    Reading reading{*totals, survey.parts(*totals), true};
    take_amounts(reading.parts, layout, free);
    reading.parts.settle(totals->resident());
    reading.shares_with_forks =
        survey.counted_share_of_common(*totals) * static_cast<double>(survey.total().common) > 1 << 20;
    if (has_other_allocator) {
        reading.problem = "its allocator is not glibc's, so what that holds is counted as other";
    } else if (!space.has_memory()) {
        reading.problem =
            "gctap may not read the process's memory, so malloc's large blocks are counted as other, and "
            "its free ones as in use; run gctap as root, or set kernel.yama.ptrace_scope to 0";
    }
    return reading;
}

void MemoryAccount::walk_malloc() {
    const AddressSpace space(process_);
    std::erase_if(free_bytes_,
                  [&](const auto& known) { return std::ranges::count(heaps_, known.first, &AddressRange::from) == 0; });
    // Events wait in the ring meanwhile. The heaps that there is no time for come first at the next walk.
    const Ns began = monotonic_now();
    for (std::size_t left = heaps_.size(); space.has_memory() && left > 0 && monotonic_now() < began + 200ms; --left) {
        const AddressRange& each = heaps_[next_heap_++ % heaps_.size()];
        if (const auto free = glibc_malloc::resident_free_bytes(space, each, each.from == main_heap_, began + 1s))
            free_bytes_[each.from] = *free;
    }
}

}  // namespace gctap

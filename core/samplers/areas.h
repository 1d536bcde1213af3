// A process's address space, as /proc shows it to another process.
#pragma once

#include <array>
#include <span>

#include "samplers/process.h"
#include "system/fd.h"

namespace gctap {

struct AddressRange {
    std::uint64_t from = 0;
    std::uint64_t to = 0;

    std::int64_t bytes() const { return static_cast<std::int64_t>(to - from); }
};

/// One line of /proc/PID/maps.
struct Area : AddressRange {
    bool accessible = false;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    std::string_view name;  ///< in the text that it was parsed from

    /// A program can give such an area a name of its own.
    bool is_anonymous() const { return name.empty() || name.starts_with("[anon:"); }
};

/// In the order of their addresses.
std::vector<Area> parse_areas(std::string_view maps);

/// The resident bytes of a range.
struct Residence {
    std::int64_t exclusive = 0;  ///< anonymous, and mapped by this process alone
    std::int64_t common = 0;     ///< anonymous, and shared with a fork; or the kernel's one page of zeroes
    std::int64_t of_files = 0;   ///< or of shared memory

    std::int64_t anonymous() const { return exclusive + common; }
    void add(const Residence& more) {
        *this = {exclusive + more.exclusive, common + more.common, of_files + more.of_files};
    }
};

/// Reads which pages are resident, and what they hold. For either, the kernel takes the lock of the process's map for
/// one page table at a time, whereas `smaps` holds it for a whole mapping, however large.
class AddressSpace {
public:
    explicit AddressSpace(const Process& process);

    bool has_page_map() const { return static_cast<bool>(page_map_); }
    bool has_memory() const { return static_cast<bool>(memory_); }

    /// With `pages`, it also appends whether each page is resident.
    Residence residence(AddressRange range, std::vector<bool>* pages = nullptr) const;

    /// Read only resident pages, as reading others would bring them in.
    bool read(std::uint64_t address, void* into, std::size_t size) const;

    const std::uint64_t page_bytes;

private:
    /// The page map's entries from `page` on, at least up to the end of its page table. Many areas are small.
    std::span<const std::uint64_t> entries_from(std::uint64_t page, std::uint64_t end) const;

    mutable std::array<std::uint64_t, 4096> entries_;
    mutable std::uint64_t first_held_ = 0;
    mutable std::uint64_t held_ = 0;
    Fd page_map_;
    Fd memory_;
};

}  // namespace gctap

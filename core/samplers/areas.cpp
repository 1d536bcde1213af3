#include "samplers/areas.h"

#include <fcntl.h>

#include "system/scan.h"

namespace gctap {

std::vector<Area> parse_areas(std::string_view maps) {
    std::vector<Area> areas;
    while (!maps.empty()) {
        std::string_view line = eat_until(maps, '\n');
        const auto from = eat_integer(line, 16);
        const auto to = eat(line, "-") ? eat_integer(line, 16) : std::nullopt;
        // The lines come from several moments, so one can overlap the one before.
        if (!from || to <= from || line.size() < 5 || (!areas.empty() && std::cmp_less(*from, areas.back().to)))
            continue;
        Area& area = areas.emplace_back(Area{{static_cast<std::uint64_t>(*from), static_cast<std::uint64_t>(*to)}});
        area.accessible = line.substr(1, 3) != "---";
        area.writable = line[2] == 'w';
        area.executable = line[3] == 'x';
        area.shared = line[4] == 's';
        for (int skipped = 0; skipped < 5; ++skipped) eat_until(line, ' ');
        area.name = trimmed(line);
    }
    return areas;
}

AddressSpace::AddressSpace(const Process& process)
    : page_bytes(sysconf(_SC_PAGESIZE)),
      page_map_(open(process.path("pagemap").c_str(), O_RDONLY | O_CLOEXEC)),
      memory_(open(process.path("mem").c_str(), O_RDONLY | O_CLOEXEC)) {}

std::span<const std::uint64_t> AddressSpace::entries_from(std::uint64_t page, std::uint64_t end) const {
    constexpr std::uint64_t entries_of_table = 512;
    if (page - first_held_ >= held_) {
        const std::uint64_t wanted = std::min(entries_.size(), ((end - 1) | (entries_of_table - 1)) + 1 - page);
        const ssize_t size = pread(page_map_.get(), entries_.data(), wanted * sizeof entries_[0],
                                   static_cast<off_t>(page * sizeof entries_[0]));
        first_held_ = page;
        held_ = std::max<ssize_t>(size, 0) / sizeof entries_[0];
    }
    return {entries_.data() + (page - first_held_), std::min(first_held_ + held_, end) - page};
}

Residence AddressSpace::residence(AddressRange range, std::vector<bool>* pages) const {
    constexpr unsigned present_bit = 63;
    constexpr unsigned file_bit = 61;
    constexpr unsigned exclusive_bit = 56;
    std::uint64_t present = 0;
    std::uint64_t of_files = 0;
    std::uint64_t exclusive = 0;
    for (std::uint64_t page = range.from / page_bytes, end = range.to / page_bytes; page < end;) {
        const auto entries = entries_from(page, end);
        if (entries.empty()) break;
        for (const std::uint64_t entry : entries) {
            const std::uint64_t is_present = entry >> present_bit;
            present += is_present;
            of_files += is_present & entry >> file_bit;
            exclusive += is_present & entry >> exclusive_bit & ~(entry >> file_bit);
            if (pages != nullptr) pages->push_back(is_present != 0);
        }
        page += entries.size();
    }
    const auto bytes = [&](std::uint64_t count) { return static_cast<std::int64_t>(count * page_bytes); };
    return {bytes(exclusive), bytes(present - of_files - exclusive), bytes(of_files)};
}

bool AddressSpace::read(std::uint64_t address, void* into, std::size_t size) const {
    return std::cmp_equal(pread(memory_.get(), into, size, static_cast<off_t>(address)), size);
}

}  // namespace gctap

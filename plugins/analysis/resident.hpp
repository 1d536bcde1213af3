// Resident memory and its parts, kept past their event.
#pragma once

#include <gctap/json.hpp>

#include "gauge.hpp"

namespace analysis {

#define ANALYSIS_PART(CONSTANT, name, number) MemoryPart::name,
inline constexpr std::array all_parts{GCTAP_VALUES_MemoryPart(ANALYSIS_PART)};
#undef ANALYSIS_PART

/// As reports write it: "heap-free".
inline std::string part_name(MemoryPart part) {
    std::string name(name_of(part));
    std::ranges::replace(name, '_', '-');
    return name;
}

/// The bytes of each part.
class Parts {
public:
    Parts() = default;
    /// A part of a later release counts as other.
    explicit Parts(const ResidentMemory& memory) {
        for (const ResidentPart& each : memory.parts())
            (*this)[name_of(each.part()) != "unknown" ? each.part() : MemoryPart::other] += each.bytes();
    }

    std::int64_t& operator[](MemoryPart part) { return bytes_.at(static_cast<std::size_t>(part)); }
    std::int64_t operator[](MemoryPart part) const { return bytes_.at(static_cast<std::size_t>(part)); }

    std::int64_t sum(std::span<const MemoryPart> parts = all_parts) const {
        std::int64_t total = 0;
        for (const MemoryPart part : parts) total += (*this)[part];
        return total;
    }

    /// Those that hold anything, largest first.
    std::vector<MemoryPart> ranked() const {
        std::vector<MemoryPart> parts;
        std::ranges::copy_if(all_parts, std::back_inserter(parts), [&](MemoryPart part) { return (*this)[part] > 0; });
        std::ranges::stable_sort(parts, std::greater(), [&](MemoryPart part) { return (*this)[part]; });
        return parts;
    }

    /// The `most` largest: "malloc 850.2 MB, heap 40.1 MB".
    std::string text(std::size_t most = all_parts.size()) const {
        std::string text;
        for (const MemoryPart part : ranked()) {
            if (most-- == 0) break;
            text += (text.empty() ? "" : ", ") + part_name(part) + " " + size_text(static_cast<double>((*this)[part]));
        }
        return text;
    }

private:
    std::array<std::int64_t, all_parts.size()> bytes_{};
};

/// What counts against the limit, and cannot be taken back. That is of the whole cgroup where it is known.
inline std::int64_t charged_bytes(const ResidentMemory& memory) {
    return std::max(memory.charged_bytes().value_or(0), memory.resident_bytes() - memory.file_bytes().value_or(0));
}

}  // namespace analysis

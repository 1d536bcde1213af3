#pragma once

#include <cstring>

#include "runtimes/shared/own_memory.h"
#include "structures.h"

namespace gctap::openj9 {

/// The JVM's memory, by the names of its fields.
class Memory {
public:
    /// Checked reads go through the kernel, and give 0 for a wrong address. They hold a descriptor meanwhile.
    enum Access { checked, direct };

    Memory(const Layout& layout, Access access)
        : layout_(layout), access_(access), file_(access == checked ? open_own_memory() : -1) {}
    Memory(const Memory&) = delete;
    ~Memory() {
        if (file_ >= 0) close(file_);
    }

    bool usable() const { return access_ == direct || file_ >= 0; }

    template <class T = Address>
    T at(Address address) {
        T value{};
        const void* place = reinterpret_cast<const void*>(address);
        if (access_ == direct) {
            std::memcpy(&value, place, sizeof value);
        } else if (read_own_memory(file_, place, &value, sizeof value) == 0) {
            failed_ = true;
        }
        return value;
    }

    template <class T = Address>
    T field(Address structure, Name name) {
        return at<T>(structure + layout_[name]);
    }

    /// Whether all reads since the last call have succeeded.
    bool take_success() {
        const bool succeeded = !failed_;
        failed_ = false;
        return succeeded;
    }

private:
    const Layout& layout_;
    Access access_;
    int file_;
    bool failed_ = false;
};

using enum Name;

template <class Visit>
bool Structures::for_each_thread(Memory& memory, Visit visit) const {
    constexpr int most_threads = 1 << 20;
    const Address first = memory.field(vm_, vm_first_thread);
    Address thread = first;
    for (int seen = 0; thread != 0 && seen < most_threads; ++seen) {
        if (memory.field(thread, thread_vm) != vm_) return false;
        if (const Address environment = environment_of(memory, thread)) visit(thread, environment);
        thread = memory.field(thread, thread_next);
        if (thread == first) return true;
    }
    return false;
}

// Balanced and Metronome have a table of equal regions, and the other policies a list with one for each space.
template <class Visit>
bool Structures::for_each_region(Memory& memory, std::uint64_t most, Visit visit) const {
    for (Address region = memory.field(manager_, table_others); region != 0;
         region = memory.field(region, region_next)) {
        const Address low = memory.field(region, region_low);
        const Address high = memory.field(region, region_high);
        if (most-- == 0 || low == 0 || high < low || high - low > heap_max_bytes_) return false;
        visit(region, low, high - low);
    }
    for (std::uint64_t index = 0; index < table_count_ && most > 0; --most) {
        const Address region = table_ + index * stride_;
        const std::uint64_t span = memory.field(region, region_span);
        const Address low = memory.field(region, region_low);
        if (span == 0 || span > table_count_ - index || low != heap_start_ + index * region_bytes_) return false;
        if (memory.field<std::uint8_t>(region, region_exists) != 0) visit(region, low, span * region_bytes_);
        index += span;
    }
    return true;
}

}  // namespace gctap::openj9

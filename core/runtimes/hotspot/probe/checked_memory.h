#pragma once

#include "runtimes/shared/own_memory.h"
#include "vm_structs.h"

namespace gctap::hotspot {

/// Reads this process's memory through the kernel, so that a wrong address gives zeroes instead of a crash.
/// It reads each address once, and holds a descriptor, so keep it for one short piece of work.
class CheckedMemory {
public:
    CheckedMemory() = default;
    CheckedMemory(const CheckedMemory&) = delete;
    ~CheckedMemory() {
        if (file_ >= 0) close(file_);
    }

    bool usable() {
        if (file_ < 0) file_ = open_own_memory();
        return file_ >= 0;
    }

    template <class T>
    T read(Address address) {
        T value{};
        copy(address, reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }
    Address pointer(Address address) { return read<Address>(address); }

    void copy(Address address, char* out, std::size_t count) {
        for (auto at = reinterpret_cast<std::uintptr_t>(address); count > 0; --count, ++at)
            *out++ = line_at(at / line_bytes)[at % line_bytes];
    }

    /// Makes it read each address anew.
    void forget() { std::memset(numbers_, 0, sizeof numbers_); }

    /// Whether a read has failed since the last call.
    bool take_failure() {
        const bool failed = failed_;
        failed_ = false;
        return failed;
    }

private:
    static constexpr std::size_t line_bytes = 256;
    static constexpr std::size_t line_count = 32;

    const char* line_at(std::uintptr_t number) {
        char* line = lines_[number % line_count];
        std::uintptr_t& held = numbers_[number % line_count];
        if (held == number + 1) return line;
        const bool whole =
            usable() && read_own_memory(file_, reinterpret_cast<Address>(number * line_bytes), line, line_bytes) != 0;
        if (!whole) std::memset(line, 0, line_bytes);
        held = whole ? number + 1 : 0;
        failed_ = failed_ || !whole;
        return line;
    }

    int file_ = -1;
    bool failed_ = false;
    std::uintptr_t numbers_[line_count]{};  ///< of the lines held, plus one
    char lines_[line_count][line_bytes];
};

}  // namespace gctap::hotspot

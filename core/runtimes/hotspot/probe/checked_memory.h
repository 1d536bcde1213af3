#pragma once

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "vm_structs.h"

namespace gctap::hotspot {

/// Reads this process's memory through the kernel, so that a wrong address gives zeroes instead of a crash.
class CheckedMemory {
public:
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
        iovec to{line, line_bytes};
        iovec from{reinterpret_cast<void*>(number * line_bytes), line_bytes};
        const bool whole = syscall(SYS_process_vm_readv, pid_, &to, 1L, &from, 1L, 0L) == line_bytes;
        if (!whole) std::memset(line, 0, line_bytes);
        held = whole ? number + 1 : 0;
        failed_ = failed_ || !whole;
        return line;
    }

    long pid_ = getpid();
    bool failed_ = false;
    std::uintptr_t numbers_[line_count]{};  ///< of the lines held, plus one
    char lines_[line_count][line_bytes];
};

}  // namespace gctap::hotspot

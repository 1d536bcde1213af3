#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <utility>

namespace gctap {

class Fd {
public:
    explicit Fd(int fd = -1) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() {
        if (fd_ >= 0) close(fd_);
    }

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

struct Unmap {
    std::size_t size = 0;
    void operator()(char* address) const { munmap(address, size); }
};

/// Null if mmap failed.
using Mapping = std::unique_ptr<char, Unmap>;

inline Mapping map_shared(int fd, std::size_t size, int protection) {
    void* address = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);
    return Mapping(address == MAP_FAILED ? nullptr : static_cast<char*>(address), Unmap{size});
}

}  // namespace gctap

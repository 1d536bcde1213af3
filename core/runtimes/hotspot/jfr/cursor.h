// The smallest parts of Flight Recorder's format: numbers and strings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "system/error.h"

namespace gctap::hotspot::jfr {

/// The bytes are not what the format allows, or are past a limit. Its text completes "FILE: the chunk at byte N ...".
class Unreadable : public Error {
public:
    using Error::Error;
};

/// Throws Unreadable.
[[noreturn]] void damaged(const char* why);

/// Reads from the front of some bytes, and throws Unreadable where they end too soon.
class Cursor {
public:
    /// How a string begins.
    enum Encoding : std::uint8_t { null, empty, constant, utf8, utf16, latin1 };

    /// Longer text is cut.
    static constexpr std::size_t most_text_bytes = 1000;

    Cursor() = default;
    explicit Cursor(std::string_view bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    std::string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }

    std::uint8_t byte() {
        if (at_ == end_) ends_too_soon();
        return static_cast<std::uint8_t>(*at_++);
    }

    /// Seven bits to a byte, least first, but the ninth byte has eight.
    std::uint64_t varint() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 56; shift += 7) {
            const std::uint8_t next = byte();
            value |= std::uint64_t{next & 0x7fU} << shift;
            if (next < 0x80) return value;
        }
        return value | std::uint64_t{byte()} << 56U;
    }

    void skip_varints(std::size_t count);

    /// The number of things that follow, each of which takes a byte at least.
    std::size_t count() {
        const std::uint64_t value = varint();
        if (value > rest().size()) ends_too_soon();
        return value;
    }

    std::string_view take(std::size_t size) {
        if (size > rest().size()) ends_too_soon();
        at_ += size;
        return {at_ - size, size};
    }

    std::uint64_t big_endian(std::size_t size) {
        std::uint64_t value = 0;
        for (const char next : take(size)) value = value << 8U | static_cast<std::uint8_t>(next);
        return value;
    }

    /// A string as UTF-8. One that stands in the pool of constants reads as empty.
    std::string string();
    void skip_string();

private:
    [[noreturn]] static void ends_too_soon() { damaged("a value runs past the end of its event"); }

    const char* at_ = nullptr;
    const char* end_ = nullptr;
};

}  // namespace gctap::hotspot::jfr

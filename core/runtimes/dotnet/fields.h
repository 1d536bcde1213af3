#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace gctap::dotnet {

/// Reads the packed, little-endian fields of an event's payload or an assembly's file. The bytes cannot be trusted, so
/// a read past their end gives zeros, and ok() is false from then on.
class Fields {
public:
    explicit Fields(std::string_view bytes) : bytes_(bytes) {}

    bool ok() const { return ok_; }
    std::string_view rest() const { return bytes_; }

    std::string_view take(std::uint64_t size) {
        ok_ = ok_ && size <= bytes_.size();
        const std::string_view part = ok_ ? bytes_.substr(0, size) : std::string_view();
        bytes_.remove_prefix(ok_ ? size : bytes_.size());
        return part;
    }

    Fields& skip(std::uint64_t size) {
        take(size);
        return *this;
    }

    /// An unsigned number of up to 8 bytes.
    std::uint64_t number(std::size_t size) {
        std::uint64_t value = 0;
        if (const std::string_view part = take(size); !part.empty()) std::memcpy(&value, part.data(), size);
        return value;
    }
    std::uint32_t u16() { return static_cast<std::uint32_t>(number(2)); }
    std::uint32_t u32() { return static_cast<std::uint32_t>(number(4)); }

    /// A size of memory in 8 bytes. One that no machine has is an error, so that sums of sizes cannot overflow.
    std::int64_t size() {
        const std::uint64_t bytes = number(8);
        ok_ = ok_ && bytes >> 46U == 0;
        return ok_ ? static_cast<std::int64_t>(bytes) : 0;
    }

    /// UTF-16, up to a zero.
    std::u16string text() {
        std::u16string units;
        while (const std::uint32_t unit = u16()) units += static_cast<char16_t>(unit);
        return units;
    }

    /// A compressed number of ECMA-335, in 1, 2 or 4 bytes, of which the highest comes first.
    std::uint32_t compressed() {
        auto value = static_cast<std::uint32_t>(number(1));
        const int more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
        if (more > 0) value &= more == 1 ? 0x3fU : 0x1fU;
        for (int byte = 0; byte < more; ++byte) value = value << 8U | static_cast<std::uint32_t>(number(1));
        return value;
    }

private:
    std::string_view bytes_;
    bool ok_ = true;
};

}  // namespace gctap::dotnet

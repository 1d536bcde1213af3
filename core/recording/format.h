// What the writer and the reader of recordings agree on. docs/recording-format.md is the specification.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gctap::recording {

constexpr std::string_view magic = "\x89gctap\r\n";
constexpr std::uint64_t version = 1;
constexpr std::size_t most_frame_bytes = std::size_t{16} << 20;

/// Frame types below these are hook numbers.
constexpr std::uint32_t part_frame = 120;
constexpr std::uint32_t demand_frame = 121;
constexpr std::uint32_t resume_frame = 122;
constexpr std::uint32_t close_frame = 123;

/// In a part frame's flags: every frame of the part ends with a checksum.
constexpr std::uint64_t has_checksums = 1;

/// The CRC-32 of a part's frames so far, without their checksums.
class Checksum {
public:
    static constexpr std::size_t bytes = 4;

    /// Takes a frame up to its checksum, and returns that.
    std::string after(std::string_view frame);

private:
    std::uint32_t crc_ = 0;
};

}  // namespace gctap::recording

// What the writer and the reader of recordings agree on. docs/recording-format.md is the specification.
#pragma once

#include <cstdint>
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

}  // namespace gctap::recording

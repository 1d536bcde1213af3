#include "recording/format.h"

#include <zlib.h>

namespace gctap::recording {

std::string Checksum::after(std::string_view frame) {
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(frame.data()), frame.size());
    std::string little_endian;
    for (std::size_t at = 0; at < bytes; ++at) little_endian += static_cast<char>(crc_ >> (8 * at));
    return little_endian;
}

}  // namespace gctap::recording

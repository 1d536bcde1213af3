#include "runtimes/hotspot/jfr/cursor.h"

#include <bit>
#include <boost/locale/encoding_utf.hpp>

namespace gctap::hotspot::jfr {
namespace {

/// The JVM writes a character beyond the first 65,536 as its two surrogates, of three bytes each.
std::string with_surrogates_joined(std::string_view text) {
    std::string joined;
    std::u16string pair;
    while (!text.empty()) {
        const bool is_surrogate = text.size() >= 3 && text[0] == '\xed' && (text[1] & 0xe0U) == 0xa0;
        if (!is_surrogate) {
            joined += text[0];
        } else if (pair += static_cast<char16_t>(0xd000U | (text[1] & 0x3fU) << 6U | (text[2] & 0x3fU));
                   pair.size() == 2) {
            joined += boost::locale::conv::utf_to_utf<char>(std::exchange(pair, {}));
        }
        text.remove_prefix(is_surrogate ? 3 : 1);
    }
    return joined;
}

}  // namespace

void damaged(const char* why) { throw Unreadable("is damaged: {}", why); }

// Most of a chunk is stacks that nobody asks for, so this takes eight bytes at a time. Each byte without its top bit
// ends a number, and so does a ninth, for which the slow way is taken.
void Cursor::skip_varints(std::size_t count) {
    constexpr std::uint64_t top_bits = 0x8080808080808080;
    while (count > 0) {
        std::uint64_t word = top_bits;
        if (std::endian::native == std::endian::little && end_ - at_ >= 8) std::memcpy(&word, at_, sizeof word);
        std::uint64_t ends = ~word & top_bits;
        if (ends == 0) {
            varint();
            --count;
            continue;
        }
        std::uint64_t last = 0;
        for (; ends != 0 && count > 0; ends &= ends - 1, --count) last = ends;
        at_ += std::countr_zero(last) / 8 + 1;
    }
}

std::string Cursor::string() {
    Cursor text = *this;
    skip_string();
    const std::uint8_t encoding = text.byte();
    if (encoding < utf8) return {};
    const std::size_t size = std::min(text.count(), most_text_bytes);
    if (encoding == utf8) {
        const std::string_view bytes = text.take(size);
        return bytes.find('\xed') == std::string_view::npos ? std::string(bytes) : with_surrogates_joined(bytes);
    }
    std::u16string units(size, 0);
    for (char16_t& unit : units) unit = static_cast<char16_t>(encoding == utf16 ? text.varint() : text.byte());
    return boost::locale::conv::utf_to_utf<char>(units);
}

void Cursor::skip_string() {
    switch (byte()) {
        case null:
        case empty: break;
        case constant: varint(); break;
        case utf8:
        case latin1: take(count()); break;
        case utf16: skip_varints(count()); break;
        default: damaged("a string has an unknown encoding");
    }
}

}  // namespace gctap::hotspot::jfr

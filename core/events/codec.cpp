#include "events/codec.h"

#include <gctap/wire.h>

#include <array>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <cstring>

#include "events/demand.h"

namespace gctap {

void encode(const gctap_event& event, std::string& out) {
    const std::size_t start = out.size();
    std::size_t room = 256;
    for (std::size_t size = 0;; room = size) {
        out.resize(start + room);
        size = gctap_encode(&event, out.data() + start, room);
        if (size <= room) return out.resize(start + size);
    }
}

void append_varint(std::string& out, std::uint64_t value) {
    std::array<unsigned char, 10> bytes;
    gctap_wire wire{bytes.data(), bytes.size(), 0};
    gctap_wire_varint(&wire, value);
    out.append(bytes.begin(), bytes.begin() + wire.size);
}

std::optional<std::uint64_t> eat_varint(std::string_view& bytes) {
    std::uint64_t value = 0;
    for (std::size_t at = 0; at < bytes.size() && at < 10; ++at) {
        const auto byte = static_cast<unsigned char>(bytes[at]);
        value |= std::uint64_t{byte & 0x7fU} << (7 * at);
        if (byte < 0x80) {
            bytes.remove_prefix(at + 1);
            return value;
        }
    }
    return std::nullopt;
}

std::optional<std::int64_t> cycle_of(const gctap_event& event) {
    // An event that has a cycle declares it first, so any such event's struct reads like this one.
    const gctap_schema* schema = gctap_schema_of(event.hook);
    if (schema == nullptr || std::string_view(schema->fields[0].name) != "cycle") return std::nullopt;
    std::array<std::int64_t, 2> present_and_cycle;
    std::memcpy(&present_and_cycle, reinterpret_cast<const char*>(&event) + schema->present_offset, 16);
    if ((present_and_cycle[0] & 2) == 0) return std::nullopt;
    return present_and_cycle[1];
}

struct Decoder::Reader {
    Decoder& decoder;
    std::string_view bytes;
    bool bad = false;

    std::uint64_t varint() {
        const auto value = eat_varint(bytes);
        bad = bad || !value;
        return value.value_or(0);
    }

    std::int64_t number(std::int64_t least, std::int64_t most) {
        const std::uint64_t zigzag = varint();
        const auto value = static_cast<std::int64_t>(zigzag >> 1U) ^ -static_cast<std::int64_t>(zigzag & 1U);
        bad = bad || value < least || value > most;
        return value;
    }

    std::string_view take(std::uint64_t size) {
        bad = bad || size > bytes.size();
        const std::string_view part = bytes.substr(0, size);
        bytes.remove_prefix(part.size());
        return part;
    }

    const char* text() {
        const std::string_view raw = take(varint());
        const std::string valid = boost::locale::conv::utf_to_utf<char>(raw.data(), raw.data() + raw.size());
        return static_cast<char*>(std::memcpy(decoder.allocate(valid.size() + 1), valid.c_str(), valid.size() + 1));
    }

    double real() {
        std::uint64_t bits = 0;
        const std::string_view raw = take(8);
        for (std::size_t at = 0; at < raw.size(); ++at) bits |= std::uint64_t{std::uint8_t(raw[at])} << (8 * at);
        bad = bad || !std::isfinite(std::bit_cast<double>(bits));
        return std::bit_cast<double>(bits);
    }

    gctap_list list(const gctap_schema& element) {
        const std::uint64_t count = varint();
        bad = bad || count > bytes.size() / 2;
        if (bad) return {};
        auto* items = static_cast<char*>(decoder.allocate(count * element.size));
        for (std::size_t index = 0; index < count && !bad; ++index) {
            Reader part{decoder, take(varint())};
            part.record(element, items + index * element.size);
            bad = bad || part.bad;
        }
        return {items, static_cast<std::uint32_t>(count), element.size};
    }

    void record(const gctap_schema& schema, char* out) {
        const std::uint64_t given = varint();
        std::uint64_t present = 0;
        for (const gctap_field& field : std::span(schema.fields, schema.count)) {
            const auto store = [&](const auto& value) {
                std::memcpy(out + schema.present_offset + 8 * field.slot, &value, sizeof value);
            };
            if ((given & Demand::bit(field.slot)) == 0) {
                if (field.kind == GCTAP_KIND_TEXT) store(static_cast<const char*>(""));
                continue;
            }
            present |= Demand::bit(field.slot);
            switch (field.kind) {
                case GCTAP_KIND_TEXT: store(text()); break;
                case GCTAP_KIND_REAL: store(real()); break;
                case GCTAP_KIND_LIST: store(list(*field.element())); break;
                case GCTAP_KIND_SPAN: store(number(0, longest_span)); break;
                default: store(number(-largest, largest));
            }
        }
        std::memcpy(out + schema.present_offset, &present, sizeof present);
    }

    static constexpr std::int64_t largest = std::int64_t{1} << 62;       // as a date, the year 2116
    static constexpr std::int64_t longest_span = std::int64_t{1} << 59;  // 18 years
};

void* Decoder::allocate(std::size_t size) {
    const std::size_t words = (size + 7) / 8;
    if (blocks_.empty() || used_ + words > blocks_.back().size()) {
        blocks_.emplace_back(std::max<std::size_t>(words, blocks_.empty() ? 128 : 2 * blocks_.back().size()));
        used_ = 0;
    }
    std::uint64_t* start = blocks_.back().data() + used_;
    used_ += words;
    return std::memset(start, 0, words * 8);
}

gctap_event* Decoder::decode(std::uint32_t hook, std::string_view bytes) {
    const gctap_schema* schema = gctap_schema_of(hook);
    if (schema == nullptr) return nullptr;
    if (blocks_.size() > 1) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
    used_ = 0;

    Reader reader{*this, bytes};
    auto* event = static_cast<gctap_event*>(allocate(schema->size));
    *event = {schema->size, hook, reader.number(-Reader::longest_span, Reader::longest_span), nullptr};
    reader.record(*schema, reinterpret_cast<char*>(event));
    return reader.bad ? nullptr : event;
}

}  // namespace gctap

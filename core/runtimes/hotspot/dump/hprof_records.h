// The records of an hprof file, which the JDK's heapDumper.cpp describes. All numbers are big-endian.
#pragma once

#include <array>

#include "heap/dump_file.h"

namespace gctap::hotspot::hprof {

/// HotSpot's are addresses.
using Id = std::uint64_t;

enum Tag : std::uint8_t {
    root_jni_global = 1,
    root_jni_local,
    root_java_frame,
    root_native_stack,
    root_sticky_class,
    root_thread_block,
    root_monitor,
    root_thread,
    class_dump = 0x20,
    instance_dump,
    object_array_dump,
    primitive_array_dump,
    root_unknown = 0xff,
};

constexpr std::uint8_t reference_type = 2;
constexpr std::uint8_t char_type = 5;

struct BasicType {
    const char* name;
    std::uint8_t bytes;
    char letter;
};
constexpr std::array<BasicType, 12> basic_types{{{},
                                                 {},
                                                 {},
                                                 {},
                                                 {"boolean", 1, 'Z'},
                                                 {"char", 2, 'C'},
                                                 {"float", 4, 'F'},
                                                 {"double", 8, 'D'},
                                                 {"byte", 1, 'B'},
                                                 {"short", 2, 'S'},
                                                 {"int", 4, 'I'},
                                                 {"long", 8, 'J'}}};

inline std::uint32_t u32_at(const char* bytes) {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return be32toh(value);
}

/// The start of an instance's or an array's record.
struct ObjectHead {
    Id id;
    Id type;  ///< its class, or a primitive array's basic type
    std::uint32_t length;
    std::uint64_t body_bytes;
};

class Input : public heap::Cursor {
public:
    Input(heap::DumpFile& file, unsigned identifier_bytes) : Cursor(file), id_bytes(identifier_bytes) {}

    std::uint8_t u8() { return static_cast<std::uint8_t>(*take(1)); }
    std::uint32_t u16() {
        const std::uint32_t high = u8();
        return high << 8 | u8();
    }
    std::uint32_t u32() { return u32_at(take(4)); }
    Id id() { return id_at(take(id_bytes)); }
    Id id_at(const char* bytes) const {
        if (id_bytes == 4) return u32_at(bytes);
        Id value = 0;
        std::memcpy(&value, bytes, sizeof value);
        return be64toh(value);
    }

    /// What a value of this type takes in the file.
    unsigned bytes_of(std::uint8_t type) const {
        if (type == reference_type) return id_bytes;
        if (type >= basic_types.size() || basic_types[type].bytes == 0) throw damaged("there is no such basic type");
        return basic_types[type].bytes;
    }

    static bool is_object(std::uint8_t tag) { return tag >= instance_dump && tag <= primitive_array_dump; }

    /// Reads what follows such a tag.
    ObjectHead object(std::uint8_t tag) {
        const bool is_primitive = tag == primitive_array_dump;
        const char* head = take(id_bytes + 8 + (is_primitive ? 1 : id_bytes));
        const char* rest = head + id_bytes + 4;
        if (tag == instance_dump) return {id_at(head), id_at(rest), 0, u32_at(rest + id_bytes)};
        const std::uint32_t length = u32_at(rest);
        if (!is_primitive) return {id_at(head), id_at(rest + 4), length, std::uint64_t{length} * id_bytes};
        const auto type = static_cast<std::uint8_t>(rest[4]);
        if (type == reference_type) throw damaged("a primitive array has references");
        return {id_at(head), type, length, std::uint64_t{length} * bytes_of(type)};
    }

    unsigned id_bytes;
};

}  // namespace gctap::hotspot::hprof

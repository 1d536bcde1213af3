// The first of the two passes over an hprof file. It reads all but the objects' contents.
#pragma once

#include "heap/address_index.h"
#include "heap/reading.h"
#include "runtimes/hotspot/dump/hprof_records.h"

namespace gctap::hotspot::hprof {

struct FieldRecord {
    Id name;
    std::uint8_t type;
    Id target = 0;  ///< of a static reference
};

struct ClassRecord {
    Id id;
    Id super;
    Id loader;
    std::vector<Id> others;  ///< its signers, its protection domain and its constants
    std::vector<FieldRecord> statics;
    std::vector<FieldRecord> fields;
};

struct RootRecord {
    Id target;
    std::uint8_t tag;
    std::uint32_t thread = 0;
    std::uint32_t place = 0;  ///< a local's frame, or the stack trace of a thread
};

/// Records of objects that follow one another, which a thread can read by itself.
struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    Id lowest = ~Id{0};
    Id highest = 0;
};

struct Survey {
    struct Frame {
        Id method;
        std::uint32_t class_serial;
    };

    /// Empty if the dump lacks it.
    std::string_view text(Id id) const {
        const std::uint32_t number = text_numbers.find(id);
        if (number == heap::FlatMap::absent) return {};
        return std::string_view(texts).substr(text_starts[number], text_starts[number + 1] - text_starts[number]);
    }

    unsigned id_bytes = 0;
    bool cut_off = false;
    bool has_more_dumps = false;

    heap::FlatMap text_numbers;
    std::vector<std::size_t> text_starts{0};
    std::string texts;
    std::unordered_map<Id, Id> class_names;
    std::unordered_map<std::uint32_t, Id> classes_by_serial;
    std::unordered_map<Id, Frame> frames;
    std::unordered_map<std::uint32_t, std::vector<Id>> traces;

    std::vector<ClassRecord> classes;
    std::vector<RootRecord> roots;
    std::vector<Run> runs;
    heap::AddressIndex index;
    std::uint64_t objects = 0;
    std::uint64_t most_references = 0;  ///< if every word of every object were one
    Id address_bits = 0;                ///< those that are set in any object's address
};

Survey survey(heap::Reading& reading);

}  // namespace gctap::hotspot::hprof

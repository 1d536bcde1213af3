// A flight recording is a row of chunks. Each has its own types and constants, and events in no particular order.
#pragma once

#include <gctap/events.hpp>
#include <span>

#include "runtimes/hotspot/jfr/metadata.h"

namespace gctap::hotspot::jfr {

inline constexpr std::string_view magic{"FLR\0", 4};

struct Header {
    static constexpr std::size_t bytes = 68;

    /// `head` has that many bytes. Throws Unreadable.
    explicit Header(std::string_view head);

    std::size_t size = 0;  ///< of the chunk, with this header
    std::size_t metadata_at = 0;
    Ns wall_clock{};  ///< of its start
    Ns duration{};
    std::int64_t start_ticks = 0;
    std::int64_t ticks_per_second = 0;
    bool finished = false;  ///< otherwise the JVM was still writing it, and `size` is that at its last flush
};

class Chunk;

/// An event, a constant, or a field of one. What the chunk lacks is absent, and so is each field of that. It lives as
/// long as its chunk.
class Value {
public:
    Value() = default;
    Value(const Chunk& chunk, const Type& type, Cursor at) : chunk_(&chunk), type_(&type), at_(at) {}

    explicit operator bool() const { return type_ != nullptr; }

    /// A field, or the constant that it refers to.
    Value operator[](std::string_view name) const;
    /// The key of the constant that a field refers to, which is cheaper to get; 0 if there is none.
    std::uint64_t key(std::string_view name) const;
    /// The first `most` elements of a field that is an array.
    std::vector<Value> elements(std::string_view name, std::size_t most) const;

    std::optional<std::int64_t> integer() const;
    /// An integer that can be a size or a count. The JVM writes "unknown" and "no limit" as negative or huge numbers.
    std::optional<std::int64_t> amount() const;
    std::optional<double> real() const;
    bool is_true() const { return integer().value_or(0) != 0; }
    /// Of a string, or of what only wraps one, such as a symbol or the cause of a collection.
    std::string text() const;

private:
    friend class Chunk;

    /// Leaves `at` on the field's value.
    const Field* find(std::string_view name, Cursor& at) const;
    Value value_of(const Field& field, Cursor at) const;

    const Chunk* chunk_ = nullptr;
    const Type* type_ = nullptr;
    Cursor at_;
};

class Chunk {
public:
    /// `bytes` begin with the header, and must outlive this. It checks all but the fields of events, and throws
    /// Unreadable.
    Chunk(const Header& header, std::string_view bytes);

    const Header& header() const { return header_; }
    const Metadata& metadata() const { return metadata_; }

    bool has(std::string_view type) const { return !places_of(type).empty(); }

    /// The events of one type, in the file's order. Those that are damaged are left out, and counted.
    void for_each(std::string_view type, const auto& take) const {
        const Type* found = metadata_.named(type);
        for (const std::uint32_t place : places_of(type)) {
            if (const Value event = event_at(*found, place)) take(event);
        }
    }
    Value first(std::string_view type) const;
    std::int64_t damaged_events() const { return damaged_events_; }
    /// Each counts once, however often it is read.
    void count_damaged(const Value& event) const;

    Value constant(const Type& type, std::uint64_t key) const;

private:
    /// The constants of one type. They are indexed when the first is asked for.
    struct Pool {
        std::vector<std::pair<Cursor, std::size_t>> stretches;        ///< each with the number of its constants
        std::vector<std::pair<std::uint64_t, std::uint32_t>> places;  ///< by key
    };

    void read_checkpoint(Cursor event);
    std::span<const std::uint32_t> places_of(std::string_view type) const;
    Value event_at(const Type& type, std::uint32_t place) const;

    Header header_;
    std::string_view bytes_;
    Metadata metadata_;
    std::vector<std::vector<std::uint32_t>> events_;  ///< where those of each type begin
    mutable std::vector<Pool> pools_;
    mutable std::vector<bool> is_damaged_;  ///< by place
    mutable std::int64_t damaged_events_ = 0;
};

}  // namespace gctap::hotspot::jfr

// The types of a chunk's events and constants, as the chunk itself describes them.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "runtimes/hotspot/jfr/cursor.h"

namespace gctap::hotspot::jfr {

struct Type;

struct Field {
    std::string name;
    const Type* type = nullptr;
    bool is_constant = false;  ///< it holds the key of a value in its type's pool
    bool is_array = false;
};

struct Type {
    enum class Kind { structure, byte, int32, int64, float32, float64, string };

    std::string name;
    Kind kind = Kind::structure;
    std::vector<Field> fields;
    std::size_t leading_varints = 0;  ///< how many of its first fields are one number each
    std::size_t index = 0;            ///< among the chunk's types
};

/// These two pass over one value.
void skip(Cursor& cursor, const Type& type, int depth = 0);
void skip(Cursor& cursor, const Field& field, int depth = 0);

class Metadata {
public:
    /// `event` is the metadata event, after its size and type. Throws Unreadable.
    explicit Metadata(Cursor event);
    Metadata(const Metadata&) = delete;

    /// These two return null if there is none.
    const Type* with_id(std::uint64_t id) const;
    const Type* named(std::string_view name) const;

    std::size_t size() const { return types_.size(); }
    std::optional<std::int64_t> utc_offset_s() const { return utc_offset_s_; }

private:
    class Parser;

    std::vector<Type> types_;
    std::vector<const Type*> by_small_id_;
    std::unordered_map<std::uint64_t, const Type*> by_id_;
    std::unordered_map<std::string_view, const Type*> by_name_;
    std::optional<std::int64_t> utc_offset_s_;
};

}  // namespace gctap::hotspot::jfr

#include "runtimes/hotspot/jfr/metadata.h"

#include <algorithm>

#include "system/scan.h"

namespace gctap::hotspot::jfr {
namespace {

using enum Type::Kind;

constexpr std::size_t most_metadata_bytes = std::size_t{16} << 20;
constexpr std::size_t most_fields = 1000;
constexpr int deepest = 16;
/// The JDK's own types have ids below this.
constexpr std::size_t small_ids = 4096;

constexpr std::pair<std::string_view, Type::Kind> primitives[] = {
    {"boolean", byte},  {"byte", byte},      {"char", int32},
    {"short", int32},   {"int", int32},      {"long", int64},
    {"float", float32}, {"double", float64}, {"java.lang.String", string},
};

Type::Kind kind_named(std::string_view name) {
    const auto* found = std::ranges::find(primitives, name, &std::pair<std::string_view, Type::Kind>::first);
    return found != std::end(primitives) ? found->second : structure;
}

bool is_one_varint(const Field& field) {
    return !field.is_array && (field.is_constant || field.type->kind == int32 || field.type->kind == int64);
}

}  // namespace

void skip(Cursor& cursor, const Type& type, int depth) {  // NOLINT(misc-no-recursion): `deepest` bounds it.
    switch (type.kind) {
        case byte: cursor.byte(); return;
        case int32:
        case int64: cursor.varint(); return;
        case float32: cursor.take(4); return;
        case float64: cursor.take(8); return;
        case string: return cursor.skip_string();
        case structure: break;
    }
    // Values that take no bytes could be nested to take any time.
    if (type.fields.empty()) damaged("a value is of a type that has no fields");
    if (depth == deepest) damaged("a type holds itself");
    cursor.skip_varints(type.leading_varints);
    for (std::size_t at = type.leading_varints; at < type.fields.size(); ++at) skip(cursor, type.fields[at], depth + 1);
}

void skip(Cursor& cursor, const Field& field, int depth) {  // NOLINT(misc-no-recursion)
    const std::size_t count = field.is_array ? cursor.count() : 1;
    const Type& type = *field.type;
    if (field.is_constant) return cursor.skip_varints(count);
    if (type.leading_varints > 0 && type.leading_varints == type.fields.size()) {
        return cursor.skip_varints(count * type.leading_varints);
    }
    for (std::size_t done = 0; done < count; ++done) skip(cursor, type, depth);
}

/// The metadata is a table of strings, and then a tree of elements with attributes, much like XML.
class Metadata::Parser {
public:
    Parser(Metadata& metadata, Cursor cursor) : metadata_(metadata), cursor_(cursor) {
        cursor_.skip_varints(3);  // its time, its duration and its number
        strings_.resize(cursor_.count());
        for (std::string& text : strings_) text = cursor_.string();
    }

    void read_element(std::string_view parent, int depth) {  // NOLINT(misc-no-recursion): `deepest` bounds it.
        if (depth == deepest) damaged("its metadata is nested too deeply");
        const std::string_view name = next_string();
        attributes_.resize(cursor_.count());
        for (auto& [key, value] : attributes_) {
            key = next_string();
            value = next_string();
        }
        if (name == "class") add_type();
        if (name == "field" && parent == "class") add_field();
        if (const auto offset = name == "region" ? number("gmtOffset") : std::nullopt) {
            metadata_.utc_offset_s_ = (*offset / 1000 + number("dst").value_or(0) / 1000) % 86'400;
        }
        for (std::size_t children = cursor_.count(); children > 0; --children) read_element(name, depth + 1);
    }

    /// A field may come before its type, so types are joined up only when all are known.
    void link() {
        metadata_.by_small_id_.resize(small_ids);
        for (const Type& type : metadata_.types_) {
            const std::uint64_t id = ids_[type.index];
            (id < small_ids ? metadata_.by_small_id_[id] : metadata_.by_id_[id]) = &type;
            metadata_.by_name_.emplace(type.name, &type);
        }
        auto field_type = field_types_.begin();
        for (Type& type : metadata_.types_) {
            for (Field& field : type.fields) {
                field.type = metadata_.with_id(*field_type++);
                if (field.type == nullptr) damaged("a field is of a type that its metadata lacks");
            }
            type.leading_varints = std::ranges::find_if_not(type.fields, is_one_varint) - type.fields.begin();
        }
    }

private:
    std::string_view next_string() {
        const std::uint64_t index = cursor_.varint();
        if (index >= strings_.size()) damaged("its metadata refers to a string that it lacks");
        return strings_[index];
    }

    std::string_view text(std::string_view key) const {
        const auto found = std::ranges::find(attributes_, key, &Attribute::first);
        return found != attributes_.end() ? found->second : std::string_view();
    }

    std::optional<std::int64_t> number(std::string_view key) const {
        std::string_view value = text(key);
        return eat_integer(value);
    }

    void add_type() {
        const std::string_view name = text("name");
        metadata_.types_.push_back({.name = std::string(name), .kind = kind_named(name), .index = ids_.size()});
        ids_.push_back(number("id").value_or(-1));
    }

    void add_field() {
        Type& type = metadata_.types_.back();
        if (type.kind != structure) return;
        if (type.fields.size() == most_fields) throw Unreadable("has a type of more than {} fields", most_fields);
        type.fields.push_back(
            {std::string(text("name")), nullptr, text("constantPool") == "true", number("dimension") > 0});
        field_types_.push_back(number("class").value_or(-1));
    }

    using Attribute = std::pair<std::string_view, std::string_view>;

    Metadata& metadata_;
    Cursor cursor_;
    std::vector<std::string> strings_;
    std::vector<Attribute> attributes_;  ///< of the element that was read last
    std::vector<std::uint64_t> ids_;
    std::vector<std::uint64_t> field_types_;  ///< of all fields, in their order
};

Metadata::Metadata(Cursor event) {
    if (event.rest().size() > most_metadata_bytes) {
        throw Unreadable("has more than {} MiB of metadata", most_metadata_bytes >> 20U);
    }
    Parser parser(*this, event);
    parser.read_element("", 0);
    parser.link();
}

const Type* Metadata::with_id(std::uint64_t id) const {
    if (id < by_small_id_.size()) return by_small_id_[id];
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? found->second : nullptr;
}

const Type* Metadata::named(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
}

}  // namespace gctap::hotspot::jfr

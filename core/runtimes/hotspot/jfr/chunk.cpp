#include "runtimes/hotspot/jfr/chunk.h"

#include <algorithm>
#include <bit>

#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr std::uint64_t most_chunk_bytes = std::uint64_t{1} << 30;
constexpr Ns longest_chunk = 10 * 366 * 24h;
constexpr Ns latest_date = 140 * 365 * 24h;

/// The two kinds of event that the metadata does not describe.
enum : std::uint64_t { metadata_event, checkpoint_event };

/// An event is its size, which counts itself, its type and its fields.
struct Frame {
    Frame(std::string_view chunk, std::size_t at) {
        Cursor cursor(chunk.substr(at));
        size = cursor.varint();
        const std::size_t taken = chunk.size() - at - cursor.rest().size();
        if (size <= taken || size > chunk.size() - at) damaged("an event has an impossible size");
        fields = Cursor(cursor.take(size - taken));
        type = fields.varint();
    }

    std::size_t size;
    std::uint64_t type;
    Cursor fields;
};

Cursor metadata_in(std::string_view chunk, const Header& header) {
    const Frame frame(chunk, header.metadata_at);
    if (frame.type != metadata_event) damaged("its metadata is not where its header says");
    return frame.fields;
}

}  // namespace

Header::Header(std::string_view head) {
    Cursor cursor(head);
    if (cursor.take(magic.size()) != magic) damaged("it does not begin as a chunk does");
    const std::uint64_t major = cursor.big_endian(2);
    const std::uint64_t minor = cursor.big_endian(2);
    if (major != 2) throw Unreadable("is in format {}.{}, and gctap reads format 2, of JDK 8u262 to 25", major, minor);
    const auto next = [&] { return static_cast<std::int64_t>(cursor.big_endian(8)); };
    size = next();
    next();  // where its last checkpoint is
    metadata_at = next();
    wall_clock = Ns(next());
    duration = Ns(next());
    start_ticks = next();
    ticks_per_second = next();
    finished = cursor.byte() == 0;
    const bool has_varints = (cursor.big_endian(3) & 1U) != 0;

    if (metadata_at == 0) throw Unreadable("was never finished, and cannot be read without what the JVM writes last");
    if (size > most_chunk_bytes) throw Unreadable("is larger than the limit of {} GiB", most_chunk_bytes >> 30U);
    if (metadata_at < bytes || metadata_at >= size) damaged("its header puts its metadata outside it");
    if (wall_clock < Ns{} || wall_clock > latest_date || duration < -longest_chunk || duration > longest_chunk ||
        ticks_per_second < 1000) {
        damaged("its header has an impossible time");
    }
    if (!has_varints) throw Unreadable("has integers that are not compressed, which no JDK writes");
    // The JVM measures it by the wall clock, which can be set back.
    duration = std::max(duration, Ns{});
}

const Field* Value::find(std::string_view name, Cursor& at) const {
    if (type_ == nullptr) return nullptr;
    const std::vector<Field>& fields = type_->fields;
    const std::size_t index = std::ranges::find(fields, name, &Field::name) - fields.begin();
    if (index == fields.size()) return nullptr;
    at = at_;
    const std::size_t numbers = std::min(index, type_->leading_varints);
    at.skip_varints(numbers);
    for (std::size_t before = numbers; before < index; ++before) skip(at, fields[before]);
    return &fields[index];
}

Value Value::value_of(const Field& field, Cursor at) const {
    return field.is_constant ? chunk_->constant(*field.type, at.varint()) : Value(*chunk_, *field.type, at);
}

Value Value::operator[](std::string_view name) const {
    Cursor at;
    const Field* field = find(name, at);
    return field != nullptr && !field->is_array ? value_of(*field, at) : Value();
}

std::uint64_t Value::key(std::string_view name) const {
    Cursor at;
    const Field* field = find(name, at);
    return field != nullptr && field->is_constant && !field->is_array ? at.varint() : 0;
}

std::vector<Value> Value::elements(std::string_view name, std::size_t most) const {
    Cursor at;
    const Field* field = find(name, at);
    if (field == nullptr || !field->is_array) return {};
    std::vector<Value> all(std::min(at.count(), most));
    for (Value& element : all) {
        element = value_of(*field, at);
        field->is_constant ? at.skip_varints(1) : skip(at, *field->type);
    }
    return all;
}

std::optional<std::int64_t> Value::integer() const {
    Cursor at = at_;
    switch (type_ != nullptr ? type_->kind : Type::Kind::structure) {
        case Type::Kind::byte: return at.byte();
        case Type::Kind::int32: return static_cast<std::int32_t>(at.varint());
        case Type::Kind::int64: return static_cast<std::int64_t>(at.varint());
        default: return std::nullopt;
    }
}

std::optional<std::int64_t> Value::amount() const {
    const auto value = integer();
    return value >= 0 && value < std::int64_t{1} << 56 ? value : std::nullopt;
}

std::optional<double> Value::real() const {
    Cursor at = at_;
    switch (type_ != nullptr ? type_->kind : Type::Kind::structure) {
        case Type::Kind::float32: return std::bit_cast<float>(static_cast<std::uint32_t>(at.big_endian(4)));
        case Type::Kind::float64: return std::bit_cast<double>(at.big_endian(8));
        default: return std::nullopt;
    }
}

std::string Value::text() const {
    // Constants can refer to each other in a circle.
    constexpr int most_steps = 4;
    Value value = *this;
    for (int step = 0; value && step < most_steps; ++step) {
        const Type& type = *value.type_;
        Cursor at = value.at_;
        if (type.kind != Type::Kind::string) {
            if (type.fields.size() != 1 || type.fields[0].is_array) break;
            value = value_of(type.fields[0], at);
        } else if (at.byte() == Cursor::constant) {
            value = chunk_->constant(type, at.varint());
        } else {
            return value.at_.string();
        }
    }
    return {};
}

Chunk::Chunk(const Header& header, std::string_view bytes)
    : header_(header),
      bytes_(bytes),
      metadata_(metadata_in(bytes, header)),
      events_(metadata_.size()),
      pools_(metadata_.size()) {
    for (std::size_t at = Header::bytes; at < bytes.size();) {
        const Frame frame(bytes, at);
        if (frame.type == checkpoint_event) {
            read_checkpoint(frame.fields);
        } else if (const Type* type = frame.type != metadata_event ? metadata_.with_id(frame.type) : nullptr) {
            events_[type->index].push_back(static_cast<std::uint32_t>(at));
        }
        at += frame.size;
    }
}

void Chunk::read_checkpoint(Cursor event) {
    event.skip_varints(3);  // its time, its duration and the way to the one before
    event.byte();           // why it was written
    for (std::size_t pools = event.count(); pools > 0; --pools) {
        const Type* type = metadata_.with_id(event.varint());
        if (type == nullptr) damaged("some constants are of a type that its metadata lacks");
        const std::size_t count = event.count();
        if (count > 0) pools_[type->index].stretches.emplace_back(event, count);
        for (std::size_t done = 0; done < count; ++done) {
            event.varint();
            skip(event, *type);
        }
    }
}

std::span<const std::uint32_t> Chunk::places_of(std::string_view type) const {
    const Type* found = metadata_.named(type);
    return found != nullptr ? events_[found->index] : std::span<const std::uint32_t>();
}

// Once an event is known to hold all its fields, reading them cannot fail.
Value Chunk::event_at(const Type& type, std::uint32_t place) const {
    const Cursor fields = Frame(bytes_, place).fields;
    try {
        Cursor trial = fields;
        skip(trial, type);
    } catch (const Unreadable&) {
        count_damaged({*this, type, fields});
        return {};
    }
    return {*this, type, fields};
}

void Chunk::count_damaged(const Value& event) const {
    is_damaged_.resize(bytes_.size() + 1);
    auto was_counted = is_damaged_[event.at_.rest().data() - bytes_.data()];
    damaged_events_ += was_counted ? 0 : 1;
    was_counted = true;
}

Value Chunk::first(std::string_view type) const {
    const auto places = places_of(type);
    return places.empty() ? Value() : event_at(*metadata_.named(type), places.front());
}

Value Chunk::constant(const Type& type, std::uint64_t key) const {
    Pool& pool = pools_[type.index];
    if (!pool.stretches.empty()) {
        for (auto [at, count] : std::exchange(pool.stretches, {})) {
            for (; count > 0; --count) {
                const std::uint64_t its_key = at.varint();
                pool.places.emplace_back(its_key, static_cast<std::uint32_t>(at.rest().data() - bytes_.data()));
                skip(at, type);
            }
        }
        std::ranges::sort(pool.places);
    }
    const auto found = std::ranges::lower_bound(pool.places, std::pair(key, std::uint32_t{0}));
    if (found == pool.places.end() || found->first != key) return {};
    return {*this, type, Cursor(bytes_.substr(found->second))};
}

}  // namespace gctap::hotspot::jfr

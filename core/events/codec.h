// Events to and from the bytes of gctap/wire.h.
#pragma once

#include <gctap/events.hpp>
#include <memory>
#include <vector>

namespace gctap {

/// Appends the event's bytes to `out`.
void encode(const gctap_event& event, std::string& out);

void append_varint(std::string& out, std::uint64_t value);
std::optional<std::uint64_t> eat_varint(std::string_view& bytes);

/// The cycle that an event belongs to, if any.
std::optional<std::int64_t> cycle_of(const gctap_event& event);

/// Trusts nothing in the bytes. What it returns has valid UTF-8 and figures small enough to add.
class Decoder {
public:
    /// The event, which lives until the next call; null if the bytes are malformed or the hook is unknown.
    gctap_event* decode(std::uint32_t hook, std::string_view bytes);

private:
    struct Reader;
    void* allocate(std::size_t size);

    std::vector<std::vector<std::uint64_t>> blocks_;
    std::size_t used_ = 0;  ///< words of the last block
};

/// An event with storage of its own.
template <Event E>
class Kept {
public:
    explicit Kept(const E& event) {
        std::string bytes;
        encode(event.raw.event, bytes);
        if (gctap_event* copy = decoder_.decode(E::hook, bytes)) event_ = event_cast<E>(*copy);
    }
    Kept(Kept&&) noexcept = default;
    Kept& operator=(Kept&&) noexcept = default;

    E& operator*() { return event_; }
    const E& operator*() const { return event_; }
    E* operator->() { return &event_; }
    const E* operator->() const { return &event_; }

private:
    Decoder decoder_;
    E event_;
};

}  // namespace gctap

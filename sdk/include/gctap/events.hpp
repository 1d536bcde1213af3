// The events of events.h as C++ classes. `pause.cause()` reads a field; `pause.cause("x")` sets it and chains.
// Like the structs they wrap, they own nothing: text and lists must outlive the event.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "events.h"

namespace gctap {

using Ns = std::chrono::nanoseconds;

/// A view of a list field.
template <class T>
class List {
public:
    class Iterator {
    public:
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using reference = const T&;
        using pointer = const T*;
        using iterator_category = std::forward_iterator_tag;

        Iterator() = default;
        Iterator(const void* at, std::size_t stride) : at_(static_cast<const char*>(at)), stride_(stride) {}
        const T& operator*() const { return *operator->(); }
        const T* operator->() const { return reinterpret_cast<const T*>(at_); }
        Iterator& operator++() {
            at_ += stride_;
            return *this;
        }
        Iterator operator++(int) {
            const Iterator before = *this;
            ++*this;
            return before;
        }
        bool operator==(const Iterator& other) const { return at_ == other.at_; }

    private:
        const char* at_ = nullptr;
        std::size_t stride_ = 0;
    };

    explicit List(const gctap_list& list) : list_(list) {}
    std::size_t size() const { return list_.count; }
    bool empty() const { return list_.count == 0; }
    const T& operator[](std::size_t index) const { return *GCTAP_AT(T, list_, index); }
    Iterator begin() const { return {list_.items, list_.stride}; }
    Iterator end() const { return {gctap_list_at(&list_, list_.count), list_.stride}; }

private:
    gctap_list list_;
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

#define GCTAP_CPP_VALUE(CONSTANT, name, number) name = (number),
#define GCTAP_CPP_VALUE_NAME(CONSTANT, name, number) case (number): return #name;
#define GCTAP_CPP_ENUM_TYPE(Type) \
    enum class Type : std::int64_t { GCTAP_VALUES_##Type(GCTAP_CPP_VALUE) }; \
    constexpr std::string_view name_of(Type value) { \
        switch (static_cast<std::int64_t>(value)) { \
            GCTAP_VALUES_##Type(GCTAP_CPP_VALUE_NAME) \
            default: return "unknown"; \
        } \
    }
GCTAP_ENUMS(GCTAP_CPP_ENUM_TYPE)

#define GCTAP_CPP_DETAIL(name, CONSTANT, number) name = (number),
#define GCTAP_CPP_DETAIL_NAME(name, CONSTANT, number) case Detail::name: return #name;
enum class Detail { GCTAP_DETAILS(GCTAP_CPP_DETAIL) };
constexpr const char* name_of(Detail detail) {
    switch (detail) { GCTAP_DETAILS(GCTAP_CPP_DETAIL_NAME) }
    return "unknown";
}

#define GCTAP_CPP_ALWAYS(S, name, field, Type, unwrap) \
    Type name() const { return GCTAP_HAS(&raw, field) ? Type(raw.field) : Type(); } \
    S& name(Type value) { GCTAP_SET(&raw, field, unwrap); return *this; }
#define GCTAP_CPP_MAYBE(S, name, field, Type, unwrap) \
    std::optional<Type> name() const { \
        return GCTAP_HAS(&raw, field) ? std::optional<Type>(raw.field) : std::nullopt; \
    } \
    S& name(std::optional<Type> value) { if (value) GCTAP_SET(&raw, field, unwrap); return *this; }
#define GCTAP_CPP_PLAIN(S, name, Type) \
    Type name() const { return static_cast<Type>(GCTAP_HAS(&raw, name) ? raw.name : 0); } \
    S& name(Type value) { \
        raw.name = static_cast<std::int64_t>(value); \
        if (raw.name != 0) gctap_mark(&raw.present, &raw.name); \
        return *this; \
    }
#define GCTAP_CPP_ID(S, name, Type) GCTAP_CPP_ALWAYS(S, name, name, std::int64_t, value)
#define GCTAP_CPP_SPAN(S, name, Type) GCTAP_CPP_ALWAYS(S, name, name##_ns, Ns, value.count())
#define GCTAP_CPP_INT(S, name, Type) GCTAP_CPP_MAYBE(S, name, name, std::int64_t, *value)
#define GCTAP_CPP_REAL(S, name, Type) GCTAP_CPP_MAYBE(S, name, name, double, *value)
#define GCTAP_CPP_NS(S, name, Type) GCTAP_CPP_MAYBE(S, name, name##_ns, Ns, value->count())
#define GCTAP_CPP_FLAG(S, name, Type) GCTAP_CPP_PLAIN(S, name, bool)
#define GCTAP_CPP_ENUM(S, name, Type) GCTAP_CPP_PLAIN(S, name, Type)
#define GCTAP_CPP_TEXT(S, name, Type) \
    std::string_view name() const { return GCTAP_HAS(&raw, name) ? raw.name : ""; } \
    S& name(const char* value) { if (*value != 0) GCTAP_SET(&raw, name, value); return *this; } \
    S& name(const std::string& value) { return name(value.c_str()); }
#define GCTAP_CPP_LIST(S, name, Type) \
    List<Type> name() const { return List<Type>(GCTAP_HAS(&raw, name) ? raw.name : gctap_list{}); } \
    S& name(std::span<const Type> list) { GCTAP_SET_LIST(&raw, name, list.data(), list.size()); return *this; }
#define GCTAP_CPP_FIELD(S, KIND, name, Type) GCTAP_CPP_##KIND(S, name, Type)

#define GCTAP_CPP_BLANK_TEXT(name) raw.name = "";
#define GCTAP_CPP_BLANK_ID(name)
#define GCTAP_CPP_BLANK_INT(name)
#define GCTAP_CPP_BLANK_REAL(name)
#define GCTAP_CPP_BLANK_SPAN(name)
#define GCTAP_CPP_BLANK_NS(name)
#define GCTAP_CPP_BLANK_FLAG(name)
#define GCTAP_CPP_BLANK_ENUM(name)
#define GCTAP_CPP_BLANK_LIST(name)
#define GCTAP_CPP_BLANK(S, KIND, name, Type) GCTAP_CPP_BLANK_##KIND(name)

#define GCTAP_CPP_RECORD(c_name, Class) \
    struct Class { \
        gctap_##c_name raw{}; \
        Class() { GCTAP_FIELDS_##c_name(GCTAP_CPP_BLANK, ) } \
        GCTAP_FIELDS_##c_name(GCTAP_CPP_FIELD, Class) \
    };
GCTAP_RECORDS(GCTAP_CPP_RECORD)

struct ProcessStart;

#define GCTAP_CPP_EVENT(c_name, Class, CONSTANT, number) \
    struct Class { \
        static constexpr const char* hook_name = #c_name; \
        static constexpr std::uint32_t hook = (number); \
        gctap_##c_name raw{}; \
        explicit Class(Ns time = {}) { \
            raw.event = {sizeof raw, hook, time.count(), nullptr}; \
            GCTAP_FIELDS_##c_name(GCTAP_CPP_BLANK, ) \
        } \
        Ns time() const { return Ns(raw.event.time_ns); } \
        const ProcessStart& process() const { return *reinterpret_cast<const ProcessStart*>(raw.event.process); } \
        GCTAP_FIELDS_##c_name(GCTAP_CPP_FIELD, Class) \
    };
GCTAP_HOOKS(GCTAP_CPP_EVENT)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/// Any of the event classes.
template <class E>
concept Event = requires(const E& event) {
    event.raw.event;
};

/// The event class behind a C header whose hook is `E::hook`.
template <Event E>
const E& event_cast(const gctap_event& event) {
    return reinterpret_cast<const E&>(event);
}

/// A stretch of a process's time.
struct Interval {
    Ns from{};
    Ns to{};
    Ns length() const { return to - from; }
};

/// The GC work of a pause.
inline Interval work_of(const PauseEnd& pause) { return {pause.time() - pause.duration(), pause.time()}; }

/// All the time that a pause or a stop kept the program still, as far as it is known.
inline Interval standstill_of(const PauseEnd& pause) {
    const Ns from = pause.stopped_from().value_or(work_of(pause).from - pause.time_to_stop().value_or(Ns{}));
    return {from, pause.stopped() ? from + *pause.stopped() : pause.time()};
}
inline Interval standstill_of(const Stop& stop) { return {stop.time() - stop.duration(), stop.time()}; }

}  // namespace gctap

// Options, declared as constants: `static constexpr gctap::Option limit{"limit", 10ms, "Help text"};`
// The default's type is the option's: bool, an integer, double, a duration, Bytes, text, or durations(...).
#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <vector>

#include "events.hpp"
#include "plugin.h"

namespace gctap {

/// A size, which users write as "20MB".
struct Bytes {
    std::int64_t count = 0;
};

/// The default of a list of durations. Keep it in a static constant of its own, as the option points to it.
template <class... Durations>
constexpr std::array<std::int64_t, sizeof...(Durations)> durations(Durations... values) {
    return {Ns(values).count()...};
}

/// Stands for the default of an option that has none; Host::get then gives a std::optional<T>.
template <class T>
inline constexpr std::optional<T> unset{};

namespace internal {

// One overload for each type of option: its GCTAP_OPTION_ value with the default, and how a value is read back.
struct Typed {
    std::uint32_t type;
    gctap_value value{};
    std::uint32_t flags = 0;
};
constexpr gctap_value number(std::int64_t value) { return {value, 0, nullptr, {}}; }

template <std::same_as<bool> T>
constexpr Typed typed(T value) {
    return {GCTAP_OPTION_BOOL, number(value ? 1 : 0)};
}
template <std::signed_integral T>
constexpr Typed typed(T value) {
    return {GCTAP_OPTION_INT, number(value)};
}
constexpr Typed typed(double value) { return {GCTAP_OPTION_REAL, {0, value, nullptr, {}}}; }
constexpr Typed typed(Ns value) { return {GCTAP_OPTION_DURATION, number(value.count())}; }
constexpr Typed typed(Bytes value) { return {GCTAP_OPTION_SIZE, number(value.count)}; }
constexpr Typed typed(const char* value) { return {GCTAP_OPTION_TEXT, {0, 0, value, {}}}; }
template <std::size_t N>
constexpr Typed typed(const std::array<std::int64_t, N>& value) {
    return {GCTAP_OPTION_DURATIONS, {0, 0, nullptr, GCTAP_LIST(value.data(), N)}};
}
template <class T>
constexpr Typed typed(const std::optional<T>& /*unset*/) {
    if constexpr (std::same_as<T, std::string>) {
        return {GCTAP_OPTION_TEXT, {}, GCTAP_OPTION_NO_DEFAULT};
    } else {
        return {typed(T{}).type, {}, GCTAP_OPTION_NO_DEFAULT};
    }
}

template <class T>
struct Reader {
    static T read(const gctap_value* value) {
        if constexpr (std::same_as<T, double>) {
            return value->real;
        } else if constexpr (std::same_as<T, std::string>) {
            return value->text;
        } else if constexpr (std::same_as<T, std::vector<Ns>>) {
            std::vector<Ns> all;
            for (const std::int64_t count : List<std::int64_t>(value->numbers)) all.emplace_back(count);
            return all;
        } else if constexpr (std::same_as<T, bool>) {
            return value->number != 0;
        } else {
            return T{value->number};
        }
    }
};
template <class T>
struct Reader<std::optional<T>> {
    static std::optional<T> read(const gctap_value* value) {
        return value != nullptr ? std::optional<T>(Reader<T>::read(value)) : std::nullopt;
    }
};

}  // namespace internal

template <class T>
struct Option {
    gctap_option raw{};

    template <class Default>
    constexpr Option(const char* name, const Default& value, const char* help) {
        const internal::Typed typed = internal::typed(value);
        raw = {name, help, typed.type, typed.flags, typed.value, nullptr, 0, 0};
    }

    /// The same text option, allowing only these values: "a|b|c".
    constexpr Option one_of(const char* choices) const {
        Option option = *this;
        option.raw.choices = choices;
        return option;
    }

    /// The same option, with limits: nanoseconds for durations, bytes for sizes.
    constexpr Option between(double minimum, double maximum) const {
        Option option = *this;
        option.raw.flags |= GCTAP_OPTION_BOUNDED;
        option.raw.minimum = minimum;
        option.raw.maximum = maximum;
        return option;
    }
};

template <std::same_as<bool> T>
Option(const char*, T, const char*) -> Option<bool>;
template <std::signed_integral T>
Option(const char*, T, const char*) -> Option<std::int64_t>;
Option(const char*, double, const char*)->Option<double>;
template <class Rep, class Period>
Option(const char*, std::chrono::duration<Rep, Period>, const char*) -> Option<Ns>;
Option(const char*, Bytes, const char*)->Option<Bytes>;
Option(const char*, const char*, const char*)->Option<std::string>;
template <std::size_t N>
Option(const char*, std::array<std::int64_t, N>, const char*) -> Option<std::vector<Ns>>;
template <class T>
Option(const char*, std::optional<T>, const char*) -> Option<std::optional<T>>;

}  // namespace gctap

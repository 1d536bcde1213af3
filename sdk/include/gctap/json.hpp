// A JSON object, written as it is built. Unknown values (empty optionals, empty text, NaN) are left out.
#pragma once

#include <cmath>
#include <concepts>
#include <vector>

#include "text.hpp"

namespace gctap {

class Json {
public:
    Json& add(std::string_view key, std::string_view text) {
        if (text.empty()) return *this;
        begin(key) += '"';
        append_escaped(members_, GCTAP_FOR_JSON, text);
        members_ += '"';
        return *this;
    }

    template <std::integral T>
    Json& add(std::string_view key, T value) {
        if constexpr (std::same_as<T, bool>) {
            begin(key) += value ? "true" : "false";
        } else {
            begin(key) += std::to_string(value);
        }
        return *this;
    }

    /// With three decimals.
    Json& add(std::string_view key, double value) {
        if (std::isfinite(value)) begin(key) += fixed(value, 3);
        return *this;
    }

    /// In milliseconds, so end the key in "_ms".
    Json& add(std::string_view key, Ns duration) { return add(key, in_ms(duration)); }

    Json& add(std::string_view key, const Json& object) {
        begin(key) += object.str();
        return *this;
    }

    Json& add(std::string_view key, const std::vector<Json>& objects) {
        begin(key) += '[';
        for (const Json& object : objects) {
            if (&object != objects.data()) members_ += ',';
            members_ += object.str();
        }
        members_ += ']';
        return *this;
    }

    /// A list of strings. An empty list, and empty strings in it, are kept.
    Json& add_texts(std::string_view key, const std::vector<std::string>& texts) {
        begin(key) += '[';
        for (const std::string& text : texts) {
            members_ += &text != texts.data() ? ",\"" : "\"";
            append_escaped(members_, GCTAP_FOR_JSON, text);
            members_ += '"';
        }
        members_ += ']';
        return *this;
    }

    bool empty() const { return members_.empty(); }

    template <class T>
    Json& add(std::string_view key, const std::optional<T>& value) {
        return value ? add(key, *value) : *this;
    }

    std::string str() const { return "{" + members_ + "}"; }

private:
    std::string& begin(std::string_view key) {
        members_ += members_.empty() ? "\"" : ",\"";
        append_escaped(members_, GCTAP_FOR_JSON, key);
        return members_ += "\":";
    }

    std::string members_;
};

}  // namespace gctap

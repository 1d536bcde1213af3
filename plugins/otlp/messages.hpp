// OTLP's messages, in protobuf. Each request that is made here has one resource, and two of them end to end are one
// request with both.
#pragma once

#include <variant>

#include "metrics.hpp"

namespace otlp {

class Attributes {
public:
    using Value = std::variant<std::string, std::int64_t, double, bool>;

    /// Empty text, like any unknown value, is left out.
    Attributes& set(const std::string& key, std::string_view text) {
        if (!text.empty()) all_[key] = std::string(text);
        return *this;
    }
    Attributes& set(const std::string& key, std::optional<std::int64_t> number) {
        if (number) all_[key] = *number;
        return *this;
    }
    /// In seconds.
    Attributes& set(const std::string& key, std::optional<Ns> duration) {
        if (duration) all_[key] = gctap::in_seconds(*duration);
        return *this;
    }
    Attributes& set_flag(const std::string& key, bool flag) {
        all_[key] = flag;
        return *this;
    }

    const std::map<std::string, Value>& all() const { return all_; }

private:
    std::map<std::string, Value> all_;
};

enum class Severity { warn = 13, error = 17 };

struct LogRecord {
    const char* event_name;
    Ns time;  ///< since 1970, as is the next
    Ns observed;
    Severity severity;
    std::string body;
    Attributes attributes;
};

std::string resource_message(const Attributes& attributes);

/// Times are since 1970. With `delta_from`, counters and histograms hold only what has happened since then.
std::string metrics_request(const std::string& resource, const Metrics& metrics, gctap::Interval whole,
                            std::optional<Ns> delta_from = {});
std::string logs_request(const std::string& resource, const LogRecord& record);

/// What a collector says of a request. A body that is not what OTLP prescribes says nothing.
struct Remark {
    std::int64_t rejected = 0;
    std::string message;
};
Remark partial_success_in(std::string_view body);
std::string status_message_in(std::string_view body);

}  // namespace otlp

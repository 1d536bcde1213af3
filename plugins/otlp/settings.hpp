// What the standard OTEL_* variables ask for.
#pragma once

#include <gctap/events.hpp>
#include <map>
#include <vector>

namespace otlp {

using gctap::Ns;
using namespace std::chrono_literals;

/// Where and how one signal, metrics or logs, is sent.
struct Destination {
    std::string url;
    std::string origin;  ///< the scheme, host and port, which is all of the URL that may be shown
    std::map<std::string, std::string> headers;
    std::vector<std::string> secrets;  ///< to keep out of what a collector's message repeats
    std::string certificate;
    std::string client_certificate;
    std::string client_key;
    bool gzip = false;
    Ns timeout = 10s;
    Ns delay = 1s;  ///< for which an item waits for others to share its request
    std::size_t most_queued = SIZE_MAX;
    std::size_t most_in_request = 512;
};

struct Settings {
    std::optional<Destination> metrics;
    std::optional<Destination> logs;
    Ns interval = 60s;
    bool delta = false;
    std::map<std::string, std::string> resource;
    std::vector<std::string> notes;  ///< for the user, on what is not followed; they hold no secret
};

/// `endpoint` is the plugin's option. Throws std::runtime_error if that is no URL.
Settings read_settings(const std::optional<std::string>& endpoint);

}  // namespace otlp

#include "settings.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <stdexcept>

namespace otlp {
namespace {

constexpr std::string_view prefix = "OTEL_EXPORTER_OTLP_";

std::string trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return std::string(text.substr(0, text.find_last_not_of(blanks) + 1));
}

std::string lower_case(std::string text) {
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
}

/// Leaves out the parts that are blank.
std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    for (std::size_t from = 0, to = 0; from < text.size(); from = to + 1) {
        to = std::min(text.find(separator, from), text.size());
        if (std::string part = trimmed(text.substr(from, to - from)); !part.empty()) parts.push_back(std::move(part));
    }
    return parts;
}

std::string percent_decoded(const std::string& text) {
    int size = 0;
    const std::unique_ptr<char, void (*)(void*)> bytes(curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
    return bytes ? std::string(bytes.get(), size) : "";
}

/// Of "name=value", with both percent-decoded.
std::optional<std::pair<std::string, std::string>> pair_in(std::string_view entry) {
    const std::size_t equals = entry.find('=');
    if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
    return std::pair(percent_decoded(trimmed(entry.substr(0, equals))),
                     percent_decoded(trimmed(entry.substr(equals + 1))));
}

bool is_header(const std::string& name, const std::string& value) {
    constexpr std::string_view of_token = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
    return lower_case(name).find_first_not_of(of_token) == std::string::npos &&
           std::ranges::none_of(value, [](unsigned char c) { return c < ' ' && c != '\t'; });
}

/// Nothing unless `text` is a URL of HTTP or HTTPS. `path` is added to the one that it has.
std::optional<Destination> destination_at(const std::string& text, std::string_view path) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
    const auto part = [&](CURLUPart which, unsigned flags = 0) {
        char* found = nullptr;
        curl_url_get(url.get(), which, &found, flags);
        const std::unique_ptr<char, void (*)(void*)> owned(found, curl_free);
        return std::string(found != nullptr ? found : "");
    };
    if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") return std::nullopt;
    if (const std::string base = part(CURLUPART_PATH); !path.empty()) {
        curl_url_set(url.get(), CURLUPART_PATH,
                     fmt::format("{}{}{}", base, base.ends_with('/') ? "" : "/", path).c_str(), 0);
    }
    return Destination{
        .url = part(CURLUPART_URL),
        .origin = fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT, CURLU_DEFAULT_PORT)),
        .secrets = {part(CURLUPART_USER), part(CURLUPART_PASSWORD), part(CURLUPART_QUERY)}};
}

/// One that is empty counts as unset.
struct Variable {
    explicit Variable(std::string its_name) : name(std::move(its_name)) {
        if (const char* text = std::getenv(name.c_str())) value = trimmed(text);
    }
    std::string name;
    std::string value;
};

/// The exporter's variable for this signal alone if that is set, and else the one for all signals.
Variable exporter_variable(std::string_view signal, std::string_view name) {
    Variable own(fmt::format("{}{}_{}", prefix, signal, name));
    return own.value.empty() ? Variable(fmt::format("{}{}", prefix, name)) : own;
}

class Reading {
public:
    explicit Reading(const std::optional<std::string>& endpoint) : endpoint_(endpoint) {
        if (endpoint && !destination_at(*endpoint, ""))
            throw std::runtime_error("its endpoint must be a URL that begins with http:// or https://");
        if (choice(Variable("OTEL_SDK_DISABLED"), {"false", "true"}) == "true") {
            note("OTEL_SDK_DISABLED is true, so nothing is sent");
            return;
        }
        settings.metrics = destination_of("METRICS");
        settings.logs = destination_of("LOGS");
        if (!settings.metrics && !settings.logs && settings.notes.empty())
            note("nothing is sent until the option endpoint or OTEL_EXPORTER_OTLP_ENDPOINT names a collector");
        read_metrics();
        if (settings.logs) read_batching(*settings.logs);
        read_resource();
    }

    Settings settings;

private:
    void note(const std::string& text) {
        if (std::ranges::count(settings.notes, text) == 0) settings.notes.push_back(text);
    }

    /// The first of `known` is the default.
    std::string choice(const Variable& variable, std::initializer_list<std::string_view> known) {
        std::string value = lower_case(variable.value);
        if (std::ranges::count(known, value) > 0) return value;
        if (!value.empty())
            note(fmt::format("{} has a value that is not supported, so it is taken as {}", variable.name,
                             *known.begin()));
        return std::string(*known.begin());
    }

    std::optional<std::int32_t> number(const Variable& variable, std::int32_t least) {
        const std::string& text = variable.value;
        std::int32_t value = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error == std::errc{} && end == text.data() + text.size() && value >= least) return value;
        if (!text.empty())
            note(fmt::format("{} is ignored, as it is not a whole number from {} up", variable.name, least));
        return std::nullopt;
    }

    /// A timeout of 0 means none.
    std::optional<Ns> timeout(const Variable& variable) {
        const auto count = number(variable, 0);
        return count ? std::optional<Ns>(*count > 0 ? *count * 1ms : 24h) : std::nullopt;
    }

    std::optional<Destination> destination_of(const std::string& signal) {
        const Variable exporters("OTEL_" + signal + "_EXPORTER");
        const std::string lower = lower_case(signal);
        if (!exporters.value.empty() && std::ranges::count(split(lower_case(exporters.value), ','), "otlp") == 0) {
            note(fmt::format("{} does not name otlp, so no {} are sent", exporters.name, lower));
            return std::nullopt;
        }
        const Variable given = exporter_variable(signal, "ENDPOINT");
        const std::string path = "v1/" + lower;
        auto found = destination_at(given.value, given.name.find(signal) != std::string::npos ? "" : path);
        const Variable protocol = exporter_variable(signal, "PROTOCOL");
        if (endpoint_) {
            // Under `gctap run` the variables are the program's too, and its credentials are for its own collector.
            auto own = destination_at(*endpoint_, path);
            if (!given.value.empty() && (!found || !own || found->origin != own->origin)) {
                note(
                    fmt::format("{} names another collector than the option endpoint, so the headers and other "
                                "settings for that one are not used",
                                given.name));
                return own;
            }
            found = own;
        } else if (!given.value.empty() && lower_case(protocol.value) == "grpc") {
            note(
                fmt::format("{} is grpc, which gctap does not speak; give the collector's port for HTTP in the option "
                            "endpoint",
                            protocol.name));
            return std::nullopt;
        } else if (!given.value.empty() && !found) {
            note(fmt::format("{} is ignored, as it is not a URL that begins with http:// or https://", given.name));
        }
        if (!found) return std::nullopt;
        choice(protocol, {"http/protobuf"});
        read_transport(*found, signal);
        return found;
    }

    void read_transport(Destination& to, std::string_view signal) {
        to.certificate = exporter_variable(signal, "CERTIFICATE").value;
        to.client_certificate = exporter_variable(signal, "CLIENT_CERTIFICATE").value;
        to.client_key = exporter_variable(signal, "CLIENT_KEY").value;
        to.gzip = choice(exporter_variable(signal, "COMPRESSION"), {"none", "gzip"}) == "gzip";
        to.timeout = timeout(exporter_variable(signal, "TIMEOUT")).value_or(to.timeout);
        const Variable headers = exporter_variable(signal, "HEADERS");
        int position = 0;
        for (const std::string& entry : split(headers.value, ',')) {
            ++position;
            const auto header = pair_in(entry);
            if (!header || !is_header(header->first, header->second)) {
                note(fmt::format("entry {} of {} is left out, as it is not a header's NAME=VALUE", position,
                                 headers.name));
                continue;
            }
            to.headers[lower_case(header->first)] = header->second;
            std::ranges::move(split(header->second, ' '), std::back_inserter(to.secrets));
        }
    }

    void read_metrics() {
        if (const auto count = number(Variable("OTEL_METRIC_EXPORT_INTERVAL"), 10)) settings.interval = *count * 1ms;
        if (!settings.metrics) return;
        Ns& longest = settings.metrics->timeout;
        longest = std::min(longest, timeout(Variable("OTEL_METRIC_EXPORT_TIMEOUT")).value_or(longest));
        const Variable temporality("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE");
        settings.delta = choice(temporality, {"cumulative", "delta", "lowmemory"}) != "cumulative";
        choice(Variable("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION"), {"explicit_bucket_histogram"});
    }

    void read_batching(Destination& to) {
        if (const auto count = number(Variable("OTEL_BLRP_SCHEDULE_DELAY"), 0)) to.delay = *count * 1ms;
        to.timeout = std::min(to.timeout, timeout(Variable("OTEL_BLRP_EXPORT_TIMEOUT")).value_or(to.timeout));
        to.most_queued = number(Variable("OTEL_BLRP_MAX_QUEUE_SIZE"), 1).value_or(2048);
        const std::size_t batch = number(Variable("OTEL_BLRP_MAX_EXPORT_BATCH_SIZE"), 1).value_or(512);
        to.most_in_request = std::min(batch, to.most_queued);
    }

    void read_resource() {
        for (const std::string& entry : split(Variable("OTEL_RESOURCE_ATTRIBUTES").value, ',')) {
            const auto attribute = pair_in(entry);
            if (!attribute) {
                note("OTEL_RESOURCE_ATTRIBUTES is ignored, as it is not a list of NAME=VALUE");
                settings.resource.clear();
                break;
            }
            settings.resource[attribute->first] = attribute->second;
        }
        if (const Variable name("OTEL_SERVICE_NAME"); !name.value.empty())
            settings.resource["service.name"] = name.value;
    }

    std::optional<std::string> endpoint_;
};

}  // namespace

Settings read_settings(const std::optional<std::string>& endpoint) { return Reading(endpoint).settings; }

}  // namespace otlp

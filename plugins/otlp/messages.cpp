#include "messages.hpp"

#include <iconv.h>

#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace otlp {
namespace {

using Writer = protozero::pbf_writer;

// The numbers of the fields, by message. Metrics and logs have the same ones, down to their scopes' lists.
// clang-format off
namespace request { enum { resources = 1 }; }
namespace of_resource { enum { resource = 1, scopes = 2 }; }
namespace resource { enum { attributes = 1 }; }
namespace of_scope { enum { scope = 1, items = 2 }; }
namespace scope { enum { name = 1, version = 2 }; }
namespace key_value { enum { key = 1, value = 2 }; }
namespace any_value { enum { text = 1, flag = 2, integer = 3, real = 4 }; }
namespace metric { enum { name = 1, description = 2, unit = 3, sum = 7, histogram = 9 }; }
namespace data { enum { points = 1, temporality = 2, is_monotonic = 3 }; }
namespace temporality { enum { delta = 1, cumulative = 2 }; }
namespace point { enum { start_time = 2, time = 3 }; }
namespace number_point { enum { as_double = 4, as_int = 6, attributes = 7 }; }
namespace histogram_point { enum { count = 4, sum = 5, buckets = 6, bounds = 7, attributes = 9, min = 11, max = 12 }; }
namespace log_record { enum { time = 1, severity = 2, severity_text = 3, body = 5, attributes = 6, observed = 11, event_name = 12 }; }
namespace response { enum { partial_success = 1 }; }
namespace partial_success { enum { rejected = 1, message = 2 }; }
namespace status { enum { message = 2 }; }
// clang-format on

/// A receiver refuses a whole request for one byte that is not UTF-8, so each of those becomes a question mark.
std::string valid_text(std::string_view given) {
    constexpr std::size_t longest = 8192;
    std::string text(given.substr(0, longest));
    if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
    iconv_t check = iconv_open("WCHAR_T", "UTF-8");
    std::string unused(4 * text.size() + 4, '\0');
    char* in = text.data();
    char* out = unused.data();
    std::size_t left = text.size();
    std::size_t room = unused.size();
    for (; left > 0 && iconv(check, &in, &left, &out, &room) == static_cast<std::size_t>(-1); --left) *in++ = '?';
    iconv_close(check);
    return text;
}

void write_value(Writer& parent, int field, const Attributes::Value& value) {
    Writer out(parent, field);
    if (const auto* text = std::get_if<std::string>(&value)) out.add_string(any_value::text, valid_text(*text));
    if (const auto* flag = std::get_if<bool>(&value)) out.add_bool(any_value::flag, *flag);
    if (const auto* integer = std::get_if<std::int64_t>(&value)) out.add_int64(any_value::integer, *integer);
    if (const auto* real = std::get_if<double>(&value)) out.add_double(any_value::real, *real);
}

void write_attributes(Writer& parent, int field, const Attributes& attributes) {
    for (const auto& [key, value] : attributes.all()) {
        Writer out(parent, field);
        out.add_string(key_value::key, valid_text(key));
        write_value(out, key_value::value, value);
    }
}

std::string request_of(const std::string& resource, const auto& write_items) {
    std::string bytes;
    {
        Writer whole(bytes);
        Writer resources(whole, request::resources);
        resources.add_message(of_resource::resource, resource);
        Writer scopes(resources, of_resource::scopes);
        {
            Writer out(scopes, of_scope::scope);
            out.add_string(scope::name, "gctap");
            out.add_string(scope::version, PLUGIN_VERSION);
        }
        write_items(scopes);
    }
    bytes.shrink_to_fit();
    return bytes;
}

Attributes attributes_of(const Instrument& instrument, const Metrics::Values& values) {
    Attributes attributes;
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (values[index].empty()) continue;
        if (instrument.attributes_are_numbers) {
            attributes.set(instrument.attributes[index], std::stoll(values[index]));
        } else {
            attributes.set(instrument.attributes[index], values[index]);
        }
    }
    return attributes;
}

void write_point(Writer& parent, const Instrument& instrument, const Attributes& attributes, const Point& figures,
                 gctap::Interval period) {
    Writer out(parent, data::points);
    out.add_fixed64(point::start_time, period.from.count());
    out.add_fixed64(point::time, period.to.count());
    if (instrument.kind != Kind::histogram) {
        write_attributes(out, number_point::attributes, attributes);
        if (instrument.unit == "s")
            return out.add_double(number_point::as_double, gctap::in_seconds(Ns(figures.value)));
        return out.add_sfixed64(number_point::as_int, figures.value);
    }
    const std::vector<std::uint64_t>& buckets = figures.buckets;
    write_attributes(out, histogram_point::attributes, attributes);
    out.add_fixed64(histogram_point::count, std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0}));
    out.add_double(histogram_point::sum, gctap::in_seconds(Ns(figures.value)));
    out.add_packed_fixed64(histogram_point::buckets, buckets.begin(), buckets.end());
    out.add_packed_double(histogram_point::bounds, instrument.bounds.begin(), instrument.bounds.end());
    out.add_double(histogram_point::min, gctap::in_seconds(figures.least));
    out.add_double(histogram_point::max, gctap::in_seconds(figures.most));
}

void write_metric(Writer& parent, const Metrics::Series& series, gctap::Interval period, bool delta) {
    const Instrument& instrument = *series.instrument;
    Writer out(parent, of_scope::items);
    out.add_string(metric::name, instrument.name);
    out.add_string(metric::description, instrument.description);
    out.add_string(metric::unit, instrument.unit.data(), instrument.unit.size());
    Writer points(out, instrument.kind == Kind::histogram ? metric::histogram : metric::sum);
    for (const auto& [values, figures] : series.points)
        write_point(points, instrument, attributes_of(instrument, values), figures, period);
    if (series.overflow)
        write_point(points, instrument, Attributes().set_flag("otel.metric.overflow", true), *series.overflow, period);
    points.add_enum(data::temporality, delta ? temporality::delta : temporality::cumulative);
    if (instrument.kind == Kind::counter) points.add_bool(data::is_monotonic, true);
}

std::string_view bytes_in(std::string_view message, int field) {
    protozero::pbf_reader reader(message.data(), message.size());
    if (!reader.next(field, protozero::pbf_wire_type::length_delimited)) return {};
    const protozero::data_view bytes = reader.get_view();
    return {bytes.data(), bytes.size()};
}

}  // namespace

std::string resource_message(const Attributes& attributes) {
    std::string bytes;
    Writer out(bytes);
    write_attributes(out, resource::attributes, attributes);
    return bytes;
}

std::string metrics_request(const std::string& resource, const Metrics& metrics, gctap::Interval whole,
                            std::optional<Ns> delta_from) {
    return request_of(resource, [&](Writer& out) {
        for (const auto& [name, series] : metrics.all()) {
            const bool delta = delta_from && series.instrument->kind != Kind::up_down_counter;
            write_metric(out, series, {delta ? *delta_from : whole.from, whole.to}, delta);
        }
    });
}

std::string logs_request(const std::string& resource, const LogRecord& record) {
    return request_of(resource, [&](Writer& parent) {
        Writer out(parent, of_scope::items);
        out.add_fixed64(log_record::time, record.time.count());
        out.add_fixed64(log_record::observed, record.observed.count());
        out.add_enum(log_record::severity, static_cast<int>(record.severity));
        out.add_string(log_record::severity_text, record.severity == Severity::error ? "ERROR" : "WARN");
        out.add_string(log_record::event_name, record.event_name);
        write_value(out, log_record::body, record.body);
        write_attributes(out, log_record::attributes, record.attributes);
    });
}

Remark partial_success_in(std::string_view body) try {
    const std::string_view partial = bytes_in(body, response::partial_success);
    protozero::pbf_reader reader(partial.data(), partial.size());
    const bool rejects = reader.next(partial_success::rejected, protozero::pbf_wire_type::varint);
    return {rejects ? reader.get_int64() : 0, std::string(bytes_in(partial, partial_success::message))};
} catch (const protozero::exception&) {
    return {};
}

std::string status_message_in(std::string_view body) try {
    return std::string(bytes_in(body, status::message));
} catch (const protozero::exception&) {
    return {};
}

}  // namespace otlp

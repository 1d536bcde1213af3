#include <arpa/inet.h>
#include <fmt/core.h>
#include <prometheus/exposer.h>
#include <prometheus/text_serializer.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <gctap/plugin.hpp>

#include "run_metrics.hpp"

namespace exporter {

struct Address {
    std::string host;
    std::uint16_t port = 0;
};

/// The server would take a port alone to mean every interface, and a comma to begin another address.
static Address parse_address(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    Address address{colon == std::string::npos ? "" : text.substr(0, colon)};
    if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
    const char* end = text.data() + text.size();
    const auto port = std::from_chars(text.data() + (colon + 1), end, address.port);
    const bool v6 = address.host.starts_with('[') && address.host.ends_with(']');
    const std::string bare = v6 ? address.host.substr(1, address.host.size() - 2) : address.host;
    in6_addr ignored{};
    if (port.ec != std::errc() || port.ptr != end || inet_pton(v6 ? AF_INET6 : AF_INET, bare.c_str(), &ignored) != 1) {
        throw std::runtime_error(
            fmt::format("listen is \"{}\"; write a port, or a numeric address as in 127.0.0.1:9747, or none", text));
    }
    return address;
}

/// A reader sees the old file or the new one, never a part. Returns what went wrong.
static std::optional<std::string> replace_file(const std::string& path, const std::string& text) {
    std::string temporary = path + ".XXXXXX";
    const int fd = mkstemp(temporary.data());
    FILE* file = fd < 0 ? nullptr : fdopen(fd, "w");
    // The node exporter runs as another user.
    bool done = file != nullptr && fchmod(fd, 0644) == 0 && fwrite(text.data(), 1, text.size(), file) == text.size();
    done = file != nullptr && fclose(file) == 0 && done && rename(temporary.c_str(), path.c_str()) == 0;
    if (done) return std::nullopt;
    std::string problem = fmt::format("cannot write {}: {}", path, strerror(errno));
    if (fd >= 0) unlink(temporary.c_str());
    return problem;
}

class Exporter {
public:
    static constexpr auto instances = GCTAP_PER_RUN;
    static constexpr auto extension = "prom";
    static constexpr auto default_windows = durations(10ms, 100ms, 1s, 10s);
    static constexpr Option listen{"listen", unset<std::string>,
                                   "Where to serve /metrics: ADDRESS:PORT, a port of 127.0.0.1, or none. "
                                   "Without a textfile, 127.0.0.1:9747"};
    static constexpr Option textfile{"textfile", unset<std::string>, "A .prom file to keep up for the node exporter"};
    static constexpr auto interval =
        Option{"interval", 5s, "The time between samples of CPU time, and between textfiles"}.between(1e7, 3600e9);
    static constexpr Option period{"period", 60s, "MMU and GCU look back at least this far, and at most twice as far"};
    static constexpr Option windows{"windows", default_windows, "The windows of minimum mutator utilisation"};
    static constexpr auto max_processes =
        Option{"max_processes", 100, "The most running processes that get series of their own"}.between(0, 10'000);
    static constexpr auto keep_ended =
        Option{"keep_ended", 10, "How many of the processes that ended last keep their series"}.between(0, 10'000);

    explicit Exporter(Host& host)
        : host_(host),
          out_(host.output()),
          textfile_(host.get(textfile)),
          every_(host, host.get(interval)),
          metrics_(std::make_shared<RunMetrics>(RunMetrics::Settings{host.get(windows), host.get(period),
                                                                     static_cast<std::size_t>(host.get(max_processes)),
                                                                     static_cast<std::size_t>(host.get(keep_ended))})) {
        const std::string where = host.get(listen).value_or(textfile_ ? "none" : "127.0.0.1:9747");
        const auto address = where == "none" ? std::nullopt : std::optional(parse_address(where));
        if (host.trial()) return;
        if (address) serve(*address);
        if (!textfile_) return;
        if (const auto problem = replace_file(*textfile_, exposition())) throw std::runtime_error(*problem);
    }

    void on(const ProcessStart& start) {
        metrics_->add(start);
        running_.try_emplace(start.id(), every_).first->second.start(start.time());
        if (running_.size() == 1) refresh();
    }

    void on(const Unavailable& event) { metrics_->add(event); }
    void on(const PauseStart& event) { metrics_->add(event); }
    void on(const PauseEnd& event) { metrics_->add(event); }
    void on(const CycleEnd& event) { metrics_->add(event); }
    void on(const Stop& event) { metrics_->add(event); }
    void on(const Stall& event) { metrics_->add(event); }
    void on(const CpuSample& event) { metrics_->add(event); }
    void on(const Lost& event) { metrics_->add(event); }

    void on(const Tick& tick) {
        metrics_->add(tick);
        // Every process ticks, and one file holds them all, so the oldest sets its pace.
        const auto process = running_.find(tick.process().id());
        if (process->second.due(tick.time()) && process == running_.begin()) refresh();
    }

    void on(const ProcessEnd& end) {
        metrics_->add(end);
        const bool set_the_pace = running_.begin()->first == end.process().id();
        running_.erase(end.process().id());
        if (set_the_pace) refresh();
    }

    void on(const OutputClose& close) {
        if (!close.last()) return;
        if (out_.json()) {
            write_records();
        } else if (!server_ && !textfile_) {
            out_.write(exposition());
        }
    }

private:
    void serve(const Address& address) {
        try {
            server_.emplace(fmt::format("{}:{}", address.host, address.port));
        } catch (const std::exception&) {
            throw std::runtime_error(fmt::format(
                "cannot listen on {}:{}: the port is taken or forbidden, or the address is not this machine's; "
                "choose another with the option listen",
                address.host, address.port));
        }
        server_->RegisterCollectable(metrics_);
        host_.log(fmt::format("serving http://{}:{}/metrics", address.host, server_->GetListeningPorts().at(0)));
    }

    std::string exposition() const { return prometheus::TextSerializer().Serialize(metrics_->Collect()); }

    void refresh() {
        if (!textfile_) return;
        const auto problem = replace_file(*textfile_, exposition());
        if (problem && !failing_) host_.log(*problem + "; it will be tried again");
        failing_ = problem.has_value();
    }

    void write_records() const {
        for (const prometheus::MetricFamily& family : metrics_->Collect()) {
            for (const prometheus::ClientMetric& series : family.metric) {
                Json labels;
                for (const auto& label : series.label) labels.add(label.name, label.value);
                Json json = out_.record("metric").add("name", family.name).add("labels", labels);
                if (family.type == prometheus::MetricType::Histogram) {
                    json.add("count", series.histogram.sample_count).add("sum_ms", series.histogram.sample_sum * 1e3);
                } else {
                    const bool counts = family.type == prometheus::MetricType::Counter;
                    json.add("value", counts ? series.counter.value : series.gauge.value);
                }
                out_.write(json);
            }
        }
    }

    Host host_;
    Output out_;
    std::optional<std::string> textfile_;
    Every every_;
    std::shared_ptr<RunMetrics> metrics_;
    std::optional<prometheus::Exposer> server_;
    std::map<std::int64_t, Every> running_;
    bool failing_ = false;
};

}  // namespace exporter

using exporter::Exporter;
GCTAP_PLUGIN(Exporter, "prometheus", PLUGIN_VERSION, "Metrics for Prometheus, from an endpoint or in a textfile",
             Exporter::listen, Exporter::textfile, Exporter::interval, Exporter::period, Exporter::windows,
             Exporter::max_processes, Exporter::keep_ended)

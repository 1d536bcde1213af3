#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <gctap/named_file.hpp>
#include <gctap/plugin.hpp>

#include "endpoint.hpp"
#include "run_metrics.hpp"

namespace exporter {

/// The node exporter runs as another user, so anybody may read it.
constexpr gctap::NamedFile textfile_kind{"a textfile that gctap wrote", "# HELP gctap_", "\ngctap_run_processes_total ",
                                         0644};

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
    static constexpr Option period{
        "period", 60s, "MMU, GCU and findings of cost look back at least this far, and at most twice as far"};
    static constexpr Option windows{"windows", default_windows, "The windows of minimum mutator utilisation"};
    static constexpr auto max_processes =
        Option{"max_processes", 100, "The most running processes that get series of their own"}.between(0, 10'000);
    static constexpr auto keep_ended =
        Option{"keep_ended", 10, "How many of the processes that ended last keep their series"}.between(0, 10'000);
    static constexpr Option linger{
        "linger", 5min, "How long further ended processes keep their series at an endpoint or in a textfile"};
    static constexpr Option phases{"phases", false, "Also gather the phases of pauses, which costs the process more"};
    static constexpr Option memory_parts{"memory_parts", true, "Also divide resident memory into its parts"};

    explicit Exporter(Host& host)
        : host_(host),
          out_(host.output()),
          textfile_(host.get(textfile)),
          every_(host, host.get(interval)),
          rest_(host.get(interval) / 2) {
        const std::string where = host.get(listen).value_or(textfile_ ? "none" : "127.0.0.1:9747");
        const auto address = where == "none" ? std::nullopt : std::optional(parse_address(where));
        // What is only printed at the end must not depend on the clock.
        metrics_ = std::make_shared<RunMetrics>(RunMetrics::Settings{
            host.get(windows), host.get(period), static_cast<std::size_t>(host.get(max_processes)),
            static_cast<std::size_t>(host.get(keep_ended)), address || textfile_ ? host.get(linger) : Ns{}});
        if (host.get(phases)) host.want(Detail::phases);
        if (host.get(memory_parts)) host.want(Detail::memory_parts);
        if (textfile_) textfile_kind.require_replaceable(*textfile_);
        if (host.trial()) return;
        if (address) host.log("serving http://" + server_.emplace(*address, metrics_).address().text() + "/metrics");
        if (textfile_) textfile_kind.replace(*textfile_, exposition());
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
    void on(const Threads& event) { metrics_->add(event); }
    void on(const MemoryUse& event) { metrics_->add(event); }
    void on(const OutOfMemory& event) { metrics_->add(event); }
    void on(const ResidentMemory& event) { metrics_->add(event); }
    void on(const SettingsChanged& event) { metrics_->add(event); }
    void on(const Lost& event) { metrics_->add(event); }

    void on(const Tick& tick) {
        metrics_->add(tick);
        // Every process ticks, and one file holds them all, so the oldest sets its pace.
        const auto process = running_.find(tick.process().id());
        if (!process->second.due(tick.time()) || process != running_.begin()) return;
        // A replay passes through days of ticks in a moment, so past a short burst the clock sets the pace.
        const auto now = std::chrono::steady_clock::now();
        if (rested_at_ > now + burst * rest_) return;
        rested_at_ = std::max(rested_at_, now) + rest_;
        refresh();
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
    std::string exposition() const { return prometheus::TextSerializer().Serialize(metrics_->Collect()); }

    void refresh() try {
        if (textfile_) textfile_kind.replace(*textfile_, exposition());
        failing_ = false;
    } catch (const std::runtime_error& problem) {
        if (!std::exchange(failing_, true)) host_.log(fmt::format("{}; it will be tried again", problem.what()));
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
    static constexpr int burst = 10;
    Ns rest_;  // after each write
    std::chrono::steady_clock::time_point rested_at_;
    std::shared_ptr<RunMetrics> metrics_;
    std::optional<Endpoint> server_;
    std::map<std::int64_t, Every> running_;
    bool failing_ = false;
};

}  // namespace exporter

using exporter::Exporter;
GCTAP_PLUGIN(Exporter, "prometheus", PLUGIN_VERSION, "Metrics for Prometheus, from an endpoint or in a textfile",
             Exporter::listen, Exporter::textfile, Exporter::interval, Exporter::period, Exporter::windows,
             Exporter::max_processes, Exporter::keep_ended, Exporter::linger, Exporter::phases, Exporter::memory_parts)

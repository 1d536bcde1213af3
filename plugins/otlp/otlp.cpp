#include <fmt/core.h>
#include <unistd.h>

#include <gctap/plugin.hpp>

#include "analysis/account.hpp"
#include "analysis/naming.hpp"
#include "conventions.hpp"
#include "journal.hpp"
#include "sender.hpp"

namespace otlp {

constexpr Instrument dropped_items{"gctap.otlp.dropped",
                                   Kind::counter,
                                   "{item}",
                                   "Data points and log records that the collector never took.",
                                   {"gctap.otlp.signal"}};

class Otlp {
public:
    static constexpr auto instances = GCTAP_PER_RUN;
    static constexpr Option endpoint{
        "endpoint", unset<std::string>,
        "The collector's URL, such as http://localhost:4318; else OTEL_EXPORTER_OTLP_ENDPOINT"};
    static constexpr auto interval =
        Option{"interval", unset<Ns>,
               "The time between exports of metrics; else OTEL_METRIC_EXPORT_INTERVAL, or a minute"}
            .between(1e7, 86'400e9);
    static constexpr Option findings{
        "findings", 1min, "Send the findings of each interval of this length; 0 for only fatal ones and those at exit"};
    static constexpr Option long_stop{"long_stop", 100ms, "Send a log record for each stop that is longer"};
    static constexpr auto evidence =
        Option{"evidence", "cheap", "What to gather for findings, as for the doctor"}.one_of("cheap|moderate|full");
    static constexpr auto queue =
        Option{"queue", Bytes{2 << 20}, "The most that waits to be sent, of metrics and of logs each"}.between(1024,
                                                                                                               1 << 30);
    static constexpr auto drain =
        Option{"drain", 2s, "How long to wait at the end for the collector to take what is left"}.between(0, 4e9);
    static constexpr auto max_processes =
        Option{"max_processes", 1000, "The most running processes that are exported"}.between(1, 100'000);

    explicit Otlp(Host& host)
        : host_(host),
          settings_(read_settings(host.get(endpoint))),
          exporting_(host, host.get(interval).value_or(settings_.interval)),
          journal_options_{diagnosis::ask_for_evidence(host), host.get(long_stop), Every(host, host.get(findings))} {
        if (host.trial()) return;
        for (const std::string& note : settings_.notes) host.log(note);
        if (settings_.metrics) metrics_.emplace("metrics", *settings_.metrics, host.get(queue).count);
        if (settings_.logs) logs_.emplace("logs", *settings_.logs, host.get(queue).count);
    }

    void on(const ProcessStart& start) {
        if (!metrics_ && !logs_) return;
        const auto began = start.wall_clock();
        if (!began) return say_once("a log without the time of day cannot be sent, as OTLP needs that");
        if (std::ssize(processes_) >= host_.get(max_processes))
            return say_once("max_processes are running, so further ones are left out");
        is_replay_ = is_replay_ && !is_live(start);
        Process& process =
            processes_.try_emplace(start.id(), start, *began, resource_of(start), exporting_).first->second;
        if (metrics_) process.conventions = conventions_of(start, process.metrics);
        if (!logs_) return;
        process.journal.emplace(start, journal_options_, [this, &process](LogRecord record) {
            record.time += process.began;
            record.observed += process.began;
            logs_.value().send(logs_request(process.resource, record), 1, is_replay_);
        });
    }

    void on(const diagnosis::Examined auto& event) { add(event); }

    void on(const Tick& tick) {
        Process* process = add(tick);
        if (process != nullptr && process->exporting.due(tick.time())) export_metrics(*process, tick.time());
        tell_news();
    }

    void on(const ProcessEnd& end) {
        if (Process* process = add(end)) export_metrics(*process, end.time());
        processes_.erase(end.process().id());
    }

    void on(const OutputClose& close) {
        if (!close.last()) return;
        // Nobody's program waits for a replay, so it goes on for as long as the collector takes what it is sent.
        const auto deadline = Sender::Clock::now() + (is_replay_ ? 24h : host_.get(drain));
        for_each_sender([&](Sender& sender, auto&&...) { sender.close(deadline); });
        for_each_sender([](Sender& sender, auto&&...) { sender.wait_until_closed(); });
        tell_news();
        const Output out = host_.output();
        for_each_sender([&](const Sender& sender, const char* signal, const char* noun) {
            const auto [sent, dropped] = sender.counts();
            // A replay has no other purpose than to send, and a live program must keep its status.
            const std::string loss = "dropped " + analysis::counted(dropped, noun);
            if (dropped > 0) is_replay_ ? host_.fail_run(loss) : host_.log(loss);
            if (out.json()) {
                out.write(out.record("export").add("signal", signal).add("sent", sent).add("dropped", dropped));
            } else if (sent > 0) {
                out.line(fmt::format("otlp: sent {} to {}", analysis::counted(sent, noun), sender.origin()));
            }
        });
    }

private:
    struct Process {
        Process(const ProcessStart& start, Ns wall_clock, std::string its_resource, Every every)
            : began(wall_clock),
              watched_from(began + start.time()),
              exported_at(watched_from),
              resource(std::move(its_resource)),
              exporting(every),
              account(start) {
            exporting.start(start.time());
        }

        Ns began;  ///< since 1970, as are the next two
        Ns watched_from;
        Ns exported_at;
        std::string resource;
        Every exporting;
        analysis::Account account;
        Metrics metrics;
        std::vector<std::unique_ptr<Convention>> conventions;
        std::optional<Journal> journal;
    };

    void for_each_sender(const auto& visit) {
        if (metrics_) visit(*metrics_, "metrics", "data point");
        if (logs_) visit(*logs_, "logs", "log record");
    }

    /// Returns the event's process, if it is exported.
    Process* add(const Event auto& event) {
        const auto found = processes_.find(event.process().id());
        if (found == processes_.end()) return nullptr;
        Process& process = found->second;
        if constexpr (requires { process.account.add(event); }) process.account.add(event);
        for (const auto& convention : process.conventions) {
            if constexpr (requires { convention->add(event); }) convention->add(event);
        }
        if (process.journal) process.journal->add(event);
        return &process;
    }

    /// A recording gives the events that the live run did, so only their age tells the two apart.
    static bool is_live(const ProcessStart& start) {
        const auto origin = start.clock_origin();
        return origin && std::chrono::abs(Sender::Clock::now().time_since_epoch() - *origin - start.time()) < 1min;
    }

    static std::string host_name() {
        std::array<char, 256> name{};
        gethostname(name.data(), name.size() - 1);
        return name.data();
    }

    /// Each process needs a service.instance.id of its own, or a backend would mix their series.
    std::string resource_of(const ProcessStart& start) {
        const auto created = utc_time(start, Ns{});
        const std::string host = is_replay_ ? "" : host_name();
        const std::string name(start.title().empty() ? start.command() : start.title());
        const std::string own =
            fmt::format("{}-{}", start.pid().value_or(start.id()), start.wall_clock().value_or(Ns{}) / 1ms);
        Attributes attributes;
        attributes.set("service.name", name.empty() ? "unknown_service" : name).set("host.name", host);
        attributes.set("service.instance.id", analysis::joined(host, "-", own));
        attributes.set("process.command", start.command()).set("process.creation.time", created.value_or(""));
        attributes.set("process.runtime.name", start.runtime()).set("process.runtime.version", start.version());
        attributes.set("gctap.collector", start.collector());
        const std::string_view container = start.container();
        const bool is_id = container.find_first_not_of("0123456789abcdef") == std::string_view::npos;
        attributes.set(is_id ? "container.id" : "container.name", container).set("gctap.unit", start.unit());
        for (const auto& [key, value] : settings_.resource) {
            attributes.set(key,
                           key == "service.instance.id" && has_resources_ ? analysis::joined(value, "-", own) : value);
        }
        has_resources_ = true;
        return resource_message(
            attributes.set("process.pid", start.pid()).set("process.parent_pid", start.parent_pid()));
    }

    void export_metrics(Process& process, Ns time) {
        if (!metrics_) return;
        for (const auto& convention : process.conventions) convention->observe(process.account.whole());
        // Backends keep times to a millisecond, and refuse a second value for one time.
        const Ns now = std::max<Ns>(process.began + time, process.exported_at + 1ms);
        const Ns last = std::exchange(process.exported_at, now);
        if (const std::int64_t points = process.metrics.count_points(); points > 0) {
            const auto delta_from = settings_.delta ? std::optional(last) : std::nullopt;
            metrics_->send(metrics_request(process.resource, process.metrics, {process.watched_from, now}, delta_from),
                           points, is_replay_);
        }
        if (settings_.delta) process.metrics.restart_totals();
        if (!is_replay_) export_drops(*metrics_, now);
    }

    /// Once anything has been dropped, gctap is a resource too, with that count.
    void export_drops(Sender& to, Ns now) {
        if (!drops_) drops_ = {now, now};
        if (now - drops_->to < exporting_period() / 2) return;
        const Ns last = std::exchange(drops_->to, now);
        Metrics own;
        for_each_sender([&](const Sender& sender, const char* signal, auto&&...) {
            const std::int64_t all = sender.counts().dropped;
            const std::int64_t told = std::exchange(drops_told_[signal], all);
            if (all > 0) own.add(dropped_items, settings_.delta ? all - told : all, {signal});
        });
        if (own.all().empty()) return;
        Attributes resource;
        resource.set("service.name", "gctap").set("host.name", host_name()).set("process.pid", getpid());
        resource.set("service.instance.id", fmt::format("{}-{}", host_name(), getpid()));
        const auto delta_from = settings_.delta ? std::optional(last) : std::nullopt;
        to.send(metrics_request(resource_message(resource), own, *drops_, delta_from), own.count_points(), false);
    }

    Ns exporting_period() const { return host_.get(interval).value_or(settings_.interval); }

    void tell_news() {
        for_each_sender([&](Sender& sender, auto&&...) {
            for (const std::string& text : sender.take_news()) host_.log(text);
        });
    }

    void say_once(const char* text) {
        if (said_.insert(text).second) host_.log(text);
    }

    Host host_;
    Settings settings_;
    Every exporting_;
    Journal::Options journal_options_;
    std::optional<Sender> metrics_;
    std::optional<Sender> logs_;
    std::map<std::int64_t, Process> processes_;
    bool is_replay_ = true;  ///< until a process turns out to be live
    bool has_resources_ = false;
    std::optional<Interval> drops_;  ///< from the first export to the last of that count
    std::map<std::string_view, std::int64_t> drops_told_;
    std::set<std::string_view> said_;
};

}  // namespace otlp

using otlp::Otlp;
GCTAP_PLUGIN(Otlp, "otlp", PLUGIN_VERSION, "Metrics, findings and long stops for an OpenTelemetry collector",
             Otlp::endpoint, Otlp::interval, Otlp::findings, Otlp::long_stop, Otlp::evidence, Otlp::queue, Otlp::drain,
             Otlp::max_processes)

// The series of a whole run. Events come from the host's thread, and scrapes from the server's.
#pragma once

#include <prometheus/collectable.h>

#include <mutex>

#include "process_metrics.hpp"

namespace exporter {

class RunMetrics : public prometheus::Collectable {
public:
    struct Settings {
        std::vector<Ns> windows;
        Ns period{};
        std::size_t most_running = 0;
        std::size_t most_ended = 0;
    };

    explicit RunMetrics(Settings settings) : settings_(std::move(settings)) {}

    void add(const ProcessStart& start) {
        const std::lock_guard lock(mutex_);
        ++started_;
        if (processes_.size() - ended_.size() >= settings_.most_running) {
            ++unlisted_;
            return;
        }
        std::string pid = start.pid() ? std::to_string(*start.pid()) : "";
        const auto taken = [&](const auto& other) { return other.second.pid() == pid; };
        if (pid.empty() || std::any_of(processes_.begin(), processes_.end(), taken)) {
            pid += "#" + std::to_string(start.id());
        }
        processes_.try_emplace(start.id(), start, pid, settings_.windows, settings_.period);
    }

    template <Event E>
    void add(const E& event) {
        const std::lock_guard lock(mutex_);
        if constexpr (std::same_as<E, PauseEnd>) pauses_.add(event.duration());
        const auto process = processes_.find(event.process().id());
        if (process == processes_.end()) return;
        process->second.add(event);
        if constexpr (std::same_as<E, ProcessEnd>) {
            ended_.push_back(process->first);
            if (ended_.size() <= settings_.most_ended) return;
            processes_.erase(ended_.front());
            ended_.pop_front();
        }
    }

    std::vector<prometheus::MetricFamily> Collect() const override {
        const std::lock_guard lock(mutex_);
        Families out;
        out.counter("gctap_run_processes_total", "Processes that were traced.", {}, started_);
        out.counter("gctap_run_unlisted_processes_total", "Processes without series, as max_processes were running.",
                    {}, unlisted_);
        out.histogram("gctap_run_pause_seconds", "GC pauses of all processes, ended and unlisted ones included.", {},
                      pauses_);
        for (const auto& [id, process] : processes_) process.collect(out);
        return out.take();
    }

private:
    Settings settings_;
    mutable std::mutex mutex_;
    std::map<std::int64_t, ProcessMetrics> processes_;
    std::deque<std::int64_t> ended_;  // oldest first
    std::int64_t started_ = 0;
    std::int64_t unlisted_ = 0;
    Buckets pauses_;
};

}  // namespace exporter

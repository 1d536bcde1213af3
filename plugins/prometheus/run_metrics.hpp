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
        Ns linger{};  // for which further ended processes stay, up to most_running of them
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
        // A process that is followed again takes up its own series.
        std::erase_if(ended_, [&](const Ended& ended) {
            return ended.runs_on && settings_.linger > Ns{} && processes_.at(ended.id).pid() == pid &&
                   processes_.erase(ended.id) > 0;
        });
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
            ended_.push_back({process->first, Clock::now(), event.ending() == Ending::detached});
            forget_ended();
        }
    }

    std::vector<prometheus::MetricFamily> Collect() const override {
        const std::lock_guard lock(mutex_);
        forget_ended();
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
    using Clock = std::chrono::steady_clock;

    struct Ended {
        std::int64_t id;
        Clock::time_point time;
        bool runs_on;
    };

    void forget_ended() const {
        while (ended_.size() > settings_.most_ended) {
            const bool lingers = Clock::now() - ended_.front().time < settings_.linger;
            if (lingers && ended_.size() <= settings_.most_running) return;
            processes_.erase(ended_.front().id);
            ended_.pop_front();
        }
    }

    Settings settings_;
    mutable std::mutex mutex_;
    // A scrape forgets the processes whose time is up, as no event may come to do it.
    mutable std::map<std::int64_t, ProcessMetrics> processes_;
    mutable std::deque<Ended> ended_;  // oldest first
    std::int64_t started_ = 0;
    std::int64_t unlisted_ = 0;
    Buckets pauses_;
};

}  // namespace exporter

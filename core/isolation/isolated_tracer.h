#pragma once

#include "isolation/backlog.h"
#include "isolation/shedder.h"
#include "isolation/worker.h"
#include "tracers/plugin_tracer.h"

namespace gctap {

/// A plugin that runs in a process of its own, the worker. None of its code runs in this one.
class IsolatedTracer : public PluginTracer {
public:
    enum class Purpose {
        trace,  ///< a plugin that fails is named and restarted
        check,  ///< its first failure is final, and require_accepted() throws it
    };

    /// Throws Error if no process can be made.
    IsolatedTracer(TracerPlan plan, Console& console, Purpose purpose);

    const std::string& name() const override { return plan_.manifest.name; }
    const Demand& demand() const override { return demand_; }
    void start() override;
    void require_accepted() const override;
    bool busy() override;
    void join(const ProcessStart& process) override;
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override { shedders_.erase(process.id()); }
    bool attend() override { return std::exchange(demand_changed_, false); }
    void flush() override { supervise(); }
    void finish() override;

    /// Whether it failed other than by refusing, for a stated reason, to load or start.
    bool broke() const { return failures_ > 0; }

private:
    /// Where the worker was at the last look.
    struct Progress {
        WorkerStatus::Stage stage{};
        std::uint64_t frames = 0;
        std::uint64_t output_steps = 0;
    };

    bool live() const { return console_.pace() == Pace::live; }
    void forward(const gctap_event& event);
    void spawn();
    void send_control(std::uint32_t kind, const std::string& payload);
    void supervise();
    void learn_demand(const WorkerStatus& status);
    std::optional<std::string> watch_for_hang(const Progress& now);
    void reap_worker();
    void fail(const std::string& what);
    void stop_permanently();

    TracerPlan plan_;
    Console& console_;
    Purpose purpose_;
    bool uses_logs_folder_;
    Demand demand_;
    bool demand_changed_ = false;
    std::map<std::int64_t, Shedder> shedders_;
    Backlog backlog_;
    std::size_t bytes_at_look_ = 0;

    std::optional<Worker> worker_;
    Ns spawned_at_{};
    Progress seen_;
    Ns looked_at_{};
    Ns stuck_for_{};
    Ns blocked_for_{};

    bool started_ = false;
    bool ever_ran_ = false;
    bool stopped_ = false;
    std::optional<Ns> finish_by_;
    int failures_ = 0;  ///< in a row
    Ns restart_at_{};
    Ns worker_time_{};
    std::optional<std::string> refusal_;
};

}  // namespace gctap

#pragma once

#include "tracers/instance.h"
#include "tracers/plugin_tracer.h"

namespace gctap {

/// A plugin that runs in this process.
class LocalTracer : public PluginTracer {
public:
    /// Throws Error if it cannot load, or refuses its options. `status` is given in the plugin's own process.
    LocalTracer(TracerPlan plan, Console& console, WorkerStatus* status = nullptr);

    const std::string& name() const override { return plan_.manifest.name; }
    const Demand& demand() const override { return demand_; }
    void start() override;
    void join(const ProcessStart& process) override;
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override;
    bool attend() override;
    void flush() override;
    void finish() override;

    /// Why an instance has failed, if one has.
    const std::optional<std::string>& failure() const { return failure_; }

private:
    /// The key of the one instance of a plugin that sees the whole run.
    static constexpr std::int64_t whole_run = -1;

    std::int64_t key(const ProcessStart& process) const { return per_run_ ? whole_run : process.id(); }
    void end(std::int64_t key);
    void fail(const std::string& reason);

    TracerPlan plan_;
    Library library_;
    PageIndex index_;
    Instance::Shared shared_;
    bool per_run_;
    bool run_output_open_ = false;
    std::optional<std::string> failure_;
    Demand demand_;
    std::map<std::int64_t, Instance> instances_;
};

}  // namespace gctap

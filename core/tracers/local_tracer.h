#pragma once

#include "tracers/instance.h"

namespace gctap {

/// A plugin that runs in this process.
class LocalTracer : public Tracer {
public:
    /// Throws Error if it cannot load, or refuses its options. A `trial` opens no output.
    LocalTracer(TracerPlan plan, Console& console, bool trial);

    const std::string& name() const override { return plan_.manifest.name; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& process) override;
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override;
    bool attend() override;
    void flush() override;
    void finish() override;

    /// Whether any instance has given up.
    bool broke() const { return broke_; }

private:
    /// The key of the one instance of a plugin that sees the whole run.
    static constexpr std::int64_t whole_run = -1;

    std::int64_t key(const ProcessStart& process) const { return per_run_ ? whole_run : process.id(); }
    void end(std::int64_t key);

    TracerPlan plan_;
    Library library_;
    Instance::Shared shared_;
    bool per_run_;
    bool run_output_open_ = false;
    bool broke_ = false;
    Demand demand_;
    std::map<std::int64_t, Instance> instances_;
};

}  // namespace gctap

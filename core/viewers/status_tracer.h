#pragma once

#include <map>

#include "bus/bus.h"
#include "viewers/status.h"

namespace gctap {

/// Keeps each process's running totals, from the events that others have asked for. It asks for none itself.
class StatusTracer : public Tracer {
public:
    explicit StatusTracer(const Bus& bus) : bus_(bus) {}

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& process) override;
    std::vector<Listener> listeners(const ProcessStart& process) override;
    void leave(const ProcessStart& process) override { processes_.erase(process.id()); }
    void flush() override {}
    void finish() override {}

    std::vector<ProcessStatus> statuses() const;

private:
    struct Followed {
        const ProcessStart* process;
        ProcessStatus status;
    };

    static void take(ProcessStatus& status, const gctap_event& event);

    const Bus& bus_;
    const std::string name_ = "status";
    const Demand demand_;
    std::map<std::int64_t, Followed> processes_;
};

}  // namespace gctap

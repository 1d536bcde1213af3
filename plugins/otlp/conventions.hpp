// Turns a process's events into metrics. Each of these adds its own, and a process has several.
#pragma once

#include <memory>

#include "analysis/account.hpp"
#include "metrics.hpp"

namespace otlp {

using namespace gctap;

class Convention {
public:
    explicit Convention(Metrics& metrics) : metrics_(metrics) {}
    virtual ~Convention() = default;

    virtual void add(const PauseEnd& /*pause*/) {}
    virtual void add(const CycleEnd& /*cycle*/) {}
    virtual void add(const Stall& /*stall*/) {}
    virtual void add(const CpuSample& /*sample*/) {}
    virtual void add(const MemoryUse& /*use*/) {}
    virtual void add(const ResidentMemory& /*memory*/) {}

    /// The metrics are about to be sent.
    virtual void observe(const analysis::Tally& /*whole*/) {}

protected:
    Metrics& metrics_;
};

/// OpenTelemetry's names for this runtime, if it has any, and gctap's own for what holds in every runtime.
std::vector<std::unique_ptr<Convention>> conventions_of(const ProcessStart& process, Metrics& metrics);

/// Null unless the process is a JVM.
std::unique_ptr<Convention> jvm_convention(const ProcessStart& process, Metrics& metrics);

}  // namespace otlp

#pragma once

#include "runtimes/shared/heap_dumps.h"

namespace gctap {

/// Has the probe of a traced process write the dump, as dump_request.h describes.
class ProbeDumper : public Dumper {
public:
    /// `if_silent` says why the probe may not answer.
    ProbeDumper(const RunningProcess& target, TracingGctap tracing, DumpCost cost, std::string_view if_silent)
        : target_(target), tracing_(std::move(tracing)), cost_(cost), if_silent_(if_silent) {}

    DumpCost cost() const override { return cost_; }
    void dump(DumpFolder& folder) override;

private:
    const RunningProcess& target_;
    TracingGctap tracing_;
    DumpCost cost_;
    std::string_view if_silent_;
};

/// Its resident memory that is no file's, which its heap cannot exceed.
std::uint64_t anonymous_bytes(const RunningProcess& target);

}  // namespace gctap

#pragma once

#include "events/codec.h"
#include "live/adapter.h"

namespace gctap {

/// For a probe that cannot always look at the heap as the process ends: what it saw last stands for the exit.
class LastKnown : public Adapter {
public:
    using Adapter::Adapter;

    void on_event(const gctap_event& event) override;
    void finish(Ns now) override;

private:
    template <Event E>
    void keep(const gctap_event& event, std::optional<Kept<E>>& last);

    Demand seen_at_exit_;
    std::optional<Kept<HeapRegions>> regions_;
    std::optional<Kept<AllocContexts>> contexts_;
    std::optional<Kept<Threads>> threads_;
};

}  // namespace gctap

#pragma once

#include "events/demand.h"
#include "events/sink.h"
#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/log/collection.h"

namespace gctap::hotspot {

/// A JDK newer than those tested may have reworded or dropped the lines that carry a fact, which would then read as
/// none. This declares such a fact unavailable once the pauses that should have had it have gone by without it.
class MissingLines {
public:
    MissingLines(Sink& sink, const Demand& demand, Collector collector)
        : sink_(sink), demand_(demand), collector_(collector) {}

    /// `logged` is false for a pause that only JVMTI reported.
    void check(const Pause& pause, bool logged);

    /// The process has ended, so nothing is waited for any longer.
    void finish(Ns time);

private:
    struct Fact {
        std::string_view name;
        bool settled = false;  ///< it has come, or has been declared missing
        int misses = 0;
        Ns first_miss{};
    };

    void note(std::string_view name, bool wanted, bool given, Ns time);
    void declare(Fact& fact, Ns time);

    Sink& sink_;
    const Demand& demand_;
    Collector collector_;
    std::vector<Fact> facts_;
};

}  // namespace gctap::hotspot

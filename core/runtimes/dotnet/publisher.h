#pragma once

#include "runtimes/dotnet/collections.h"
#include "runtimes/dotnet/modules.h"

namespace gctap::dotnet {

/// Makes the SDK's events of finished suspensions and collections.
class Publisher : public Collections::Listener {
public:
    Publisher(Sink& sink, const Demand& demand, Modules& modules) : sink_(sink), demand_(demand), modules_(modules) {}

    void on_suspension(const Suspension& suspension) override;
    void on_background_end(const Collection& collection, const std::optional<CpuReading>& cpu) override;
    void on_abandoned(const Collection& collection, Ns time) override;
    void on_missed(std::int64_t collections, Ns time) override;

    void publish_cpu(Ns time, const std::optional<CpuReading>& cpu);
    /// The heaps as the last collection left them stand for those at exit.
    void finish(Ns now);

private:
    void publish_stop(const Suspension& suspension);
    void start_cycle(const Collection& collection, Ns time);
    void publish_pause(const Collection& collection, const Suspension& suspension, Interval work, const char* kind);
    void end_cycle(const Collection& collection, Interval during, Outcome outcome);
    void publish_moment(const Collection& collection, Ns time, Moment at);
    void publish_contexts(AllocContexts event, const std::map<std::uint32_t, HeapHistory>& heaps);
    void publish_cards(const Collection& collection, Ns time);

    Sink& sink_;
    const Demand& demand_;
    Modules& modules_;
    Ns background_began_{};
    std::map<std::uint32_t, HeapHistory> last_heaps_;
};

}  // namespace gctap::dotnet

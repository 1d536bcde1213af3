#pragma once

#include <gctap/text.hpp>

#include "bus/tracer.h"
#include "output/console.h"
#include "system/clock.h"

namespace gctap {

/// Shows on a terminal, each second, that an attach is alive and what it has seen.
class ProgressTracer : public Tracer {
public:
    explicit ProgressTracer(Console& console) : console_(console) {
        demand_.add<PauseEnd, Tick>();
        demand_.periods.insert(1s);
    }

    const std::string& name() const override { return name_; }
    const Demand& demand() const override { return demand_; }
    void join(const ProcessStart& /*process*/) override {}
    void leave(const ProcessStart& /*process*/) override {}
    void flush() override {}
    void finish() override {}

    std::vector<Listener> listeners(const ProcessStart& /*process*/) override {
        const auto call = [](void* self, const gctap_event* event) {
            static_cast<ProgressTracer*>(self)->take(*event);
        };
        return {{PauseEnd::hook, call, this}, {Tick::hook, call, this}};
    }

private:
    void take(const gctap_event& event) {
        if (event.hook == PauseEnd::hook) {
            ++pauses_;
            longest_ = std::max(longest_, event_cast<PauseEnd>(event).duration());
            return;
        }
        const Tick& tick = event_cast<Tick>(event);
        const std::string longest = pauses_ > 0 ? ", the longest " + ms(longest_) + " ms" : "";
        console_.show_progress(fmt::format("watched for {:.0f} s; pauses: {}{}",
                                           in_seconds(tick.time() - tick.process().time()), pauses_, longest));
    }

    Console& console_;
    const std::string name_ = "progress";
    Demand demand_;
    std::int64_t pauses_ = 0;
    Ns longest_{};
};

}  // namespace gctap

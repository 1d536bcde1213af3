#pragma once

#include <array>
#include <map>

#include "bus/timing_stride.h"
#include "bus/tracer.h"
#include "bus/whole_cycles.h"

namespace gctap {

class Bus;

/// One process's part of the bus.
class Channel {
public:
    Channel(Bus& bus, bool& attention, const ProcessStart& process);

    /// Takes any event but process_start and process_end, in time order, and stamps it with its process.
    void publish(gctap_event& event) {
        const Route& route = routes_[event.hook % hook_limit];
        if (route.first == nullptr) return;
        event.process = &process_->raw;
        now_ = Ns(event.time_ns);
        if (route.first == route.last || stride_.count()) return publish_to_members(event);
        for (const Call* call = route.first; call != route.last; ++call) call->call(call->instance, &event);
        if (attention_) attend();
    }
    void publish(Event auto event) { publish(event.raw.event); }

    const ProcessStart& process() const { return *process_; }
    Ns now() const { return now_; }

private:
    friend class Bus;

    struct Call {
        void (*call)(void*, const gctap_event*);
        void* instance;
    };
    /// The calls for one hook. It is null if nobody listens, and empty if the channel itself must look at the event.
    struct Route {
        const Call* first = nullptr;
        const Call* last = nullptr;
    };
    struct Member {
        Tracer* tracer;
        std::vector<Listener> listeners;
        CycleSet missed;  ///< cycles that began before it joined
    };

    void admit(Tracer& tracer, bool late);
    void dismiss(Tracer& tracer, ProcessEnd end);
    void ask_for_listeners();
    void build_routes();
    void publish_to_members(gctap_event& event);
    void withdraw_capability(const Unavailable& notice);
    void attend();
    void publish_unavailable(Member& member, const std::string& name, const std::string& reason);
    void deliver(Member& member, gctap_event& event);

    Bus& bus_;
    bool& attention_;
    Kept<ProcessStart> process_;
    std::array<Route, hook_limit> routes_{};
    TimingStride stride_;
    std::vector<Call> calls_;
    std::vector<Member> members_;
    CycleSet open_;
    std::map<std::string, std::string, std::less<>> reasons_;  ///< by capability; empty if it is given
    Ns now_;
};

}  // namespace gctap

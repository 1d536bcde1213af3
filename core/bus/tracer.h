#pragma once

#include <vector>

#include "events/demand.h"

namespace gctap {

class Bus;

struct Listener {
    std::uint32_t hook;
    void (*call)(void* instance, const gctap_event* event);
    void* instance;
};

/// What a tracer has cost, and missed.
struct Account {
    Ns time{};
    std::int64_t events_dropped = 0;
    std::int64_t records_dropped = 0;
    std::int64_t restarts = 0;
};

/// Anything that subscribes to the bus: a plugin in this process or in its own, or the recorder.
class Tracer {
public:
    virtual ~Tracer() = default;

    virtual const std::string& name() const = 0;
    virtual const Demand& demand() const = 0;
    /// The one process that it listens to, and that alone pays for its demand; nothing for all. It never changes.
    virtual std::optional<std::int64_t> only_pid() const { return std::nullopt; }
    /// Whether it also listens to what only others demand, and so must hear when that becomes unavailable.
    virtual bool takes_unrequested_events() const { return false; }

    /// Comes before that process's process_start. The reference lives until leave().
    virtual void join(const ProcessStart& process) = 0;
    virtual std::vector<Listener> listeners(const ProcessStart& process) = 0;
    /// Comes after its process_end.
    virtual void leave(const ProcessStart& process) = 0;

    /// Work that cannot be done inside a call to a listener. Comes soon after ask_attention().
    /// Returns whether its listeners or its demand have changed.
    virtual bool attend() { return false; }
    /// Live, this comes after each batch of events.
    virtual void flush() = 0;
    /// Comes after all processes have left. Only busy() follows.
    virtual void finish() = 0;
    /// Whether it is still starting or finishing, in another process. Each call moves that work on, and none waits.
    virtual bool busy() { return false; }

    /// How far the bus has come in this process's time.
    Ns time_of(const ProcessStart& process) const;

    Account account;
    bool failed_run = false;

protected:
    void ask_attention();
    bool on_bus() const { return joined_ != nullptr; }

private:
    friend class Bus;
    Bus* joined_ = nullptr;
};

}  // namespace gctap

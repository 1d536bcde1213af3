#pragma once

#include <functional>
#include <list>

#include "bus/tracer.h"
#include "config/config.h"
#include "loader/library.h"
#include "output/page_index.h"
#include "tracers/worker_status.h"

namespace gctap {

/// One instance of a loaded plugin, with its output. It is the host that the plugin sees.
class Instance {
public:
    /// What the instances of one plugin share.
    struct Shared {
        const TracerPlan& plan;
        const Library& library;
        Console& console;
        Tracer& tracer;
        std::function<void()> ask_attention;
        WorkerStatus* status;  ///< null, unless this is the plugin's own process
        PageIndex& index;
    };

    /// Throws Error if the plugin refuses.
    Instance(const Shared& shared, bool trial);
    Instance(const Instance&) = delete;
    ~Instance();

    /// `process` is null for an instance of the whole run. Throws Error if the output cannot be opened.
    void open_output(const ProcessStart* process);
    /// Closes the output and destroys the plugin's instance, which may still give up in either.
    void end();
    void flush();
    /// If records were dropped, prepares what the output will say in their place.
    void mark_gap();
    /// Moves to the output's next part, if it is time.
    void rotate();

    const Demand& demand() const { return demand_; }
    bool requires_tracing() const { return requires_tracing_; }
    /// None, once it has given up.
    std::vector<Listener> listeners() const { return gave_up_ ? std::vector<Listener>{} : listeners_; }
    const std::optional<std::string>& gave_up() const { return gave_up_; }

private:
    struct Bridge {
        gctap_host host;
        Instance* self;
    };
    struct CustomHook {
        Instance* self;
        gctap_subscription subscription;
    };

    static Instance& of(const gctap_host* host) { return *reinterpret_cast<const Bridge*>(host)->self; }
    void connect(bool trial);
    void destroy();
    Ns now() const { return process_ != nullptr ? shared_.tracer.time_of(*process_) : Ns{}; }
    void subscribe();
    void write(std::string_view record);
    void deliver(gctap_event& event);
    void follow_processes();

    const Shared& shared_;
    Bridge bridge_{{}, this};
    std::map<std::string, gctap_value, std::less<>> values_;
    std::set<std::string, std::less<>> ignored_;
    void* plugin_ = nullptr;
    Demand demand_;
    bool requires_tracing_ = false;
    std::vector<Listener> listeners_;
    std::list<CustomHook> custom_hooks_;
    const ProcessStart* process_ = nullptr;
    std::optional<Destination> output_;
    std::string early_output_;             ///< what it wrote before its output was open
    std::optional<std::string> gap_mark_;  ///< what it writes while it is told of a gap
    std::map<std::int64_t, const ProcessStart*> running_;
    std::int64_t part_ = 0;
    std::optional<std::string> gave_up_;
};

}  // namespace gctap

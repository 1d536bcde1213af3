#pragma once

#include <memory>

#include "events/demand.h"
#include "events/sink.h"
#include "ring/ring_reader.h"
#include "samplers/memory_layout.h"

namespace gctap {

/// Turns what one process's probe sends into events, with times on the monotonic clock and in any order.
/// This base class suits a source that publishes finished events, as one that uses gctap/source.h does.
class Adapter {
public:
    struct Context {
        Sink& sink;
        RingReader& ring;
        const Demand& demand;  ///< always the current one
        pid_t pid;
    };

    using Make = std::unique_ptr<Adapter> (*)(const Context& context);

    explicit Adapter(Sink& sink) : sink_(sink) {}
    virtual ~Adapter() = default;

    /// An event that the probe published.
    virtual void on_event(const gctap_event& event) { sink_.take(event); }

    /// A record of type GCTAP_RECORD_PRIVATE or above, whose bytes cannot be trusted. False if it is malformed.
    virtual bool on_record(std::uint32_t /*type*/, std::string_view /*bytes*/) { return false; }

    /// What --stats calls a type of record that on_record() has accepted.
    virtual std::string_view name_of_record(std::uint32_t /*type*/) const { return "private"; }

    /// Something to tell the user about this process, once; empty if there is nothing.
    virtual std::string take_note() { return {}; }

    /// Called before each drain of the ring, for what comes by other routes. Returns whether anything came.
    virtual bool poll() { return false; }

    /// Called after it. Publishes what is complete, or has waited long enough, and returns the earliest time that
    /// an event still to come can have, which holds later events back.
    virtual Ns settle(Ns now) { return now; }

    /// We are about to leave a process that runs on. It may wait a moment for the probe's final report.
    virtual void prepare_to_detach() {}

    /// The process has ended, or we are leaving it: publish all that is left.
    virtual void finish(Ns /*now*/) {}

    /// By the kernel's name for the thread, which has at most 15 bytes.
    virtual bool is_gc_thread(std::string_view /*name*/) const { return false; }

    /// Adds what the runtime knows of the process's areas, for the account of its resident memory.
    virtual void describe_memory(MemoryLayout& /*layout*/, std::span<const Area> /*areas*/,
                                 const AddressSpace& /*space*/) const {}

protected:
    Sink& sink_;
};

}  // namespace gctap

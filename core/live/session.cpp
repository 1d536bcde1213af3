#include "live/session.h"

#include <gctap/schema.h>

#include "system/clock.h"

namespace gctap {
namespace {

/// How long after its time an event may reach us and still take its place in the order.
constexpr Ns lateness = 20ms;

}  // namespace

Session::Session(const Services& services, pid_t pid, std::int64_t id, Adapter::Make adapt,
                 const std::optional<Fd>& own_ring)
    : services_(services),
      process_(pid),
      plain_source_(adapt == nullptr),
      ring_(own_ring ? RingReader(*own_ring) : RingReader()),
      feed_(
          services.bus, process_, id, services.effort,
          [this](std::string_view name) { return adapter_->is_gc_thread(name); },
          [this](auto&&... arguments) { adapter_->describe_memory(arguments...); }, services.feed_of),
      adapter_(adapt != nullptr ? adapt({feed_, ring_, demand_, pid}) : std::make_unique<Adapter>(feed_)) {
    follow_demand();
}

void Session::follow_demand() {
    const std::int64_t generation = services_.bus.generation(process_.pid());
    if (std::exchange(generation_, generation) == generation) return;
    demand_ = services_.bus.demand(process_.pid());
    demand_.add<ProcessStart, Unavailable>();
    // A sample of CPU time must know whether it falls inside a collection.
    if (demand_.wants<CpuSample>()) demand_.add<CycleStart, CycleEnd>();
    if (demand_.wants(Detail::memory_parts)) demand_.add<CycleEnd, MemoryUse>();
    if (demand_.wants<NumaPlacement>()) demand_.add<HeapRegions>();
    // Where a source gives no contexts of its own, they are made from its regions.
    if (demand_.wants<AllocContexts>() && plain_source_) demand_.add<HeapRegions>();
    ring_.set_demand(demand_);
    schedule_tick(monotonic_now());
}

void Session::schedule_tick(Ns after) {
    const Ns due = feed_.next_tick(after);
    tick_timer_ = services_.loop.at(due, [this, due] {
        if (feed_.started()) feed_.tick(due);
        // After a stall of ours, the ticks that were missed are not made up.
        schedule_tick(std::max(due, monotonic_now()));
    });
}

void Session::report_loss(std::int64_t count, const char* where) {
    if (count > 0) feed_.publish(Lost(monotonic_now()).what(Loss::events).count(count).where(where));
}

bool Session::drain(bool writers_gone) {
    const bool other_input = adapter_->poll();
    std::int64_t malformed = 0;
    const Ns latest = monotonic_now() + 1min;
    const std::int64_t records = ring_.drain(writers_gone, [&](std::uint32_t type, std::string_view bytes) {
        bool understood = false;
        if (type >= GCTAP_RECORD_PRIVATE) {
            understood = adapter_->on_record(type, bytes);
        } else if (gctap_event* event = decoder_.decode(type, bytes); event && Ns(event->time_ns) < latest) {
            old_events_.upgrade(*event);
            adapter_->on_event(*event);
            understood = true;
        }
        ++(understood ? records_[type] : malformed);
    });
    if (services_.effort.is_shared) ring_.release_pages();
    if (const std::string note = adapter_->take_note(); !note.empty())
        services_.console.say("process {}: {}", process_.pid(), note);
    const std::int64_t dropped = ring_.take_dropped();
    dropped_ += dropped;
    malformed_ += malformed;
    report_loss(dropped, "the ring was full");
    report_loss(malformed, "malformed records in the ring");
    if ((ring_.damaged() || malformed > 0) && !std::exchange(damage_reported_, true)) {
        services_.console.say("process {} wrote over its ring, so events are lost", process_.pid());
        if (ring_.damaged()) report_loss(1, "the ring was overwritten; this counts for all that follows");
    }
    if (ring_.damaged()) ring_.set_demand({});
    return other_input || records > 0;
}

bool Session::poll() {
    follow_demand();
    const Ns now = monotonic_now();
    const bool news = drain(false);
    const Ns complete = adapter_->settle(now);
    feed_.sample();
    if (feed_.waiting_bytes() <= services_.effort.most_waiting_bytes) {
        feed_.release(std::min(complete, now - lateness));
    } else if (feed_.started()) {
        feed_.release(now);
    } else {
        ring_.set_demand({});
    }
    return news || feed_.busy();
}

bool Session::end(const ProcessEnd& how) {
    if (how.ending() == Ending::detached) adapter_->prepare_to_detach();
    ring_.set_demand({});
    drain(how.ending() != Ending::detached);
    ProcessEnd last = how;
    if (how.ending() == Ending::detached) last.raw.event.time_ns = monotonic_now().count();
    if (const auto ended = feed_.ended_unseen()) last.raw.event.time_ns = std::min(*ended, last.time()).count();
    adapter_->finish(last.time());
    feed_.sample();
    const bool started = feed_.started();
    feed_.end(last);
    if (services_.stats) report_work();
    return started;
}

void Session::report_work() {
    std::map<std::string_view, std::int64_t> by_name;
    std::int64_t read = malformed_;
    for (const auto& [type, count] : records_) {
        by_name[type >= GCTAP_RECORD_PRIVATE ? adapter_->name_of_record(type) : gctap_schema_of(type)->name] += count;
        read += count;
    }
    std::string kinds;
    for (const auto& [name, count] : by_name) kinds += fmt::format("{}{} {}", kinds.empty() ? "" : ", ", name, count);
    services_.console.say("process {}: {} records read ({}), {} dropped; {} samples of CPU time, {} of placement",
                          process_.pid(), read, kinds, dropped_, feed_.cpu_samples(), feed_.placement_samples());
}

}  // namespace gctap

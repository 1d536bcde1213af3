#include "live/feed.h"

#include <csignal>

#include "system/clock.h"

namespace gctap {

Feed::Feed(Bus& bus, const Process& process, std::int64_t id, const Effort& effort, Tasks::IsGcThread is_gc_thread,
           MemoryAccount::Describe describe_memory, Lookup feed_of)
    : bus_(bus),
      process_(process),
      id_(id),
      most_held_bytes_(4 * effort.most_waiting_bytes),
      feed_of_(std::move(feed_of)),
      began_(process.began()),
      origin_(began_.value_or(monotonic_now())),
      command_(process.command()),
      service_(Service::of(process)),
      tasks_(process, std::move(is_gc_thread), effort.slowdown),
      limits_(process),
      memory_(process),
      oom_(process, memory_, effort.slowdown),
      cpu_(process, tasks_, limits_),
      resident_(process, memory_, std::move(describe_memory), effort.slowdown) {}

NumaSampler& Feed::numa() { return numa_ ? *numa_ : numa_.emplace(process_, tasks_); }

void Feed::take(const gctap_event& event) {
    if (timeline_.bytes() > most_held_bytes_ && event.hook != ProcessStart::hook) {
        turned_away_ +=
            event.hook == Lost::hook ? std::clamp<std::int64_t>(event_cast<Lost>(event).count(), 0, 1 << 30) : 1;
        return;
    }
    latest_ = std::max<std::optional<Ns>>(latest_, Ns(event.time_ns));
    resident_.note(event);
    switch (event.hook) {
        case ProcessStart::hook:
            if (!started()) start(event_cast<ProcessStart>(event));
            return;
        case CpuSample::hook: return take_reading(event_cast<CpuSample>(event));
        case HeapRegions::hook: return derive(event_cast<HeapRegions>(event));
        case NumaPlacement::hook: gives_nodes_ = true; return timeline_.take(event);
        case Threads::hook: note_gc_threads(event_cast<Threads>(event)); return timeline_.take(event);
        case ResidentMemory::hook:
        case ProcessEnd::hook:
        case OutputOpen::hook:
        case OutputClose::hook: return;
        case CycleStart::hook:
        case CycleEnd::hook:
            open_cycles_.follow(event);
            // A cycle that is one pause comes with the probe's own readings, where the probe can take them.
            wants_reading_ = wants_reading_ || event_cast<CycleStart>(event).concurrent() ||
                             !cpu_.has_reading_since(Ns(event.time_ns));
            [[fallthrough]];
        default: timeline_.take(event);
    }
}

void Feed::start(const ProcessStart& given) {
    std::vector<Capability> capabilities(given.capabilities().begin(), given.capabilities().end());
    const auto listed = [&](std::string_view name) -> const Capability* {
        for (const Capability& capability : given.capabilities()) {
            if (capability.name() == name) return &capability;
        }
        return nullptr;
    };
    const Capability* cpu = listed(CpuSample::hook_name);
    gives_cpu_ = cpu != nullptr && cpu->reason().empty();
    // Whatever the source can tell, gctap can tell of resident memory, and of the kernel's kill.
    for (const char* name : {OutOfMemory::hook_name, ResidentMemory::hook_name, name_of(Detail::memory_parts)}) {
        if (listed(name) == nullptr) capabilities.emplace_back().name(name);
    }
    gives_contexts_ = listed(AllocContexts::hook_name) != nullptr;
    if (const Capability* regions = listed(HeapRegions::hook_name)) {
        if (listed(NumaPlacement::hook_name) == nullptr) {
            capabilities.push_back(Capability(*regions).name(NumaPlacement::hook_name));
        }
        if (!gives_contexts_) capabilities.push_back(Capability(*regions).name(AllocContexts::hook_name));
    }

    // The child of a fork can be gone before we see it. It had its parent's limits.
    if (!began_) origin_ = std::clamp(given.time(), Ns{}, origin_);
    const Feed* forker =
        processors_ || !feed_of_ ? nullptr : feed_of_(static_cast<pid_t>(given.parent_pid().value_or(0)));
    if (forker != nullptr) {
        processors_ = forker->processors_;
        memory_limit_ = forker->memory_limit_;
        service_ = forker->service_;
    }
    now_ = std::clamp(given.time(), origin_, std::max(origin_, monotonic_now()));
    if (!given.command().empty()) command_ = given.command();
    const Ns wall_clock = read_clock(CLOCK_REALTIME).value_or(Ns{}) - (monotonic_now() - origin_);
    ProcessStart start = given;
    start.raw.event.time_ns = (now_ - origin_).count();
    start.id(id_).pid(process_.pid()).command(command_).processors(processors_).capabilities(capabilities);
    if (const auto parent = process_.parent()) start.parent_pid(*parent);
    start.clock_origin(origin_).memory_limit_bytes(memory_limit_);
    service_.describe(start);
    channel_ = &bus_.open(start.wall_clock(wall_clock).utc_offset_s(utc_offset_now()));

    if (wanted().wants<NumaPlacement, AllocContexts>()) numa().place_threads(false);
}

void Feed::take_reading(const CpuSample& reading) {
    cpu_.add(reading);
    wants_reading_ = wants_reading_ || !GCTAP_HAS(&reading.raw, mutator_cpu_ns);
    if (reading.at() != Moment::exit || std::exchange(has_last_reading_, true)) return;
    cpu_.read_limits();
    timeline_.take(reading.raw.event);
}

void Feed::note_gc_threads(const Threads& listed) {
    bool news = false;
    for (const Thread& thread : listed.threads()) {
        const auto tid = static_cast<pid_t>(thread.tid().value_or(0));
        if (thread.role() != ThreadRole::gc || tasks_.is_gc(tid)) continue;
        tasks_.mark_gc(tid);
        news = true;
    }
    if (news && numa_) numa_->count_threads();
}

void Feed::derive(const HeapRegions& heap) {
    const Demand& demand = wanted();
    const bool at_cycle = heap.at() == Moment::start || heap.at() == Moment::end;
    const bool nodes = demand.wants<NumaPlacement>() && at_cycle && !gives_nodes_;
    const bool contexts = demand.wants<AllocContexts>() && !gives_contexts_ &&
                          (heap.scope() != Scope::local || demand.wants(Detail::local_cycles));
    if (demand.wants<HeapRegions>() && GCTAP_HAS(&heap.raw, regions)) timeline_.publish(heap);
    if (!nodes && !contexts) return;
    const Placement& placement = numa().place(heap, demand.wants(Detail::residency));
    if (nodes) publish_nodes(heap, placement, timeline_);
    if (contexts) publish_contexts(heap, placement, timeline_);
}

void Feed::read_cpu_and_limits() {
    if (!samples_cpu()) return;
    cpu_.read_from_outside();
    cpu_.read_limits();
}

void Feed::sample() {
    if (wanted().wants<OutOfMemory>()) oom_.look(monotonic_now());
    if (started() && wanted().wants<ResidentMemory>())
        resident_.sample(timeline_, wanted().wants(Detail::memory_parts), paused_since_.has_value());
    if (!samples_cpu()) return;
    if (std::exchange(generation_, bus_.generation(process_.pid())) != bus_.generation(process_.pid())) {
        read_cpu_and_limits();
        sample_cpu_at(Moment::unknown);
    } else if (std::exchange(wants_reading_, false) || !open_cycles_.empty()) {
        cpu_.read_from_outside();
    }
}

Ns Feed::next_tick(Ns after) const {
    // Local time can change its offset, which ticks carry.
    Demand demand = wanted();
    demand.periods.insert(1min);
    return origin_ + *demand.next_tick(after - origin_);
}

void Feed::tick(Ns time) {
    read_cpu_and_limits();
    timeline_.publish(Tick(time).utc_offset_s(utc_offset_now()));
}

void Feed::release(Ns time) {
    if (!started()) return;
    const std::int64_t malformed = timeline_.release(time, [this](gctap_event& event) { deliver(event); });
    now_ = std::max(now_, time);
    if (malformed > 0) publish_now(Lost(now_).what(Loss::events).count(malformed).where("malformed").raw.event);
    if (const std::int64_t count = std::exchange(turned_away_, 0); count > 0) {
        publish_now(Lost(now_).what(Loss::events).count(count).where("too many events waited").raw.event);
    }
    cpu_.forget_before(now_);
    Bus::advance(*channel_, now_ - origin_);
}

void Feed::deliver(gctap_event& event) {
    now_ = std::max(now_, Ns(event.time_ns));
    if (event.hook == CpuSample::hook) return sample_cpu_at(Moment::exit);
    if (event.hook == CycleStart::hook && !event_cast<CycleStart>(event).concurrent()) paused_since_ = now_;
    if (event.hook == CycleEnd::hook) {
        paused_since_.reset();
        sample_cpu_at(event_cast<CycleEnd>(event), Moment::end);
    }
    if (event.hook == Tick::hook) sample_cpu_at(Moment::tick);
    if (event.hook == PauseEnd::hook) {
        // A cycle that works in steps lets the program run between them.
        paused_since_.reset();
        auto& pause = reinterpret_cast<PauseEnd&>(event);
        if (const auto from = pause.stopped_from()) pause.stopped_from(*from - origin_);
    }
    publish_now(event);
    if (event.hook == CycleStart::hook && event_cast<CycleStart>(event).concurrent()) {
        sample_cpu_at(event_cast<CycleStart>(event), Moment::start);
    }
}

void Feed::publish_now(gctap_event& event) {
    event.time_ns = (now_ - origin_).count();
    channel_->publish(event);
}

template <class Cycle>
void Feed::sample_cpu_at(const Cycle& cycle, Moment at) {
    if (!samples_cpu()) return;
    if (auto sample = cpu_.sample(now_, at)) {
        publish_now(sample->cycle(cycle.cycle()).scope(cycle.scope()).kind(cycle.raw.kind).raw.event);
    }
}

void Feed::sample_cpu_at(Moment at) {
    if (!samples_cpu()) return;
    if (auto sample = cpu_.sample(now_, at, now_ - paused_since_.value_or(now_))) publish_now(sample->raw.event);
}

void Feed::end(const ProcessEnd& end) {
    if (!started()) return;
    read_cpu_and_limits();
    if (wanted().wants<ResidentMemory>())
        resident_.finish(timeline_, std::max(end.time(), monotonic_now()), wanted().wants(Detail::memory_parts));
    release(end.time());
    // Only a source that lies about the time has anything later.
    timeline_.release(Ns::max(), [this](gctap_event& event) {
        event.time_ns = 0;
        deliver(event);
    });
    if (end.signal() == SIGKILL && oom_.counted_a_kill()) {
        OutOfMemory kill = OutOfMemory(now_).memory(MemoryKind::system).fatal(true);
        publish_now(kill.message("the kernel killed the process for lack of memory").raw.event);
    }
    if (!has_last_reading_) sample_cpu_at(Moment::exit);
    ProcessEnd last = end;
    last.raw.event.time_ns = (now_ - origin_).count();
    bus_.close(*std::exchange(channel_, nullptr), last);
}

}  // namespace gctap

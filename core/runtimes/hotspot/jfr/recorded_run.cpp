#include "runtimes/hotspot/jfr/recorded_run.h"

#include "runtimes/hotspot/jfr/old_objects.h"
#include "runtimes/hotspot/jfr/stalls.h"
#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

/// A chunk begins when the one before ends, as far as the JVM's clocks tell.
constexpr Ns widest_seam = 20ms;
/// An event that is written as its chunk ends may go to the next, so a chunk's last events wait for that.
constexpr Ns longest_delay = 1s;
/// Events wait for a concurrent cycle that has begun before them, but not beyond these.
constexpr Ns longest_cycle = 1h;
constexpr std::size_t most_held_bytes = std::size_t{16} << 20;

constexpr const char* use_profile = "record with settings=profile";

std::vector<std::string_view> what_recordings_give() {
    return {CycleStart::hook_name,
            CycleEnd::hook_name,
            PauseStart::hook_name,
            PauseEnd::hook_name,
            Stop::hook_name,
            Stall::hook_name,
            Threads::hook_name,
            CpuSample::hook_name,
            AllocationSample::hook_name,
            Survivors::hook_name,
            MemoryUse::hook_name,
            OutOfMemory::hook_name,
            ResidentMemory::hook_name,
            SettingsChanged::hook_name,
            HeapHolders::hook_name,
            name_of(Detail::requester),
            name_of(Detail::stacks),
            name_of(Detail::sampling),
            name_of(Detail::phases)};
}

/// Where a window's limits fall must not depend on what the plugins want.
Demand demand_in(const ReplayContext& context) {
    Demand demand = context.bus.demand();
    if (context.window.is_set()) demand.add<CycleStart, CycleEnd, PauseStart, PauseEnd, Stop>();
    demand.add<Lost>();
    return demand;
}

/// A concurrent cycle that was under way as the recording began comes with its earlier pauses.
Ns first_moment_of(const TimedEvents& events) {
    Ns first = events.span().from;
    events.for_each("jdk.GCPhasePause", [&](const Value&, Interval when) { first = std::min(first, when.from); });
    return first;
}

Collector describe(const TimedEvents& events, const std::string& file, LogPlayback::Description& process) {
    process.file = file;
    process.from = first_moment_of(events);
    process.joined_late = true;
    process.wall_clock = events.chunk().header().wall_clock - events.span().from;
    return describe_jvm(events.chunk(), process);
}

std::optional<std::int64_t> least_large_bytes(Collector collector, const LogPlayback::Description& process) {
    const std::int64_t region = process.setting("G1HeapRegionSize").value_or(0);
    return collector == Collector::g1 && region > 0 ? std::optional(region / 2 + 1) : std::nullopt;
}

bool samples_allocation(const RecordedEvents& recorded) {
    return recorded.includes(weighted_sample) || recorded.includes(new_buffer);
}

/// How the JVM fared, if this chunk is its last.
Ending ending_of(const Chunk& chunk, const RecordedEvents& recorded) {
    constexpr std::string_view shutdown = "jdk.Shutdown";
    if (const Value event = chunk.first(shutdown)) {
        return event["reason"].text() == "VM Error" ? Ending::unknown : Ending::exited;
    }
    return chunk.header().finished && recorded.includes(shutdown) ? Ending::detached : Ending::unknown;
}

/// Why a recording lacks some type of event.
std::string why_no(const Chunk& chunk, std::string_view type, std::string_view first_jdk = "") {
    if (chunk.metadata().named(type) == nullptr && !first_jdk.empty()) {
        return fmt::format("Flight Recorder gives it only from JDK {}", first_jdk);
    }
    return fmt::format("this recording was made without the event {}", type);
}

}  // namespace

RecordedRun::RecordedRun(ReplayContext& context, const Chunk& first, const std::string& file)
    : demand_(demand_in(context)),
      identity_(first),
      first_(first.header()),
      first_start_(uptime_at_start_of(first)),
      playback_(context, what_recordings_give(),
                "a flight recording does not hold it; gctap run and gctap attach can give more"),
      collector_(describe(TimedEvents(first, first_start_), file, playback_.description)),
      collections_(*this, collector_, playback_.description.from,
                   {.phases = demand_.wants(Detail::phases), .stacks = demand_.wants(Detail::stacks)}),
      allocations_([this](gctap_event& event) { take_sample(event); },
                   {demand_.wants<AllocationSample>(), least_large_bytes(collector_, playback_.description)}),
      readings_(*this, playback_.description.setting("MaxMetaspaceSize")),
      end_(first_start_),
      end_by_wall_clock_(first_.wall_clock) {}

bool RecordedRun::ends_at(Ns wall_clock) const {
    return std::chrono::abs(wall_clock - end_by_wall_clock_) <= widest_seam;
}

RecordedRun::Place RecordedRun::place_of(const Chunk& chunk) const {
    const Header& header = chunk.header();
    const JvmIdentity identity(chunk);
    // A JVM that shuts down may write a last chunk that says nothing of it.
    if (identity.started && identity_.started && identity != identity_) return Place::elsewhere;
    const bool is_within =
        header.wall_clock >= first_.wall_clock && header.wall_clock + header.duration / 2 < end_by_wall_clock_;
    // Where neither says which JVM it is of, two that ran at once still began at different times.
    const Ns began_apart = (header.wall_clock - uptime_at_start_of(chunk)) - (first_.wall_clock - first_start_);
    const bool is_same_jvm =
        identity == identity_ && (identity.started || std::chrono::abs(began_apart) <= widest_seam);
    if (is_within && is_same_jvm) return Place::repeated;
    return ends_at(header.wall_clock) && header.start_ticks >= first_.start_ticks ? Place::next : Place::elsewhere;
}

void RecordedRun::take(const gctap_event& event) {
    if (demand_.wants_hook(event.hook)) timeline_.take(event);
}

// Stacks are large, so samples do not wait for the rest of their chunk. Where they would have to wait for a long
// concurrent cycle, they come early.
void RecordedRun::take_sample(gctap_event& event) {
    const Ns time(event.time_ns);
    if (event.hook == AllocationSample::hook && timeline_.bytes() > most_held_bytes) {
        event.time_ns = std::min(time, complete_until_).count();
    }
    take(event);
    release_until(std::min(time, complete_until_));
}

void RecordedRun::release_until(Ns time) {
    const std::int64_t malformed = timeline_.release(time, [&](gctap_event& event) { playback_.take(event); });
    if (malformed > 0) playback_.publish(Lost().what(Loss::events).count(malformed).where("damaged events"));
}

std::optional<std::string> RecordedRun::why_no_cpu(const RecordedEvents& recorded) const {
    if (collector_ != Collector::serial && collector_ != Collector::parallel) {
        return "a flight recording does not hold the CPU time of GC threads that run beside the program";
    }
    if (!recorded.includes(pause_cpu)) return "this recording does not hold the CPU time of pauses";
    if (!recorded.includes(process_load) || !recorded.includes("jdk.CPUInformation")) {
        return "this recording does not hold the CPU time of the process";
    }
    return std::nullopt;
}

void RecordedRun::declare_missing(const Chunk& chunk, const RecordedEvents& recorded) {
    const auto needs = [&](std::string_view type, std::initializer_list<const char*> names,
                           const char* first_jdk = "") {
        if (recorded.includes(type)) return;
        for (const char* name : names) playback_.lacks(name, why_no(chunk, type, first_jdk));
    };
    needs("jdk.GarbageCollection",
          {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name});
    needs("jdk.GCPhasePause", {PauseStart::hook_name, PauseEnd::hook_name, Stop::hook_name});
    needs("jdk.GCPhasePauseLevel1", {name_of(Detail::phases)});
    needs("jdk.MetaspaceSummary", {MemoryUse::hook_name});
    needs(resident_size, {ResidentMemory::hook_name}, "21");
    for (const std::string_view type : {"jdk.SafepointBegin", "jdk.ExecuteVMOperation"}) {
        needs(type, {Stop::hook_name});
        if (const auto least = recorded.threshold(type)) {
            playback_.lacks(Stop::hook_name,
                            fmt::format("this recording holds only stops of {} or more; {}", *least, use_profile));
        }
    }
    if (!samples_allocation(recorded)) {
        for (const char* name : {AllocationSample::hook_name, Threads::hook_name, name_of(Detail::sampling)}) {
            playback_.lacks(name, fmt::format("this recording has no samples of allocation; {}", use_profile));
        }
    }
    if (collector_ == Collector::z || collector_ == Collector::generational_z) needs(z_stall, {Stall::hook_name}, "15");
    if (collector_ == Collector::shenandoah || collector_ == Collector::generational_shenandoah) {
        playback_.lacks(Stall::hook_name, "a flight recording does not show Shenandoah's pacing");
    }
    if (const auto reason = why_no_cpu(recorded)) playback_.lacks(CpuSample::hook_name, *reason);
}

void RecordedRun::read(const Chunk& chunk) {
    const Header& header = chunk.header();
    const double since_first = (static_cast<double>(header.start_ticks) - static_cast<double>(first_.start_ticks)) /
                               static_cast<double>(first_.ticks_per_second);
    // The wall clock can be set, so ticks say how far the run has come.
    const Ns start =
        first_start_ + std::chrono::duration_cast<Ns>(std::chrono::duration<double>(std::min(since_first, 1e9)));
    const TimedEvents events(chunk, start);
    const RecordedEvents recorded(chunk);
    declare_missing(chunk, recorded);
    playback_.follow_zone(end_, chunk.metadata().utc_offset_s());
    end_ = std::max(end_, events.span().to);
    end_by_wall_clock_ = header.wall_clock + header.duration;
    if (ending_ != Ending::exited) ending_ = ending_of(chunk, recorded);

    Stacks stacks;
    const bool samples = samples_allocation(recorded);
    if (samples) collections_.count_allocation();
    collections_.read(events, stacks);
    playback_.start();
    if (demand_.wants<Stall>()) publish_stalls(events, stacks, demand_.wants(Detail::stacks), *this);
    if (demand_.wants<OutOfMemory>()) publish_memory_failures(events, stacks, *this);
    if (demand_.wants<SettingsChanged>()) publish_changed_flags(events, *this);
    if (demand_.wants<MemoryUse>()) readings_.read_memory_use(events);
    if (demand_.wants<ResidentMemory>()) readings_.read_resident_memory(events);
    if (demand_.wants<CpuSample>() && !why_no_cpu(recorded)) readings_.read_cpu(events);
    records_old_objects_ = records_old_objects_ || recorded.includes(old_object_sample);
    if (demand_.wants<Survivors, HeapHolders>()) {
        const auto used_after_last = [&](Ns time) { return collections_.used_after_last(time); };
        has_survivors_ = publish_old_objects(events, stacks, used_after_last, *this) || has_survivors_;
    }

    const bool holds_too_much = timeline_.bytes() > 8 * most_held_bytes;
    complete_until_ = collections_.publish_until(end_ - longest_delay, holds_too_much ? start : start - longest_cycle);
    if (samples && demand_.wants<AllocationSample, Threads>()) allocations_.read(events, stacks);
    release_until(complete_until_);
    if (const std::int64_t count = chunk.damaged_events()) {
        playback_.publish(Lost().what(Loss::events).count(count).where("damaged events"));
    }
}

void RecordedRun::end() {
    playback_.start();
    complete_until_ = Ns::max();
    collections_.publish_until(Ns::max(), Ns::max());
    allocations_.finish(end_);
    readings_.finish(end_);
    release_until(Ns::max());
    if (!has_survivors_) {
        playback_.lacks(Survivors::hook_name,
                        records_old_objects_
                            ? "this recording has too few samples of old objects, or its heap did not grow"
                            : fmt::format("this recording was made without the event {}", old_object_sample));
    }
    if (collections_.met_gc_locker()) {
        playback_.lacks(
            Stall::hook_name,
            "JNI critical sections held collections off, and a flight recording shows only the longest waits");
    }
    playback_.lacks(OutOfMemory::hook_name, "a flight recording does not show a heap that runs out");
    playback_.end(end_, ending_);
}

}  // namespace gctap::hotspot::jfr

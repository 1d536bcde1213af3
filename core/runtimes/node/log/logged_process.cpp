#include "runtimes/node/log/logged_process.h"

#include <fmt/core.h>

#include <algorithm>

#include "system/clock.h"
#include "system/scan.h"

namespace gctap::node {
namespace {

constexpr std::size_t most_isolates = 256;
constexpr std::size_t most_repeated = 16;
/// A line tells of marking that began long before, and of a pause that began before those of other isolates ended.
constexpr Ns longest_wait = 5s;
constexpr std::size_t most_waiting_bytes = std::size_t{256} << 10;
/// Nothing says that a worker has ended, so its heap counts only for this long after its last collection.
constexpr Ns longest_silence = 1min;

constexpr Cause for_buffers{"external memory", Trigger::external_memory};

/// In the probe's words, where it has some.
Cause cause_of(const Collection& collection) {
    constexpr std::pair<std::string_view, Cause> named[] = {
        {"testing", {"forced", Trigger::program}},
        {"external memory pressure", for_buffers},
        {"last resort", {"all available garbage", Trigger::allocation}},
        {"low memory notification", {"all available garbage", Trigger::unknown}},
        {"heap profiler", {"all available garbage", Trigger::tool}},
    };
    const std::string& reason = collection.reason;
    for (const auto& [words, cause] : named) {
        if (reason == words) return cause;
    }
    if (collection.marking && !collection.young) return {"incremental marking", Trigger::heuristic};
    const bool failed = reason == "allocation failure";
    if (collection.young && (failed || reason == "task")) return {"new space filled", Trigger::allocation};
    return {reason.c_str(), failed ? Trigger::allocation : Trigger::unknown};
}

std::vector<Space> generations(std::int64_t all, std::int64_t young) {
    young = std::clamp<std::int64_t>(young, 0, all);
    return {Space().name("young").role(SpaceRole::nursery).used_bytes(young),
            Space().name("old").role(SpaceRole::tenured).used_bytes(all - young)};
}

/// On Linux, glibc gives only the main thread memory from the data segment. Other memory lies at the top of a 47-bit
/// or 48-bit address space.
bool is_mapped(std::uint64_t address) { return (address >> 44 & 7) == 7; }

}  // namespace

LoggedProcess::LoggedProcess(ReplayContext& context, const std::string& file, const Stamp& stamp,
                             const Collection& first, bool from_start)
    : playback_(context,
                {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                 Stop::hook_name, Stall::hook_name, OutOfMemory::hook_name, name_of(Detail::phases)},
                "V8's GC trace does not hold it"),
      first_(stamp) {
    LogPlayback::Description& process = playback_.description;
    process.file = file;
    process.pid = stamp.pid;
    process.runtime = "Node";
    process.collector = "V8";
    process.joined_late = !from_start;
    process.from = from_start ? Ns{} : std::max(stamp.time - std::max(first.pause, first.marking.value_or(Ns{})), Ns{});
    if (!first.promoted) playback_.lacks(name_of(Detail::phases), "--trace-gc gives no phases; use --trace-gc-nvp");
    playback_.start();
}

const LoggedProcess::Isolate* LoggedProcess::find(const Stamp& stamp) const {
    const auto found = std::ranges::find(isolates_, stamp.address, &Isolate::address);
    return found != isolates_.end() ? &*found : nullptr;
}

bool LoggedProcess::has_read(const Stamp& stamp, const Collection& collection) const {
    return std::ranges::count(recent_, Seen{stamp.address, stamp.time, collection.pause, collection.used_before}) > 0;
}

Ns LoggedProcess::last_pause_of(const Stamp& stamp) const {
    const Isolate* isolate = find(stamp);
    return isolate != nullptr && isolate->last_stamp <= stamp.time ? isolate->last_stamp : Ns{};
}

// A container gives its program the same small pid at each restart, and all its runs can share one log.
bool LoggedProcess::is_succeeded_by(const Stamp& stamp) const {
    constexpr std::int64_t largest_pid_in_container = 1000;
    constexpr std::uint64_t widest_spread_in_one_process = std::uint64_t{64} << 30;
    const Isolate* known = find(stamp);
    if (known != nullptr && known->last_stamp <= stamp.time) return false;
    if (has_died()) return true;
    if (stamp.isolate) return stamp.isolate == 0 && std::ranges::count(isolates_, "main", &Isolate::name) > 0;
    // A clock that goes back is of a worker that has the address of an earlier one, unless it is the main thread's.
    if (known != nullptr) return stamp.address == first_.address && (isolates_.size() == 1 || known->began == Ns{});
    if (stamp.pid > largest_pid_in_container || is_mapped(stamp.address) != is_mapped(first_.address)) return false;
    const auto [low, high] = std::minmax(stamp.address, first_.address);
    return !is_mapped(low) || high - low > widest_spread_in_one_process;
}

LoggedProcess::Isolate& LoggedProcess::isolate_of(const Stamp& stamp) {
    auto slot = std::ranges::find(isolates_, stamp.address, &Isolate::address);
    if (slot != isolates_.end() && slot->last_stamp <= stamp.time) return *slot;
    if (slot == isolates_.end()) {
        slot = isolates_.size() < most_isolates
                   ? isolates_.emplace(slot)
                   : std::ranges::min_element(isolates_.begin() + 1, isolates_.end(), {}, &Isolate::resumed);
    }
    *slot = {stamp.address};
    if (stamp.isolate) slot->name = stamp.isolate == 0 ? "main" : fmt::format("worker {}", *stamp.isolate);
    if (stamp.isolate != 0) slot->began = std::max(now_ - stamp.time, Ns{});
    return *slot;
}

// Each isolate's clock starts with that isolate, which is taken to be as early as the order of the lines allows. Only
// the oldest clock moves the others on, or threads that print out of turn would push each other ever later.
Interval LoggedProcess::place(Isolate& isolate, const Stamp& stamp, Ns pause) {
    if (stamp.isolate != 0) isolate.began = std::max(isolate.began, oldest_clock_ - stamp.time);
    if (isolate.began == Ns{}) oldest_clock_ = std::max(oldest_clock_, stamp.time);
    // A stamp is rounded to a millisecond, so a pause can seem to begin within the one before.
    const Ns from = std::min(std::max(isolate.began + stamp.time - pause, isolate.resumed), latest_time);
    return {from, from + pause};
}

// Each heap has the limit to itself, so the process's figure is that of the fullest.
LoggedProcess::Heap LoggedProcess::fullest(const Isolate& collected, Heap its) const {
    for (const Isolate& other : isolates_) {
        const bool is_alive = other.began == Ns{} || now_ - other.resumed < longest_silence;
        if (&other != &collected && is_alive && other.heap && other.heap->used > its.used) its = *other.heap;
    }
    return its;
}

// The limit at which V8 begins to mark counts buffers too, and the trace does not say when they reached it. That limit
// is never this near to the old generation's last size, except in a heap that is full, which a small one is not.
bool LoggedProcess::marked_for_buffers(const Isolate& isolate, const Collection& collection) {
    constexpr std::int64_t least_step_bytes = 1 << 20;
    constexpr std::int64_t small_heap_bytes = 32 << 20;
    if (collection.reduces_memory || !isolate.used_after_full || !isolate.heap) return false;
    const std::int64_t old = isolate.last_was_young ? isolate.heap->used : collection.used_before;
    const std::int64_t most = *isolate.used_after_full + least_step_bytes;
    return (isolate.last_was_for_buffers && old < most) || collection.used_before < std::min(most, small_heap_bytes);
}

void LoggedProcess::read(const Stamp& stamp, const Collection& collection) {
    recent_.push_back({stamp.address, stamp.time, collection.pause, collection.used_before});
    if (recent_.size() > most_repeated) recent_.pop_front();
    Isolate& isolate = isolate_of(stamp);
    const Interval pause = place(isolate, stamp, collection.pause);
    now_ = std::max(now_, pause.to);
    std::optional<std::int64_t> allocated;
    if (isolate.heap) {
        allocated = std::max<std::int64_t>(collection.used_before - isolate.heap->used, 0);
    } else if (!playback_.description.joined_late) {
        allocated = collection.used_before;
    }
    Cause cause = cause_of(collection);
    if (cause.trigger == Trigger::heuristic && marked_for_buffers(isolate, collection)) cause = for_buffers;
    publish(isolate, collection, cause, pause, allocated);
    if (!collection.young) isolate.used_after_full = collection.used_after;
    isolate.last_was_young = collection.young;
    isolate.last_was_for_buffers = cause.trigger == Trigger::external_memory;
    isolate.heap = {collection.used_after, collection.committed_after};
    isolate.last_stamp = stamp.time;
    isolate.resumed = pause.to;
    last_pause_was_full_ = !collection.young;
    release(waiting_.bytes() > most_waiting_bytes ? pause.from : now_ - longest_wait);
}

void LoggedProcess::publish(const Isolate& isolate, const Collection& collection, Cause cause, Interval pause,
                            std::optional<std::int64_t> allocated) {
    const bool concurrent = collection.marking && !collection.young;
    const char* kind = collection.young ? "young" : "full";
    const auto of_cycle = [&, cycle = ++cycles_](auto event, const char* its_kind) {
        event.cycle(cycle).scope(collection.young ? Scope::local : Scope::global).kind(its_kind);
        return event.cause(cause.text).trigger(cause.trigger).concurrent(concurrent).requester(isolate.name);
    };
    const Heap before = fullest(isolate, {collection.used_before, collection.committed_before});
    const Heap after = fullest(isolate, {collection.used_after, collection.committed_after});
    const Ns began =
        concurrent ? std::clamp(pause.to - collection.marking.value_or(Ns{}), Ns{}, pause.from) : pause.from;
    waiting_.publish(of_cycle(CycleStart(began), concurrent ? "concurrent" : kind));
    if (collection.marking_steps > Ns{}) {
        Stall steps(pause.from);
        steps.kind("marking steps").reason(StallReason::assist).thread(isolate.name);
        waiting_.publish(steps.duration(collection.marking_steps));
    }

    PauseStart start = of_cycle(PauseStart(pause.from), kind);
    PauseEnd end = of_cycle(PauseEnd(pause.to), kind);
    std::vector<Space> spaces_before;
    std::vector<Space> spaces_after;
    if (collection.young && collection.promoted && collection.young_survivors) {
        const std::int64_t freed = collection.used_before - collection.used_after;
        spaces_before = generations(collection.used_before, freed + *collection.young_survivors + *collection.promoted);
        spaces_after = generations(collection.used_after, *collection.young_survivors);
        start.spaces(spaces_before);
        end.spaces(spaces_after).promoted_bytes(collection.promoted);
    }
    if (!collection.phases.empty()) end.phases(collection.phases);
    start.heap_used_bytes(before.used).heap_committed_bytes(before.committed);
    waiting_.publish(start.allocated_bytes(allocated));
    const auto with_heap = [&](auto& event) {
        return event.heap_before_bytes(before.used).heap_used_bytes(after.used).heap_committed_bytes(after.committed);
    };
    waiting_.publish(with_heap(end.duration(pause.length())));
    CycleEnd last = of_cycle(CycleEnd(pause.to), concurrent ? "concurrent" : kind);
    waiting_.publish(with_heap(last.duration(pause.to - began).outcome(Outcome::complete)));
}

void LoggedProcess::release(Ns until) {
    waiting_.release(until, [&](const gctap_event& event) { playback_.take(event); });
}

void LoggedProcess::run_out_of_memory(std::string_view message) {
    constexpr std::size_t longest_message = 200;
    last_words_ = message.substr(0, longest_message);
}

void LoggedProcess::end() {
    flush();
    if (last_words_) {
        const MemoryKind memory = contains(*last_words_, "JavaScript heap") ? MemoryKind::heap : MemoryKind::native;
        playback_.publish(OutOfMemory(now_).memory(memory).message(*last_words_).fatal(true));
    }
    playback_.end(now_);
}

}  // namespace gctap::node

#include "runtimes/hotspot/live/live_publisher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtimes/hotspot/jvm_identity.h"
#include "runtimes/hotspot/live/regions.h"
#include "system/clock.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_jvmti_pauses = 4096;
/// How long a request for a stop may wait for its turn, and still have its stack found.
constexpr Ns longest_request = 10s;
/// How long after its line in the log the stack of a stalled thread may have been taken.
constexpr Ns longest_walk = 20ms;

std::optional<std::int64_t> known(std::int64_t figure) {
    return figure >= 0 && figure < std::int64_t{1} << 59 ? std::optional(figure) : std::nullopt;
}

/// Lists the spaces, and returns their sum.
std::optional<SpaceFacts> read_spaces(const Edge& edge, Collector collector, std::vector<Space>& spaces) {
    constexpr std::pair<const char*, SpaceRole> names[space_count] = {{"eden", SpaceRole::nursery},
                                                                      {"survivor", SpaceRole::nursery},
                                                                      {"old", SpaceRole::tenured},
                                                                      {"humongous", SpaceRole::large},
                                                                      {"heap", SpaceRole::tenured}};
    // These two have generations, and do not say how the heap is split between them.
    const bool undivided = collector == Collector::generational_z || collector == Collector::generational_shenandoah;
    std::optional<SpaceFacts> sum;
    for (std::size_t index = 0; index < space_count; ++index) {
        const auto [used, committed] = edge.spaces[index];
        if (!known(used) || !known(committed)) continue;
        sum = {used + (sum ? sum->used : 0), committed + (sum ? sum->committed : 0)};
        const auto [name, role] = names[index];
        if (!undivided) spaces.push_back(Space().name(name).role(role).used_bytes(used).committed_bytes(committed));
    }
    return sum;
}

// G1's counters leave out the region of eden that is being filled, which can be 32 MB. The log's total has it, but is
// rounded down to megabytes.
void add_region_in_use(Edge& start, std::int64_t logged_bytes) {
    std::vector<Space> spaces;
    const auto heap = read_spaces(start, Collector::g1, spaces);
    if (heap && known(start.spaces[eden_space].used) && logged_bytes > heap->used)
        start.spaces[eden_space].used += logged_bytes - heap->used;
}

// Serial, Parallel and CMS can satisfy the allocation that failed before JVMTI reports the finish. The log's total,
// which it rounds down to megabytes, shows whether they have.
void add_spaces_after(Pause& pause, Edge finish, Collector collector) {
    const auto logged = collects_in_pauses(collector) && collector != Collector::g1 ? pause.heap.after : std::nullopt;
    const auto agrees = [&](std::int64_t used) { return !logged || (used >= *logged && used - *logged < 1 << 20); };
    auto heap = read_spaces(finish, collector, pause.spaces_after);
    if (!heap) return;
    if (logged && pause.cycle.scope == Scope::local && agrees(heap->used - finish.spaces[eden_space].used)) {
        finish.spaces[eden_space].used = 0;
        pause.spaces_after.clear();
        heap = read_spaces(finish, collector, pause.spaces_after);
    }
    pause.heap.committed = heap->committed;
    if (agrees(heap->used)) {
        pause.heap.after = heap->used;
    } else {
        pause.spaces_after.clear();
    }
}

/// Adds what follows from the readings at both ends of a pause.
void add_changes(Pause& pause, const Edge& start, const Edge& finish) {
    if (known(start.major_faults) && known(finish.major_faults))
        pause.waits.major_faults = known(finish.major_faults - start.major_faults);
    if (!pause.is_cycle || pause.cycle.scope != Scope::local) return;
    pause.tenuring_threshold = known(finish.tenuring_threshold);
}

}  // namespace

LivePublisher::LivePublisher(Sink& sink, const Demand& demand, ThreadTable& threads, pid_t pid, const VmFacts& vm)
    : Publisher(sink), demand_(demand), threads_(threads), pid_(pid), vm_(vm), sites_(sink) {
    if (vm.jdk > newest_tested_jdk && vm.has_log != 0) missing_lines_.emplace(sink, demand, vm.collector);
}

void LivePublisher::add(Snapshot snapshot) {
    if (snapshot.edge.is_finish == 0) {
        // If the pause before has no finish, that record was lost.
        if (in_pause()) jvmti_pauses_.pop_back();
        if (jvmti_pauses_.size() == most_jvmti_pauses) drop_front();
        // A record waits in the ring behind another thread's unfinished one, and so can come after its pause's lines.
        const bool is_late = Ns(snapshot.edge.time) <= logged_until_;
        jvmti_pauses_.push_back({std::move(snapshot), std::nullopt, is_late});
    } else if (in_pause() && Ns(snapshot.edge.time) >= jvmti_pauses_.back().from()) {
        jvmti_pauses_.back().finish = std::move(snapshot);
    }
}

std::optional<Ns> LivePublisher::earliest_pending() const {
    for (const JvmtiPause& seen : jvmti_pauses_) {
        if (!seen.published) return seen.from();
    }
    return std::nullopt;
}

void LivePublisher::drop_front() {
    JvmtiPause& seen = jvmti_pauses_.front();
    if (!seen.published && seen.finish) publish_unlogged(seen);
    last_start_ = seen.start.edge;
    if (seen.finish) last_finish_ = seen.finish->edge;
    jvmti_pauses_.pop_front();
}

void LivePublisher::publish_unlogged_until(Ns time) {
    while (!jvmti_pauses_.empty() && jvmti_pauses_.front().to() <= time) drop_front();
}

void LivePublisher::add(const StopWaitFacts& waits) {
    if (waits_.size() == most_jvmti_pauses) waits_.pop_front();
    waits_.push_back(waits);
}

std::string LivePublisher::name_of_any(std::int64_t tid) const {
    std::string name = threads_.name_of(tid);
    // The JVM's own threads, such as its compilers, have only the kernel's name.
    if (name.empty()) name = trimmed(read_file(fmt::format("/proc/{}/task/{}/comm", pid_, tid)).value_or(""));
    return name;
}

void LivePublisher::add_last_thread(Stopping& stopping, Interval stop) const {
    const StackRecord* last = stacks_.first(StackReason::last_to_stop, stop, std::nullopt);
    if (!stopping.last_tid && last != nullptr && last->header.tid > 0) stopping.last_tid = last->header.tid;
    if (!stopping.last_tid) return;
    stopping.last_thread = name_of_any(*stopping.last_tid);
    if (last != nullptr) stopping.last_stack = frames_of(last->frames);
}

Stack LivePublisher::request_stack(std::optional<std::int64_t> tid, Interval stop) const {
    const StackRecord* request =
        tid ? stacks_.first(StackReason::stop_request, {stop.from - longest_request, stop.to}, tid) : nullptr;
    return request != nullptr ? frames_of(request->frames) : Stack();
}

void LivePublisher::add_requester(Cycle& cycle, Ns time) const {
    const StackRecord* call =
        contains(cycle.cause, "System.gc()") ? stacks_.gc_call_at(time, cycle.requester_tid) : nullptr;
    if (call == nullptr) return;
    // A cycle that only comes with the requested one has a trigger of its own already.
    if (call->header.reason == StackReason::gc_call_for_buffers && !cycle.trigger)
        cycle.trigger = Trigger::external_memory;
    if (demand_.wants(Detail::stacks)) cycle.requester_stack = frames_of(call->frames);
    if (!demand_.wants(Detail::stacks) && !demand_.wants(Detail::requester)) return;
    cycle.requester_tid = call->header.tid;
    cycle.requester = call->thread;
}

// The pauses of one stop share its waits by their lengths.
void LivePublisher::add_waits(Pause& pause) {
    while (!waits_.empty() && Ns(waits_.front().time) < pause.work.to) waits_.pop_front();
    if (waits_.empty() || !pause.stopped) return;
    const StopWaitFacts& stop = waits_.front();
    const auto length = static_cast<double>(pause.stopped->length().count());
    const double share = std::min(1.0, length / static_cast<double>(stop.stop_ns));
    // A pause that has its stop to itself knows the stop's length, which tells it from a later one.
    if (share < 0.99 && !pause.next_in_safepoint && pause.stopping.time_to_stop > Ns{}) return;
    pause.waits.cpu_wait = std::chrono::duration_cast<Ns>(Ns(stop.cpu_wait_ns) * share);
    pause.waits.blocked = std::chrono::duration_cast<Ns>(Ns(stop.blocked_ns) * share);
}

void LivePublisher::stall(const Stall& stall) {
    const Interval when{stall.time() - stall.duration(), stall.time() + longest_walk};
    const StackRecord* stalled = stall.tid() ? stacks_.first(StackReason::stall, when, stall.tid()) : nullptr;
    if (stalled == nullptr) return Publisher::stall(stall);
    const Stack stack = frames_of(stalled->frames);
    Publisher::stall(Stall(stall).stack(stack));
}

void LivePublisher::safepoint(Safepoint& safepoint, bool held_pauses) {
    // JVMTI also reports operations that found no need to collect. The log has shown that this was one.
    for (JvmtiPause& seen : jvmti_pauses_) {
        if (seen.from() >= safepoint.span.from && seen.to() <= safepoint.span.to) seen.published = true;
    }
    publish_unlogged_until(safepoint.span.to);
    logged_until_ = safepoint.span.to;
    threads_.advance(safepoint.span.from);
    add_last_thread(safepoint.stopping, safepoint.span);
    if (safepoint.requester_tid && !held_pauses) {
        safepoint.requester = name_of_any(*safepoint.requester_tid);
        safepoint.requester_stack = request_stack(safepoint.requester_tid, safepoint.span);
    }
    if (safepoint.span.from > unlogged_until_) Publisher::safepoint(safepoint, held_pauses);
    if (safepoint.requester_tid) stacks_.forget_requests(*safepoint.requester_tid, safepoint.span.to);
}

void LivePublisher::pause(Pause& pause) {
    if (pause.work.from <= unlogged_until_) return;
    threads_.advance(pause.work.from);
    next_unlogged_id_ = std::max(next_unlogged_id_, pause.cycle.id + 1);
    if (pause.stopping.time_to_stop || pause.stopping.last_tid)
        add_last_thread(pause.stopping, pause.stopped.value_or(pause.work));
    add_waits(pause);
    if (missing_lines_) missing_lines_->check(pause, true);
    Cycle& cycle = pause.cycle;
    if (cycle.requester_tid) cycle.requester = threads_.name_of(*cycle.requester_tid);
    // A collector's own thread asks on behalf of others.
    if (cycle.requester.empty() || cycle.requester == agent_thread_name) cycle.requester_tid.reset();
    if (pause.is_cycle) cycle.requester_stack = request_stack(cycle.requester_tid, pause.work);
    add_requester(cycle, pause.is_cycle ? pause.work.to : cycle.start);

    // The log's line can be written late, and its duration then puts the start late too.
    const Ns from = pause.stopped ? pause.stopped->from : pause.work.from;
    while (!jvmti_pauses_.empty() && jvmti_pauses_.front().to() < from) drop_front();
    JvmtiPause* seen = nullptr;
    for (auto each = jvmti_pauses_.begin(); each != jvmti_pauses_.end() && each->from() <= pause.work.to; ++each) {
        if (seen == nullptr || seen->published) seen = &*each;
    }
    const bool is_last = seen != nullptr && seen->to() <= pause.next_in_safepoint.value_or(Ns::max());
    publish(pause, seen, is_last);
}

void LivePublisher::publish(Pause& pause, JvmtiPause* seen, bool is_last) {
    const bool is_first = seen != nullptr && !std::exchange(seen->published, true);
    if (is_first) add_start(pause, seen->start);
    if (!pause.is_cycle && awaiting_start_.erase(pause.cycle.id) > 0) {
        at_moment(pause.cycle, Moment::start, std::max(pause.cycle.start, pause.work.from));
    }
    if (seen == nullptr) regions_.clear();
    const bool has_finish = is_last && seen->finish;
    if (has_finish) add_finish(pause, *seen);
    if (has_finish && !is_first) pause.gc_cpu.reset();
    if (is_first && has_finish) add_changes(pause, seen->start.edge, seen->finish->edge);
    // Between two pauses of one stop there is only the log's figure, which is in whole megabytes.
    if (seen != nullptr && !is_first && pause.heap.before == 0) pause.heap.before.reset();
    if (seen != nullptr && !is_last && pause.heap.after == 0) pause.heap.after.reset();
    publish_work(pause);
    // The probe does not read the heap between two logged pauses that JVMTI reports as one.
    regions_ = has_finish ? seen->finish->regions : "";
    end_cycle_of(pause);
}

void LivePublisher::add_start(Pause& pause, Snapshot& start) {
    if (vm_.collector == Collector::g1 && pause.heap.before) add_region_in_use(start.edge, *pause.heap.before);
    if (const auto heap = read_spaces(start.edge, vm_.collector, pause.spaces_before)) {
        pause.heap.before = heap->used;
        pause.committed_before = heap->committed;
    }
    regions_ = std::move(start.regions);
    threads_.advance(Ns(start.edge.time));
    if (!start.allocation.empty()) {
        threads_.apply(start.allocation);
        pause.allocation.allocated_bytes(threads_.allocated() - allocated_.value_or(0));
        allocated_ = threads_.allocated();
    }
    if (const auto cards = known(start.edge.dirty_cards)) {
        pause.allocation.remembered_set(cards);
        // A full collection scans no cards.
        if (pause.cycle.scope == Scope::local) pause.dirty_cards = cards;
    }
}

void LivePublisher::add_finish(Pause& pause, const JvmtiPause& seen) {
    const Edge& finish = seen.finish->edge;
    add_spaces_after(pause, finish, vm_.collector);
    if (known(finish.gc_cpu) && known(seen.start.edge.gc_cpu))
        pause.gc_cpu = Ns(finish.gc_cpu - seen.start.edge.gc_cpu);

    // The JVM leaves these counters as they were if no thread has taken a buffer since the last collection.
    const std::int64_t allocated =
        std::max(seen.start.edge.spaces[eden_space].used, pause.allocation.allocated_bytes().value_or(0));
    const bool fresh = finish.buffer_bytes != last_finish_.buffer_bytes ||
                       finish.buffer_waste_bytes != last_finish_.buffer_waste_bytes ||
                       allocated > finish.buffer_bytes / 2;
    if (!pause.is_cycle || !known(finish.buffer_bytes) || !fresh) return;
    pause.allocation.buffer_count(known(finish.buffer_count)).buffer_bytes(finish.buffer_bytes);
    pause.allocation.outside_count(known(finish.outside_count));
    if (known(finish.buffer_waste_bytes)) {
        pause.allocation.buffer_requested_bytes(known(finish.buffer_bytes - finish.buffer_waste_bytes));
    }
}

void LivePublisher::publish_unlogged(JvmtiPause& seen) {
    const Edge& start = seen.start.edge;
    const Edge& finish = seen.finish->edge;
    const auto counted = [&](int which) {
        return finish.collections[which] > std::max<std::int64_t>(0, last_finish_.collections[which]);
    };
    Pause pause{{next_unlogged_id_++}, collects_in_pauses(vm_.collector)};
    Cycle& cycle = pause.cycle;
    // After an attach, the first pause has no counts to compare with.
    if (pause.is_cycle && (known(last_finish_.collections[0]) || vm_.attached == 0)) {
        if (counted(0)) cycle = {cycle.id, Scope::local, "young", "Young GC"};
        if (counted(1)) cycle = {cycle.id, Scope::global, "full", "Full GC"};
    }
    const std::string_view cause(finish.cause, strnlen(finish.cause, sizeof finish.cause));
    if (!cycle.kind.empty() && cause != "No GC") cycle.cause = cause;
    pause.kind = cycle.kind;
    // JDK 8 counts the two pauses of a cycle of CMS as full collections.
    if (cause == "CMS Initial Mark" || cause == "CMS Final Remark") {
        pause = {{cycle.id, Scope::global}, false};
        pause.kind = cause == "CMS Initial Mark" ? "initial mark" : "remark";
    }
    pause.work = {seen.from(), seen.to()};
    if (missing_lines_) missing_lines_->check(pause, false);
    if (known(last_start_.safepoints) && start.safepoints == last_start_.safepoints + 1 && known(start.sync_time) &&
        known(last_start_.sync_time) && start.sync_time >= last_start_.sync_time) {
        pause.stopping.time_to_stop = Ns(start.sync_time - last_start_.sync_time);
    }
    if (vm_.has_log != 0)
        sink_.publish(Lost(pause.work.to).what(Loss::events).count(1).where("a pause's lines in the JVM's log"));
    unlogged_until_ = pause.work.to;
    publish(pause, &seen, true);
}

void LivePublisher::cycle_started(Cycle& cycle) {
    // G1's concurrent cycle starts right after a pause, so the heap has just been read. Under the other collectors
    // it is first read at the cycle's first pause, which is still to come.
    if (vm_.collector != Collector::g1) awaiting_start_.insert(cycle.id);
    // G1 marks the heap as the pause before left it, and logs the cycle's start when the program already runs again.
    if (vm_.collector == Collector::g1) sites_.marks_from_last_cycle(cycle.start);
    add_requester(cycle, cycle.start);
    Publisher::cycle_started(cycle);
}

void LivePublisher::cycle_ended(Cycle& cycle) {
    cycle.requester_stack.clear();
    add_requester(cycle, cycle.start);
    Publisher::cycle_ended(cycle);
}

void LivePublisher::at_moment(const Cycle& cycle, Moment at, Ns time) {
    if (at == Moment::start && awaiting_start_.contains(cycle.id)) return;
    if (at == Moment::end && awaiting_start_.erase(cycle.id) > 0) at_moment(cycle, Moment::start, time);
    if (at == Moment::end && cycle.outcome == Outcome::complete)
        sites_.cycle_ended({cycle.start, cycle.end}, cycle.scope, cycle.concurrent);
    const bool wanted = cycle.scope != Scope::local || demand_.wants(Detail::local_cycles);
    if (!regions_.empty() && (demand_.wants<HeapRegions>() || (wanted && demand_.wants<AllocContexts>()))) {
        publish_regions(regions_, at_moment_of<HeapRegions>(cycle, at, time), sink_);
    }
    if (wanted && demand_.wants<Threads>()) threads_.publish(at_moment_of<Threads>(cycle, at, time), sink_);
}

void LivePublisher::publish_exit(Ns time, const std::string& regions) {
    if (missing_lines_) missing_lines_->finish(time);
    const std::string& last = regions.empty() ? regions_ : regions;
    if (!last.empty()) publish_regions(last, HeapRegions(time).at(Moment::exit), sink_);
    if (demand_.wants<Threads>()) threads_.publish(Threads(time).at(Moment::exit), sink_);
}

}  // namespace gctap::hotspot

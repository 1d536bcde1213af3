#include "runtimes/hotspot/jfr/collections.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr std::size_t most_waiting = 1'000'000;
/// ZGC tries again and again to end its marking, but never nearly this often.
constexpr std::size_t most_pauses_in_cycle = 10'000;
constexpr std::size_t most_with_one_number = 16;

std::int64_t id_of(const Value& event) { return static_cast<std::uint32_t>(event["gcId"].integer().value_or(0)); }

HeapState& state_in(Collection& collection, const Value& summary) {
    return summary["when"].text() == "Before GC" ? collection.before : collection.after;
}

Space space(const char* name, SpaceRole role, std::optional<std::int64_t> used, std::optional<std::int64_t> size = {}) {
    return Space().name(name).role(role).used_bytes(used).committed_bytes(size);
}

std::optional<std::int64_t> used_in(const HeapState& heap, std::string_view name) {
    const auto found = std::ranges::find(heap.spaces, name, [](const Space& each) { return each.name(); });
    return found != heap.spaces.end() ? found->used_bytes() : std::nullopt;
}

/// G1's old space has its humongous objects in it. Before JDK 21 it is what the others leave of the heap.
std::vector<Space> spaces_of_g1(const Value& summary, std::optional<std::int64_t> heap_used) {
    const auto eden = summary["edenUsedSize"].amount();
    const auto survivor = summary["survivorUsedSize"].amount();
    auto old = summary["oldGenUsedSize"].amount();
    if (!old && heap_used && eden && survivor) old = std::max<std::int64_t>(*heap_used - *eden - *survivor, 0);
    return {space("eden", SpaceRole::nursery, eden, summary["edenTotalSize"].amount()),
            space("survivor", SpaceRole::nursery, survivor), space("old", SpaceRole::tenured, old)};
}

std::vector<Space> spaces_of_parallel(const Value& summary) {
    const auto of = [&](const char* name, SpaceRole role, const Value& part) {
        return space(name, role, part["used"].amount(), part["size"].amount());
    };
    return {of("eden", SpaceRole::nursery, summary["edenSpace"]),
            of("survivor", SpaceRole::nursery, summary["fromSpace"]),
            of("old", SpaceRole::tenured, summary["oldObjectSpace"])};
}

/// Serial records no spaces. After a young collection the survivors' ages show all that is young, and the old space
/// then stays as it is until the next collection. Under CMS neither holds.
void infer_spaces_of_serial(Collection& collection, const HeapState& last_after) {
    const auto split = [](HeapState& heap, std::optional<std::int64_t> old) {
        if (!old || *old < 0 || heap.used < old) return;
        heap.spaces = {space("young", SpaceRole::nursery, heap.used.value_or(0) - *old),
                       space("old", SpaceRole::tenured, old)};
    };
    split(collection.before, used_in(last_after, "old"));
    if (!collection.is_full() && !collection.evacuation_failed && collection.after.used && collection.survivor_bytes) {
        split(collection.after, *collection.after.used - *collection.survivor_bytes);
    }
}

/// What was allocated between the last collection and this one.
std::optional<std::int64_t> growth(const HeapState& last_after, const Collection& collection) {
    const HeapState& before = collection.before;
    if (!before.used) return std::nullopt;
    const auto eden = used_in(before, "eden");
    // Of the first, only what it found in eden or what it freed is known.
    if (!last_after.used)
        return eden.value_or(std::max<std::int64_t>(*before.used - collection.after.used.value_or(0), 0));
    // G1 frees old regions between collections, and then eden says more. It is counted in whole regions.
    const std::int64_t of_heap = std::max<std::int64_t>(*before.used - *last_after.used, 0);
    const std::int64_t of_eden = eden.value_or(0) - used_in(last_after, "eden").value_or(0);
    return of_heap < of_eden - of_eden / 8 ? of_eden : of_heap;
}

Kept<CycleEnd> requester_of(const Value& event, Stacks& stacks) {
    const ThreadName thread(event["eventThread"]);
    const Stack stack = stacks.of(event["stackTrace"]);
    CycleEnd requester;
    const auto needs_buffer = [](const StackFrame& frame) { return frame.function() == "java.nio.Bits.reserveMemory"; };
    if (std::ranges::any_of(stack, needs_buffer)) requester.trigger(Trigger::external_memory);
    return Kept(requester.requester(thread.name).requester_tid(thread.tid).requester_stack(stack));
}

}  // namespace

Collection* Collections::find(const Value& event, Ns time) {
    auto [each, end] = waiting_.equal_range(id_of(event));
    Collection* found = nullptr;
    for (; each != end; ++each) {
        const Ns from = each->second.span.from;
        if (found == nullptr || (from <= time && (from > found->span.from || found->span.from > time))) {
            found = &each->second;
        }
    }
    return found;
}

// An event that `begins` a collection after the end of the one with its number is of another one.
Collection& Collections::find_or_add(const Value& event, Interval when, bool begins) {
    const std::int64_t id = id_of(event);
    Collection* found = find(event, when.from);
    const bool is_another =
        found != nullptr && begins && found->has_ended && (when.from > found->span.to || when.to < found->span.from);
    if (found == nullptr || (is_another && waiting_.count(id) < most_with_one_number)) {
        if (waiting_.size() == most_waiting) throw Unreadable("has more than {} collections", most_waiting);
        return waiting_.emplace(id, Collection{id, when})->second;
    }
    if (!found->has_ended) found->span = {std::min(found->span.from, when.from), std::max(found->span.to, when.to)};
    return *found;
}

void Collections::read_collections(const TimedEvents& events) {
    events.for_each("jdk.GarbageCollection", [&](const Value& event, Interval when) {
        Collection& collection = find_or_add(event, when, true);
        collection.span = when;
        collection.has_ended = true;
        collection.name = event["name"].text();
        collection.cause = event["cause"].text();
        if (collection.is_full()) full_starts_.insert(when.from);
        met_gc_locker_ = met_gc_locker_ || collection.cause.starts_with("GCLocker");
    });
    events.for_each("jdk.GCHeapSummary", [&](const Value& event, Interval when) {
        const bool is_before = event["when"].text() == "Before GC";
        Collection* collection = is_before ? &find_or_add(event, when, true) : find(event, when.from);
        if (collection == nullptr) return;
        HeapState& heap = is_before ? collection->before : collection->after;
        heap.used = event["heapUsed"].amount();
        heap.committed = event["heapSpace"]["committedSize"].amount();
    });
    events.for_each("jdk.GCPhasePause", [&](const Value& event, Interval when) {
        Collection& collection = find_or_add(event, when, false);
        if (collection.pauses.size() == most_pauses_in_cycle) return events.chunk().count_damaged(event);
        collection.signs.read(collection.pauses.emplace_back(RecordedPause{event["name"].text(), when}).name);
    });
}

void Collections::read_facts(const TimedEvents& events) {
    const auto each = [&](std::string_view type, const auto& take) {
        events.for_each(type, [&](const Value& event, Interval when) {
            if (Collection* collection = find(event, when.from)) take(*collection, event, when);
        });
    };
    const auto failed = [](Collection& collection, const Value&, Interval) { collection.evacuation_failed = true; };
    each("jdk.EvacuationFailed", failed);
    if (collector_ == Collector::cms || collector_ == Collector::serial) each("jdk.PromotionFailed", failed);
    each("jdk.G1HeapSummary", [](Collection& collection, const Value& event, Interval) {
        HeapState& heap = state_in(collection, event);
        heap.spaces = spaces_of_g1(event, heap.used);
    });
    each("jdk.PSHeapSummary", [](Collection& collection, const Value& event, Interval) {
        state_in(collection, event).spaces = spaces_of_parallel(event);
    });
    each("jdk.G1GarbageCollection", [](Collection& collection, const Value& event, Interval) {
        collection.is_mixed = event["type"].text() == "Mixed";
    });
    each("jdk.YoungGarbageCollection", [](Collection& collection, const Value& event, Interval) {
        collection.tenuring_threshold = event["tenuringThreshold"].amount();
    });
    each("jdk.GCCPUTime", [](Collection& collection, const Value& event, Interval when) {
        const auto time = [&](const char* name) -> std::optional<Ns> {
            const auto amount = event[name].amount();
            return amount ? std::optional(Ns(*amount)) : std::nullopt;
        };
        if (collection.cpu_times.size() == most_with_one_number) return;
        collection.cpu_times.emplace_back(when.from, CpuTimes{time("userTime"), time("systemTime"), time("realTime")});
    });
    // JDK 8, which is the one without modules, writes one size for every age.
    const bool has_ages = events.chunk().metadata().named("jdk.types.Module") != nullptr;
    if (has_ages && collector_ == Collector::serial) {
        each("jdk.TenuringDistribution", [](Collection& collection, const Value& event, Interval) {
            const std::int64_t sum = collection.survivor_bytes.value_or(0) + event["size"].amount().value_or(0);
            collection.survivor_bytes = std::min(sum, std::int64_t{1} << 56);
        });
    }
    if (collector_ != Collector::z && collector_ != Collector::generational_z) {
        each("jdk.GCPhaseConcurrent",
             [](Collection& collection, const Value& event, Interval) { collection.signs.read(event["name"].text()); });
    }
    if (!wanted_.phases) return;
    for (const std::string_view type : {"jdk.GCPhasePauseLevel1", "jdk.GCPhasePauseLevel2"}) {
        each(type, [](Collection& collection, const Value& event, Interval when) {
            collection.phases.add(event["name"].text(), when);
        });
    }
    if (collector_ != Collector::g1) return;
    each("jdk.GCPhaseParallel", [](Collection& collection, const Value& event, Interval when) {
        collection.phases.add_work(event["name"].text(), when);
    });
}

void Collections::read_requests(const TimedEvents& events, Stacks& stacks) {
    events.for_each("jdk.SystemGC", [&](const Value& event, Interval when) {
        if (explicit_calls_.size() == most_waiting) throw Unreadable("has more than {} collections", most_waiting);
        explicit_calls_.emplace(when.to, Request{when, requester_of(event, stacks)});
    });
    if (!wanted_.stacks) return;
    events.for_each("jdk.AllocationRequiringGC", [&](const Value& event, Interval when) {
        if (failed_allocations_.size() == most_waiting || failed_allocations_.contains(id_of(event))) return;
        failed_allocations_.emplace(id_of(event), Request{when, requester_of(event, stacks)});
    });
}

void Collections::read(const TimedEvents& events, Stacks& stacks) {
    read_collections(events);
    read_facts(events);
    read_requests(events, stacks);
    stops_.read(events);
}

void Collections::add_requester(Cycle& cycle) const {
    const Request* request = nullptr;
    if (cycle.cause == "System.gc()") {
        // Of the calls that wait, the first to return is the one that this collection served.
        const auto call = explicit_calls_.lower_bound(cycle.start);
        if (call != explicit_calls_.end() && call->second.span.from <= cycle.start) request = &call->second;
    } else if (const auto found = failed_allocations_.find(cycle.id); found != failed_allocations_.end()) {
        request = &found->second;
    }
    if (request == nullptr) return;
    const CycleEnd& requester = *request->requester;
    cycle.requester = requester.requester();
    cycle.requester_tid = requester.requester_tid();
    if (wanted_.stacks)
        cycle.requester_stack.assign(requester.requester_stack().begin(), requester.requester_stack().end());
    if (!cycle.trigger && requester.trigger() != Trigger::unknown) cycle.trigger = requester.trigger();
}

void Collections::add_heap(Collection& collection, Pause& pause) {
    if (collector_ == Collector::serial) infer_spaces_of_serial(collection, last_after_);
    pause.heap = pause.cycle.heap;
    pause.committed_before = collection.before.committed;
    pause.evacuation_failed = collection.evacuation_failed && collector_ != Collector::serial;
    pause.tenuring_threshold = collection.tenuring_threshold;
    if (counts_allocation_) pause.allocation.allocated_bytes(growth(last_after_, collection));
    pause.spaces_before = collection.before.spaces;
    pause.spaces_after = collection.after.spaces;
    last_after_ = collection.after;
}

void Collections::publish(Collection& collection, const std::set<Ns>& pause_starts) {
    std::erase_if(collection.pauses, [&](const RecordedPause& pause) { return pause.work.from < from_; });
    std::ranges::sort(collection.pauses, {}, [](const RecordedPause& pause) { return pause.work.from; });
    // CMS can run a young collection inside its remark, which already has that time.
    if (collection.name == "ParNew" && collection.cause == "CMS Final Remark") return;
    if ((collection.pauses.empty() && !collection.has_ended) || collection.span.to < from_) return;
    const auto full = full_starts_.upper_bound(collection.span.from);
    collection.was_overtaken = full != full_starts_.end() && *full < collection.span.to;

    Cycle cycle = collection.as_cycle(collector_);
    cycle.start = std::max(cycle.start, from_);
    for (const RecordedPause& pause : collection.pauses) {
        cycle.start = std::min(cycle.start, pause.work.from);
        cycle.end = std::max(cycle.end, pause.work.to);
    }
    add_requester(cycle);
    if (cycle.heap.after) last_used_ = cycle.heap.after;
    const bool is_pause = !cycle.concurrent && collection.pauses.size() == 1;
    if (!is_pause) publisher_.cycle_started(cycle);
    for (const RecordedPause& recorded : collection.pauses) {
        Pause pause{.cycle = cycle, .is_cycle = is_pause, .work = recorded.work};
        pause.kind = is_pause ? cycle.kind : kind_of_pause(recorded.name);
        if (is_pause) add_heap(collection, pause);
        for (const auto& [time, times] : collection.cpu_times) {
            if (time >= pause.work.from && !pause.times.real) pause.times = times;
        }
        const auto next = pause_starts.upper_bound(pause.work.from);
        stops_.place(pause, next != pause_starts.end() ? std::optional(*next) : std::nullopt);
        collection.phases.give_to(pause);
        publisher_.pause(pause);
    }
    if (!is_pause) publisher_.cycle_ended(cycle);
}

Ns Collections::publish_until(Ns time, Ns overdue) {
    time = stops_.gap_before(time);
    std::vector<decltype(waiting_)::iterator> due;
    std::set<Ns> pause_starts;
    Ns held_from = time;
    for (auto each = waiting_.begin(); each != waiting_.end(); ++each) {
        const Collection& collection = each->second;
        for (const RecordedPause& pause : collection.pauses) pause_starts.insert(pause.work.from);
        if (collection.has_ended ? collection.span.to <= time : collection.span.from < overdue) {
            due.push_back(each);
        } else {
            held_from = std::min(held_from, collection.span.from - Ns(1));
        }
    }
    std::ranges::stable_sort(due, {}, [](const auto& each) { return each->second.span.from; });
    for (const auto& each : due) {
        publish(each->second, pause_starts);
        waiting_.erase(each);
    }
    held_from = stops_.gap_before(held_from);
    stops_.publish_until(held_from, publisher_, sink_);
    full_starts_.erase(full_starts_.begin(), full_starts_.lower_bound(held_from));
    explicit_calls_.erase(explicit_calls_.begin(), explicit_calls_.lower_bound(held_from));
    std::erase_if(failed_allocations_,
                  [&](const auto& each) { return each.second.span.to < held_from && !waiting_.contains(each.first); });
    return held_from;
}

std::optional<std::int64_t> Collections::used_after_last(Ns time) const {
    std::optional<std::int64_t> used = last_used_;
    Ns latest = Ns::min();
    for (const auto& [id, collection] : waiting_) {
        if (!collection.has_ended || collection.span.to > time || collection.span.to < latest) continue;
        if (const auto after = collection.as_cycle(collector_).heap.after) {
            used = after;
            latest = collection.span.to;
        }
    }
    return used;
}

}  // namespace gctap::hotspot::jfr

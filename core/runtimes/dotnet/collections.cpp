#include "runtimes/dotnet/collections.h"

#include <algorithm>
#include <utility>

namespace gctap::dotnet {
namespace {

constexpr std::size_t most_threads = 4096;
constexpr std::uint32_t most_heaps = 1024;
constexpr std::size_t most_collections_a_stop = 8;
constexpr std::uint32_t oldest_generation = 2;
constexpr std::uint32_t to_prepare_gc = 6;

std::optional<CpuReading> reading_of(const dotnet_event_record& head) {
    if (head.process_cpu == 0) return std::nullopt;
    return CpuReading{Ns(head.gc_cpu), Ns(std::max(head.gc_cpu, head.process_cpu))};
}

}  // namespace

// While the probe changes its session, each event comes once from the old session and at once again from the new one.
bool Collections::is_repeat(const dotnet_event_record& head, std::string_view payload) {
    constexpr std::size_t telling_bytes = 128;
    if (last_events_.size() == most_threads) last_events_.clear();
    auto& [id, bytes] = last_events_[head.thread];
    if (id == head.id && bytes == payload.substr(0, telling_bytes)) return true;
    id = head.id;
    bytes = payload.substr(0, telling_bytes);
    return false;
}

bool Collections::add(const dotnet_event_record& head, std::string_view payload) {
    const Ns time(head.time);
    if (std::exchange(gaps_, head.gaps) != head.gaps) cut_off(time, false);
    if (is_repeat(head, payload)) return true;
    Fields fields(payload);
    switch (head.id) {
        case DOTNET_SUSPEND_BEGIN:
            if (requests_.size() == most_threads) requests_.clear();
            requests_[head.thread] = {fields.u32(), time, Ns(head.gc_cpu)};
            break;
        case DOTNET_SUSPEND_END: suspend(head); break;
        case DOTNET_RESTART_BEGIN: begin_restart(head); break;
        case DOTNET_RESTART_END: end_restart(head); break;
        case DOTNET_GC_START: start(time, fields); break;
        case DOTNET_GC_END: end(head, fields); break;
        case DOTNET_MARK: mark(time, fields); break;
        case DOTNET_GLOBAL_HISTORY: sum_up(head, fields); break;
        case DOTNET_HEAP_HISTORY: add_heap(head, fields); break;
        case DOTNET_DYNAMIC: add_committed(fields); break;
        default: return false;
    }
    return fields.ok();
}

// Several threads can ask for a suspension at once. They get theirs in turn, and each begins as the last one ends.
void Collections::suspend(const dotnet_event_record& head) {
    const auto request = requests_.extract(head.thread);
    if (suspended_) cut_off(Ns(head.time), false);
    if (!request) return;
    if (restarting_) {
        // The thread that set the others going has yet to get a processor back.
        Suspension& last = restarting_->suspension;
        last.restarted = std::max(last.restarting, std::min(request.mapped().time, Ns(head.time)));
        flush_restarting();
    }
    const Ns requested = std::max(request.mapped().time, last_restart_);
    suspended_ = {{request.mapped().reason, requested, std::max(requested, Ns(head.time))}, request.mapped().gc_cpu};
    if (request.mapped().reason == to_prepare_gc) suspended_->suspension.background = background_;
}

void Collections::begin_restart(const dotnet_event_record& head) {
    if (!suspended_) return;
    if (foreground_) return cut_off(Ns(head.time), false);
    Suspension& suspension = suspended_->suspension;
    if (suspension.begins_background) suspension.background = background_;
    const Ns worked_until = suspension.collections.empty() ? suspension.stopped : suspension.collections.back().ended;
    suspension.restarted = suspension.restarting = std::max(worked_until, Ns(head.time));
    restarting_ = std::exchange(suspended_, std::nullopt);
    restarting_thread_ = head.thread;
}

void Collections::end_restart(const dotnet_event_record& head) {
    if (!restarting_ || head.thread != restarting_thread_) return;
    Suspension& suspension = restarting_->suspension;
    suspension.restarted = std::max(suspension.restarting, Ns(head.time));
    suspension.cpu = reading_of(head);
    if (suspension.cpu) suspension.gc_cpu = std::max(Ns(head.gc_cpu) - restarting_->gc_cpu_at_start, Ns{});
    flush_restarting();
}

void Collections::flush_restarting() {
    if (const auto open = std::exchange(restarting_, std::nullopt)) {
        last_restart_ = open->suspension.restarted;
        listener_.on_suspension(open->suspension);
    }
}

void Collections::start(Ns time, Fields& fields) {
    constexpr std::uint32_t in_background = 1;
    Collection collection{.number = fields.u32(), .generation = std::min(fields.u32(), oldest_generation)};
    collection.reason = fields.u32();
    collection.background = fields.u32() == in_background;
    if (!fields.ok() || !suspended_ || foreground_ || (collection.background && background_)) return;
    Suspension& suspension = suspended_->suspension;
    if (suspension.collections.size() == most_collections_a_stop) return;

    if (last_number_ && collection.number > *last_number_ + 1)
        listener_.on_missed(collection.number - *last_number_ - 1, suspension.requested);
    last_number_ = collection.number;
    collection.began =
        std::max(time, suspension.collections.empty() ? suspension.stopped : suspension.collections.back().ended);
    collection.caller = std::exchange(caller_, std::nullopt);
    if (collection.caller && collection.caller->reason != collection.reason) collection.caller.reset();
    suspension.begins_background = suspension.begins_background || collection.background;
    (collection.background ? background_ : foreground_) = std::move(collection);
}

// Server GC can announce a background collection, find that it has too few threads for one, and make it a blocking one.
Collection* Collections::blocking() {
    if (foreground_) return &*foreground_;
    return background_ && suspended_ && suspended_->suspension.begins_background ? &*background_ : nullptr;
}

void Collections::end(const dotnet_event_record& head, Fields& fields) {
    const std::int64_t number = fields.u32();
    const std::uint32_t generation = std::min(fields.u32(), oldest_generation);
    std::optional<Collection>& ending = foreground_ && foreground_->number == number ? foreground_ : background_;
    if (!fields.ok() || !ending || ending->number != number) return;
    const bool was_blocking = &*ending == blocking();
    Collection collection = std::move(*ending);
    ending.reset();
    collection.generation = generation;
    collection.ended = std::max(collection.began, Ns(head.time));
    if (was_blocking && suspended_) {
        if (std::exchange(collection.background, false)) suspended_->suspension.begins_background = false;
        return suspended_->suspension.collections.push_back(std::move(collection));
    }
    background_reporter_.reset();
    // A short one can end before the thread that started it has had a processor again.
    if (restarting_ && restarting_->suspension.background) flush_restarting();
    listener_.on_background_end(collection, reading_of(head));
}

// Each heap's thread reports a kind of root when it has marked all that those roots lead to.
void Collections::mark(Ns time, Fields& fields) {
    constexpr std::uint32_t older_generations = 3;
    const std::uint32_t heap = fields.u32();
    const std::uint32_t kind = fields.skip(2).u32();
    Collection* collection = blocking();
    if (!fields.ok() || collection == nullptr || heap >= most_heaps) return;
    const auto [entry, is_first] = collection->marking.try_emplace(heap, Collection::Marking{collection->began});
    Collection::Marking& marking = entry->second;
    time = std::max(time, marking.last_event);
    if (kind == older_generations && !is_first) marking.in_cards = time - marking.last_event;
    marking.last_event = time;
}

void Collections::sum_up(const dotnet_event_record& head, Fields& fields) {
    constexpr std::uint32_t concurrent = 1;
    constexpr std::uint32_t compacting = 2;
    const std::uint32_t mechanisms = fields.skip(24).u32();
    const bool of_background = (mechanisms & concurrent) != 0;
    if (of_background) background_reporter_ = head.thread;
    Collection* collection = of_background ? nullptr : blocking();
    if (!fields.ok() || collection == nullptr) return;
    collection->compacted = (mechanisms & compacting) != 0;
    collection->summed_up = Ns(head.time);
    // The runtime's own times, in microseconds. Those from the third to the fifth are for short weak references,
    // finalization and long weak references. Some of the later ones are not always set, so they are not used.
    if (head.version < 4 || fields.skip(18).u32() < 5) return;
    fields.skip(8);
    collection->in_references = Ns{};
    for (int part = 0; part < 3; ++part) *collection->in_references += std::chrono::microseconds(fields.u32());
}

void Collections::add_heap(const dotnet_event_record& head, Fields& fields) {
    const std::uint32_t index = fields.skip(70).u32();
    const std::uint32_t generations = fields.skip(8).u32();
    // A generation's size includes the gaps between its objects, both those that can be used again and those too small.
    const auto objects = [&] {
        const std::int64_t size = fields.size();
        const std::int64_t listed = fields.size();
        return std::max<std::int64_t>(size - listed - fields.size(), 0);
    };
    HeapHistory heap;
    for (std::size_t each = 0; each < std::min<std::size_t>(generations, heap.before.size()); ++each) {
        heap.before[each] = objects();
        heap.after[each] = objects();
        fields.skip(32);
    }
    Collection* collection = background_ && background_reporter_ == head.thread ? &*background_ : blocking();
    if (fields.ok() && collection != nullptr && index < most_heaps) collection->heaps[index] = heap;
}

void Collections::add_committed(Fields& fields) {
    if (fields.text() != u"CommittedUsage") return;
    const std::uint32_t version = fields.skip(4).u16();
    // As GC.GetGCMemoryInfo counts: the regions in use, and the free ones that a heap keeps. Those that wait to be
    // given back lie between the two.
    const std::int64_t in_use = fields.size();
    const std::int64_t committed = in_use + fields.skip(8).size();
    Collection* collection = blocking();
    if (!fields.ok() || collection == nullptr || version == 0) return;
    (collection->summed_up ? collection->committed_after : collection->committed_before) = committed;
}

std::optional<Ns> Collections::open_since() const {
    if (restarting_) return restarting_->suspension.requested;
    if (suspended_) return suspended_->suspension.requested;
    std::optional<Ns> since;
    for (const auto& [thread, request] : requests_) since = std::min(since.value_or(request.time), request.time);
    return since;
}

void Collections::cut_off(Ns time, bool stopped_until_then) {
    flush_restarting();
    auto open = std::exchange(suspended_, std::nullopt);
    const auto foreground = std::exchange(foreground_, std::nullopt);
    auto background = std::exchange(background_, std::nullopt);
    if (open && open->suspension.begins_background) background.reset();
    if (open && stopped_until_then && !open->suspension.collections.empty()) {
        Suspension& suspension = open->suspension;
        suspension.restarted = suspension.restarting = suspension.collections.back().ended;
        suspension.begins_background = false;
        listener_.on_suspension(suspension);
    }
    if (foreground && stopped_until_then) listener_.on_abandoned(*foreground, time);
    if (background) listener_.on_abandoned(*background, time);
    requests_.clear();
    last_events_.clear();
    background_reporter_.reset();
}

}  // namespace gctap::dotnet

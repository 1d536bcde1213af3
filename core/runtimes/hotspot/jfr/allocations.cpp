#include "runtimes/hotspot/jfr/allocations.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr Ns sample_period = 250ms;
constexpr Ns listing_period = 1s;
/// Plugins take a thread that is missing from many listings for one that has ended.
constexpr std::int64_t most_missed_listings = 32;
constexpr std::size_t most_threads = 100'000;
constexpr std::size_t most_waiting_samples = 10'000;

/// All virtual threads count as one, under a key that the JVM gives to none.
constexpr std::uint64_t virtual_threads = 0;

void add_to(std::int64_t& sum, std::int64_t bytes) { sum = std::min(sum + bytes, std::int64_t{1} << 56); }

}  // namespace

std::vector<Allocations::Event> Allocations::gather(const TimedEvents& events) const {
    std::vector<Event> all;
    const auto add = [&](std::string_view type, Kind kind) {
        events.for_each(type, [&](const Value& event, Interval when) { all.push_back({when.to, event, kind}); });
    };
    // A recording can have both kinds, and each stands for all that was allocated.
    if (events.chunk().has(new_buffer)) {
        add(new_buffer, Kind::in_buffer);
        add(outside_buffer, Kind::outside);
    } else {
        add(weighted_sample, Kind::weighted);
    }
    add("jdk.ThreadAllocationStatistics", Kind::total);
    add("jdk.ThreadEnd", Kind::end);
    std::ranges::stable_sort(all, {}, &Event::time);
    return all;
}

Allocations::Allocator& Allocations::allocator_of(const Value& event, std::string_view field) {
    auto found = allocators_.find(event.key(field));
    if (found == allocators_.end()) {
        const Value thread = event[field];
        Allocator added{ThreadName(thread)};
        added.is_carrier = thread["group"]["name"].text() == "CarrierThreads";
        const bool is_virtual = added.thread.is_virtual;
        if (is_virtual) added.thread.name = "virtual threads";
        if (allocators_.size() == most_threads) throw Unreadable("has more than {} threads at once", most_threads);
        found = allocators_.try_emplace(is_virtual ? virtual_threads : event.key(field), std::move(added)).first;
    }
    found->second.seen_in = chunks_;
    return found->second;
}

// The JVM lists all threads, with one time, as a chunk begins.
void Allocations::take_baseline(const std::vector<Event>& events) {
    std::optional<Ns> first;
    for (const Event& event : events) {
        if (event.kind != Kind::total || event.time != first.value_or(event.time)) continue;
        first = event.time;
        Allocator& allocator = allocator_of(event.value, "thread");
        allocator.before = event.value["allocated"].amount().value_or(0);
        if (allocator.is_carrier) carriers_before_.insert(allocator.before);
    }
    has_baseline_ = first.has_value();
}

// A sample weighs all that its thread has allocated since the one before. For a thread's first, that goes back to the
// thread's start or to an earlier recording, and can be days of allocation that this stack had no part in.
std::int64_t Allocations::weight_within_recording(Allocator& allocator, std::int64_t weight) {
    if (allocator.thread.is_virtual) {
        // The weight is that of the carrier, which the sample does not name.
        const auto larger = carriers_before_.upper_bound(weight);
        return larger == carriers_before_.begin() ? weight
                                                  : weight - carriers_before_.extract(std::prev(larger)).value();
    }
    if (std::exchange(allocator.has_sample, true)) return weight;
    return has_baseline_ ? std::max<std::int64_t>(weight - allocator.before, 0) : 0;
}

void Allocations::add_sample(const Event& event) {
    const Value& sample = event.value;
    Allocator& allocator = allocator_of(sample, "eventThread");
    const auto size = event.kind != Kind::weighted ? sample["allocationSize"].amount() : std::nullopt;
    const std::int64_t bytes = event.kind == Kind::weighted
                                   ? weight_within_recording(allocator, sample["weight"].amount().value_or(0))
                                   : (event.kind == Kind::in_buffer ? sample["tlabSize"].amount() : size).value_or(0);
    add_to(allocator.sampled, bytes);
    if (!options_.wants_samples || bytes == 0) return;
    const bool large = options_.least_large_bytes && size >= options_.least_large_bytes;
    Amount& amount = samples_[{sample.key("stackTrace"), sample.key("objectClass"), sample.key("eventThread"), large}];
    amount.example = sample;
    add_to(amount.bytes, bytes);
    if (size.value_or(0) == 0) return;
    amount.objects = amount.objects.value_or(0) + static_cast<double>(bytes) / static_cast<double>(size.value_or(1));
    amount.largest = std::max(amount.largest, size);
}

void Allocations::publish_samples(Ns time, Stacks& stacks) {
    for (const auto& [source, amount] : std::exchange(samples_, {})) {
        const std::string object_class = class_name(amount.example["objectClass"]);
        const ThreadName thread(amount.example["eventThread"]);
        const Stack stack = stacks.of(amount.example["stackTrace"]);
        AllocationSample sample(time);
        sample.object_class(object_class).bytes(amount.bytes).objects(amount.objects).object_bytes(amount.largest);
        publish_(sample.large(source.large).tid(thread.tid).thread(thread.name).stack(stack).raw.event);
    }
}

void Allocations::list_threads(Ns time, Moment at) {
    ++listings_;
    std::vector<Thread> threads;
    for (auto& [key, allocator] : allocators_) {
        const bool is_due = allocator.has_ended || listings_ - allocator.listed_in >= most_missed_listings;
        if (allocator.bytes() == allocator.listed && (allocator.listed == 0 || (!is_due && at != Moment::exit)))
            continue;
        allocator.listed = allocator.bytes();
        allocator.listed_in = listings_;
        Thread& thread = threads.emplace_back().id(static_cast<std::int64_t>(key));
        thread.tid(allocator.thread.tid).name(allocator.thread.name).role(ThreadRole::mutator);
        thread.allocated_bytes(allocator.listed).ended(allocator.has_ended);
    }
    publish_(Threads(time).at(at).threads(threads).raw.event);
    std::erase_if(allocators_, [](const auto& entry) { return entry.second.has_ended; });
}

void Allocations::read(const TimedEvents& events, Stacks& stacks) {
    const std::vector<Event> all = gather(events);
    Ns now = events.span().from;
    if (++chunks_ == 1) {
        // Plugins count from a first listing.
        list_threads(now, Moment::tick);
        take_baseline(all);
    }
    for (const Event& event : all) {
        if (event.time >= next_samples_ || samples_.size() == most_waiting_samples) {
            publish_samples(now, stacks);
            next_samples_ = event.time + sample_period;
        }
        if (event.time >= next_listing_) {
            list_threads(now, Moment::tick);
            next_listing_ = event.time + listing_period;
        }
        now = std::max(now, event.time);
        if (event.kind == Kind::end) {
            const auto found = allocators_.find(event.value.key("thread"));
            if (found != allocators_.end()) found->second.has_ended = true;
        } else if (event.kind == Kind::total) {
            Allocator& allocator = allocator_of(event.value, "thread");
            if (!allocator.is_carrier)
                allocator.counted = event.value["allocated"].amount().value_or(0) - allocator.before;
        } else {
            add_sample(event);
        }
    }
    publish_samples(now, stacks);
    // A chunk lists all threads that are alive.
    for (auto& [key, allocator] : allocators_) {
        allocator.has_ended =
            allocator.has_ended || (has_baseline_ && key != virtual_threads && allocator.seen_in < chunks_);
    }
}

void Allocations::finish(Ns time) {
    if (chunks_ > 0) list_threads(time, Moment::exit);
}

}  // namespace gctap::hotspot::jfr

#include "runtimes/openj9/log/pause.h"

#include <algorithm>

#include "runtimes/openj9/probe/records.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// What the dialects call the figures of an area.
struct AreaKeys {
    const char* free;
    const char* total;
    const char* used;
};
constexpr AreaKeys classic_keys{"freebytes", "totalbytes", "usedbytes"};
constexpr AreaKeys modern_keys{"free", "total", "used"};

Heap::Area area_of(const Element& element, const AreaKeys& keys) {
    const std::string& name = element.name == "mem" ? element.text("type") : element.name;
    const bool young = name == "nursery" || name == "eden" || name == "survivor";
    const SpaceRole role = young ? SpaceRole::nursery : name == "loa" ? SpaceRole::large : SpaceRole::tenured;
    const Count free = element.count(keys.free);
    const Count total = element.count(keys.total);
    return {name, role, free && total && *free <= *total ? *total - *free : element.count(keys.used), total};
}

void add_area(Heap& heap, const Element& element, const AreaKeys& keys) {
    const std::size_t count = heap.areas.size();
    for (const Element& child : element.children) {
        Heap::Area part = area_of(child, keys);
        if (part.name == "soa" || part.name == "loa") heap.areas.push_back(std::move(part));
    }
    if (heap.areas.size() == count) heap.areas.push_back(area_of(element, keys));
}

/// Gencon keeps one half of its nursery empty, to copy into. The log counts that half as in use, as none of it is free.
std::int64_t reserved_in(const Element& nursery) {
    for (const Element& half : nursery.children) {
        if (half.text("type") == "survivor" && half.count("free") == 0) return half.count("total").value_or(0);
    }
    return 0;
}

Heap modern_heap(const Element& info) {
    const Heap::Area whole = area_of(info, modern_keys);
    Heap heap{{}, whole.used, whole.total};
    for (const Element& child : info.children) {
        if (child.name != "mem") continue;
        add_area(heap, child, modern_keys);
        Count& used = heap.areas.back().used;
        if (const std::int64_t reserved = reserved_in(child); reserved <= used && reserved <= heap.used) {
            *used -= reserved;
            *heap.used -= reserved;
        }
    }
    // Balanced names its eden alone, and only while there is one. Its remembered set is the one that has a size.
    if (info.child("remembered-set").count("totalbytes") && heap.used && heap.total) {
        if (heap.areas.empty()) heap.areas.push_back({"eden", SpaceRole::nursery, 0, 0});
        const Heap::Area eden = heap.areas.front();
        heap.areas.push_back({"old", SpaceRole::tenured, std::max<std::int64_t>(*heap.used - eden.used.value_or(0), 0),
                              std::max<std::int64_t>(*heap.total - eden.total.value_or(0), 0)});
    }
    heap.local_bytes = info.child("numa").count("local");
    heap.remote_bytes = info.child("numa").count("non-local");
    return heap;
}

/// From a run of sibling elements.
Heap classic_heap(std::span<const Element> elements) {
    Heap heap;
    std::optional<Heap::Area> whole;
    std::optional<Heap::Area> sum;
    const auto plus = [](Count a, Count b) { return a && b ? Count(*a + *b) : std::nullopt; };
    const Element* nursery = nullptr;
    const Element* tenured = nullptr;
    for (const Element& element : elements) {
        if (element.name == "nursery") nursery = &element;
        if (element.name == "heap" || element.text("covers") == "heap") {
            whole = area_of(element, classic_keys);
        } else if (element.name == "tenured") {
            tenured = &element;
        }
    }
    for (const Element* element : {nursery, tenured}) {
        if (element == nullptr) continue;
        add_area(heap, *element, classic_keys);
        const Heap::Area area = area_of(*element, classic_keys);
        sum = sum ? Heap::Area{{}, {}, plus(sum->used, area.used), plus(sum->total, area.total)} : area;
    }
    if (const auto& known = whole ? whole : sum) {
        heap.used = known->used;
        heap.total = known->total;
    }
    return heap;
}

void set_reason(Pause& pause, Trigger trigger, const std::string& cause) {
    pause.trigger = trigger;
    if (pause.cause.empty() && pause.kind.empty()) pause.cause = cause;
}

void set_explicit(Pause& pause, const std::string& reason) {
    if (reason.empty() || reason == "explicit") return set_reason(pause, Trigger::program, "explicit");
    set_reason(pause, reason == "rasdump" ? Trigger::tool : Trigger::heuristic, reason);
}

/// IBM's JVMs name the last thread by an address of their own, which is no tid.
void add_stanza_facts(Pause& pause, const Element& stanza, std::string_view last_id) {
    for (const Element& child : stanza.children) {
        if (child.name == "warning" && contains(child.text("details"), "delayed by previous")) pause.delayed = true;
    }
    eat(last_id, "0x");
    const Count last = eat_integer(last_id, 16);
    (stanza.text("uptimems").empty() ? pause.last_address : pause.last_tid) = last;
    if (stanza.text("uptimems").empty()) return;
    pause.kind = stanza.text("kind");
    pause.cause = stanza.text("cause");
    pause.cycle = stanza.count("cycle");
}

template <class T>
void add_to(std::optional<T>& total, std::optional<T> more) {
    if (more) total = total.value_or(T{}) + *more;
}

/// By the type of a <gc-op> or a <gc-end>, or the attribute of a classic <timesms>.
PhaseRole role_of_operation(std::string_view type) {
    constexpr std::pair<std::string_view, PhaseRole> roles[] = {
        {"scavenge", PhaseRole::copying},   {"copy forward", PhaseRole::copying},  {"mark", PhaseRole::marking},
        {"tracing", PhaseRole::marking},    {"global mark", PhaseRole::marking},   {"sweep", PhaseRole::sweeping},
        {"compact", PhaseRole::compacting}, {"classunload", PhaseRole::unloading}, {"card-cleaning", PhaseRole::cards},
        {"rs-scan", PhaseRole::cards},
    };
    for (const auto& [start, role] : roles) {
        if (type.starts_with(start)) return role;
    }
    return PhaseRole::unknown;
}

void add_phase(Pause& pause, const std::string& name, PhaseRole role, std::optional<Ns> duration) {
    constexpr std::size_t most_phases = 64;
    if (duration > Ns{} && pause.phases.size() < most_phases) pause.phases.push_back({name, role, duration.value()});
}

/// A <copy-failed> alone is an object that went to the other space. Only a copy that is given up has failed.
void add_warnings(Pause& pause, const Element& collection) {
    for (const Element& child : collection.children) {
        const std::string& details = child.text("details");
        // A scavenge has "aborted collection", and Balanced's copy "operation aborted".
        if (child.name == "warning" && contains(details, "aborted") && !contains(details, "concurrent")) {
            pause.evacuation_failed = true;
        }
    }
}

/// A scavenge that is aborted undoes all its copies.
bool is_backed_out(const Element& scavenge) {
    return std::ranges::any_of(scavenge.children, [](const Element& child) {
        return child.name == "warning" && child.text("details").starts_with("aborted collection");
    });
}

/// The elements that the verbose plugin adds to a collection's, in either dialect.
void add_plugins_facts(Pause& pause, const Element& collection) {
    for (const Element& child : collection.children) {
        if (child.name != "phase") continue;
        PhaseRole role = PhaseRole::recovery;
        while (role != PhaseRole::unknown && name_of(role) != child.text("role")) {
            role = static_cast<PhaseRole>(static_cast<int>(role) - 1);
        }
        add_phase(pause, child.text("name"), role, child.milliseconds("timems"));
    }
    add_to(pause.user_cpu, collection.child("cpu").milliseconds("usertimems"));
    add_to(pause.system_cpu, collection.child("cpu").milliseconds("systemtimems"));
    add_to(pause.real_time, collection.child("cpu").milliseconds("realtimems"));
    add_to(pause.promoted_bytes, collection.child("promotion").count("bytes"));
    if (const Count age = collection.child("promotion").count("tenureage")) pause.tenuring_threshold = age;
}

void add_classic_collection(Pause& pause, const Element& gc) {
    add_warnings(pause, gc);
    add_plugins_facts(pause, gc);
    for (const char* name : {"mark", "sweep", "compact"}) {
        add_phase(pause, name, role_of_operation(name), gc.child("timesms").milliseconds(name));
    }
    if (gc.text("type") != "scavenger") return;
    add_phase(pause, "scavenge", PhaseRole::copying, gc.child("time").milliseconds("totalms"));
    add_to(pause.promoted_bytes, is_backed_out(gc) ? 0 : gc.child("tenured").count("bytes"));
    if (const Count age = gc.child("nursery").count("tenureage")) pause.tenuring_threshold = age;
}

/// Balanced scans the objects of its dirty cards as a part of copying, and each of them whole, so that a few cards can
/// stand for many megabytes of arrays. Copying a byte takes several times as long as scanning one.
bool mostly_scans_cards(const Element& operation) {
    constexpr std::int64_t least_bytes = 4 << 20;
    constexpr std::int64_t least_ratio = 10;
    const std::int64_t scanned = operation.child("memory-cardclean").count("bytes").value_or(0);
    std::int64_t rest = scanned / least_ratio;
    for (const Element& child : operation.children) {
        if (rest >= 0 && (child.name == "memory-copied" || child.name == "memory-traced"))
            rest -= child.count("bytes").value_or(0);
    }
    return scanned >= least_bytes && rest >= 0;
}

void add_operation(Pause& pause, const Element& operation) {
    const std::string& type = operation.text("type");
    add_warnings(pause, operation);
    const PhaseRole role = mostly_scans_cards(operation) ? PhaseRole::cards : role_of_operation(type);
    add_phase(pause, type, role, operation.milliseconds("timems"));
    if (const Count cleaned = operation.child("card-cleaning").count("cardsCleaned")) {
        pause.cards = cleaned;
        pause.cards_time = operation.milliseconds("timems");
    }
    for (const Element& child : operation.children) {
        if (child.name == "references" && child.text("type") == "soft")
            add_to(pause.soft_references_cleared, child.count("cleared"));
    }
    if (type != "scavenge") return;
    if (const Count age = operation.child("scavenger-info").count("tenureage")) pause.tenuring_threshold = age;
    add_to(pause.promoted_bytes, bytes_promoted_in(operation));
}

/// A few large objects fill the space, if the one that did not fit is a good part of all since the last collection.
void add_allocation(Pause& pause, const Element& stats) {
    pause.allocated_bytes = stats.count("totalBytes");
    const Element& split = stats.child("allocated-bytes");
    pause.buffer_bytes = split.count("tlh");
    pause.outside_bytes = split.count("non-tlh");
    // Balanced gives an array that is larger than a region whole regions of its own.
    const Count in_own_regions = split.count("offheap") ? split.count("offheap") : split.count("arrayletleaf");
    add_to(pause.outside_bytes, in_own_regions);
    const std::int64_t all = pause.allocated_bytes.value_or(0);
    const bool is_large = pause.requested_bytes >= std::max(large_object_bytes, all / 16) || in_own_regions > all / 2;
    if (is_large && pause.allocated_bytes && pause.trigger == Trigger::allocation)
        pause.trigger = Trigger::large_allocation;

    const Element& consumer = stats.child("largest-consumer");
    std::string_view id = consumer.text("threadId");
    eat(id, "0x");
    pause.largest_consumer = consumer.text("threadName");
    pause.largest_consumer_id = eat_integer(id, 16);
    pause.largest_consumer_bytes = std::min(consumer.count("bytes"), pause.allocated_bytes);
}

void end_collection(Pause& pause, const Element& end) {
    const std::string& type = end.text("type");
    const Element& info = end.child("mem-info");
    pause.after = modern_heap(info);
    add_warnings(pause, end);
    add_plugins_facts(pause, end);
    // Exclusive access can last far longer than the collection inside it. The verbose plugin gives the two as one.
    if (pause.phases.size() == pause.phases_before && !pause.cycle) {
        add_phase(pause, type, role_of_operation(type), end.milliseconds("durationms"));
    }
    pause.phases_before = pause.phases.size();
    if (const auto user = end.milliseconds("usertimems")) {
        add_to(pause.user_cpu, user);
        add_to(pause.system_cpu, end.milliseconds("systemtimems"));
        add_to(pause.real_time, end.milliseconds("durationms"));
    }
    const Element& pending = info.child("pending-finalizers");
    if (!pause.cycle && !info.name.empty()) {
        pause.pending_finalizers = pending.count("system").value_or(0) + pending.count("default").value_or(0);
    }
}

}  // namespace

Count bytes_promoted_in(const Element& operation) {
    if (operation.text("type") != "scavenge") return std::nullopt;
    if (is_backed_out(operation)) return 0;
    // A scavenge that promotes nothing has no element for it.
    Count bytes = 0;
    for (const Element& child : operation.children) {
        if (child.name == "memory-copied" && child.text("type") == "tenure") add_to(bytes, child.count("bytes"));
    }
    return bytes;
}

Heap plain_heap(Count free_bytes, Count total_bytes) {
    if (!free_bytes || !total_bytes || *free_bytes > *total_bytes) return {};
    const std::int64_t used = *total_bytes - *free_bytes;
    return {{{"heap", SpaceRole::tenured, used, total_bytes}}, used, total_bytes};
}

// The idle time is the time to stop, less the sum of the threads' own times over their number and one more.
std::optional<Ns> Pause::mean_time_to_stop() const {
    if (!time_to_stop || !mean_idle || threads_waited.value_or(0) == 0) return std::nullopt;
    const Ns share = std::max(*time_to_stop - *mean_idle, Ns{});
    return std::min(share + share / threads_waited.value_or(1), *time_to_stop);
}

std::vector<Space> Heap::spaces() const {
    std::vector<Space> all;
    all.reserve(areas.size());
    for (const Area& area : areas) {
        all.push_back(Space().name(area.name).role(area.role).used_bytes(area.used).committed_bytes(area.total));
    }
    return all;
}

void Pause::add_classic(const Element& stanza) {
    const Element& stopping = stanza.child("time");
    add_stanza_facts(*this, stanza, stopping.text("lastthreadtid"));
    time_to_stop = stopping.milliseconds("exclusiveaccessms");
    mean_idle = stopping.milliseconds("meanexclusiveaccessms");
    threads_waited = stopping.count("threads");
    last_thread = stopping.text("lastthreadname");
    duration_includes_stopping = !cycle;

    concurrent = stanza.name == "con";
    if (stanza.name == "af") set_reason(*this, Trigger::allocation, "allocation failure");
    if (stanza.name == "sys") set_explicit(*this, stanza.text("reason"));
    if (concurrent) set_reason(*this, Trigger::heuristic, "concurrent collection");

    type = stanza.text("type") == "nursery" ? "scavenger" : "global";
    const std::span<const Element> children = stanza.children;
    std::size_t first_gc = children.size();
    for (std::size_t at = 0; at < children.size(); ++at) {
        const Element& child = children[at];
        if (child.name == "gc") {
            first_gc = std::min(first_gc, at);
            type = child.text("type");
            add_classic_collection(*this, child);
            // The figures after </gc> include the allocation that was waiting.
            after = classic_heap(child.children);
        }
        if (child.name == "time" && !child.text("totalms").empty()) duration = child.milliseconds("totalms");
        if (child.name == "con" && child.text("event") == "final card cleaning") {
            cards = child.child("stats").count("cardscleaned");
            cards_time = child.child("stats").milliseconds("durationms");
        }
    }
    before = classic_heap(children.first(first_gc));
    if (!after.used) after = classic_heap(children.subspan(first_gc));

    remembered_set = stanza.child("rememberedset").count("count");
    const Element& tenured = stanza.child("tenured");
    buffer_count = tenured.child("tlh").count("alloccount");
    buffer_bytes = tenured.child("tlh").count("allocbytes");
    buffer_requested_bytes = tenured.child("tlh").count("requestedbytes");
    outside_count = tenured.child("nontlh").count("alloccount");
    outside_bytes = tenured.child("nontlh").count("allocbytes");
}

void Pause::add_modern(const Element& stanza) {
    const std::string& name = stanza.name;
    if (name == "exclusive-start") {
        const Element& response = stanza.child("response-info");
        add_stanza_facts(*this, stanza, response.text("lastid"));
        time_to_stop = response.milliseconds("timems");
        mean_idle = response.milliseconds("idlems");
        threads_waited = response.count("threads");
        last_thread = response.text("lastname");
    } else if (name == "af-start") {
        requested_bytes = stanza.count("totalBytesRequested");
        if (cause == "allocation taxation" && kind.empty()) cause.clear();
        set_reason(*this, Trigger::allocation, "allocation failure");
    } else if (name == "sys-start") {
        set_explicit(*this, stanza.text("reason"));
    } else if (name == "allocation-taxation") {
        set_reason(*this, Trigger::allocation, "allocation taxation");
    } else if (name == "concurrent-collection-start" || name == "concurrent-global-final") {
        concurrent = true;
        set_reason(*this, Trigger::heuristic, "concurrent collection");
        concurrent_cards = stanza.child("concurrent-trace-info").count("cardsCleaned");
    } else if (name == "gc-start") {
        type = stanza.text("type");
        if (before) return;
        before = modern_heap(stanza.child("mem-info"));
        remembered_set = stanza.child("mem-info").child("remembered-set").count("count");
    } else if (name == "gc-end") {
        end_collection(*this, stanza);
    } else if (name == "allocation-unsatisfied") {
        allocation_failed = type.starts_with("global");
    } else if (name == "allocation-stats" && !allocated_bytes) {
        add_allocation(*this, stanza);
    } else if (name == "percolate-collect" && contains(lower_case(stanza.text("reason")), "unloading")) {
        trigger = Trigger::metadata;
        cause = "class unloading";
    } else if (name == "warning") {
        gave_up = gave_up || contains(stanza.text("details"), "will fail on allocate");
    } else if (name == "gc-op") {
        add_operation(*this, stanza);
    } else if (name == "exclusive-end") {
        duration = stanza.milliseconds("durationms");
    }
}

void Pause::add_metronome(const Element& operation, Count heap_bytes) {
    if (operation.text("type") == "heartbeat") {
        // Only a sweep frees, so the heap is at its emptiest when that has ended.
        after = plain_heap(operation.child("free-mem").count("maxBytes"), heap_bytes);
        return set_reason(*this, Trigger::heuristic, "trigger");
    }
    const Element& info = operation.child("syncgc-info");
    const std::string& reason = info.text("reason");
    completes_cycle = true;
    duration = operation.milliseconds("timems");
    requested_bytes = info.count("totalBytesRequested");
    if (!before && cause.empty())
        before = plain_heap(operation.child("free-mem-delta").count("bytesBefore"), heap_bytes);
    after = plain_heap(operation.child("free-mem-delta").count("bytesAfter"), heap_bytes);
    if (reason == "out of memory") return set_reason(*this, Trigger::allocation, "allocation failure");
    set_explicit(*this, reason == "system GC" ? "" : reason);
}

}  // namespace gctap::openj9

#include "runtimes/hotspot/jfr/collection.h"

#include <algorithm>

#include "runtimes/hotspot/log/log_text.h"
#include "runtimes/hotspot/log/publisher.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr std::string_view young_collectors[] = {"DefNew", "ParNew", "ParallelScavenge", "G1New"};
constexpr std::string_view full_collectors[] = {"SerialOld", "ParallelOld", "PSMarkSweep", "G1Full"};

/// What JDK 8's G1 and every CMS call the pauses that the log has other names for.
constexpr std::pair<std::string_view, const char*> older_kinds[] = {
    {"GC remark", "remark"}, {"GC cleanup", "cleanup"}, {"Final Mark", "remark"}};

bool is_one_of(const auto& names, std::string_view name) { return std::ranges::find(names, name) != std::end(names); }

bool has_pause(const Collection& collection, std::string_view kind) {
    return std::ranges::any_of(collection.pauses, [&](const auto& each) { return kind_of_pause(each.name) == kind; });
}

Cycle stopped_cycle(const Collection& collection) {
    const std::int64_t id = collection.id;
    if (collection.is_full()) return {id, Scope::global, "full", "Full GC"};
    if (collection.is_mixed) return {id, Scope::local, "mixed", "Mixed GC"};
    if (is_one_of(young_collectors, collection.name)) return {id, Scope::local, "young", "Young GC"};
    if (collection.signs.young) return {id, Scope::local, "degenerated", "Degenerated Young GC"};
    return {id, Scope::global, "degenerated", "Degenerated Global GC"};
}

Cycle shenandoah_cycle(const Collection& collection) {
    const Collection::Signs& signs = collection.signs;
    Cycle cycle{collection.id, Scope::global, "concurrent", "Concurrent Global GC"};
    if (signs.young) {
        cycle = {collection.id, Scope::local, "young", "Concurrent Young GC"};
    } else if (signs.old) {
        cycle = {collection.id, Scope::global, "old marking", "OLD marking increment"};
        cycle.outcome = has_pause(collection, "final mark") ? Outcome::last_increment : Outcome::increment;
        return cycle;
    }
    // A cycle that finds only regions without live objects skips all that follows marking.
    if (!has_pause(collection, signs.evacuated ? "final update refs" : "final mark"))
        cycle.outcome = Outcome::abandoned;
    return cycle;
}

Cycle concurrent_cycle(const Collection& collection, Collector collector) {
    Cycle cycle{collection.id, Scope::global, "concurrent", "Concurrent GC"};
    switch (collector) {
        case Collector::shenandoah:
        case Collector::generational_shenandoah: return shenandoah_cycle(collection);
        case Collector::generational_z:
            if (collection.name == "ZGC Major" || collection.signs.major) {
                return {collection.id, Scope::global, "major", "Major Collection"};
            }
            return {collection.id, Scope::local, "minor", "Minor Collection"};
        case Collector::g1: {
            const bool was_undone = !collection.signs.marked && !collection.was_overtaken && collection.pauses.empty();
            cycle.title = was_undone ? "Concurrent Undo Cycle" : "Concurrent Mark Cycle";
            if (!has_pause(collection, "cleanup")) cycle.outcome = Outcome::abandoned;
            return cycle;
        }
        case Collector::cms:
            if (collection.was_overtaken || !has_pause(collection, "remark")) cycle.outcome = Outcome::abandoned;
            return cycle;
        default: return cycle;
    }
}

}  // namespace

std::string kind_of_pause(std::string_view name) {
    for (const auto& [older, kind] : older_kinds) {
        if (name == older) return kind;
    }
    eat(name, "Pause ");
    return lower_case(trimmed(name.substr(0, name.find('('))));
}

void Collection::Signs::read(std::string_view phase) {
    young = young || contains(phase, "(Young)");
    old = old || contains(phase, "(Old)");
    major = major || contains(phase, "(Major)");
    marked = marked || phase == "Concurrent Scan Root Regions" || phase == "Concurrent Mark From Roots";
    evacuated = evacuated || phase == "Concurrent evacuation";
}

bool Collection::is_full() const {
    if (is_one_of(full_collectors, name)) return true;
    if (pauses.size() != 1 || is_one_of(young_collectors, name)) return false;
    // JDK 8's CMS can also run its own cycle with the world stopped.
    return pauses[0].name == "GC Pause" || pauses[0].name.starts_with("Pause Full");
}

bool Collection::is_one_pause() const {
    return is_one_of(young_collectors, name) || is_full() ||
           (pauses.size() == 1 && pauses[0].name.starts_with("Pause Degenerated"));
}

Cycle Collection::as_cycle(Collector collector) const {
    const bool stopped = is_one_pause();
    Cycle cycle = stopped ? stopped_cycle(*this) : concurrent_cycle(*this, collector);
    cycle.cause = cause;
    cycle.concurrent = !stopped;
    cycle.start = span.from;
    cycle.end = span.to;
    if (!has_ended) cycle.outcome = Outcome::abandoned;
    // Another collection stands for a request: the full one that follows Parallel's, or the pause that began G1's.
    const Trigger trigger = trigger_of(cause);
    if ((trigger == Trigger::program || trigger == Trigger::tool) && (name == "ParallelScavenge" || name == "G1Old")) {
        cycle.trigger = Trigger::heuristic;
    }
    // What G1 and CMS have in use as their marking ends includes a young generation full of garbage. It says something
    // only if G1's remark has freed more than that.
    const bool is_complete = cycle.outcome == Outcome::complete;
    if (stopped || (!collects_in_pauses(collector) && is_complete)) {
        cycle.heap = {before.used, after.used, after.committed};
    } else if (collector == Collector::g1 && is_complete && after.used < before.used) {
        cycle.heap = {std::nullopt, after.used, after.committed};
    }
    return cycle;
}

}  // namespace gctap::hotspot::jfr

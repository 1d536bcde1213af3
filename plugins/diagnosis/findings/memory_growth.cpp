// Memory that the collector does not manage rises steadily, or the heap of a runtime that counts references does.
#include "rules.hpp"

namespace diagnosis::memory_growth {
namespace {

using enum MemoryPart;

/// A heap that grows into its maximum, code that warms up and mapped files are no leaks.
constexpr std::array parts_that_leak{malloc, buffers, stacks, classes, shared, other, heap};

std::span<const MemoryPart> watched_parts(const Case& c) {
    return std::span(parts_that_leak).first(parts_that_leak.size() - (c.runtime.traits.counts_references ? 0 : 1));
}

std::optional<Growth> growth_of(const Case& c) {
    const ResidentHistory& resident = c.memory.resident;
    if (const auto threads = resident.growth_of_threads(!c.runs_on);
        threads && threads->bytes() >= std::max(least_threads, threads->from_bytes) &&
        threads->during.length() >= least_time) {
        const auto held_at = [&](Ns time) { return resident.at(time).parts.sum(watched_parts(c)); };
        const Growth growth{threads->during, held_at(threads->during.from), held_at(threads->during.to)};
        if (growth.bytes() > 0) return growth;
    }
    return resident.growth(watched_parts(c), !c.runs_on, [&](const Growth& growth) {
        const Ns length = growth.during.length();
        const double share = fraction(growth.bytes(), resident.at(growth.during.from).parts.sum());
        return growth.bytes() >= least_bytes && length >= least_time &&
               share >= (length >= long_rise ? least_growth_if_long : least_growth);
    });
}

/// A compiler or a checker builds up its data at many lines, or all within a library, and then ends.
bool was_its_work(const Case& c, const Growth& growth) {
    const CodeShares& triggers = c.memory.triggers;
    const auto top = triggers.top();
    if (c.runs_on || c.memory.exhausted || !top || growth.during.length() >= long_rise) return false;
    const auto is_own = [](const Frame& frame) { return !frame.builtin && frame.library.empty(); };
    const bool is_of_library = top->stack.size() > 1 && std::none_of(top->stack.begin(), top->stack.end() - 1, is_own);
    return triggers.total() >= least_collections &&
           (is_of_library || fraction(top->amount, triggers.total()) < least_share_of_line);
}

const char* advice_for(MemoryPart part) {
    switch (part) {
        case malloc:
            return "Something allocates outside the heap and never frees. Look for streams, compressors, connections "
                   "or images that are not closed; a collection frees those late, or never.";
        case buffers:
            return "Look for buffers that are kept, or that wait for a collection which has no reason to come.";
        case stacks:
            return "Threads are started and never end. Shut down each pool or timer that is made, or share one.";
        case classes: return "Look for class loaders, proxies or generated classes that are never let go.";
        case heap: return "Look for a cache, list or registry that has no bound.";
        case shared: return "Look for shared memory, or files in memory, that are mapped and never unmapped.";
        default:
            return "Look for a native library that maps memory of its own, or an allocator other than the system's.";
    }
}

/// Threads take memory from malloc too, which can be more than their stacks do.
MemoryPart part_to_blame(const Case& c, const ResidentHistory::Point& first, const ResidentHistory::Point& last) {
    const auto growth_in = [&](MemoryPart part) { return last.parts[part] - first.parts[part]; };
    const MemoryPart most = *std::ranges::max_element(watched_parts(c), {}, growth_in);
    return last.threads > 2 * first.threads && growth_in(stacks) > growth_in(most) / 3 ? stacks : most;
}

struct Limit {
    const char* name;
    std::int64_t bytes;
    std::int64_t used;
    bool sets_off_collection = false;
};

/// The process's, or that of the growing part itself if that comes first.
std::optional<Limit> nearest_limit(const Case& c, MemoryPart part) {
    std::optional<Limit> nearest;
    const auto& latest = c.memory.resident.latest();
    if (const auto limit = latest && latest->limit_bytes ? latest->limit_bytes : c.runtime.setup.memory_limit_bytes;
        latest && limit) {
        nearest = Limit{latest->limit_bytes ? "its limit of" : "the machine's", *limit,
                        c.runs_on ? latest->charged_bytes : c.memory.resident.most_charged()};
    }
    if (part != buffers && part != classes) return nearest;
    const Gauge& own = part == buffers ? c.memory.direct : c.memory.metadata;
    const auto used = c.runs_on ? own.last : own.most;
    if (!own.limit || !used || (nearest && nearest->bytes - nearest->used <= *own.limit - *used)) return nearest;
    return Limit{"that part's limit of", *own.limit, *used, true};
}

void add_time_left(Finding& finding, const Case& c, MemoryPart part, const Growth& growth) {
    const auto limit = nearest_limit(c, part);
    if (!limit) return;
    const double left =
        static_cast<double>(std::max<std::int64_t>(limit->bytes - limit->used, 0)) / growth.per_second();
    append(finding.evidence,
           fmt::format("At this rate it {} {} {} in {}.", c.runs_on ? "reaches" : "would have reached", limit->name,
                       bytes_text(limit->bytes), time_text(scaled(1s, left))));
    finding.figures.add("limit_bytes", limit->bytes).add("time_left_s", left);
    if (limit->sets_off_collection && c.memory.heap.confirmed_at() < growth.during.to - growth.during.length() / 2) {
        append(finding.evidence, "It runs out there, unless a collection of the whole heap frees some.");
        return;
    }
    // A brief rise may be a service that loads its data.
    const double least_fill = growth.during.length() >= brief_rise ? heap_growth::least_fill : over_limit::fatal_use;
    finding.fatal = left < in_seconds(heap_growth::soon) && fraction(limit->used, limit->bytes) >= least_fill;
}

void add_code(Finding& finding, const Case& c, MemoryPart part, const Growth& growth) {
    const Memory& memory = c.memory;
    if (part == stacks) {
        finding.code = memory.thread_site;
        if (finding.code) append(finding.evidence, "This line started most of them.");
    } else if (memory.native_site && memory.native_site->amount >= growth.bytes() / 10) {
        finding.code = memory.native_site;
        append(
            finding.evidence,
            fmt::format("This line asked malloc for about {} that it has not freed, not all of which need be resident.",
                        bytes_text(finding.code->amount)));
    } else if (!memory.samples_native && part != classes && part != shared) {
        // Such a runtime collects when more objects have been made than freed.
        const auto trigger = memory.triggers.top();
        if (trigger && trigger->amount >= least_collections / 2 && trigger->amount >= memory.triggers.total() / 2) {
            finding.code = trigger;
            append(finding.evidence, "Most collections began at this line, so its objects may be those that stay.");
        }
        append(finding.advice, ask_for_native_text(c.runtime.traits.can_sample_malloc));
    }
}

}  // namespace

Decision decide(const Case& c) {
    const auto growth = growth_of(c);
    return growth && !was_its_work(c, *growth) ? claim({}) : Decision();
}

Finding describe(const Case& c) {
    const ResidentHistory& resident = c.memory.resident;
    const Growth growth = growth_of(c).value();
    const ResidentHistory::Point& first = resident.at(growth.during.from);
    const ResidentHistory::Point& last = resident.at(growth.during.to);
    const MemoryPart part = part_to_blame(c, first, last);
    const bool counts_references = c.runtime.traits.counts_references;
    const bool is_of_objects = part == malloc && c.runtime.traits.has_objects_in_malloc;
    Finding finding{.advice = advice_for(is_of_objects ? heap : part), .has_no_end = true};
    finding.evidence =
        fmt::format("{} rose steadily by {} in {} ({}/s). The part \"{}\" went from {} to {}, of {} that are resident.",
                    counts_references ? "The memory in use" : "Memory outside the heap", bytes_text(growth.bytes()),
                    time_text(growth.during.length()), size_text(growth.per_second()), part_name(part),
                    bytes_text(first.parts[part]), bytes_text(last.parts[part]), bytes_text(last.parts.sum()));
    if (is_of_objects) append(finding.evidence, "Long strings and arrays keep their contents there.");
    finding.figures.add("part", part_name(part)).add("from_bytes", first.parts[part]).add("to_bytes", last.parts[part]);
    finding.figures.add("growth_bytes_per_s", growth.per_second()).add("resident_bytes", last.parts.sum());
    add_time_left(finding, c, part, growth);
    if (c.runtime.traits.has_objects_in_malloc && !counts_references && part != stacks &&
        c.memory.last_cycle < growth.during.from + growth.during.length() / 4) {
        append(finding.evidence, "No collection has run since early in that time, so it may all be garbage.");
        finding.advice =
            "Look for code that turns the collector off, or an extension that does not tell it how large its objects "
            "are.";
        return finding;
    }
    if (part == stacks) {
        append(finding.evidence, fmt::format("Its threads went from {} to {}.", first.threads, last.threads));
        finding.figures.add("threads", last.threads);
        if (resident.pool_threads() >= last.threads / 2) finding.thread = resident.pool();
    }
    if (counts_references && c.memory.holder) append(finding.evidence, holder_text(*c.memory.holder));
    if (!c.runs_on && !c.memory.exhausted && (is_of_objects || part == heap))
        append(finding.advice, "As the program has ended, this may also be data that its work needed.");
    if (!c.memory.native_site) c.runtime.advise_on_growing_part(finding, part);
    add_code(finding, c, part, growth);
    if (is_of_objects || (counts_references && part != stacks)) c.runtime.advise_finding_leak(finding, c);
    return finding;
}

}  // namespace diagnosis::memory_growth

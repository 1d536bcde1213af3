// Memory of some kind ran out. It has no cost, so one that the program survived ranks after its cause.
#include "rules.hpp"

namespace diagnosis::out_of_memory {
namespace {

/// What happened, and what to try.
std::pair<const char*, const char*> describe_exhaustion(MemoryKind memory) {
    switch (memory) {
        case MemoryKind::heap: return {"The heap ran out", "Find what holds the memory, and bound it."};
        case MemoryKind::metadata:
            return {"Memory for classes ran out",
                    "Look for class loaders that are never let go, or raise the limit on metaspace."};
        case MemoryKind::direct:
            return {"Direct memory ran out", "Release or pool the direct buffers, or raise their limit."};
        case MemoryKind::native:
            return {"The kernel refused memory or a thread",
                    "Check the size that was asked for, the limits on address space and on threads, and how many "
                    "threads the program starts."};
        case MemoryKind::system:
            return {"The kernel killed the process for its memory",
                    "Raise the memory limit, or lower the heap's maximum so that it leaves a quarter of that limit for "
                    "the rest."};
        default: return {"Memory ran out", "Find what holds the memory, and bound it."};
    }
}

/// Nothing tells how large an allocation was if it failed in a nearly empty heap, so no size is known to be enough.
void advise_on_heap(Finding& finding, const Case& c) {
    const std::int64_t left = c.memory.heap.most_left();
    const auto limit = c.memory.heap.limit();
    if (c.memory.heap.global_cycles() == 0 || !limit || left >= nearly_empty(*limit)) {
        c.runtime.advise_finding_leak(finding, c);
        return c.runtime.advise_larger_heap(finding, c);
    }
    append(finding.evidence,
           fmt::format("No collection left more than {} of its {} in use, so {}.", bytes_text(left), bytes_text(*limit),
                       c.leaks() ? "the kernel refused the heap more memory, or one allocation was too large for it"
                                 : "one allocation is likely to have been too large for it"));
    finding.advice = c.leaks() ? "Check the limit on address space, and the size that the allocation asks for."
                               : "Check the size that the allocation asks for, and work on smaller pieces.";
}

}  // namespace

Decision decide(const Case& c) {
    if (!c.memory.exhausted || c.memory.exhausted->time < c.evidence.from) return {};
    return claim({});
}

Finding describe(const Case& c) {
    const Exhaustion& out = c.memory.exhausted.value();
    const auto [what, advice] = describe_exhaustion(out.memory);
    Finding finding{.thread = out.thread,
                    .evidence = what,
                    .advice = advice,
                    .fatal = out.fatal,
                    .has_happened = out.fatal,
                    .worst_at = out.time};
    if (!out.message.empty() && out.memory != MemoryKind::system)
        finding.evidence += fmt::format(" (\"{}\")", out.message);
    finding.evidence +=
        out.fatal && out.memory != MemoryKind::system ? ", and that ended a thread or the process." : ".";
    finding.figures.add("memory", name_of(out.memory));

    // The allocation that failed is rarely the one that used the memory up.
    const bool of_heap = out.memory == MemoryKind::heap || out.memory == MemoryKind::system;
    const auto& holder = c.memory.sites.growing();
    if (of_heap && holder &&
        holder->amount >=
            (out.memory == MemoryKind::heap ? c.memory.heap.most_live() : c.memory.resident.peak()).value_or(0) / 10) {
        finding.code = holder;
        append(finding.evidence, growing_line_text(c.memory.sites));
    } else if (!out.stack.empty()) {
        finding.code = Code{out.stack};
        append(finding.evidence, "This is the allocation that failed.");
    }
    if (out.memory == MemoryKind::metadata) c.runtime.advise_higher_class_limit(finding, c);
    if (const char* setting = c.runtime.own_heap_setting(out.thread);
        setting != nullptr && out.memory == MemoryKind::heap) {
        append(finding.advice,
               fmt::format("This thread has a heap of its own, so if it needs more, raise {}.", setting));
    } else if (out.memory == MemoryKind::heap) {
        finding.figures.add("limit_bytes", c.memory.heap.limit());
        if (c.memory.holder) append(finding.evidence, holder_text(*c.memory.holder));
        advise_on_heap(finding, c);
    }
    if (const auto limit = c.runtime.setup.memory_limit_bytes; limit && out.memory == MemoryKind::system) {
        append(finding.evidence, fmt::format("It was allowed {}.", bytes_text(*limit)));
        finding.figures.add("limit_bytes", limit);
    }
    if (const auto points = c.memory.resident.points(false); !points.empty() && out.memory == MemoryKind::system) {
        const Parts& parts = points.back().parts;
        append(finding.evidence,
               fmt::format("{} before, it had {} resident: {}.", time_text(out.time - points.back().time),
                           bytes_text(parts.sum()), parts.text(5)));
        if (parts.sum(heap_parts) < parts.sum() / 2)
            finding.advice = "Most of its memory was outside the heap, so look there first.";
    }
    return finding;
}

}  // namespace diagnosis::out_of_memory

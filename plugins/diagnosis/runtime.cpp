#include "runtime.hpp"

#include "sizes.hpp"

namespace diagnosis {

// The build defines RUNTIMES as RUNTIME(name) for each file in runtimes/ that is not the shared part of others.
#define RUNTIME(name) Recognise recognise_##name;
RUNTIMES
#undef RUNTIME

std::unique_ptr<Runtime> runtime_of(const ProcessStart& process) {
#define RUNTIME(name) recognise_##name,
    for (Recognise* recognise : {RUNTIMES}) {
        if (auto runtime = recognise(process)) return runtime;
    }
    return std::make_unique<Runtime>(process, Traits{.concurrent_cycle = ConcurrentCycle::unknown});
}

bool runs(const ProcessStart& process, std::string_view name) {
    return process.runtime() == name || process.collector() == name;
}

Remedy Runtime::heap_settings(const Case& /*c*/, std::int64_t /*size*/) const { return {}; }

void Runtime::advise_larger_heap(Finding& finding, const Case& c) const {
    if (!c.leaks()) append(finding.advice, "Allow the heap more memory.");
}

void Runtime::advise_room_to_evacuate(Finding& finding, const Case& c) const { advise_larger_heap(finding, c); }

void Runtime::advise_finding_leak(Finding& finding, const Case& c) const {
    if (!finding.code && c.memory.sites.is_sampled())
        append(finding.advice, "Too few samples have survived to name the line; a longer trace gathers more.");
    if (!traits.has_live_dumps || c.memory.holder) return;
    append(finding.advice, c.runs_on && setup.pid
                               ? fmt::format("`gctap heap {}` names what holds the objects.", *setup.pid)
                               : "`gctap heap PID`, while it runs, names what holds the objects.");
}

void Runtime::advise_trimming_malloc(Finding& finding) const {
    append(finding.advice,
           "If the blocks are small, call malloc_trim(0) after each burst of work, or preload jemalloc.");
}

std::optional<std::int64_t> Runtime::larger_heap(Finding& finding, const Case& c, std::int64_t has,
                                                 std::int64_t wanted) const {
    // It would only put the end off.
    if (c.leaks()) return std::nullopt;
    const auto size = affordable(c, std::max(wanted, has + has / 2), has);
    if (!size) {
        append(finding.advice,
               fmt::format("A larger heap would not fit in the {} that this process may have, so raise that first.",
                           bytes_text(memory_limit().value_or(0))));
    }
    return size;
}

}  // namespace diagnosis

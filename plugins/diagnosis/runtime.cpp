#include "runtime.hpp"

#include "case.hpp"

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

void Runtime::advise_larger_heap(Finding& finding, const Case& /*c*/, std::int64_t /*wanted*/) const {
    append(finding.advice, "Allow the heap more memory.");
}

void Runtime::advise_room_to_evacuate(Finding& finding, const Case& c) const {
    advise_larger_heap(finding, c, 2 * c.heap_limit());
}

void Runtime::advise_finding_leak(Finding& finding, const Case& c) const {
    if (!finding.code && c.memory.sites.is_sampled())
        append(finding.advice, "Too few samples have survived to name the line; a longer trace gathers more.");
}

std::optional<std::int64_t> Runtime::larger_heap(Finding& finding, std::int64_t has, std::int64_t wanted) const {
    const auto size = setup.affordable(std::max(wanted, has + has / 2), has);
    if (!size) {
        append(finding.advice,
               fmt::format("A larger heap would not fit in the {} that this process may have, so raise that first.",
                           bytes_text(setup.memory_limit_bytes.value_or(0))));
    }
    return size;
}

}  // namespace diagnosis

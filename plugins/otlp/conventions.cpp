#include "conventions.hpp"

#include "analysis/resident.hpp"

namespace otlp {
namespace {

using namespace analysis;
using enum Kind;

class AnyRuntime : public Convention {
public:
    AnyRuntime(const ProcessStart& process, Metrics& metrics) : Convention(metrics) {
        metrics_.set(heap_limit, process.heap_max_bytes());
    }

    void add(const PauseEnd& pause) override { metrics_.record(pauses, pause.duration(), {std::string(pause.kind())}); }
    void add(const Stall& stall) override { metrics_.add(stalled, stall.duration(), {std::string(stall.kind())}); }

    void add(const CpuSample& sample) override {
        if (!first_gc_cpu_) first_gc_cpu_ = sample.gc_cpu();
        metrics_.raise_to(gc_cpu, (sample.gc_cpu() - *first_gc_cpu_).count());
    }

    void add(const ResidentMemory& memory) override {
        metrics_.set(resident, memory.resident_bytes());
        metrics_.set(threads, memory.threads());
        metrics_.forget(memory_limit);
        metrics_.set(memory_limit, memory.limit_bytes());
        if (memory.parts().empty()) return;
        metrics_.forget(memory_parts);
        const Parts parts(memory);
        for (const MemoryPart part : parts.ranked()) metrics_.set(memory_parts, parts[part], {part_name(part)});
    }

    void observe(const Tally& whole) override {
        if (whole.stopped > Ns{}) metrics_.raise_to(stopped, whole.stopped.count());
        metrics_.raise_to(allocated, whole.allocated_bytes());
        metrics_.raise_to(lost_events, whole.events_lost + whole.lines_unparsed);
        if (!whole.heap) return;
        metrics_.set(heap_used, whole.heap->used);
        metrics_.set(heap_committed, whole.heap->committed);
    }

private:
    static constexpr double bounds[] = {0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                        0.1,    0.25,   0.5,   1,      2.5,   5,    10};
    static constexpr Instrument pauses{"gctap.pause.duration", histogram, "s", "GC pauses.",
                                       {"gctap.pause.kind"},   bounds};
    static constexpr Instrument stopped{"gctap.stopped.time", counter, "s",
                                        "All the time that the program was stopped."};
    static constexpr Instrument stalled{
        "gctap.stall.time", counter, "s", "Waits of single threads for the collector.", {"gctap.stall.kind"}};
    static constexpr Instrument gc_cpu{"gctap.gc.cpu.time", counter, "s", "CPU time of the collector."};
    static constexpr Instrument allocated{"gctap.heap.allocated", counter, "By", "Bytes allocated."};
    static constexpr Instrument heap_used{"gctap.heap.used_after_gc", up_down_counter, "By",
                                          "Heap in use after the last collection."};
    static constexpr Instrument heap_committed{"gctap.heap.committed", up_down_counter, "By",
                                               "Heap committed after the last collection."};
    static constexpr Instrument heap_limit{"gctap.heap.limit", up_down_counter, "By",
                                           "The most that the heap may grow to."};
    static constexpr Instrument memory_limit{"gctap.memory.limit", up_down_counter, "By",
                                             "The tightest limit of the process's cgroups."};
    static constexpr Instrument memory_parts{
        "gctap.memory.usage", up_down_counter, "By", "Resident memory, by what it holds.", {"gctap.memory.part"}};
    static constexpr Instrument lost_events{"gctap.events.lost", counter, "{event}",
                                            "Events and log lines that gctap missed."};
    static constexpr Instrument resident{"process.memory.usage", up_down_counter, "By", "Resident memory."};
    static constexpr Instrument threads{"process.thread.count", up_down_counter, "{thread}", "The process's threads."};

    std::optional<Ns> first_gc_cpu_;
};

/// Of the generations. Each has a count from the first collection on, or a backend would miss its first rise.
constexpr std::array digits{"0", "1", "2"};

/// The digit of "generation 1"; empty if the kind is another.
std::string generation_in(std::string_view kind) {
    for (const char* digit : digits) {
        if (kind.starts_with("generation ") && kind.ends_with(digit)) return digit;
    }
    return "";
}

class Dotnet : public Convention {
public:
    using Convention::Convention;

    void add(const PauseEnd& pause) override {
        metrics_.add(paused, standstill_of(pause).length());
        metrics_.set(committed, pause.heap_committed_bytes());
    }
    void add(const CycleEnd& cycle) override {
        const std::string generation = cycle.scope() == Scope::global ? "2" : generation_in(cycle.kind());
        if (generation.empty()) return;
        for (const std::string digit : digits) metrics_.add(collections, digit == generation ? 1 : 0, {"gen" + digit});
    }
    void add(const ResidentMemory& memory) override { metrics_.set(working_set, memory.resident_bytes()); }
    void observe(const Tally& whole) override { metrics_.raise_to(allocated, whole.allocated_bytes()); }

private:
    static constexpr Instrument collections{"dotnet.gc.collections",
                                            counter,
                                            "{collection}",
                                            "Collections, by the oldest generation in them.",
                                            {"dotnet.gc.heap.generation"}};
    static constexpr Instrument paused{"dotnet.gc.pause.time", counter, "s",
                                       "The time for which the collector stopped the program."};
    static constexpr Instrument allocated{"dotnet.gc.heap.total_allocated", counter, "By",
                                          "Bytes allocated on the managed heap."};
    static constexpr Instrument committed{"dotnet.gc.last_collection.memory.committed_size", up_down_counter, "By",
                                          "Memory that the collector had committed at the last collection."};
    static constexpr Instrument working_set{"dotnet.process.memory.working_set", up_down_counter, "By",
                                            "Resident memory."};
};

class V8 : public Convention {
public:
    using Convention::Convention;

    void add(const PauseEnd& pause) override {
        metrics_.record(pauses, pause.duration(), {pause.scope() == Scope::local ? "minor" : "major"});
        // The conventions have no attribute that would tell a worker's heap from the main thread's.
        if (pause.requester() != "main") return;
        for (const Space& space : pause.spaces()) {
            metrics_.set(used, space.used_bytes(), {std::string(space.name())});
            metrics_.set(size, space.committed_bytes(), {std::string(space.name())});
        }
    }

private:
    static constexpr double bounds[] = {0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10};
    static constexpr Instrument pauses{"v8js.gc.duration", histogram, "s", "GC pauses.", {"v8js.gc.type"}, bounds};
    static constexpr Instrument used{"v8js.memory.heap.used",
                                     up_down_counter,
                                     "By",
                                     "Bytes in use in a space after the last collection.",
                                     {"v8js.heap.space.name"}};
    static constexpr Instrument size{"v8js.memory.heap.space.size",
                                     up_down_counter,
                                     "By",
                                     "The size of a space after the last collection.",
                                     {"v8js.heap.space.name"}};
};

class CPython : public Convention {
public:
    using Convention::Convention;

    void add(const PauseEnd& pause) override {
        const std::string generation = generation_in(pause.kind());
        if (generation.empty()) return;
        for (const char* digit : digits) metrics_.add(collections, digit == generation ? 1 : 0, {digit});
        metrics_.add(collected, pause.freed_objects(), {generation});
    }

private:
    static constexpr Instrument collections{"cpython.gc.collections",
                                            counter,
                                            "{collection}",
                                            "Collections of a generation.",
                                            {"cpython.gc.generation"},
                                            {},
                                            true};
    static constexpr Instrument collected{
        "cpython.gc.collected_objects", counter, "{object}", "Objects that those collections freed.",
        {"cpython.gc.generation"},      {},      true};
};

}  // namespace

std::vector<std::unique_ptr<Convention>> conventions_of(const ProcessStart& process, Metrics& metrics) {
    std::vector<std::unique_ptr<Convention>> all;
    all.push_back(std::make_unique<AnyRuntime>(process, metrics));
    if (auto jvm = jvm_convention(process, metrics)) all.push_back(std::move(jvm));
    if (process.runtime() == ".NET") all.push_back(std::make_unique<Dotnet>(metrics));
    if (process.runtime() == "CPython") all.push_back(std::make_unique<CPython>(metrics));
    if (process.collector() == "V8") all.push_back(std::make_unique<V8>(metrics));
    return all;
}

}  // namespace otlp

#include "runtimes/hotspot/jfr/readings.h"

#include <algorithm>
#include <map>

#include "runtimes/hotspot/jfr/recorded_jvm.h"
#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

constexpr Ns most_cpu(std::int64_t{1} << 58);

void add_to(Ns& sum, Ns more) { sum = std::min(sum + more, most_cpu); }

}  // namespace

void Readings::read_memory_use(const TimedEvents& events) {
    events.for_each("jdk.MetaspaceSummary", [&](const Value& event, Interval when) {
        if (event["when"].text() != "After GC") return;
        const Value metaspace = event["metaspace"];
        MemoryUse use(when.to);
        use.metadata_bytes(metaspace["used"].amount()).metadata_committed_bytes(metaspace["committed"].amount());
        sink_.publish(use.metadata_limit_bytes(metadata_limit_));
    });
    events.for_each("jdk.ClassLoadingStatistics", [&](const Value& event, Interval when) {
        const auto loaded = event["loadedClassCount"].amount();
        const auto unloaded = event["unloadedClassCount"].amount();
        if (loaded && unloaded) sink_.publish(MemoryUse(when.to).classes(*loaded - *unloaded));
    });
    events.for_each("jdk.DirectBufferStatistics", [&](const Value& event, Interval when) {
        MemoryUse use(when.to);
        sink_.publish(use.direct_bytes(event["memoryUsed"].amount()).direct_limit_bytes(event["maxCapacity"].amount()));
    });
}

void Readings::read_resident_memory(const TimedEvents& events) {
    const auto limit = container_limit(events.chunk());
    events.for_each(resident_size, [&](const Value& event, Interval when) {
        const std::int64_t size = event["size"].amount().value_or(0);
        if (size == 0) return;
        ResidentMemory memory(when.to);
        memory.at(Moment::tick).resident_bytes(size).peak_resident_bytes(event["peak"].amount()).limit_bytes(limit);
        sink_.publish(memory);
        if (!last_resident_ || last_resident_->time() < when.to) last_resident_ = memory;
    });
}

// A load is the process's share of all the machine's processors since the reading before.
void Readings::read_cpu(const TimedEvents& events) {
    enum Kind { load, pause, throttling };
    std::multimap<Ns, std::pair<Kind, Value>> in_order;
    for (const auto& [type, kind] :
         {std::pair(process_load, load), {pause_cpu, pause}, {"jdk.ContainerCPUThrottling", throttling}}) {
        events.for_each(type, [&, its = kind](const Value& event, Interval when) {
            in_order.insert({when.to, {its, event}});
        });
    }
    const auto processors = events.chunk().first("jdk.CPUInformation")["hwThreads"].amount().value_or(0);
    for (const auto& [time, entry] : in_order) {
        const auto& [kind, event] = entry;
        if (kind == throttling) {
            if (const auto total = event["cpuThrottledTime"].amount()) throttled_ = Ns(*total);
        } else if (kind == pause && last_load_) {
            add_to(gc_cpu_, Ns(event["userTime"].amount().value_or(0) + event["systemTime"].amount().value_or(0)));
        } else if (kind == load) {
            const double share = event["jvmUser"].real().value_or(0) + event["jvmSystem"].real().value_or(0);
            const Ns period = std::max(time - std::exchange(last_load_, time).value_or(time), Ns{});
            const double used =
                std::min(share, 1.0) * static_cast<double>(processors) * static_cast<double>(period.count());
            if (used > 0) add_to(process_cpu_, Ns(static_cast<std::int64_t>(std::min(used, 0x1p58))));
            mutator_cpu_ = std::max(mutator_cpu_, process_cpu_ - gc_cpu_);
            sink_.publish(
                CpuSample(time).at(Moment::tick).gc_cpu(gc_cpu_).mutator_cpu(mutator_cpu_).throttled(throttled_));
        }
    }
}

void Readings::finish(Ns time) {
    if (!last_resident_) return;
    last_resident_->raw.event.time_ns = time.count();
    sink_.publish(last_resident_->at(Moment::exit));
}

}  // namespace gctap::hotspot::jfr

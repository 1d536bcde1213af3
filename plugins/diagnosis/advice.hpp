// What to try. A finding's advice is its general sentence, then those that name the collector in use.
#pragma once

#include <algorithm>

#include "analysis/naming.hpp"

namespace diagnosis {

struct Advice {
    std::string_view finding;
    std::string_view collectors;  // each between bars; empty for all
    std::string_view text;
};

inline constexpr Advice advice_table[] = {
    {"slow-to-stop", "",
     "Find what the last thread does between two checks for a stop, such as a long loop, or a copy or fill of a huge "
     "array, and cut it into pieces."},
    {"slow-to-stop", "|Serial|Parallel|CMS|",
     "This collector drops the checks from counted loops: add -XX:+UseCountedLoopSafepoints "
     "-XX:LoopStripMiningIter=1000."},
    {"slow-to-stop", "|G1|ZGC|Generational ZGC|Shenandoah|Generational Shenandoah|",
     "If -XX:-UseCountedLoopSafepoints is set, remove it."},

    {"explicit-gc", "", "Remove the call, and let the collector choose its time."},
    {"explicit-gc", "|Serial|Parallel|ZGC|Generational ZGC|Shenandoah|Generational Shenandoah|",
     "If it is in a library, -XX:+DisableExplicitGC ignores it, though direct buffers may then be freed late."},
    {"explicit-gc", "|G1|CMS|",
     "If it is in a library, -XX:+ExplicitGCInvokesConcurrent turns it into a concurrent cycle."},
    {"explicit-gc", "|V8|", "Without --expose-gc, no script can make it."},
    {"explicit-gc", "|CPython|", "If it must stay, gc.freeze() after start-up leaves it less to look at."},
    {"explicit-gc", "|gencon|balanced|optthruput|optavgpause|",
     "If it is in a library, -Xdisableexplicitgc ignores it."},

    {"allocation-hog", "", "Profile that thread's allocations, and reuse or avoid the commonest objects."},
    {"allocation-hog", "|Serial|Parallel|CMS|gencon|",
     "A larger young generation (-Xmn) gives objects longer to die before they are copied."},
    {"allocation-hog", "|G1|",
     "A larger heap (-Xms, -Xmx) or a higher -XX:MaxGCPauseMillis lets G1 collect less often."},
    {"allocation-hog", "|ZGC|Shenandoah|",
     "A larger heap (-Xmx) or this collector's generational mode makes short-lived garbage cheaper."},
    {"allocation-hog", "|Generational ZGC|Generational Shenandoah|", "A larger heap (-Xmx) makes cycles rarer."},
    {"allocation-hog", "|V8|", "A larger --max-semi-space-size makes scavenges rarer."},
    {"allocation-hog", "|CPython|", "A higher gc.set_threshold() makes collections rarer."},
    {"allocation-hog", "|Boehm|", "A larger GC_INITIAL_HEAP_SIZE makes collections rarer."},

    {"large-objects", "", "Reuse the large buffers, or split them into smaller ones."},
    {"large-objects", "|G1|",
     "An object of half a region or more is humongous: a -XX:G1HeapRegionSize of over twice its size makes it an "
     "ordinary one."},

    {"heap-growth", "",
     "Look for a cache, queue or list of listeners that has no bound. If the data is meant to stay, allow more "
     "memory."},
    {"heap-growth", "|Serial|Parallel|CMS|G1|ZGC|Generational ZGC|Shenandoah|Generational Shenandoah|",
     "Two runs of `jcmd PID GC.class_histogram`, some time apart, show which classes grow."},
    {"heap-growth", "|V8|", "Two heap snapshots (--heapsnapshot-signal) show which objects grow."},
    {"heap-growth", "|CPython|", "Two snapshots by tracemalloc show which lines allocate it."},

    {"card-storm", "",
     "The program stores references all over old objects. Store fewer, keep the stores close together, or hold "
     "numbers in place of references."},
    {"card-storm", "|G1|Serial|Parallel|CMS|",
     "A larger young generation makes these pauses rarer, and lets more stores share a card."},

    {"cpu-throttled", "",
     "Raise the CPU quota, or run fewer threads at once, so that it lasts to the end of each period."},
    {"cpu-throttled", "|G1|Parallel|CMS|ZGC|Generational ZGC|Shenandoah|Generational Shenandoah|",
     "Keep -XX:ParallelGCThreads and -XX:ConcGCThreads within the quota."},

    {"allocation-stall", "",
     "The program allocates faster than the collector frees. Allocate less, or allow more heap."},
    {"allocation-stall", "|ZGC|Generational ZGC|",
     "Raise -Xmx or -XX:ConcGCThreads, or start cycles sooner with a -XX:SoftMaxHeapSize below -Xmx."},
    {"allocation-stall", "|Shenandoah|Generational Shenandoah|",
     "Raise -Xmx or -XX:ConcGCThreads, or start cycles sooner with a higher -XX:ShenandoahMinFreeThreshold."},

    {"numa-remote", "",
     "Bind memory and threads to the same nodes (numactl --cpunodebind=N --membind=N, or cpuset.cpus and "
     "cpuset.mems)."},
    {"numa-remote", "|G1|Parallel|ZGC|Generational ZGC|",
     "If the heap needs several nodes, let threads run on them all and add -XX:+UseNUMA."},

    {"gc-thrash", "", "The heap is too small for this program. Allow more memory, or keep less data alive."},
    {"gc-thrash", "|Serial|Parallel|CMS|", "Raise -Xmx, or give the old generation more of it (-XX:NewRatio)."},
    {"gc-thrash", "|G1|ZGC|Generational ZGC|Shenandoah|Generational Shenandoah|gencon|balanced|optthruput|optavgpause|",
     "Raise -Xmx, to twice the live data or more."},
    {"gc-thrash", "|V8|", "Raise --max-old-space-size."},
};

/// A collector that has no name of its own, such as CPython's, goes by its runtime's.
inline std::string advice_key(const gctap::ProcessStart& process) {
    const std::string runtime = "|" + std::string(process.runtime()) + "|";
    const auto names_it = [&](const Advice& advice) { return advice.collectors == runtime; };
    return std::string(std::any_of(std::begin(advice_table), std::end(advice_table), names_it) ? process.runtime()
                                                                                               : process.collector());
}

inline std::string advice_for(std::string_view finding, std::string_view collector) {
    const std::string key = "|" + std::string(collector) + "|";
    std::string text;
    for (const Advice& advice : advice_table) {
        const bool fits = advice.collectors.empty() || advice.collectors.find(key) != std::string_view::npos;
        if (advice.finding == finding && fits) text = analysis::joined(text, " ", advice.text);
    }
    return text;
}

}  // namespace diagnosis

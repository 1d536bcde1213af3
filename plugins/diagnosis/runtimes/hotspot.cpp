// The traits of HotSpot's collectors, and its remedies, which are flags.
#include "jvm.hpp"

namespace diagnosis {
namespace {

enum class Collector { unknown, serial, parallel, cms, g1, zgc, shenandoah };

Collector collector_of(const ProcessStart& process) {
    constexpr std::pair<std::string_view, Collector> names[] = {
        {"Serial", Collector::serial},
        {"Parallel", Collector::parallel},
        {"CMS", Collector::cms},
        {"G1", Collector::g1},
        {"ZGC", Collector::zgc},
        {"Generational ZGC", Collector::zgc},
        {"Shenandoah", Collector::shenandoah},
        {"Generational Shenandoah", Collector::shenandoah},
    };
    for (const auto& [name, collector] : names) {
        if (runs(process, name)) return collector;
    }
    return Collector::unknown;
}

/// One whose version is unknown is neither before nor from any version.
class Jdk {
public:
    // Up to JDK 8, "1.8.0" is the name of version 8. A log without a version may be of an earlier one still.
    explicit Jdk(std::string_view version)
        : major_(version == "8 or earlier" ? 7 : Version(version.substr(version.starts_with("1.") ? 2 : 0)).major) {}

    bool is_before(int major) const { return major_ > 0 && major_ < major; }
    bool is_from(int major) const { return major_ >= major; }

private:
    int major_;
};

Traits traits_of(Collector collector, Jdk jdk) {
    const bool g1 = collector == Collector::g1;
    Traits traits{.marking_repeats_cause = g1,
                  .leaves_garbage = collector == Collector::shenandoah,
                  .can_fail_to_evacuate = g1,
                  .log_hides_direct_memory = true,
                  .omits_phases = jdk.is_before(9),
                  .can_sample_allocations = !jdk.is_before(11)};
    if (g1) traits.concurrent_cycle = ConcurrentCycle::only_marks;
    if (collector == Collector::unknown) traits.concurrent_cycle = ConcurrentCycle::unknown;
    return traits;
}

bool is_of_permanent_generation(const Exhaustion& exhaustion) { return exhaustion.message.starts_with("PermGen"); }

class HotSpot : public Jvm {
public:
    explicit HotSpot(const ProcessStart& process)
        : Jvm(process, traits_of(collector_of(process), Jdk(process.version()))),
          collector_(collector_of(process)),
          jdk_(process.version()),
          follows_survivors_(!runs(process, "Generational ZGC")) {}

    std::int64_t room_for_old(std::int64_t heap) const override {
        if (!uses({Collector::serial, Collector::parallel, Collector::cms})) return heap;
        const std::int64_t young = setup.number("MaxNewSize").value_or(0);
        return heap - (young > 0 && young < heap ? young : heap / 3);
    }

    std::optional<std::string> poor_default_collector() const override {
        const Chooser chooser = setup.chooser("UseSerialGC");
        // These are the JVM's own limits. A log shows the machine, and not who chose.
        const bool one_cpu = setup.processors.value_or(2) < 2 || setup.number("ActiveProcessorCount") == 1;
        const bool small = setup.memory_limit_bytes.value_or(INT64_MAX) < 1792 * megabyte;
        if (!uses({Collector::serial}) || chooser == Chooser::user ||
            (chooser == Chooser::unknown && !one_cpu && !small))
            return {};
        std::string text = chooser == Chooser::runtime ? "No collector was named, and the JVM chose Serial"
                                                       : "Unless a flag named it, the JVM chose Serial by itself";
        if (one_cpu || small) text += one_cpu ? ", as it saw one CPU" : ", as it saw less than 2 GB of memory";
        return text + ".";
    }

    const char* class_memory_name(const Memory& memory) const override {
        const bool ran_out = memory.exhausted && memory.exhausted->memory == MemoryKind::metadata;
        const bool permanent = ran_out ? is_of_permanent_generation(*memory.exhausted) : jdk_.is_before(8);
        return permanent ? "The permanent generation" : "Metaspace";
    }

    void advise_room_to_evacuate(Finding& finding, const Case& c) const override {
        if (!uses({Collector::cms})) return Jvm::advise_room_to_evacuate(finding, c);
        append(finding.advice,
               "Under CMS the cause is often a cycle that starts too late, or a fragmented old generation: lower "
               "-XX:CMSInitiatingOccupancyFraction, with -XX:+UseCMSInitiatingOccupancyOnly, or move to G1.");
    }

    // G1 sizes its young generation to meet its goal for pauses, which a fixed size would switch off.
    void advise_larger_young(Finding& finding, const Case& c, std::int64_t eden) const override {
        if (!uses({Collector::g1}) || young_is_fixed()) return Jvm::advise_larger_young(finding, c, eden);
        append(finding.advice,
               "G1 makes it larger in a larger heap, or with a higher -XX:MaxGCPauseMillis. If -Xmn is set, raise or "
               "remove it.");
        advise_room_for_garbage(finding, c);
    }

    void advise_on_large_objects(Finding& finding, const Case& c, std::int64_t size) const override {
        if (!uses({Collector::g1})) return;
        if (const std::int64_t region = setup.number("G1HeapRegionSize").value_or(0); region > 0) {
            append(finding.advice, fmt::format("With regions of {}, G1 treats an object of {} or more as humongous.",
                                               bytes_text(region), bytes_text(region / 2)));
        }
        // G1 works badly with only a few regions.
        constexpr std::int64_t least_regions = 32;
        const std::int64_t largest = std::min((jdk_.is_from(18) ? 512 : 32) * megabyte, c.heap_limit() / least_regions);
        std::int64_t region = megabyte;
        while (region / 2 <= size && region <= largest) region *= 2;
        if (size == 0 || region > largest) return advise_room_for_garbage(finding, c);
        finding.remedy.flags = {"-XX:G1HeapRegionSize=" + flag_size(region)};
        append(finding.advice, finding.remedy.flags[0] + " makes these ordinary objects.");
    }

    void advise_more_direct_memory(Finding& finding, const Case& c) const override {
        const auto limit = c.memory.direct.limit;
        const std::int64_t spare =
            setup.memory_limit_bytes.value_or(INT64_MAX) / 4 * 3 - setup.heap_max_bytes.value_or(0);
        if (limit && spare / 2 >= *limit) {
            finding.remedy.flags = {"-XX:MaxDirectMemorySize=" + flag_size(std::min(*limit * 8, spare))};
            append(finding.advice, finding.remedy.flags[0] + " makes these collections rarer.");
        }
        append(finding.advice, "Do not disable explicit collections: allocating a buffer would then fail.");
    }

    void advise_more_class_memory(Finding& finding, const Case& c) const override {
        const Gauge& used = c.memory.metadata;
        const std::int64_t size = used.most.value_or(0);
        const auto room = size > 0 && !jdk_.is_before(8) ? setup.affordable(4 * size, size) : std::nullopt;
        if (!room) return;
        finding.remedy.flags = {"-XX:MetaspaceSize=" + flag_size(*room)};
        if (used.limit && *used.limit < *room)
            finding.remedy.flags.push_back("-XX:MaxMetaspaceSize=" + flag_size(*room));
        append(finding.advice,
               finding.remedy.flags[0] + " spares the collections until it is that large, which only puts a leak off.");
    }

    void advise_higher_class_limit(Finding& finding, const Case& c) const override {
        if (c.memory.exhausted && is_of_permanent_generation(*c.memory.exhausted))
            finding.advice = "Look for class loaders that are never let go, or raise -XX:MaxPermSize.";
    }

    void advise_finding_leak(Finding& finding, const Case& c) const override {
        const bool lacks_survivors = !finding.code && !follows_survivors_;
        if (lacks_survivors)
            append(finding.advice, "No line is named, because generational ZGC would keep each sampled object alive.");
        if (!traits.can_sample_allocations || lacks_survivors) {
            append(finding.advice, "Two runs of jmap -histo:live, some time apart, show which classes grow.");
        } else if (!finding.code && !c.memory.sites.is_sampled()) {
            append(finding.advice, "gctap attach, with the doctor's option evidence: full, names the line.");
        } else {
            Jvm::advise_finding_leak(finding, c);
        }
    }

    // Given more, JDK 8 chooses Parallel.
    void advise_collector_with_short_pauses(Finding& finding) const override {
        finding.advice =
            fmt::format("Name a collector that aims at short pauses, such as -XX:+UseG1GC{}.",
                        jdk_.is_before(9) ? "" : ", or give the JVM 2 CPUs and 2 GB so that it chooses G1");
        finding.remedy.flags = {"-XX:+UseG1GC"};
    }

    void advise_parallel_references(Finding& finding) const override {
        if (jdk_.is_before(11) && !uses({Collector::serial}) && setup.number("ParallelRefProcEnabled") != 1)
            append(finding.advice,
                   "On this JDK one thread processes them all, unless -XX:+ParallelRefProcEnabled is set.");
    }

    void advise_checks_in_loops(Finding& finding) const override {
        if (jdk_.is_before(8)) return;
        const auto setting = setup.number("UseCountedLoopSafepoints");
        const bool on_by_default =
            !jdk_.is_before(10) && !uses({Collector::serial, Collector::parallel, Collector::cms});
        if (setting.value_or(on_by_default ? 1 : 0) == 0) {
            finding.remedy.flags = {"-XX:+UseCountedLoopSafepoints"};
            if (!jdk_.is_before(10)) finding.remedy.flags.emplace_back("-XX:LoopStripMiningIter=1000");
            append(
                finding.advice,
                "This JVM leaves those checks out of counted loops, and -XX:+UseCountedLoopSafepoints puts them back.");
        } else if (!setting) {
            append(finding.advice, "If -XX:-UseCountedLoopSafepoints is set, remove it.");
        }
    }

    // HotSpot has dozens of operations, and each JDK renames some.
    void advise_fewer_stops(Finding& finding, std::string_view operation) const override {
        const auto has = [&](std::string_view part) { return operation.find(part) != std::string_view::npos; };
        if (has("Thread") || has("Stack") || has("Deadlock")) {
            finding.advice =
                "Each dump of threads stops the program for as long as it takes to walk every stack. Ask less often, "
                "for fewer threads, or for fewer frames; a metrics library or a profiler is the usual source.";
        } else if (has("Heap") || has("Histogram")) {
            finding.advice =
                "A heap dump or a class histogram walks the whole heap with the program stopped. Find the tool or "
                "script that asks for it, and ask less often, or only out of service.";
        } else if (has("Bias")) {
            finding.advice = "Biased locks are being revoked, which -XX:-UseBiasedLocking ends.";
        } else if (operation.empty() && jdk_.is_before(9)) {
            finding.advice =
                "This log does not name them; -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1 does. "
                "On this JDK the commonest are thread dumps, and revoking biased locks, which -XX:-UseBiasedLocking "
                "ends.";
        }
    }

    void advise_shorter_critical_sections(Finding& finding) const override {
        finding.advice =
            "Hand native code, such as a Deflater or an Inflater, smaller pieces of its array, or a direct buffer. "
            "From JDK 22, G1 collects during such sections.";
    }

    void advise_no_heap_dumps_in_pauses(Finding& finding) const override {
        finding.advice =
            "A flag such as -XX:+HeapDumpBeforeFullGC or -XX:+PrintClassHistogramBeforeFullGC has the JVM walk the "
            "whole heap inside the pause. Remove it.";
    }

    void advise_asynchronous_log(Finding& finding, bool known) const override {
        if (!jdk_.is_from(17)) return;
        append(finding.advice, "-Xlog:async writes it from another thread.");
        if (known) finding.remedy.flags = {"-Xlog:async"};
    }

    void advise_gc_threads_within_quota(Finding& finding) const override {
        if (!uses({Collector::serial}))
            append(finding.advice, "Keep -XX:ParallelGCThreads and -XX:ConcGCThreads within the quota.");
    }

    void advise_heap_on_several_nodes(Finding& finding) const override {
        if (uses({Collector::g1, Collector::parallel, Collector::zgc}))
            append(finding.advice,
                   "If the heap needs several nodes, let threads run on them all and add -XX:+UseNUMA.");
    }

private:
    void advise_on_library_calls(Finding& finding, const Case& c) const override {
        if (!uses({Collector::g1, Collector::cms}) || c.evidence.explicit_full_pauses == 0)
            return advise_ignoring_calls(finding, "-XX:+DisableExplicitGC");
        finding.remedy.flags = {"-XX:+ExplicitGCInvokesConcurrent"};
        append(finding.advice,
               "If it is in a library, -XX:+ExplicitGCInvokesConcurrent turns it into a concurrent cycle.");
    }

    bool uses(std::initializer_list<Collector> any) const { return std::count(any.begin(), any.end(), collector_) > 0; }

    Collector collector_;
    Jdk jdk_;
    bool follows_survivors_;
};

}  // namespace

std::unique_ptr<Runtime> recognise_hotspot(const ProcessStart& process) {
    return runs(process, "HotSpot") || collector_of(process) != Collector::unknown ? std::make_unique<HotSpot>(process)
                                                                                   : nullptr;
}

}  // namespace diagnosis

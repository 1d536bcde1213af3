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
                  .frees_old_between_pauses = collector == Collector::cms,
                  .leaves_garbage = collector == Collector::shenandoah,
                  .can_fail_to_evacuate = g1,
                  .log_hides_direct_memory = true,
                  .omits_phases = jdk.is_before(9),
                  .can_sample_allocations = !jdk.is_before(11),
                  .has_live_dumps = true,
                  .can_sample_malloc = true};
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

    std::optional<Layout> heap_layout(double size, double live) const override {
        const double data = live_in(size, live);
        if (uses({Collector::zgc, Collector::shenandoah}))
            return Layout{(size - data) / 2, 0.9 * size - data, 0.01, 4, true};
        if (uses({Collector::g1})) {
            // It keeps a tenth in reserve, and marks once the old regions take 45% of the heap, or if they always do,
            // again after every few young collections.
            const double free = 0.9 * size - data;
            const double young = size * (young_is_fixed() ? young_share().value_or(0.6) : 0.6);
            return Layout{std::min(young * 7 / 8, 0.7 * free), std::max(0.45 * size - data, 0.3 * free), 0.2, 3};
        }
        const double young = size * young_share().value_or(1.0 / 3);
        Layout layout{young * (uses({Collector::parallel}) ? 0.6 : 0.8), size - young - data};
        if (uses({Collector::cms})) layout = {layout.eden, layout.old_room - (size - young) / 5, 0.35, 3};
        return layout;
    }

    // A log does not show -Xmn. One that is larger than usual would leave a smaller heap no old generation.
    Remedy heap_settings(const Case& c, std::int64_t size) const override {
        Remedy settings = Jvm::heap_settings(c, size);
        const Flow& flow = c.evidence.flow;
        if (uses({Collector::serial, Collector::parallel, Collector::cms}) && !young_share() && flow.local_pauses > 0 &&
            flow.allocated > flow.committed / 5 * 2)
            settings.flags.push_back("-Xmn" + flag_size(size / 3));
        return settings;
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
    void advise_larger_young(Finding& finding, const Case& c) const override {
        if (!uses({Collector::g1}) || young_is_fixed()) return Jvm::advise_larger_young(finding, c);
        append(finding.advice,
               "G1 makes it larger in a larger heap, or with a higher -XX:MaxGCPauseMillis. If -Xmn is set, raise or "
               "remove it.");
        // Then it is the goal that keeps the young generation small, and a larger heap would change nothing.
        if (c.evidence.flow.longest >= 1ms * setup.number("MaxGCPauseMillis").value_or(200) &&
            c.evidence.flow.mean_eden() < c.heap_limit() / 10)
            return;
        // A heap in which the objects only just fail to die young copies them more often, and gains nothing.
        raise_heap(finding, c, 4 * c.heap_limit());
    }

    // Larger regions would make them ordinary objects, which fill eden about as fast as they now fill the heap.
    void advise_on_large_objects(Finding& finding, const Case& c, std::int64_t /*size*/) const override {
        if (!uses({Collector::g1})) return;
        if (const std::int64_t region = setup.number("G1HeapRegionSize").value_or(0); region > 0) {
            append(finding.advice, fmt::format("With regions of {}, G1 treats an object of {} or more as humongous.",
                                               bytes_text(region), bytes_text(region / 2)));
        }
        advise_room_for_garbage(finding, c);
    }

    void advise_more_direct_memory(Finding& finding, const Case& c) const override {
        const auto limit = c.memory.direct.limit;
        const std::int64_t spare = largest_heap(c).value_or(0) - setup.heap_max_bytes.value_or(0);
        if (limit && spare >= *limit) {
            const std::int64_t more = std::min(*limit * 7, spare);
            finding.remedy.flags = {"-XX:MaxDirectMemorySize=" + flag_size(*limit + more)};
            finding.remedy.text = finding.remedy.flags[0] + " makes these collections rarer.";
            finding.remedy.price = price_of_fewer_collections(c);
            finding.remedy.price.more_memory_bytes += more;
        }
        append(finding.advice, "Do not disable explicit collections: allocating a buffer would then fail.");
    }

    void advise_more_class_memory(Finding& finding, const Case& c) const override {
        const Gauge& used = c.memory.metadata;
        const std::int64_t size = used.most.value_or(0);
        const std::int64_t spare = largest_heap(c).value_or(c.heap_limit() + size) - c.heap_limit();
        const auto room = size > 0 && spare >= size ? std::optional(size + std::min(3 * size, spare)) : std::nullopt;
        if (!room || jdk_.is_before(8)) return;
        finding.remedy.flags = {"-XX:MetaspaceSize=" + flag_size(*room)};
        if (used.limit && *used.limit < *room)
            finding.remedy.flags.push_back("-XX:MaxMetaspaceSize=" + flag_size(*room));
        finding.remedy.text =
            finding.remedy.flags[0] + " spares the collections until it is that large, which only puts a leak off.";
        finding.remedy.price = price_of_fewer_collections(c);
        // Each class takes about as much again from malloc.
        finding.remedy.price.more_memory_bytes += 2 * (*room - size);
    }

    void advise_higher_class_limit(Finding& finding, const Case& c) const override {
        if (c.memory.exhausted && is_of_permanent_generation(*c.memory.exhausted))
            finding.advice = "Look for class loaders that are never let go, or raise -XX:MaxPermSize.";
    }

    void advise_finding_leak(Finding& finding, const Case& c) const override {
        const bool lacks_survivors = !finding.code && !follows_survivors_;
        if (lacks_survivors)
            append(finding.advice, "No line is named, because generational ZGC would keep each sampled object alive.");
        if (traits.can_sample_allocations && !lacks_survivors && !finding.code && !c.memory.sites.is_sampled())
            append(finding.advice, "gctap attach, with the doctor's option evidence: full, names the line.");
        Jvm::advise_finding_leak(finding, c);
        if (c.memory.exhausted && !c.memory.holder)
            append(finding.advice, "With -XX:+HeapDumpOnOutOfMemoryError, gctap reads the dump as the program ends.");
    }

    // Given more, JDK 8 chooses Parallel.
    void advise_collector_with_short_pauses(Finding& finding, const Case& c) const override {
        constexpr std::int64_t own_bytes_of_g1 = 32 * megabyte;
        finding.advice =
            fmt::format("Name a collector that aims at short pauses, such as -XX:+UseG1GC{}.",
                        jdk_.is_before(9) ? "" : ", or give the JVM 2 CPUs and 2 GB so that it chooses G1");
        if (largest_heap(c).value_or(INT64_MAX) < c.heap_limit() + own_bytes_of_g1)
            return append(finding.advice, "It needs more memory than this process has to spare.");
        finding.remedy.flags = {"-XX:+UseG1GC"};
        finding.remedy.price = {price_of_fewer_collections(c).more_memory_bytes + own_bytes_of_g1};
    }

    void advise_concurrent_collector(Finding& finding) const override {
        if (uses({Collector::serial, Collector::parallel}))
            append(finding.advice, "G1 or ZGC would do most of that work beside the program.");
    }

    void advise_trimming_malloc(Finding& finding) const override {
        if (!jdk_.is_from(17)) return Jvm::advise_trimming_malloc(finding);
        append(finding.advice, "`jcmd PID System.trim_native_heap` gives it back at once, whatever the blocks' size.");
    }

    void advise_fewer_roots(Finding& finding) const override {
        if (jdk_.is_from(17) && !uses({Collector::zgc, Collector::shenandoah}))
            append(finding.advice, "ZGC and Shenandoah scan stacks beside the program.");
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
            finding.remedy.text =
                "This JVM leaves those checks out of counted loops, and -XX:+UseCountedLoopSafepoints puts them back.";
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
                "script that asks for it, such as `gctap heap`, and ask less often, or only out of service.";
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
            return advise_ignoring_calls(finding, c, "-XX:+DisableExplicitGC");
        finding.remedy.flags = {"-XX:+ExplicitGCInvokesConcurrent"};
        finding.remedy.text =
            "If it is in a library, -XX:+ExplicitGCInvokesConcurrent turns it into a concurrent cycle.";
        finding.remedy.price = {price_of_fewer_collections(c).more_memory_bytes};
    }

    void widen_survivor_spaces(Remedy& remedy) const override { remedy.flags.emplace_back("-XX:SurvivorRatio=4"); }

    std::optional<std::int64_t> largest_compressed_heap() const override {
        constexpr std::int64_t gigabyte = 1024 * megabyte;
        const bool compresses = !uses({Collector::zgc}) && setup.number("UseCompressedOops") != 0 &&
                                setup.heap_max_bytes.value_or(0) < 32 * gigabyte;
        return compresses ? std::optional(30 * gigabyte) : std::nullopt;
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

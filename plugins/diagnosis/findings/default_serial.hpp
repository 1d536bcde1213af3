// The JVM chose Serial by itself, and its pauses hurt.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_default_serial(Case& c) {
    const Setup& setup = c.setup;
    const Chooser chooser = setup.chooser("UseSerialGC");
    // These are the JVM's own limits. A log shows the machine, and not who chose.
    const bool one_cpu = setup.processors.value_or(2) < 2 || setup.number("ActiveProcessorCount") == 1;
    const bool small = setup.memory_limit_bytes.value_or(INT64_MAX) < 1792 * megabyte;
    if (!setup.is(Collector::serial) || chooser == Chooser::user || (chooser == Chooser::unknown && !one_cpu && !small))
        return {};
    const Cost cost = c.unclaimed.sum({Cause::garbage, Cause::survivors, Cause::old_generation}).stopped;
    // No other collector would shorten pauses that are short already.
    if (c.evidence.pauses.longest_work < 30ms || (!c.harms(cost, 0.04) && cost.longest_work < 2 * noticeable))
        return {};
    c.claim({Cause::garbage, Cause::survivors, Cause::old_generation});
    Finding finding{.cost = cost.wall};
    finding.evidence = chooser == Chooser::runtime ? "No collector was named, and the JVM chose Serial"
                                                   : "Unless a flag named it, the JVM chose Serial by itself";
    if (one_cpu || small) finding.evidence += one_cpu ? ", as it saw one CPU" : ", as it saw less than 2 GB of memory";
    finding.evidence +=
        fmt::format(". Its pauses took {}, at worst {}.", c.took(cost.wall), time_text(c.evidence.pauses.longest_wall));
    finding.figures.add("paused_ms", cost.wall).add("longest_ms", c.evidence.pauses.longest_wall);
    // Given more, JDK 8 chooses Parallel.
    finding.advice =
        fmt::format("Name a collector that aims at short pauses, such as -XX:+UseG1GC{}.",
                    setup.is_jdk_before(9) ? "" : ", or give the JVM 2 CPUs and 2 GB so that it chooses G1");
    finding.remedy.flags = {"-XX:+UseG1GC"};
    return finding;
}

inline constexpr Rule default_serial{
    "default-serial",   75, PauseEnd::hook_name, nullptr, {"heap-growth", "gc-thrash", "card-storm", "slow-references"},
    find_default_serial};

}  // namespace diagnosis

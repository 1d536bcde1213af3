// The flags that gctap reports as a JVM's settings, from the probe and from a flight recording alike.
#pragma once

namespace gctap::hotspot {

/// The one of these that is on names the collector.
inline constexpr const char* collector_flags[] = {
    "UseSerialGC",  "UseParallelGC",      "UseG1GC",    "UseZGC", "UseShenandoahGC",
    "UseEpsilonGC", "UseConcMarkSweepGC", "UseParNewGC"};

inline constexpr const char* reported_flags[] = {
    "MaxHeapSize",
    "InitialHeapSize",
    "SoftMaxHeapSize",
    "NewSize",
    "MaxNewSize",
    "NewRatio",
    "SurvivorRatio",
    "MaxTenuringThreshold",
    "G1HeapRegionSize",
    "G1ReservePercent",
    "InitiatingHeapOccupancyPercent",
    "MaxGCPauseMillis",
    "ParallelGCThreads",
    "ConcGCThreads",
    "MetaspaceSize",
    "MaxMetaspaceSize",
    "MaxDirectMemorySize",
    "MaxRAM",
    "UseCompressedOops",
    "ActiveProcessorCount",
    "UseCountedLoopSafepoints",
    "DisableExplicitGC",
    "ExplicitGCInvokesConcurrent",
    "ParallelRefProcEnabled",
    "ZGenerational",
    "UseBiasedLocking",
    "CMSInitiatingOccupancyFraction",
    "UseCMSInitiatingOccupancyOnly",
};

}  // namespace gctap::hotspot

#pragma once

#include "java_threads.h"
#include "jvm.h"
#include "last_thread.h"
#include "pause_watch.h"
#include "runtimes/shared/jvmti/allocation_sampler.h"
#include "runtimes/shared/jvmti/own_stack.h"
#include "stack_walker.h"

namespace gctap::hotspot {

/// The parts of the probe that the JVM's threads work with, from JVMTI's events, the log and wrapped functions. Any of
/// those can still be running after gctap has left, and then does nothing of its own.
struct Parts {
    Link link;
    Jvm jvm;
    JavaThreads threads;
    StackWalker walker;
    OwnStack own_stack{jvm};
    LastThread last_thread;
    AllocationSampler sampler{jvm, own_stack};
    PauseWatch pauses{jvm, threads, sampler};
    std::atomic<bool> watches_stops = false;         ///< of JDK 8
    std::atomic<bool> jvmti_reports_pauses = false;  ///< or else the log's lines do
    std::atomic<bool> jvmti_reports_threads = false;
};

}  // namespace gctap::hotspot

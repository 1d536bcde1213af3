#pragma once

#include "java_threads.h"
#include "jvm.h"
#include "last_thread.h"
#include "line_relay.h"
#include "own_stack.h"
#include "private_log.h"
#include "stack_walker.h"

namespace gctap::hotspot {

/// The parts of the probe that the functions which it puts in the place of the JDK's imports work with. Those functions
/// stay in place for the life of the process, and do nothing of their own while there is no demand.
struct Parts {
    Link link;
    Jvm jvm;
    JavaThreads threads;
    LineRelay relay;
    PrivateLog log{relay};
    OwnStack own_stack;
    StackWalker walker;
    LastThread last_thread;
    std::atomic<JNIEnv*> agent_thread = nullptr;
};

}  // namespace gctap::hotspot

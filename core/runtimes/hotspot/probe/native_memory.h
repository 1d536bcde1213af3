// What the probe tells of the memory outside the heap, beyond the JVM's counters.
#pragma once

#include "parts.h"
#include "private_log.h"

namespace gctap::hotspot {

/// For the probe's thread. It shares the heap's use, sends what Native Memory Tracking knows if the user has turned
/// that on, and starts or stops the stacks of malloc and of new threads, all as gctap now wants.
void follow_native_memory(Parts& parts, const Link::Use& link, JNIEnv* jni, const PrivateLog& commands);

void stop_native_memory();

}  // namespace gctap::hotspot

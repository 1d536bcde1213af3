// Reports each OutOfMemoryError, without slowing other exceptions down. No one route sees them all:
//
// - JVMTI reports those of the heap, of metaspace and of threads.
// - The JDK's Java code throws those of direct memory, after it has called System.gc() in vain.
// - One that ends a thread is printed by the handler of uncaught exceptions.
// - Under ExitOnOutOfMemoryError and CrashOnOutOfMemoryError, the JVM prints a line and ends before it tells JVMTI.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

constexpr std::string_view reserves_direct_memory = "java.nio.Bits.reserveMemory";

/// Starts to watch, unless it does already.
void watch_memory_failures(Parts& parts, jvmtiEnv* jvmti);
/// Gives the JVM's logs their tag back.
void stop_watching_memory_failures(Parts& parts, jvmtiEnv* jvmti, JNIEnv* jni);

/// JVMTI's event, on the thread that failed.
void on_resource_exhausted(const char* description);

/// The calling thread has found direct memory at its limit.
void expect_direct_memory_failure(const Link::Use& link);

}  // namespace gctap::hotspot

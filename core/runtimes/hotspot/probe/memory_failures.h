// Reports each OutOfMemoryError, without slowing other exceptions down. No one route sees them all:
//
// - The JVM notes those of the heap, of metaspace and of threads as it throws them. JVMTI has an event for these, but
//   the JVM would then print each as an error in the user's logs, and by default on stdout.
// - The JDK's Java code throws those of direct memory, after it has called System.gc() in vain.
// - One that ends a thread is printed by the handler of uncaught exceptions.
// - Under ExitOnOutOfMemoryError and CrashOnOutOfMemoryError, the JVM prints a line and ends before it throws.
#pragma once

#include "parts.h"

namespace gctap::hotspot {

constexpr std::string_view reserves_direct_memory = "java.nio.Bits.reserveMemory";

/// Starts to watch, unless it does already.
void watch_memory_failures(Parts& parts, JNIEnv* jni);
void stop_watching_memory_failures();

/// The JVM's note of an exception that it is about to throw, on that thread.
void on_jvm_exception(Parts& parts, std::string_view note);

/// The calling thread has found direct memory at its limit.
void expect_direct_memory_failure(const Parts& parts, const Link::Use& link);

}  // namespace gctap::hotspot

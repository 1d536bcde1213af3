// Reports the OutOfMemoryErrors that only HotSpot itself shows:
//
// - It notes those of the heap, of metaspace and of threads as it throws them. JVMTI has an event for these, but the
// JVM
//   would then print each as an error in the user's logs, and by default on stdout.
// - Under ExitOnOutOfMemoryError and CrashOnOutOfMemoryError, it prints a line and ends before it throws.
#pragma once

#include "parts.h"
#include "runtimes/shared/jvmti/memory_failures.h"

namespace gctap::hotspot {

/// Starts to watch for these and for those of the JDK's library, unless it does already.
void watch_memory_failures(Parts& parts, JNIEnv* jni);

/// The JVM's note of an exception that it is about to throw, on that thread.
void on_jvm_exception(Parts& parts, std::string_view note);

}  // namespace gctap::hotspot

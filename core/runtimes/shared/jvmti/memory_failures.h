// Reports the OutOfMemoryErrors that show in the JDK's own library, without slowing other exceptions down:
//
// - Its Java code throws those of direct memory, after it has called System.gc() in vain.
// - One that ends a thread is printed by the handler of uncaught exceptions.
#pragma once

#include "own_stack.h"

namespace gctap::jvmti {

constexpr std::string_view error_name = "java.lang.OutOfMemoryError";
constexpr std::string_view reserves_direct_memory = "java.nio.Bits.reserveMemory";

/// Starts to watch, unless it does already. `in_libjava` is any address in that library.
void watch_library_failures(Link& link, const OwnStack& stack, const void* in_libjava, JNIEnv* jni);
void stop_watching_library_failures();

/// The calling thread has found direct memory at its limit.
void expect_direct_memory_failure(const Link::Use& link);

/// Reports an error that the JVM itself throws on the calling thread.
void send_failure(const Link::Use& link, const StackText& text, MemoryKind memory);

/// The error's message, in a text that names the error.
std::string_view message_in(std::string_view text);

}  // namespace gctap::jvmti

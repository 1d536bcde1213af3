#pragma once

#include "java_threads.h"
#include "jvm.h"
#include "stack_walker.h"

namespace gctap::hotspot {

/// Finds the thread that a stop waits for, on JDK 12 and earlier. JDK 8 does not log it, and the others would write a
/// line for every thread at every stop. The VM thread spins for a moment, and then yields or sleeps between its looks
/// at the threads, so the probe wraps those imports and looks too.
class LastThread {
public:
    /// A shorter wait for a thread is not worth lengthening the stop to read its stack.
    static constexpr std::int64_t long_wait_ns = 2'000'000;

    void open(const Jvm& jvm, const JavaThreads& threads);
    bool usable() const { return threads_ != nullptr; }

    /// Puts the probe's functions in place once there is demand. Call it from one thread at a time.
    void follow(const Link::Use& link, const Jvm& jvm);
    void leave() { following_ = false; }

    /// On the VM thread: when it begins to stop the others, and while they stand. They had all `stopped` by that time.
    void begin(const Link::Use& link);
    void end(const Link::Use& link, const StackWalker& walker, std::int64_t stopped);

private:
    static int on_yield();
    static int on_sleep(const timespec* length, timespec* left);
    void look();

    const JavaThreads* threads_ = nullptr;
    bool following_ = false;
    Field state_;
    std::int64_t in_java_state_ = 0;
    std::int64_t in_vm_state_ = 0;
    std::atomic<pthread_t> stopper_{};  ///< the VM thread, while it waits
    std::int64_t began_ = 0;
    std::int64_t looked_ = 0;
    Address in_java_ = nullptr;  ///< at the last look that found one
    Address in_vm_ = nullptr;    ///< at that look
};

}  // namespace gctap::hotspot

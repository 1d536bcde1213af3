// What an adapter and any JVM's probe tell each other through the shared words of the ring.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "ring/ring_reader.h"
#include "runtimes/shared/jvmti/records.h"
#include "system/clock.h"

namespace gctap::jvmti {

/// Lets the probe see that gctap has gone, if the JVM knows it by the same number.
inline void share_reader_pid(RingReader& ring, pid_t jvm) {
    std::error_code unknown;
    if (std::filesystem::equivalent("/proc/self/ns/pid", fmt::format("/proc/{}/ns/pid", jvm), unknown))
        ring.share(reader_pid, getpid());
}

/// Asks for the probe's last figures, and waits a moment for them.
inline void await_final_report(RingReader& ring) {
    ring.share(final_report_asked, 1);
    const Ns deadline = monotonic_now() + 300ms;
    while (ring.shared(final_report_sent) == 0 && monotonic_now() < deadline) std::this_thread::sleep_for(2ms);
}

}  // namespace gctap::jvmti

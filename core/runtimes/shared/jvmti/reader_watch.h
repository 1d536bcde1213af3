#pragma once

#include <fcntl.h>

#include <csignal>
#include <cstdio>

#include "link.h"
#include "records.h"

namespace gctap::jvmti {

/// Tells a gctap that has gone from one that is stopped or starved, and may read on.
class ReaderWatch {
public:
    /// Call it ten times a second.
    void poll(const Link::Use& link) {
        const std::uint64_t heartbeat = __atomic_load_n(&link.source.ring->heartbeat, __ATOMIC_RELAXED);
        silent_polls_ = heartbeat == heartbeat_ ? silent_polls_ + 1 : 0;
        heartbeat_ = heartbeat;
    }

    /// Another gctap may then take its place.
    bool is_stopped() const { return silent_polls_ >= 30; }

    /// Unless it `is_urgent`, a gctap that has just been heard from is not looked for.
    bool has_gone(const Link::Use& link, bool is_urgent) const {
        if (link.source.ring == nullptr || __atomic_load_n(&link.source.ring->closed, __ATOMIC_ACQUIRE) != 0)
            return true;
        if (silent_polls_ < 2 && !is_urgent) return false;
        const auto pid = static_cast<pid_t>(link.shared(reader_pid));
        // From inside a container, ten minutes of silence are the only sign.
        return pid > 0 ? has_ended(pid) : silent_polls_ >= 6000;
    }

private:
    static bool has_ended(pid_t pid) {
        char text[64];
        std::snprintf(text, sizeof text, "/proc/%d/statm", pid);
        const int file = open(text, O_RDONLY | O_CLOEXEC);
        if (file < 0) return kill(pid, 0) != 0 && errno == ESRCH;
        // A process that its parent has yet to reap has no memory.
        const bool is_empty = read(file, text, sizeof text) > 0 && text[0] == '0';
        close(file);
        return is_empty;
    }

    std::uint64_t heartbeat_ = 0;
    int silent_polls_ = 0;
};

}  // namespace gctap::jvmti

#pragma once

#include <unistd.h>

#include <atomic>

namespace gctap::jvmti {

/// Held for all work outside pauses and the JVM's events. A debugger can suspend the holder, so nobody waits for ever.
class Lock {
public:
    Lock() {
        constexpr int most_tries = 5000;
        for (int tries = 0; tries < most_tries && !(held_ = !busy_.exchange(true)); ++tries) usleep(1000);
    }
    Lock(const Lock&) = delete;
    ~Lock() {
        if (held_) busy_ = false;
    }
    explicit operator bool() const { return held_; }

private:
    static inline std::atomic<bool> busy_ = false;
    bool held_ = false;
};

}  // namespace gctap::jvmti

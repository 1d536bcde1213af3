#pragma once

#include <map>

#include "events/sink.h"
#include "runtimes/openj9/log/pause.h"

namespace gctap::openj9 {

/// What threads have allocated, as far as the log tells. At each collection it names only the one that allocated most,
/// so the rest of the bytes go to a thread that has neither a name nor a tid.
class Consumers {
public:
    /// Returns whether the pause tells anything.
    bool add(const Pause& pause);
    void publish(Threads event, Sink& sink);

private:
    struct Consumer {
        std::int64_t id;
        std::int64_t bytes;
    };

    /// By the thread's address and its name, as the JVM gives an address to one thread after another.
    std::map<std::pair<std::int64_t, std::string>, Consumer> named_;
    std::int64_t unnamed_bytes_ = 0;
    std::int64_t last_id_ = 0;
};

}  // namespace gctap::openj9

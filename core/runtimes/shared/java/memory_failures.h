#pragma once

#include "events/sink.h"
#include "runtimes/shared/java/stack_record.h"

namespace gctap::jvmti {

/// Turns the probe's reports of an OutOfMemoryError into out_of_memory events.
class MemoryFailures {
public:
    void publish(StackRecord failure, bool with_stack, Sink& sink);

private:
    struct Failure {
        StackRecord record;
        MemoryKind memory;
        bool fatal;
    };

    /// The latest of each of the latest threads to fail.
    std::vector<Failure> recent_;
    Ns published_at_ = Ns::min();
    MemoryKind published_kind_ = MemoryKind::unknown;
};

}  // namespace gctap::jvmti

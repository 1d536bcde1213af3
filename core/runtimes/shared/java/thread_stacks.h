#pragma once

#include <deque>

#include "runtimes/shared/java/stack_record.h"

namespace gctap::jvmti {

/// The latest stacks of threads that asked for, waited for or held up the collector, until the log tells of that.
/// What it returns lasts until the next change.
class ThreadStacks {
public:
    void add(StackRecord record);

    /// The call of System.gc() that was under way at this time, by `tid` if that is known.
    const StackRecord* gc_call_at(Ns time, std::optional<std::int64_t> tid) const;

    /// The first record of this reason in the interval, of `tid` if that is given.
    const StackRecord* first(StackReason reason, Interval when, std::optional<std::int64_t> tid) const;

    /// The thread's requests for stops up to this time have been answered.
    void forget_requests(std::int64_t tid, Ns time);

private:
    struct Entry {
        StackRecord record;
        Ns until = Ns::max();  ///< when the call returned
    };

    std::deque<Entry> entries_;
};

}  // namespace gctap::jvmti

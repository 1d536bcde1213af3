#include "runtimes/hotspot/jfr/stalls.h"

#include <queue>

namespace gctap::hotspot::jfr {
namespace {

/// A chunk can hold half a million stalls, which wait for their turn. So only those longer than this get their stacks.
Ns least_with_stack(const TimedEvents& events) {
    constexpr std::size_t most_stacks = 2000;
    std::priority_queue<Ns, std::vector<Ns>, std::greater<>> longest;
    events.for_each(z_stall, [&](const Value&, Interval when) {
        longest.push(when.length());
        if (longest.size() > most_stacks + 1) longest.pop();
    });
    return longest.size() > most_stacks ? longest.top() : Ns::min();
}

}  // namespace

void publish_stalls(const TimedEvents& events, Stacks& stacks, bool with_stacks, Sink& sink) {
    const Ns least = with_stacks ? least_with_stack(events) : Ns::max();
    events.for_each(z_stall, [&](const Value& event, Interval when) {
        const ThreadName thread(event["eventThread"]);
        const Stack stack = when.length() > least ? stacks.of(event["stackTrace"]) : Stack();
        Stall stall(when.to);
        stall.kind("allocation").reason(StallReason::allocation).duration(when.length());
        if (!stack.empty()) stall.stack(stack);
        sink.publish(stall.tid(thread.tid).thread(thread.name));
    });
    // The event is that of the last thread to leave its critical section. Of those that waited, the first waited for
    // all of its time.
    events.for_each("jdk.GCLocker", [&](const Value& event, Interval when) {
        if (event["stallCount"].amount().value_or(0) == 0) return;
        const ThreadName holder(event["eventThread"]);
        Stall stall(when.to);
        stall.kind("critical section").reason(StallReason::critical_section).duration(when.length());
        sink.publish(stall.holder(holder.name));
    });
}

// The event jdk.DumpReason is no help: its "Out of Memory" stands for any sudden end that is no crash.
void publish_memory_failures(const TimedEvents& events, Stacks& stacks, Sink& sink) {
    events.for_each("jdk.MetaspaceOOM", [&](const Value& event, Interval when) {
        const Stack stack = stacks.of(event["stackTrace"]);
        OutOfMemory failure(when.to);
        if (!stack.empty()) failure.stack(stack);
        sink.publish(failure.memory(MemoryKind::metadata).message("Metaspace"));
    });
}

}  // namespace gctap::hotspot::jfr

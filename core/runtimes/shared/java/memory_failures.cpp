#include "runtimes/shared/java/memory_failures.h"

#include <algorithm>

#include "system/clock.h"
#include "system/scan.h"

namespace gctap::jvmti {
namespace {

constexpr std::size_t most_recent = 64;
/// A program that catches the error can run into it without end.
constexpr Ns least_period = 100ms;

// The first whose text is part of the message.
constexpr std::pair<std::string_view, MemoryKind> kinds[] = {
    {"Java heap space", MemoryKind::heap},
    {"GC overhead limit", MemoryKind::heap},
    {"Requested array size", MemoryKind::heap},
    {"Metaspace", MemoryKind::metadata},
    {"Compressed class space", MemoryKind::metadata},
    {"irect buffer memory", MemoryKind::direct},
    {"native thread", MemoryKind::native},
    {"Unable to allocate", MemoryKind::native},
    {"C heap space", MemoryKind::native},
};

MemoryKind kind_of(const StackRecord& failure) {
    if (failure.header.reason == StackReason::direct_memory_failure) return MemoryKind::direct;
    for (const auto& [text, kind] : kinds) {
        if (contains(failure.subject, text)) return kind;
    }
    return failure.header.memory;
}

}  // namespace

void MemoryFailures::publish(StackRecord failure, bool with_stack, Sink& sink) {
    const bool uncaught = failure.header.reason == StackReason::uncaught_failure;
    const bool fatal = uncaught || failure.header.reason == StackReason::terminal_failure;
    const auto earlier = std::find_if(recent_.begin(), recent_.end(), [&](const Failure& each) {
        return each.record.header.tid == failure.header.tid;
    });
    // A handler can print the error several times. Virtual threads share their carrier's tid.
    if (uncaught && earlier != recent_.end() && earlier->fatal && earlier->record.thread == failure.thread) return;
    // OpenJ9's handler prints the error's name and its message apart.
    const bool continues = uncaught && failure.subject.empty() && earlier != recent_.end() && !earlier->fatal;
    if (continues) failure.subject = earlier->record.subject;
    const MemoryKind memory = continues ? earlier->memory : kind_of(failure);
    // The stack of an uncaught error is by now the handler's. That of the allocation came with the first report.
    if (uncaught) failure.frames = earlier != recent_.end() && earlier->memory == memory ? earlier->record.frames : "";
    if (earlier != recent_.end()) recent_.erase(earlier);
    if (recent_.size() == most_recent) recent_.erase(recent_.begin());
    const StackRecord& record = recent_.emplace_back(Failure{std::move(failure), memory, fatal}).record;

    if (!fatal && memory == published_kind_ && record.time() < published_at_ + least_period) return;
    published_at_ = record.time();
    published_kind_ = memory;
    OutOfMemory event(record.time());
    event.memory(memory).message(record.subject).fatal(fatal).tid(record.header.tid).thread(record.thread);
    const Stack stack = with_stack ? frames_of(record.frames) : Stack();
    if (!stack.empty()) event.stack(stack);
    sink.publish(event);
}

}  // namespace gctap::jvmti

#include "runtimes/shared/java/thread_stacks.h"

namespace gctap::jvmti {
namespace {

constexpr std::size_t most_entries = 512;

bool is_gc_call(const StackRecord& record) {
    return record.header.reason == StackReason::gc_call || record.header.reason == StackReason::gc_call_for_buffers;
}

}  // namespace

void ThreadStacks::add(StackRecord record) {
    const bool is_return = record.header.reason == StackReason::gc_return;
    // A new call also ends the thread's last one, whose return may have been dropped.
    for (auto each = entries_.rbegin(); (is_return || is_gc_call(record)) && each != entries_.rend(); ++each) {
        if (each->record.header.tid != record.header.tid || !is_gc_call(each->record)) continue;
        each->until = std::min(each->until, record.time());
        break;
    }
    if (is_return) return;
    if (entries_.size() == most_entries) entries_.pop_front();
    entries_.push_back({std::move(record)});
}

const StackRecord* ThreadStacks::gc_call_at(Ns time, std::optional<std::int64_t> tid) const {
    for (const Entry& entry : entries_) {
        const StackRecord& call = entry.record;
        if (is_gc_call(call) && call.time() <= time && time <= entry.until && (!tid || tid == call.header.tid))
            return &call;
    }
    return nullptr;
}

void ThreadStacks::forget_requests(std::int64_t tid, Ns time) {
    std::erase_if(entries_, [&](const Entry& entry) {
        const StackHeader& header = entry.record.header;
        return header.reason == StackReason::stop_request && header.tid == tid && Ns(header.time) <= time;
    });
}

const StackRecord* ThreadStacks::first(StackReason reason, Interval when, std::optional<std::int64_t> tid) const {
    for (const auto& [record, until] : entries_) {
        if (record.header.reason == reason && record.time() >= when.from && record.time() <= when.to &&
            (!tid || tid == record.header.tid)) {
            return &record;
        }
    }
    return nullptr;
}

}  // namespace gctap::jvmti

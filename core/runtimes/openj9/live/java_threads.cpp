#include "runtimes/openj9/live/java_threads.h"

#include <algorithm>

#include "runtimes/shared/java/stack_record.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

constexpr std::size_t most_threads = 1 << 16;
constexpr std::size_t most_name_bytes = 1024;
constexpr std::int64_t most_bytes = std::int64_t{1} << 60;

}  // namespace

void JavaThreads::count(Entry& entry, std::int64_t bytes) {
    if (bytes < 0 || bytes > most_bytes || bytes <= entry.bytes) return;
    entry.bytes = bytes;
    changed_ = true;
}

bool JavaThreads::add_thread(std::string_view bytes) {
    const auto thread = eat_struct<JavaThread>(bytes);
    if (!thread || bytes.size() > most_name_bytes || thread->tid < 0 || thread->tid > INT32_MAX) return false;
    const auto known = alive_.find(thread->tid);
    // A listing can be overtaken by the end of one of its threads.
    const auto is_it = [&](const Entry& each) { return each.tid == thread->tid && each.address == thread->address; };
    if (known == alive_.end() && thread->change == ThreadChange::listed && std::ranges::any_of(ended_, is_it))
        return true;
    if (known == alive_.end() && alive_.size() == most_threads) return true;
    Entry& entry = alive_[thread->tid];
    if (entry.id == 0) {
        entry = {++last_id_, thread->tid};
        if (thread->change == ThreadChange::found)
            entry.bytes_before = std::clamp<std::int64_t>(thread->bytes, 0, most_bytes);
    }
    if (entry.address != thread->address) tids_.erase(entry.address);
    entry.address = thread->address;
    tids_[entry.address] = entry.tid;
    if (!bytes.empty()) {
        entry.name.clear();
        append_utf8(entry.name, bytes);
    }
    count(entry, thread->bytes);
    was_read_ = was_read_ || thread->change == ThreadChange::listed;
    if (thread->change != ThreadChange::ended) return true;
    tids_.erase(entry.address);
    if (ended_.size() < most_threads) ended_.push_back(std::move(entry));
    alive_.erase(thread->tid);
    changed_ = true;
    return true;
}

bool JavaThreads::add_bytes(std::string_view bytes) {
    while (const auto read = eat_struct<ThreadBytes>(bytes)) {
        if (const auto known = alive_.find(read->tid); known != alive_.end()) count(known->second, read->bytes);
    }
    return bytes.empty();
}

std::string JavaThreads::name_of(std::int64_t tid) const {
    const auto known = alive_.find(tid);
    return known != alive_.end() ? known->second.name : "";
}

std::optional<std::int64_t> JavaThreads::tid_at(std::int64_t address) const {
    const auto known = tids_.find(address);
    return known != tids_.end() && address != 0 ? std::optional(known->second) : std::nullopt;
}

void JavaThreads::publish(Threads event, Sink* sink) {
    std::vector<Thread> threads;
    const auto list = [&](const Entry& entry, bool ended) {
        if (!entry.bytes || sink == nullptr) return;
        threads.push_back(Thread().id(entry.id).tid(entry.tid).name(entry.name).role(ThreadRole::mutator));
        threads.back().allocated_bytes(*entry.bytes - entry.bytes_before).ended(ended);
    };
    for (const auto& [tid, entry] : alive_) list(entry, false);
    for (const Entry& entry : ended_) list(entry, true);
    if (!threads.empty()) sink->publish(event.threads(threads));
    ended_.clear();
    changed_ = false;
}

}  // namespace gctap::openj9

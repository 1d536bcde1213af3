#include "runtimes/hotspot/live/thread_table.h"

#include <algorithm>

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_alive = 100'000;
constexpr std::size_t most_queued = 100'000;
constexpr std::size_t most_recently_ended = 512;
constexpr std::int64_t most_bytes = std::int64_t{1} << 60;

}  // namespace

void ThreadTable::enqueue(const ThreadName& thread, std::string name) {
    if (thread.change == ThreadChange::all_seen) {
        while (!unnamed_.empty() && unnamed_.front() <= Ns(thread.time)) unnamed_.pop_front();
        return;
    }
    if (thread.change == ThreadChange::started && name.empty()) await_names(Ns(thread.time));
    enqueue(Update{thread, std::move(name)});
}

void ThreadTable::await_names(Ns time) {
    if (unnamed_.size() < most_queued) unnamed_.push_back(time);
}

void ThreadTable::enqueue(Ns time, std::vector<ThreadBytes> readings) {
    enqueue(Update{{time.count()}, "", std::move(readings)});
}

void ThreadTable::enqueue(Update next) {
    queue_weight_ += 1 + (next.readings ? next.readings->size() : next.name.size()) / 16;
    queue_.push_back(std::move(next));
    if (queue_weight_ > most_queued) advance(Ns::max());
}

void ThreadTable::advance(Ns time) {
    for (; !queue_.empty() && Ns(queue_.front().thread.time) <= time; queue_.pop_front()) {
        Update& next = queue_.front();
        if (next.readings) {
            apply(*next.readings);
        } else {
            apply(next.thread, std::move(next.name));
        }
    }
    if (queue_.empty()) queue_weight_ = 0;
}

void ThreadTable::update(Entry& entry, std::int64_t bytes) {
    if (bytes <= entry.bytes || bytes - entry.bytes > most_bytes - allocated_) return;
    allocated_ += bytes - entry.bytes;
    entry.bytes = bytes;
    changed_ = true;
}

// The JVM goes on listing a thread for a moment after it has reported its end.
bool ThreadTable::has_just_ended(std::int64_t tid) const {
    return !alive_.contains(tid) && std::ranges::any_of(recently_ended_, [&](auto& ended) { return ended.tid == tid; });
}

void ThreadTable::apply(const ThreadName& thread, std::string name) {
    if (thread.change == ThreadChange::seen && has_just_ended(thread.tid)) return;
    if (thread.change == ThreadChange::seen_by_kernel) {
        const auto found = alive_.find(thread.tid);
        if (found != alive_.end() && !found->second.is_named && !name.empty()) found->second.name = std::move(name);
        return;
    }
    if (alive_.size() == most_alive && !alive_.contains(thread.tid)) return;
    const auto [found, is_new] = alive_.try_emplace(thread.tid);
    Entry& entry = found->second;
    if (is_new) entry = {next_id_++, thread.tid};
    if (is_new && from_now_ && thread.change != ThreadChange::started) {
        entry.baseline = entry.bytes = std::max<std::int64_t>(0, thread.bytes);
    }
    if (!name.empty()) {
        entry.name = std::move(name);
        entry.is_named = true;
    }
    update(entry, thread.bytes);
    if (thread.change != ThreadChange::ended) return;
    if (recently_ended_.size() == most_recently_ended) recently_ended_.pop_back();
    recently_ended_.push_front(entry);
    if (entry.is_named || entry.bytes > 0) ended_.push_back(std::move(entry));
    alive_.erase(found);
    changed_ = true;
}

// A reading of a thread that has ended, or that is hidden from JVMTI, is left out.
void ThreadTable::apply(std::span<const ThreadBytes> readings) {
    for (const ThreadBytes& reading : readings) {
        if (const auto found = alive_.find(reading.tid); found != alive_.end()) update(found->second, reading.bytes);
    }
}

// The main thread ends, and comes back as "DestroyJavaVM" to wait for the others. So a Java name of the thread's own
// goes before that one, and any before the kernel's.
std::string ThreadTable::find_name(std::int64_t tid, bool queue_first) const {
    std::string best;
    int best_rank = 0;
    const auto consider = [&](const std::string& name, bool is_java_name) {
        const int rank = name.empty() ? 0 : !is_java_name ? 1 : name == "DestroyJavaVM" ? 2 : 3;
        if (rank > best_rank) std::tie(best, best_rank) = std::pair(name, rank);
        return best_rank == 3;
    };
    const auto in_queue = [&](const Update& update) {
        return !update.readings && update.thread.tid == tid &&
               consider(update.name, update.thread.change != ThreadChange::seen_by_kernel);
    };
    const auto in_entry = [&](const Entry& entry) { return entry.tid == tid && consider(entry.name, entry.is_named); };
    const auto alive = alive_.find(tid);
    bool found = (queue_first && std::any_of(queue_.rbegin(), queue_.rend(), in_queue)) ||
                 (alive != alive_.end() && in_entry(alive->second)) || std::ranges::any_of(recently_ended_, in_entry);
    // It may have only just started.
    for (auto each = queue_.begin(); !found && each != queue_.end(); ++each) found = in_queue(*each);
    return best;
}

void ThreadTable::publish(Threads event, Sink& sink) {
    std::vector<Thread> threads;
    threads.reserve(alive_.size() + ended_.size());
    const auto list = [&](const Entry& entry, bool ended) {
        Thread thread = Thread().id(entry.id).tid(entry.tid).role(ThreadRole::mutator);
        if (!entry.name.empty()) thread.name(entry.name);
        threads.push_back(thread.allocated_bytes(entry.bytes - entry.baseline).ended(ended));
    };
    for (const Entry& entry : ended_) list(entry, true);
    for (auto& [tid, entry] : alive_) {
        if (!entry.is_named && entry.bytes > 0) entry.name = name_of(tid);
        // The JVM's own hidden threads, such as its compilers, are never seen.
        if (entry.is_named || entry.bytes > 0) list(entry, false);
    }
    sink.publish(event.threads(threads));
    ended_.clear();
    changed_ = false;
}

}  // namespace gctap::hotspot

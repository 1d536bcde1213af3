#pragma once

#include <deque>
#include <map>
#include <vector>

#include "events/sink.h"
#include "runtimes/hotspot/probe/records.h"

namespace gctap::hotspot {

/// The JVM's Java threads: their names, and what each has allocated.
class ThreadTable {
public:
    /// Threads that are `seen` before the first reading then count their bytes from there.
    void count_from_now() { from_now_ = true; }

    /// Names and readings arrive before the earlier pauses have been published. So they are queued, and advance()
    /// applies those up to its time.
    void enqueue(const ThreadName& thread, std::string name);
    void enqueue(Ns time, std::vector<ThreadBytes> readings);
    void advance(Ns time);

    void apply(std::span<const ThreadBytes> readings);

    /// The probe has been asked, at that time, to look at the names again.
    void await_names(Ns time);
    /// The earliest time for which names are still to come; Ns::max() if there is none.
    Ns named_until() const { return unnamed_.empty() ? Ns::max() : unnamed_.front(); }

    /// Empty if it is no Java thread. A thread that has just ended is still known.
    std::string name_of(std::int64_t tid) const { return find_name(tid, false); }

    /// The same, but the latest name in the queue goes first.
    std::string newest_name_of(std::int64_t tid) const { return find_name(tid, true); }

    /// The bytes of all threads, those that have ended included.
    std::int64_t allocated() const { return allocated_; }

    /// Whether a threads event would have anything new.
    bool changed() const { return changed_; }
    bool has_many_ended() const { return ended_.size() >= 1024; }
    void publish(Threads event, Sink& sink);
    void forget_ended() { ended_.clear(); }

private:
    struct Entry {
        std::int64_t id = 0;
        std::int64_t tid = 0;
        std::string name;
        std::int64_t baseline = 0;
        std::int64_t bytes = 0;
        bool is_named = false;  ///< by the JVM, and not just by the kernel
    };

    struct Update {
        ThreadName thread;  ///< its time alone, for readings
        std::string name;
        std::optional<std::vector<ThreadBytes>> readings;
    };

    void enqueue(Update next);
    void apply(const ThreadName& thread, std::string name);
    std::string find_name(std::int64_t tid, bool queue_first) const;
    bool has_just_ended(std::int64_t tid) const;
    void update(Entry& entry, std::int64_t bytes);

    std::deque<Update> queue_;
    std::deque<Ns> unnamed_;  ///< when names were asked for, or a thread started without one
    std::size_t queue_weight_ = 0;
    std::map<std::int64_t, Entry> alive_;
    std::vector<Entry> ended_;  ///< since the last threads event
    std::deque<Entry> recently_ended_;
    std::int64_t next_id_ = 1;
    std::int64_t allocated_ = 0;
    bool from_now_ = false;
    bool changed_ = false;
};

}  // namespace gctap::hotspot

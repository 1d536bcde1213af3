#pragma once

#include <deque>
#include <map>
#include <vector>

#include "events/sink.h"
#include "runtimes/hotspot/facts.h"

namespace gctap::hotspot {

/// The JVM's Java threads: their names, and what each has allocated.
class ThreadBook {
public:
    /// Threads that are `seen` before the first reading then count their bytes from there.
    void count_from_now() { from_now_ = true; }

    /// These two come sooner than the pauses before them are told, and so wait for advance().
    void expect(const ThreadName& news, std::string name);
    void expect(Ns time, std::vector<ThreadBytes> readings);
    void advance(Ns time);

    void note(std::span<const ThreadBytes> readings);

    /// Empty if it is no Java thread. A thread that has just ended is still known.
    std::string name_of(std::int64_t tid) const;

    /// Of all threads, ever.
    std::int64_t allocated() const { return allocated_; }

    /// Whether a threads event would have anything new.
    bool changed() const { return changed_; }
    bool crowded() const { return ended_.size() >= 1024; }
    void publish(Threads event, Sink& sink);
    void forget_ended() { ended_.clear(); }

private:
    struct Entry {
        std::int64_t id = 0;
        std::int64_t tid = 0;
        std::string name;
        std::int64_t baseline = 0;
        std::int64_t bytes = 0;
    };

    struct News {
        ThreadName thread;  ///< its time alone, for readings
        std::string name;
        std::optional<std::vector<ThreadBytes>> readings;
    };

    void expect(News news);
    void note(const ThreadName& news, std::string name);
    void update(Entry& entry, std::int64_t bytes);

    std::deque<News> expected_;
    std::size_t expected_weight_ = 0;
    std::map<std::int64_t, Entry> alive_;
    std::vector<Entry> ended_;  ///< since the last threads event
    std::deque<std::pair<std::int64_t, std::string>> recently_ended_;
    std::int64_t next_id_ = 1;
    std::int64_t allocated_ = 0;
    bool from_now_ = false;
    bool changed_ = false;
};

}  // namespace gctap::hotspot

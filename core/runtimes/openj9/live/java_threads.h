#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "events/sink.h"
#include "runtimes/openj9/probe/records.h"

namespace gctap::openj9 {

/// The JVM's threads, with their names and what they have allocated.
class JavaThreads {
public:
    /// These two return false if the record is malformed.
    bool add_thread(std::string_view bytes);
    bool add_bytes(std::string_view bytes);

    /// Empty if it is not known.
    std::string name_of(std::int64_t tid) const;
    std::optional<std::int64_t> tid_at(std::int64_t address) const;

    /// Whether all threads have been read since the last call, and a listing would tell anything new.
    bool take_news() { return std::exchange(was_read_, false) && changed_; }
    /// Whether a listing is needed to bound the table.
    bool has_many_ended() const { return ended_.size() > 1024; }
    /// Lists each thread that has ended for the last time. Without a sink, it only forgets those.
    void publish(Threads event, Sink* sink);

private:
    struct Entry {
        std::int64_t id = 0;
        std::int64_t tid = 0;
        std::uint64_t address = 0;
        std::string name;
        std::optional<std::int64_t> bytes;
        std::int64_t bytes_before = 0;  ///< that it had when gctap attached
    };

    void count(Entry& entry, std::int64_t bytes);

    std::map<std::int64_t, Entry> alive_;         ///< by tid
    std::map<std::uint64_t, std::int64_t> tids_;  ///< by address
    std::vector<Entry> ended_;
    std::int64_t last_id_ = 0;
    bool changed_ = false;
    bool was_read_ = false;
};

}  // namespace gctap::openj9

#pragma once

#include <deque>

#include "replay/playback.h"
#include "runtimes/node/log/collection.h"

namespace gctap::node {

struct Cause {
    const char* text = "";
    Trigger trigger = Trigger::unknown;
};

/// Publishes the collections of one process's isolates as the probe would have.
class LoggedProcess {
public:
    LoggedProcess(ReplayContext& context, const std::string& file, const Stamp& stamp, const Collection& first,
                  bool from_start);

    /// Whether this has been read before. The report that memory has run out prints the last few again.
    bool has_read(const Stamp& stamp, const Collection& collection) const;
    /// Whether the stamp, which has this process's pid, is of a later process that was given the same one.
    bool is_succeeded_by(const Stamp& stamp) const;
    /// When its isolate's last pause ended, by that isolate's clock.
    Ns last_pause_of(const Stamp& stamp) const;

    void read(const Stamp& stamp, const Collection& collection);
    void unparsed(const Bytes& file, std::string_view line) { playback_.unparsed(file, line); }
    void run_out_of_memory(std::string_view message);

    bool has_died() const { return last_words_.has_value(); }
    bool last_pause_was_full() const { return last_pause_was_full_; }

    /// Hands on the events that wait for earlier ones.
    void flush() { release(Ns::max()); }
    void end();

private:
    struct Heap {
        std::int64_t used = 0;
        std::optional<std::int64_t> committed;
    };

    struct Isolate {
        std::uint64_t address = 0;
        std::string name;
        Ns began{};    ///< on the process's clock, as is the next
        Ns resumed{};  ///< after its last pause
        Ns last_stamp{};
        std::optional<Heap> heap;
        std::optional<std::int64_t> used_after_full;
        bool last_was_young = false;
        bool last_was_for_buffers = false;
    };

    struct Seen {
        std::uint64_t address;
        Ns time;
        Ns pause;
        std::int64_t used_before;
        bool operator==(const Seen&) const = default;
    };

    const Isolate* find(const Stamp& stamp) const;
    Isolate& isolate_of(const Stamp& stamp);
    Interval place(Isolate& isolate, const Stamp& stamp, Ns pause);
    static bool marked_for_buffers(const Isolate& isolate, const Collection& collection);
    Heap fullest(const Isolate& collected, Heap its) const;
    void publish(const Isolate& isolate, const Collection& collection, Cause cause, Interval pause,
                 std::optional<std::int64_t> allocated);
    void release(Ns until);

    LogPlayback playback_;
    Timeline waiting_;
    Stamp first_;
    std::vector<Isolate> isolates_;
    std::deque<Seen> recent_;
    std::int64_t cycles_ = 0;
    Ns now_{};
    Ns oldest_clock_{};  ///< the latest stamp of an isolate that may be as old as the process
    bool last_pause_was_full_ = false;
    std::optional<std::string> last_words_;
};

}  // namespace gctap::node

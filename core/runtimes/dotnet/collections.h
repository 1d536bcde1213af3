// Puts EventPipe's events together into collections, and into the suspensions in which they ran.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "runtimes/dotnet/fields.h"
#include "runtimes/dotnet/records.h"

namespace gctap::dotnet {

using Ns = std::chrono::nanoseconds;

/// The bytes of objects in generations 0 to 2, the large object heap and the pinned object heap.
using Sizes = std::array<std::int64_t, 5>;

struct HeapHistory {
    Sizes before{};
    Sizes after{};
};

/// The thread whose call or allocation started a collection.
struct Caller {
    std::uint32_t reason = 0;
    std::int64_t tid = 0;
    std::string thread;
    std::vector<dotnet_frame> frames;
};

struct Collection {
    /// How far the thread of one heap has come in marking.
    struct Marking {
        Ns last_event{};
        std::optional<Ns> in_cards;
    };

    std::int64_t number = 0;
    std::uint32_t generation = 0;
    std::uint32_t reason = 0;
    bool background = false;
    bool compacted = false;
    Ns began{};
    Ns ended{};
    std::optional<Caller> caller;
    std::map<std::uint32_t, HeapHistory> heaps;  ///< by index; workstation GC has one
    std::map<std::uint32_t, Marking> marking;    ///< likewise
    std::optional<Ns> in_references;
    std::optional<Ns> summed_up;  ///< when the runtime began to report the result
    std::optional<std::int64_t> committed_before;
    std::optional<std::int64_t> committed_after;
};

/// The process's CPU time so far.
struct CpuReading {
    Ns gc{};
    Ns all{};
};

/// One stop of the program. A background collection can begin in the same one as a younger collection runs.
struct Suspension {
    std::uint32_t reason = 0;
    Ns requested{};
    Ns stopped{};
    Ns restarting{};
    Ns restarted{};
    std::vector<Collection> collections;   ///< those that ran within it, in order
    std::optional<Collection> background;  ///< the one that it began, or finished the marking of
    bool begins_background = false;
    std::optional<Ns> gc_cpu;
    std::optional<CpuReading> cpu;  ///< at its end
};

class Collections {
public:
    class Listener {
    public:
        virtual ~Listener() = default;
        virtual void on_suspension(const Suspension& suspension) = 0;
        virtual void on_background_end(const Collection& collection, const std::optional<CpuReading>& cpu) = 0;
        /// Its end will not be seen. A background one has been in an earlier on_suspension(), and any other has not.
        virtual void on_abandoned(const Collection& collection, Ns time) = 0;
        virtual void on_missed(std::int64_t collections, Ns time) = 0;
    };

    explicit Collections(Listener& listener) : listener_(listener) {}

    /// Returns false if the event is malformed.
    bool add(const dotnet_event_record& head, std::string_view payload);
    void add(Caller caller) { caller_ = std::move(caller); }

    /// When the earliest suspension began that the listener has yet to hear of.
    std::optional<Ns> open_since() const;

    /// No event of what is under way will come any more. The program is taken to have been stopped until `time` if
    /// `stopped_until_then`, as it is when the process ends in a pause.
    void cut_off(Ns time, bool stopped_until_then);

private:
    struct Request {
        std::uint32_t reason;
        Ns time;
        Ns gc_cpu;
    };
    struct Open {
        Suspension suspension;
        Ns gc_cpu_at_start;
    };

    bool is_repeat(const dotnet_event_record& head, std::string_view payload);
    void suspend(const dotnet_event_record& head);
    void begin_restart(const dotnet_event_record& head);
    void end_restart(const dotnet_event_record& head);
    void start(Ns time, Fields& fields);
    void end(const dotnet_event_record& head, Fields& fields);
    void mark(Ns time, Fields& fields);
    void sum_up(const dotnet_event_record& head, Fields& fields);
    void add_heap(const dotnet_event_record& head, Fields& fields);
    void add_committed(Fields& fields);
    void flush_restarting();
    /// The collection that has the program stopped.
    Collection* blocking();

    Listener& listener_;
    std::uint64_t gaps_ = 0;
    std::map<std::uint64_t, std::pair<std::uint32_t, std::string>> last_events_;  ///< by thread
    std::map<std::uint64_t, Request> requests_;                                   ///< by thread
    std::optional<Open> suspended_;
    std::optional<Open> restarting_;
    std::uint64_t restarting_thread_ = 0;
    Ns last_restart_{};
    std::optional<Caller> caller_;
    std::optional<Collection> foreground_;
    std::optional<Collection> background_;
    std::optional<std::uint64_t> background_reporter_;  ///< the thread that is reporting that collection's result
    std::optional<std::int64_t> last_number_;
};

}  // namespace gctap::dotnet

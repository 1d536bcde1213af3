#pragma once

#include <map>
#include <variant>

#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/log/card_log.h"
#include "runtimes/hotspot/log/publisher.h"
#include "runtimes/hotspot/log/safepoint_log.h"

namespace gctap::hotspot {

/// Reads the messages of HotSpot's unified log, the probe's private one or a user's, and hands what they mean to a
/// Publisher. It goes by the messages alone, and needs no more tags than `gc` (and `gc+phases` for ZGC's pauses).
class GcLog {
public:
    GcLog(Publisher& publisher, Collector collector) : publisher_(publisher), collector_(collector) {}

    /// A log may show only after some lines which it is.
    void set_collector(Collector collector) { collector_ = collector; }

    /// Returns whether the line meant something here.
    bool read(const LogLine& line);

    /// A pause waits for the line of its safepoint. This publishes the waiting ones without that line.
    void flush();

    /// The log has ended: cycles that are still open end as abandoned.
    void finish(Ns time);

    /// The start of the earliest thing that has been read and not yet published.
    std::optional<Ns> earliest_pending() const;

private:
    /// A concurrent cycle under way.
    struct Open {
        Cycle cycle;
        bool past_last_pause = false;
    };
    struct Started : Cycle {};
    struct Ended : Cycle {};

    /// A message that starts with "GC(n)", taken apart.
    struct Message {
        Ns time;
        std::int64_t id;
        std::optional<Ns> duration;
        Occupancy heap;
        Phrase phrase;
        bool aborted;
    };

    bool read_of_cycle(Ns time, std::int64_t id, std::string_view text);
    bool read_without_cycle(const LogLine& line);
    void read_safepoint(Safepoint& safepoint);
    void read_pause(const Message& message);
    bool absorb_inner_pause(Pause& outer, const Message& message);
    bool read_cms_phase(const Message& message);
    bool read_g1_cycle(const Message& message);
    bool read_z_cycle(const Message& message);
    bool read_shenandoah_phase(const Message& message);
    bool read_shenandoah_report(Ns time, std::int64_t id, std::string_view text);
    bool read_pacing(const LogLine& line);

    Open& open_for(const Message& message);
    Open& open(Cycle cycle);
    Open& open_shenandoah(const Message& message);
    Cycle shenandoah_stopped_cycle(const Message& message);
    void close(std::int64_t id, Ns time);
    void close_shenandoah(Outcome outcome);
    void enqueue(std::variant<Pause, Started, Ended> item);
    bool is_shenandoah() const;

    Publisher& publisher_;
    Collector collector_;
    SafepointLog safepoints_;
    CardLog cards_;
    std::map<std::int64_t, Open> open_;
    std::optional<std::int64_t> last_closed_;
    /// A pause that waits for its safepoint's line, and all that has been read since.
    std::vector<std::variant<Pause, Started, Ended>> pending_;
    std::optional<Ns> last_gc_stop_end_;
    Cycle last_stopped_cycle_;   ///< G1's concurrent cycle has the cause of the pause that started it
    std::string next_cause_;     ///< Shenandoah logs the cause before the cycle begins
    std::string stopped_title_;  ///< Shenandoah logs the title inside a degenerated or full pause
    bool evacuation_failed_ = false;
    bool reports_cycles_ = false;  ///< generational Shenandoah's "At end of" lines are in the log
    bool in_pacing_ = false;
};

}  // namespace gctap::hotspot

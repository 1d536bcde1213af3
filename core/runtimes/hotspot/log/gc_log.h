#pragma once

#include <map>
#include <variant>

#include "events/codec.h"
#include "runtimes/hotspot/collector.h"
#include "runtimes/hotspot/log/card_log.h"
#include "runtimes/hotspot/log/phase_log.h"
#include "runtimes/hotspot/log/publisher.h"
#include "runtimes/hotspot/log/safepoint_log.h"
#include "runtimes/hotspot/log/stop_placer.h"
#include "runtimes/hotspot/log/z_table_log.h"

namespace gctap::hotspot {

/// Reads the messages of HotSpot's unified log, the probe's private one or a user's, and hands what they mean to a
/// Publisher. It goes by the messages alone, and needs no more tags than `gc` (and `gc+phases` for ZGC's pauses).
class GcLog {
public:
    /// A message that starts with "GC(n)", taken apart.
    struct Message {
        Ns time;
        std::int64_t id;
        std::optional<Ns> duration;
        Occupancy heap;
        Phrase phrase;
        bool aborted;
    };

    GcLog(Publisher& publisher, Collector collector) : publisher_(publisher), collector_(collector) {}

    /// A log may show only after some lines which it is.
    void set_collector(Collector collector) { collector_ = collector; }

    /// Says that the lines are stamped only to the millisecond.
    void set_coarse_times() { placer_.emplace(); }

    /// Says that nobody wants the phases of pauses, so that some of their lines may be left out.
    void skip_phases() { reads_phases_ = false; }

    /// Returns whether the line meant something here.
    bool read(const LogLine& line);

    /// These two are for lines that have been taken apart elsewhere. `known` is what else is known of a pause.
    bool read(const Message& message, Pause known = {});
    void read_safepoint(Safepoint& safepoint);

    /// Publishes this once the pauses that were read before it are out.
    void add(const OutOfMemory& failure) { enqueue(Kept(failure)); }

    /// A pause waits for the line of its safepoint. This publishes the waiting ones without that line.
    void flush();

    /// The log has ended: cycles that are still open end as abandoned.
    void finish(Ns time);

    /// The start of the earliest thing that has been read and not yet published.
    std::optional<Ns> earliest_pending() const;

    /// With coarse times, the last stop can end a little after the last line's stamp.
    Ns end_of_stops() const { return placer_ ? placer_->end() : Ns{}; }

private:
    /// A concurrent cycle under way.
    struct Open {
        Cycle cycle;
        bool past_last_pause = false;
    };
    struct Started : Cycle {};
    struct Ended : Cycle {};
    using Item = std::variant<Pause, Started, Ended, Kept<Stall>, MemoryUse, Kept<OutOfMemory>>;

    /// A thread that waits for others to leave their JNI critical sections.
    struct LockedOut {
        Ns since;
        std::optional<std::int64_t> tid;
        std::string thread;
    };

    /// What has been logged inside the pause that is under way.
    struct InPause {
        bool evacuation_failed = false;
        std::optional<std::int64_t> tenuring_threshold;
        std::optional<std::int64_t> metadata_bytes;
        std::optional<std::int64_t> soft_references;  ///< that were cleared
        bool lists_soft_references = false;           ///< on the lines that follow
    };

    bool read_of_cycle(Ns time, std::int64_t id, std::string_view text);
    bool read_without_cycle(const LogLine& line);
    bool read_soft_references(std::string_view text);
    void read_pause(const Message& message, Pause& pause);
    void read_stopped_cycle(const Message& message, Pause& pause);
    bool read_pause_fact(Ns time, std::int64_t id, std::string_view text);
    void read_cpu_times(std::int64_t id, std::string_view text);
    void read_metaspace(Ns time, std::optional<std::int64_t> id, std::string_view text);
    bool read_z_table(std::int64_t id, char generation, std::string_view text);
    bool absorb_inner_pause(Pause& outer, const Message& message);
    bool read_cms_phase(const Message& message);
    bool read_g1_cycle(const Message& message);
    bool read_z_cycle(const Message& message);
    bool read_shenandoah_phase(const Message& message);
    bool read_shenandoah_report(Ns time, std::int64_t id, std::string_view text);
    bool read_pacing(const LogLine& line);
    bool read_z_stall(const LogLine& line);
    bool read_gc_locker(const LogLine& line);
    bool read_out_of_memory(const LogLine& line);

    Open& open_for(const Message& message);
    Open& open(Cycle cycle);
    Open& open_shenandoah(const Message& message);
    Cycle shenandoah_stopped_cycle(const Message& message);
    void close(std::int64_t id, Ns time);
    void close_shenandoah(Outcome outcome);
    void close_reported();
    void enqueue(Item item);
    void publish_pending();
    Pause* last_pending_pause();
    bool is_shenandoah() const;

    Publisher& publisher_;
    Collector collector_;
    SafepointLog safepoints_;
    CardLog cards_;
    PhaseLog phases_;
    ZTableLog z_tables_;
    std::optional<StopPlacer> placer_;
    std::map<std::int64_t, Open> open_;
    std::optional<std::int64_t> last_closed_;
    /// A pause that waits for its safepoint's line, and all that has been read since.
    std::vector<Item> pending_;
    std::optional<Ns> last_gc_stop_end_;
    Cycle last_stopped_cycle_;              ///< G1's concurrent cycle has the cause of the pause that started it
    std::string next_cause_;                ///< Shenandoah logs the cause before the cycle begins
    std::string stopped_title_;             ///< Shenandoah logs the title inside a degenerated or full pause
    std::optional<std::int64_t> reported_;  ///< Shenandoah's cycle that has ended, and whose generations come next
    bool reads_phases_ = true;
    InPause in_pause_;
    Ns last_pause_length_{};
    std::vector<LockedOut> locked_out_;
    bool reports_cycles_ = false;  ///< generational Shenandoah's "At end of" lines are in the log
    bool in_pacing_ = false;
};

}  // namespace gctap::hotspot

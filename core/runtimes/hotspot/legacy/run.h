#pragma once

#include "runtimes/hotspot/legacy/header.h"
#include "runtimes/hotspot/legacy/records.h"
#include "runtimes/hotspot/reader/logged_run.h"

namespace gctap::hotspot::legacy {

/// One JVM's records in a log of JDK 8 or earlier. It tells GcLog what a unified log would have said of them.
class Run : public LoggedRun {
public:
    Run(ReplayContext& context, const Bytes& file);

    /// Whether a record with this stamp must be a later JVM's.
    bool is_ended_by(const Stamp& stamp, bool first_of_file) const;

    bool has_records() const { return clock_set_ || has_unread_pauses_ || collector_ == Collector::shenandoah; }

    /// `at_start` is false for the copy of the line that begins each rotated part.
    void read_version(std::string_view version, bool at_start);
    void read_memory(std::int64_t bytes);
    void read_flags(Flags flags);

    void read_pause(PauseRecord& record);
    void end_concurrent_cycle(const Stamp& stamp);
    void read_stop_line(const Stamp& stamp, std::string_view message, const Bytes& file);
    void read_shenandoah_pause(std::string_view line, const Bytes& file);

private:
    void pause(Pause& pause) override;
    void declare_missing_at_start() override;
    void declare_missing_at_end() override;

    std::optional<Ns> stamped_time(const Stamp& stamp);
    void learn_from(const PauseRecord& record);
    std::int64_t number_for(const PauseRecord& record);
    void open_cycle(Ns time, std::int64_t id);
    void close_cycle(Ns time);
    void start_when_described();
    void lack_pauses(const char* reason);

    std::optional<Flags> flags_;
    bool begins_with_the_jvm_ = false;
    bool knows_version_ = false;
    bool knows_collector_ = false;
    Collector young_collector_ = Collector::unknown;

    Ns last_stamp_{};
    Ns last_stop_end_{};                    ///< of any stop, pauses included
    std::optional<Ns> pause_without_stop_;  ///< the length of the last pause, until the line of its stop comes
    bool has_application_times_ = false;
    bool warned_of_stops_ = false;

    std::int64_t next_cycle_ = 0;
    std::optional<std::int64_t> concurrent_cycle_;
    std::pair<std::int64_t, std::optional<Ns>> card_scan_;  ///< of the last young pause, with its cycle
    bool has_stop_lines_ = false;
};

}  // namespace gctap::hotspot::legacy

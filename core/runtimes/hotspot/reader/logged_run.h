#pragma once

#include "replay/playback.h"
#include "runtimes/hotspot/log/gc_log.h"
#include "runtimes/hotspot/reader/decorators.h"
#include "runtimes/hotspot/reader/error_report.h"
#include "runtimes/hotspot/reader/init_log.h"
#include "runtimes/hotspot/reader/space_log.h"
#include "runtimes/hotspot/reader/z_allocation.h"

namespace gctap::hotspot {

/// The n of a message that starts with "GC(n)", which it takes off.
std::optional<std::int64_t> eat_cycle(std::string_view& message);

/// One JVM's lines in a user's log. It finds out what a probe would have known, and leaves the rest to GcLog.
class LoggedRun : protected Publisher {
public:
    /// Why a line cannot follow this run's last one. After the last two, it is not known whose the line is.
    enum class Break { none, new_jvm, backward, forward };

    /// `otherwise` is the reason given for what no log holds.
    explicit LoggedRun(ReplayContext& context,
                       std::string otherwise = "a GC log does not hold it; gctap run and gctap attach can give more");

    Break break_before(const Decorators& line, std::string_view message) const;
    bool continues_with(const Opening& next) const;
    /// How many cycles lie between this run and a part that does not continue it; 0 if that is another JVM's.
    std::int64_t cycles_missing_before(const Opening& next) const;
    /// Says that so many cycles are missing just before this run's first line.
    void set_missing_cycles(std::int64_t count) { missing_cycles_ = count; }

    void read(const Decorators& line, std::string_view message, const Bytes& file);
    void unparsed(const Bytes& file, std::string_view line);
    /// Reads what the program itself printed around the log.
    ErrorReports& error_reports() { return errors_; }
    void read_output(std::string_view line);

    /// No more lines have come for a while, so nothing should wait for them.
    void idle();
    void end();

    bool timed() const { return timed_; }
    /// Whether the one number among its decorators has turned out to be a pid, or a tid.
    bool number_is_pid() const { return announced_ && last_cycle_ && playback_.description.pid; }
    bool number_is_tid() const { return clock_set_ && !playback_.description.pid; }
    /// Whether it has only lines such as those at a JVM's exit, which give nothing to report.
    bool is_blank() const { return !announced_ && !last_cycle_ && safepoints_ == 0 && !playback_.started(); }

protected:
    /// A cycle's number is taken a little before its first line is written, so this many can seem to be skipped.
    static constexpr std::int64_t most_cycles_ahead = 2;

    static bool is_pause_end(std::string_view text) { return text.ends_with("ms") && contains(text, "Pause "); }
    static bool is_once_per_cycle(std::string_view text);

    void cycle_ended(Cycle& cycle) override;
    void pause(Pause& pause) override;
    void safepoint(Safepoint& safepoint, bool held_pauses) override;
    void stall(const Stall& stall) override;
    void memory_use(const MemoryUse& use) override;
    void out_of_memory(const OutOfMemory& failure) override;
    void z_table(const ZTable& table) override { z_allocation_.add(table); }

    /// These two tell plugins what the log lacks, and which tags would give it.
    virtual void declare_missing_at_start();
    virtual void declare_missing_at_end();

    /// The feature version that the log states; 0 if it states none.
    std::int64_t jdk() const;
    void set_clock(const Decorators& line, std::string_view message);
    std::optional<Ns> time_of(const Decorators& line) const;
    bool may_be_later_part(const Opening& next) const;
    void follow_cycle(std::int64_t cycle, std::string_view text);
    void describe(std::string_view message);
    void infer_collector(std::string_view message);
    void set_collector(Collector collector);
    void start_if_known();
    void start();

    Console& console_;
    LogPlayback playback_;
    ZAllocation z_allocation_{playback_};
    GcLog log_{*this, Collector::unknown};
    SpaceLog spaces_;
    ErrorReports errors_{log_};
    Collector collector_ = Collector::unknown;

    bool clock_set_ = false;
    bool timed_ = false;
    bool counts_uptime_ = false;
    Ns nanoseconds_origin_{};
    Ns now_{};
    std::optional<std::int64_t> last_cycle_;
    std::int64_t cycles_in_a_row_ = 0;  ///< steps from one number to the next, since the last that skipped some
    std::int64_t widest_skip_ = 0;
    std::int64_t last_paused_cycle_ = -1;
    Ns last_pause_time_{};
    std::optional<Ns> started_on_;  ///< the JVM's start by the latest line that has both a date and an uptime
    std::optional<Ns> exited_;
    std::int64_t missing_cycles_ = 0;
    bool announced_ = false;
    bool has_unread_pauses_ = false;
    bool has_output_ = false;     ///< the program's own lines are mixed in
    bool has_gc_locker_ = false;  ///< JNI critical sections have held collections off
    bool has_gc_lines_ = false;
    bool has_details_ = false;  ///< lines of more tags than gc alone
    std::int64_t pauses_ = 0;
    std::int64_t cycles_ = 0;
    std::int64_t safepoints_ = 0;
    Demand seen_;
};

}  // namespace gctap::hotspot

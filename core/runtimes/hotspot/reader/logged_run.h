#pragma once

#include "replay/playback.h"
#include "runtimes/hotspot/log/gc_log.h"
#include "runtimes/hotspot/reader/decorators.h"
#include "runtimes/hotspot/reader/space_log.h"

namespace gctap::hotspot {

/// Whether this is the line, such as "Using G1", with which every JVM begins its log.
bool announces_collector(std::string_view message);

/// The n of a message that starts with "GC(n)", which it takes off.
std::optional<std::int64_t> eat_cycle(std::string_view& message);

/// One JVM's lines in a user's log. It finds out what a probe would have known, and leaves the rest to GcLog.
class LoggedRun : private Publisher {
public:
    explicit LoggedRun(ReplayContext& context);

    /// Whether this line must be a later JVM's.
    bool is_ended_by(const Decorators& line, std::string_view message, bool first_of_file) const;
    bool continues_with(const Opening& next) const;

    /// Another file's lines follow.
    void next_file() { new_file_ = true; }
    void read(const Decorators& line, std::string_view message, const Bytes& file);
    void unparsed(const Bytes& file, std::string_view line) { playback_.unparsed(file, line); }
    void end();

    bool timed() const { return timed_; }

private:
    void cycle_ended(Cycle& cycle) override;
    void pause(Pause& pause) override;
    void safepoint(Safepoint& safepoint, bool held_pauses) override;
    void stall(const Stall& stall) override;

    void set_clock(const Decorators& line, std::string_view message);
    std::optional<Ns> time_of(const Decorators& line) const;
    void follow_cycle(std::int64_t cycle, const Bytes& file);
    void describe(std::string_view message);
    void infer_collector(std::string_view message);
    void set_collector(Collector collector);
    void start_if_known();
    void start();

    Console& console_;
    LogPlayback playback_;
    GcLog log_{*this, Collector::unknown};
    SpaceLog spaces_;
    Collector collector_ = Collector::unknown;
    std::vector<Kept<Stall>> stalls_;  ///< those that wait for an earlier pause to be published

    bool clock_set_ = false;
    bool timed_ = false;
    bool counts_uptime_ = false;
    Ns nanoseconds_origin_{};
    Ns now_{};
    std::optional<std::int64_t> last_cycle_;
    bool announced_ = false;
    bool new_file_ = false;
    bool has_gc_lines_ = false;
    bool has_details_ = false;  ///< lines of more tags than gc alone
    std::int64_t pauses_ = 0;
    std::int64_t cycles_ = 0;
    std::int64_t safepoints_ = 0;
    Demand seen_;
};

}  // namespace gctap::hotspot

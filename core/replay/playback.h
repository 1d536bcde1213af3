#pragma once

#include <deque>

#include "events/timeline.h"
#include "replay/reader.h"
#include "replay/windowed_channel.h"

namespace gctap {

/// One process of a file, on the bus. It makes the ticks that plugins ask for and the file does not hold.
class Playback {
public:
    Playback(ReplayContext& context, ProcessStart start);

    /// The file itself has ticks of these periods.
    void expect_ticks(const std::set<Ns>& periods);

    /// An event that is earlier than the last is moved up to it.
    void publish(gctap_event& event);
    void end(ProcessEnd end);

    Ns now() const { return now_; }
    const ProcessStart& process() const { return windowed_ ? windowed_->process() : channel_->process(); }

private:
    void tick_before(Ns time);
    void deliver(gctap_event& event) { windowed_ ? windowed_->publish(event) : channel_->publish(event); }

    Bus& bus_;
    Channel* channel_ = nullptr;
    std::unique_ptr<WindowedChannel> windowed_;  ///< in place of the channel, if the replay has a window
    Demand missing_;                             ///< the periods to make ticks for
    Ns now_;
    Ns next_tick_{};
};

/// One process of a log, which shows only bit by bit what the process is and what the log holds.
class LogPlayback : public Sink {
public:
    struct Setting {
        std::string name;
        std::optional<std::int64_t> number;
        std::string text;
        Chooser chosen_by = Chooser::unknown;
    };

    /// It can change until start().
    struct Description {
        /// Adds the setting or changes it, unless `number` is absent.
        void set(std::string_view name, std::optional<std::int64_t> number);
        std::optional<std::int64_t> setting(std::string_view name) const;

        std::string file;
        std::string command;
        std::string title;
        std::string runtime;
        std::string version;
        std::string collector;
        std::optional<std::int64_t> pid;
        std::optional<double> processors;
        std::optional<Ns> wall_clock;
        std::optional<std::int64_t> utc_offset_s;
        std::optional<std::int64_t> heap_max_bytes;
        std::optional<std::int64_t> memory_limit_bytes;
        std::vector<Setting> settings;
        Ns from{};                 ///< where the log begins
        bool joined_late = false;  ///< it begins in the middle of the run
    };

    /// `gives` names the hooks and details that a log of this kind can hold. For the rest, the reason is `otherwise`.
    LogPlayback(ReplayContext& context, std::vector<std::string_view> gives, std::string otherwise)
        : context_(context), gives_(std::move(gives)), otherwise_(std::move(otherwise)) {}

    /// Takes events in time order, give or take the coarseness of a log's clock.
    void take(const gctap_event& event) override;

    /// This log has turned out to lack a hook or a detail. Plugins hear it once, before any further event.
    void lacks(std::string_view name, const std::string& reason);

    /// Counts a GC line that was not understood, and shows the user the first.
    void unparsed(const Bytes& file, std::string_view line);

    /// A line has this offset from UTC. If that is new, as when daylight saving time begins, it holds after
    /// `last_line`.
    void follow_zone(Ns last_line, std::optional<std::int64_t> utc_offset_s);

    /// Lets plugins see the process, and the events that were held until now.
    void start();
    void end(Ns time, Ending ending = Ending::unknown);

    bool started() const { return playback_.has_value(); }
    std::size_t waiting_bytes() const { return timeline_.bytes(); }

    Description description;

private:
    void pass_on(gctap_event& event);
    void change_zones_before(Ns time);

    ReplayContext& context_;
    std::vector<std::string_view> gives_;
    std::string otherwise_;
    std::map<std::string, std::string, std::less<>> lacking_;
    Timeline timeline_;
    Decoder decoder_;
    std::optional<Playback> playback_;
    std::optional<std::int64_t> utc_offset_s_;  ///< of the last line
    std::deque<Tick> zone_changes_;             ///< not yet published, as events from before them may still come
    std::int64_t unparsed_ = 0;                 ///< not yet published
    bool showed_unparsed_ = false;
};

}  // namespace gctap

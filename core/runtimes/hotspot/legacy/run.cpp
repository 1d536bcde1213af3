#include "runtimes/hotspot/legacy/run.h"

#include <utility>

#include "runtimes/hotspot/legacy/spaces.h"
#include "system/clock.h"

namespace gctap::hotspot::legacy {
namespace {

using Type = PauseRecord::Type;

/// A concurrent thread can be kept from running between taking its stamp and writing it, but pauses and stops are all
/// written by one thread. This allows for a clock that was set back.
constexpr Ns most_disorder = 10s;
constexpr Ns most_overlap_of_parts = 100ms;
/// A stop can seem this much shorter than its pause, as two clocks time them.
constexpr Ns most_rounding = 100us;
/// An uptime that other text runs into is believed only if it is this soon after the last.
constexpr Ns most_glued_step = 1min;
/// Dates and uptimes drift apart, but only by a small part of the uptime.
constexpr Ns least_drift_of_another_jvm = 1min;
constexpr Ns latest_time = 80'000h;
constexpr std::size_t most_waiting_bytes = 100'000;
/// A service can run for days, and many thousands of young collections, before its first old one.
constexpr std::size_t most_bytes_waiting_for_collector = std::size_t{16} << 20;

constexpr const char* not_in_logs =
    "a GC log does not hold it; gctap run and gctap attach give more from JDK 8 on, and allocation sites from JDK 11 "
    "on";

bool is_cycle(Type type) { return type == Type::young || type == Type::mixed || type == Type::full; }

std::string_view name_of_pause(Type type) {
    switch (type) {
        case Type::young: return "Pause Young";
        case Type::mixed: return "Pause Mixed";
        case Type::full: return "Pause Full";
        case Type::cleanup: return "Pause Cleanup";
        case Type::remark: return "Pause Remark";
        default: return "Pause Initial Mark";
    }
}

}  // namespace

Run::Run(ReplayContext& context, const Bytes& file) : LoggedRun(context, not_in_logs) {
    playback_.description.file = file.name();
    playback_.description.version = "1.8 or earlier";
    has_gc_lines_ = true;
}

bool Run::is_ended_by(const Stamp& stamp, bool first_of_file) const {
    if (!clock_set_ || stamp.glued) return false;
    const auto time = time_of(stamp.time);
    if (!time) return stamp.time.timed() && (!timed_ || first_of_file);
    if (*time < last_stamp_ - (first_of_file ? most_overlap_of_parts : most_disorder)) return true;
    const auto began = playback_.description.wall_clock;
    if (!first_of_file || !began || !stamp.time.wall_clock) return false;
    return std::chrono::abs(*stamp.time.wall_clock - *time - *began) > least_drift_of_another_jvm + *time / 1000;
}

void Run::read_version(std::string_view version, bool at_start) {
    playback_.description.version = version;
    knows_version_ = true;
    begins_with_the_jvm_ = begins_with_the_jvm_ || at_start;
}

void Run::read_memory(std::int64_t bytes) { playback_.description.memory_limit_bytes = bytes; }

void Run::read_flags(Flags flags) {
    if (flags_ || playback_.started()) return;
    playback_.description.heap_max_bytes = flags.number("MaxHeapSize");
    playback_.description.settings = flags.settings;
    if (flags.collector != Collector::unknown) {
        set_collector(flags.collector);
        knows_collector_ = true;
    }
    flags_ = std::move(flags);
}

std::optional<Ns> Run::stamped_time(const Stamp& stamp) {
    if (!clock_set_) {
        set_clock(stamp.time, {});
        last_stamp_ = last_stop_end_ = now_;
        playback_.description.joined_late = !begins_with_the_jvm_;
        if (begins_with_the_jvm_) playback_.description.from = {};
    }
    if (!stamp.glued) playback_.follow_zone(now_, stamp.time.utc_offset_s);
    const auto time = time_of(stamp.time);
    if (!time || (stamp.glued && (*time < last_stamp_ || *time > now_ + most_glued_step))) {
        return time_of({.wall_clock = stamp.time.wall_clock});
    }
    last_stamp_ = *time;
    return time;
}

void Run::learn_from(const PauseRecord& record) {
    has_details_ = has_details_ || record.has_details;
    LogPlayback::Description& process = playback_.description;
    if (!knows_version_ && record.metadata == PauseRecord::Metadata::permanent_generation) {
        process.version = "1.7 or earlier";
        knows_version_ = true;
    } else if (!knows_version_ &&
               (record.metadata == PauseRecord::Metadata::metaspace || record.cause.starts_with("Metadata"))) {
        process.version = "1.8";
        knows_version_ = true;
    }
    if (knows_collector_) return;
    if (record.suggested_collector != Collector::unknown) young_collector_ = record.suggested_collector;
    knows_collector_ = record.collector != Collector::unknown;
    const Collector collector = knows_collector_ ? record.collector : young_collector_;
    if (collector != collector_) set_collector(collector);
    // CMS would have been among the flags.
    const bool serial_old = collector == Collector::serial || (flags_ && !knows_collector_);
    if (young_collector_ == Collector::cms && serial_old) process.collector = "ParNew";
    if (flags_ && collector == Collector::serial && young_collector_ != Collector::cms &&
        !flags_->number("UseSerialGC")) {
        process.settings = flags_->settings;
        process.settings.push_back({"UseSerialGC", 1, "", Chooser::runtime});
    }
}

std::int64_t Run::number_for(const PauseRecord& record) {
    const bool continues_cycle = record.type == Type::remark || record.type == Type::cleanup;
    if (continues_cycle && concurrent_cycle_) return *concurrent_cycle_;
    const std::int64_t id = record.stamp.cycle.value_or(next_cycle_);
    next_cycle_ = std::max(next_cycle_, id + 1);
    if (!is_cycle(record.type)) concurrent_cycle_ = id;
    return id;
}

void Run::read_pause(PauseRecord& record) {
    const Ns start = stamped_time(record.stamp).value_or(now_);
    const Ns end = std::min(start + record.duration, latest_time);
    learn_from(record);
    // CMS's two pauses take turns, and a full collection ends its cycle.
    if (record.type == Type::cms_mark) record.type = concurrent_cycle_ ? Type::remark : Type::initial_mark;
    if (record.type == Type::initial_mark || record.starts_marking) close_cycle(start);
    const std::int64_t id = number_for(record);

    GcLog::Message message{end, id, end - start, record.heap, Phrase(name_of_pause(record.type))};
    Pause known;
    if (is_cycle(record.type)) {
        if (!record.cause.empty()) message.phrase.remarks.emplace_back(record.cause);
        add_spaces(record, known);
    }
    known.evacuation_failed = record.evacuation_failed;
    known.tenuring_threshold = record.tenuring_threshold;
    known.metadata_bytes = record.metadata_bytes;
    known.times = record.times;
    known.phases = std::move(record.phases);
    log_.read(message, std::move(known));
    if (record.card_scan) card_scan_ = {id, record.card_scan};
    now_ = std::max(now_, last_stop_end_ = end);
    pause_without_stop_ = record.duration;

    // Only PrintGCDetails logs the end of a cycle of CMS. G1 can go on with a cycle that a full collection has voided.
    const bool ends_cms_cycle = record.type == Type::full || (record.type == Type::remark && !has_details_);
    if (record.type == Type::cleanup || (collector_ == Collector::cms && ends_cms_cycle)) close_cycle(end);
    if (record.starts_marking) open_cycle(end, next_cycle_++);
    start_when_described();
}

void Run::open_cycle(Ns time, std::int64_t id) {
    concurrent_cycle_ = id;
    log_.read(GcLog::Message{time, id, std::nullopt, {}, Phrase("Concurrent Mark Cycle")});
}

void Run::close_cycle(Ns time) {
    const auto id = std::exchange(concurrent_cycle_, std::nullopt);
    if (!id) return;
    log_.read(GcLog::Message{
        time, *id, Ns{}, {}, Phrase(collector_ == Collector::g1 ? "Concurrent Mark Cycle" : "Concurrent Reset")});
}

void Run::end_concurrent_cycle(const Stamp& stamp) {
    if (!concurrent_cycle_) return;
    const auto time = stamp.glued ? std::nullopt : time_of(stamp.time);
    now_ = std::max(now_, time.value_or(now_));
    close_cycle(now_);
}

void Run::read_stop_line(const Stamp& stamp, std::string_view message, const Bytes& file) {
    // Before JDK 7u40 or so these lines have no stamps, even where pauses do.
    if (!clock_set_ && !stamp.time.timed()) return;
    std::string_view figure = after(message, ": ");
    const auto length = eat_decimal(figure, 1s);
    const auto stamped = stamped_time(stamp);
    if (message.starts_with("Application time")) {
        has_application_times_ = true;
        log_.read(LogLine{now_, std::nullopt, message});
        if (timed_ && length) now_ = std::max(now_, stamped.value_or(std::min(last_stop_end_ + *length, latest_time)));
        return;
    }
    has_stop_lines_ = true;
    if (!length) return unparsed(file, message);
    const auto pause_length = std::exchange(pause_without_stop_, std::nullopt);
    const bool of_last_pause = pause_length && *length >= *pause_length - most_rounding;
    Ns end = stamped.value_or(std::min(of_last_pause ? last_stop_end_ : now_ + *length, latest_time));
    // The stamp can be taken long after the stop has ended, but the line that follows a pause is always its own.
    if (of_last_pause) end = std::min(end, last_stop_end_ - *pause_length + *length);
    if (timed_ && !stamp.time.timed() && !of_last_pause && !has_application_times_ && safepoints_ < 3 &&
        !std::exchange(warned_of_stops_, true)) {
        console_.say("this log does not say when stops that are not for GC happened, so each is put after the last");
    }
    if (!log_.read(LogLine{end, std::nullopt, message})) return unparsed(file, message);
    if (timed_) now_ = std::max(now_, last_stop_end_ = end);
    if (last_stop_end_ - *length < playback_.description.from) {
        playback_.description.from = std::max(last_stop_end_ - *length, Ns{});
    }
    start_when_described();
}

void Run::read_shenandoah_pause(std::string_view line, const Bytes& file) {
    if (!knows_collector_) set_collector(Collector::shenandoah);
    knows_collector_ = true;
    unparsed(file, line);
}

// Without the first lines of the log, only a collection of the old generation shows the collector and the version.
void Run::start_when_described() {
    if (playback_.started()) return;
    if (knows_version_ && (knows_collector_ || flags_)) start_if_known();
    const bool guessed = !knows_collector_ && !flags_ && young_collector_ != Collector::unknown;
    const std::size_t most = guessed ? most_bytes_waiting_for_collector : most_waiting_bytes;
    if (playback_.started() || playback_.waiting_bytes() <= most) return;
    if (guessed && young_collector_ == Collector::serial) playback_.description.collector = "Serial or CMS";
    start();
}

void Run::pause(Pause& pause) {
    if (pause.is_cycle && pause.cycle.id == card_scan_.first && card_scan_.second) {
        pause.cycle.remembered_set_scan = card_scan_.second;
        seen_.add<CardCleaning>();
    }
    LoggedRun::pause(pause);
}

void Run::declare_missing_at_start() {
    if (playback_.started()) return;
    if (collector_ == Collector::shenandoah) lack_pauses("gctap does not read what Shenandoah logs on JDK 8");
    if (clock_set_ && !timed_) {
        console_.say("this log has no times, so only its counts and durations hold; add -XX:+PrintGCTimeStamps");
        playback_.lacks(Stop::hook_name,
                        "this log has no times; add -XX:+PrintGCTimeStamps -XX:+PrintGCApplicationStoppedTime");
    }
    if (!has_stop_lines_ && !(flags_ && flags_->logs_stops)) {
        playback_.lacks(Stop::hook_name, "this log has no safepoints; add -XX:+PrintGCApplicationStoppedTime");
    }
    for (const std::string_view name : {CardRefinement::hook_name, name_of(Detail::last_thread),
                                        name_of(Detail::requester), name_of(Detail::remembered_set)}) {
        playback_.lacks(name, "a log of JDK 8 or earlier does not hold it");
    }
}

void Run::declare_missing_at_end() {
    if (pauses_ == 0 && has_unread_pauses_) lack_pauses("none of this log's lines on pauses was understood");
    // -Xloggc, which writes the flags, also turns on the logging of collections.
    if (pauses_ == 0 && !flags_) lack_pauses("this log has no collections; log with -XX:+PrintGCDetails");

    const char* add_details = "this log does not hold it; add -XX:+PrintGCDetails";
    const bool g1_without_details = collector_ == Collector::g1 && !has_details_;
    if (!seen_.wants<CardCleaning>()) {
        playback_.lacks(CardCleaning::hook_name, g1_without_details ? add_details : "this collector does not log it");
    }
    if (pauses_ > 0 && !seen_.wants(Detail::phases)) {
        const char* add_references = "this log does not hold it; add -XX:+PrintGCDetails -XX:+PrintReferenceGC";
        playback_.lacks(name_of(Detail::phases), g1_without_details ? add_details : add_references);
    }
    if (pauses_ > 0 && !seen_.wants<MemoryUse>()) {
        playback_.lacks(MemoryUse::hook_name,
                        has_details_ ? "this log has no full collection, and only those log it" : add_details);
    }
    if (has_gc_locker_) playback_.lacks(Stall::hook_name, "this log does not time the waits for JNI critical sections");
    if (!seen_.wants<OutOfMemory>()) playback_.lacks(OutOfMemory::hook_name, "a GC log seldom shows it");
}

void Run::lack_pauses(const char* reason) {
    for (const char* hook : {PauseStart::hook_name, PauseEnd::hook_name, Stop::hook_name}) {
        playback_.lacks(hook, reason);
    }
}

}  // namespace gctap::hotspot::legacy

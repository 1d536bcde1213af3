#include "runtimes/hotspot/reader/logged_run.h"

#include <utility>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

/// Threads write their lines out of order, by as long as one of them can be kept from running.
constexpr Ns most_disorder = 10s;
/// The first line of a rotated part is at most this much older than the last line of the part before it.
constexpr Ns most_overlap_of_parts = 100ms;
/// Parts without cycle numbers are taken for one JVM's only if the second begins this soon after the first ends.
constexpr Ns most_gap_between_parts = 1s;
/// A part can open with a line of a concurrent cycle that began this many cycles ago.
constexpr std::int64_t most_cycles_behind = 8;
/// A cycle's number is taken a little before its first line is written, so this many can seem to be skipped.
constexpr std::int64_t most_cycles_ahead = 2;

using Clue = std::pair<std::string_view, Collector>;

constexpr Clue announcements[] = {
    {"Using G1", Collector::g1},
    {"Using Serial", Collector::serial},
    {"Using Parallel", Collector::parallel},
    {"Using Concurrent Mark Sweep", Collector::cms},
    {"Using The Z Garbage Collector", Collector::z},
    {"Using Shenandoah", Collector::shenandoah},
    {"Using Epsilon", Collector::unknown},
};

/// A rotated part lacks the announcement, and it does not say whether ZGC or Shenandoah has generations.
constexpr Clue clues[] = {
    {"Major Collection", Collector::generational_z},
    {"Minor Collection", Collector::generational_z},
    {"Y: ", Collector::generational_z},
    {"y: ", Collector::generational_z},
    {"O: ", Collector::generational_z},
    {"Mode: Generational", Collector::generational_shenandoah},
    {"Trigger (", Collector::generational_shenandoah},
    {"Garbage Collection (", Collector::z},
    {"Pause Mark ", Collector::z},
    {"Trigger: ", Collector::shenandoah},
    {"Pause Init ", Collector::shenandoah},
    {"Pause Final ", Collector::shenandoah},
    {"Pause Degenerated", Collector::shenandoah},
    {"Concurrent reset", Collector::shenandoah},
    {"Concurrent marking", Collector::shenandoah},
    {"Concurrent evacuation", Collector::shenandoah},
    {"Pause Young (Normal)", Collector::g1},
    {"Pause Young (Concurrent Start)", Collector::g1},
    {"Pause Young (G1", Collector::g1},
    {"Concurrent Cycle", Collector::g1},
    {"Concurrent Mark Cycle", Collector::g1},
    {"Eden regions: ", Collector::g1},
    {"PSYoungGen: ", Collector::parallel},
    {"Tenured: ", Collector::serial},
    {"CMS: ", Collector::cms},
    {"Concurrent Abortable Preclean", Collector::cms},
    {"Concurrent Sweep", Collector::cms},
};

/// Whether a line that GcLog did not understand may have described a pause or a stop.
bool may_describe_a_stop(const Decorators& line, std::string_view message, bool has_cycle, Collector collector) {
    if (!has_cycle) {
        return message.starts_with("Safepoint \"") || message.starts_with("Total time for which") ||
               message.starts_with("Allocation Stall (") || message.starts_with("GC(");
    }
    if (line.tags != Decorators::Tags::gc_alone || line.verbose) return false;
    // A stall that has a cycle's number is a GC worker's own, and Shenandoah remarks on much under this tag.
    if (contains(message, " Stall (")) return false;
    const bool remarks = collector == Collector::shenandoah || collector == Collector::generational_shenandoah;
    if (remarks && !message.ends_with("ms")) return false;
    constexpr std::string_view harmless[] = {"Concurrent ", "Cancel", "Coalescing", "Failed to ", "Using ", "Trigger"};
    return std::none_of(std::begin(harmless), std::end(harmless), [&](auto each) { return message.starts_with(each); });
}

/// The line that ends a pause differs from the one that starts it only in its figures.
bool is_broken_pause(const Decorators& line, std::string_view message) {
    if (!message.starts_with("Pause ")) return false;
    const bool ends = (line.tags == Decorators::Tags::gc_alone && !line.verbose) || contains(message, "->");
    return ends && !take_duration(message);
}

}  // namespace

bool announces_collector(std::string_view message) {
    return message.starts_with("Using ") &&
           std::any_of(std::begin(announcements), std::end(announcements),
                       [&](const Clue& each) { return message.starts_with(each.first); });
}

std::optional<std::int64_t> eat_cycle(std::string_view& message) {
    std::string_view text = message;
    const auto cycle = eat(text, "GC(") ? eat_integer(text) : std::nullopt;
    if (!cycle || *cycle < 0 || *cycle > UINT32_MAX || !eat(text, ")")) return std::nullopt;
    message = trimmed(text);
    return cycle;
}

LoggedRun::LoggedRun(ReplayContext& context)
    : Publisher(playback_),
      console_(context.console),
      playback_(context,
                {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                 Stop::hook_name, Stall::hook_name, CardCleaning::hook_name, CardRefinement::hook_name,
                 name_of(Detail::last_thread), name_of(Detail::requester), name_of(Detail::remembered_set)},
                "a GC log does not hold it; gctap run and gctap attach can give more") {
    playback_.description.runtime = "HotSpot";
}

bool LoggedRun::is_ended_by(const Decorators& line, std::string_view message, bool first_of_file) const {
    if (!clock_set_) return false;
    if (announces_collector(message) && (announced_ || last_cycle_)) return true;
    // Up to JDK 14, G1 writes this before it announces itself.
    if (message.starts_with("Heap region size: ") && announced_) return true;
    const auto time = time_of(line);
    if (!time) return first_of_file && timed_ != line.timed();
    const bool numbers_restart = last_cycle_ > 1 && message.starts_with("GC(0) ");
    return *time < now_ - (first_of_file || numbers_restart ? most_overlap_of_parts : most_disorder);
}

bool LoggedRun::continues_with(const Opening& next) const {
    const auto time = time_of({.wall_clock = next.wall_clock, .uptime = next.uptime});
    if (next.begins_run || !time || *time < now_ - most_overlap_of_parts) return false;
    if (!next.serial || !last_cycle_) return *time < now_ + most_gap_between_parts;
    return *next.serial >= *last_cycle_ - most_cycles_behind && *next.serial <= *last_cycle_ + most_cycles_ahead;
}

void LoggedRun::set_clock(const Decorators& line, std::string_view message) {
    clock_set_ = true;
    timed_ = line.timed();
    const bool has_cycle = message.starts_with("GC(");
    const Ns lead = has_cycle ? take_duration(message).value_or(Ns{}) : Ns{};
    // timenanos counts from the machine's start, and a JVM writes its first line within seconds of its own.
    Ns time = line.uptime.value_or(lead);
    if (line.nanoseconds && !line.uptime && (*line.nanoseconds < 10s || !announces_collector(message))) {
        time = *line.nanoseconds;
    }
    if (line.nanoseconds && std::chrono::abs(*line.nanoseconds - time) > 2ms)
        nanoseconds_origin_ = *line.nanoseconds - time;
    counts_uptime_ = line.uptime || line.nanoseconds;

    LogPlayback::Description& process = playback_.description;
    if (line.wall_clock) process.wall_clock = *line.wall_clock - time;
    process.utc_offset_s = line.utc_offset_s;
    process.pid = line.pid ? line.pid : line.pid_or_tid;
    now_ = process.from = std::max(time - lead, Ns{});
}

std::optional<Ns> LoggedRun::time_of(const Decorators& line) const {
    if (counts_uptime_ && line.nanoseconds) return *line.nanoseconds - nanoseconds_origin_;
    if (counts_uptime_ && line.uptime) return line.uptime;
    const auto began = playback_.description.wall_clock;
    if (!began || !line.wall_clock) return std::nullopt;
    return std::clamp<Ns>(*line.wall_clock - *began, -1h, 80'000h);
}

void LoggedRun::read(const Decorators& line, std::string_view message, const Bytes& file) {
    if (!clock_set_) set_clock(line, message);
    std::string_view text = message;
    const auto cycle = eat_cycle(text);
    std::optional<Ns> time = time_of(line);
    if (!time) {
        std::string_view rest = text;
        time = now_ + (!timed_ && contains(text, "Pause ") ? take_duration(rest).value_or(Ns{}) : Ns{});
    }
    now_ = std::min<Ns>(std::max(now_, *time), 80'000h);
    has_gc_lines_ = has_gc_lines_ || line.tags == Decorators::Tags::gc_alone || cycle || announces_collector(text);
    has_details_ = has_details_ || line.tags == Decorators::Tags::gc_and_more;

    // A number that changes from line to line is a tid.
    if (line.pid_or_tid && line.pid_or_tid != playback_.description.pid) playback_.description.pid.reset();
    if (!cycle && !last_cycle_) describe(text);
    if (collector_ == Collector::unknown || !playback_.started()) infer_collector(text);
    if (cycle) {
        if (cycle > last_cycle_) follow_cycle(*cycle, file);
        new_file_ = false;
        if (spaces_.read(*cycle, text)) return;
    }

    const bool understood = log_.read({std::min(*time, now_), line.tid, message});
    if (understood ? is_broken_pause(line, text) : may_describe_a_stop(line, text, cycle.has_value(), collector_)) {
        playback_.unparsed(file, message);
    }
    if (!stalls_.empty() && (!log_.earliest_pending() || stalls_.size() > 1000)) {
        log_.flush();
        for (const Kept<Stall>& held : std::exchange(stalls_, {})) playback_.publish(*held);
    }
    if (!playback_.started()) start_if_known();
}

void LoggedRun::follow_cycle(std::int64_t cycle, const Bytes& file) {
    if (const std::int64_t missing = cycle - last_cycle_.value_or(cycle) - 1;
        new_file_ && missing > most_cycles_ahead) {
        console_.say("{} cycles are missing before {}, as if a rotated part were left out", missing, file.name());
        log_.flush();
        playback_.publish(Lost(now_).what(Loss::events).count(missing).where("between the parts of the log"));
    }
    last_cycle_ = cycle;
}

void LoggedRun::describe(std::string_view message) {
    LogPlayback::Description& process = playback_.description;
    if (announces_collector(message)) {
        announced_ = true;
        if (process.from < 1min) process.from = {};
        process.collector = after(message, "Using ");
        for (const auto& [text, collector] : announcements) {
            if (message.starts_with(text) && collector != Collector::unknown) set_collector(collector);
        }
    } else if (eat(message, "Version: ")) {
        process.version = eat_until(message, ' ');
    } else if (eat(message, "CPUs: ")) {
        if (const auto usable = integer_after(message, "total, "); usable > 0) process.processors = *usable;
    } else if (eat(message, "Heap Max Capacity: ") || eat(message, "Max Capacity: ")) {
        process.heap_max_bytes = eat_size(message);
    } else if (eat(message, "Heap Region Size: ") || eat(message, "Heap region size: ")) {
        if (const auto size = eat_size(message); size <= std::int64_t{1} << 30) spaces_.region_bytes = size;
    }
}

void LoggedRun::infer_collector(std::string_view message) {
    const bool of_shenandoah = collector_ == Collector::shenandoah;
    if (of_shenandoah && (contains(message, " (Young)") || contains(message, " (Global)"))) {
        return set_collector(Collector::generational_shenandoah);
    }
    for (const auto& [text, collector] : clues) {
        const bool refines = (of_shenandoah && collector == Collector::generational_shenandoah) ||
                             (collector_ == Collector::z && collector == Collector::generational_z);
        if ((collector_ == Collector::unknown || refines) && message.starts_with(text)) return set_collector(collector);
    }
}

void LoggedRun::set_collector(Collector collector) {
    collector_ = collector;
    log_.set_collector(collector);
    playback_.description.collector = name_of(collector);
}

// A few cycles show which tags were logged.
void LoggedRun::start_if_known() {
    if (cycles_ >= 3 || playback_.waiting_bytes() > 100'000) start();
}

void LoggedRun::start() {
    if (pauses_ == 0 && (cycles_ > 0 || !has_gc_lines_)) {
        const char* reason = has_gc_lines_ ? "this log has cycles without their pauses; log with -Xlog:gc,gc+phases"
                                           : "this log lacks the tag gc; log with -Xlog:gc*,safepoint";
        for (const char* hook : {PauseStart::hook_name, PauseEnd::hook_name}) playback_.lacks(hook, reason);
        playback_.lacks(Stop::hook_name,
                        "without pauses, stops for GC cannot be told from others; log with -Xlog:gc*,safepoint");
    }
    if (!timed_) {
        console_.say("this log has no times, so only its counts and durations hold; add the decorator uptime");
        playback_.lacks(Stop::hook_name, "this log has no times; log with -Xlog:gc*,safepoint:FILE:uptime,level,tags");
    }
    if (safepoints_ == 0) playback_.lacks(Stop::hook_name, "this log has no safepoints; add safepoint to -Xlog");
    if (collector_ == Collector::shenandoah || collector_ == Collector::generational_shenandoah) {
        if (!has_details_) playback_.lacks(Stall::hook_name, "this log does not show pacing; add gc+stats to -Xlog");
    }
    playback_.start();
}

void LoggedRun::end() {
    log_.finish(now_);
    for (const Kept<Stall>& held : stalls_) playback_.publish(*held);
    if (!playback_.started()) start();

    const auto lacks = [&](std::string_view name, bool only_g1, const char* tags) {
        const bool possible = !only_g1 || collector_ == Collector::g1 || collector_ == Collector::unknown;
        playback_.lacks(
            name, possible ? fmt::format("this log does not hold it; add {}", tags) : "this collector does not log it");
    };
    if (!seen_.wants<CardCleaning>())
        lacks(CardCleaning::hook_name, true, "gc+phases=debug,gc+phases+task=trace to G1's -Xlog");
    if (!seen_.wants<CardRefinement>()) lacks(CardRefinement::hook_name, true, "gc+refine+stats=debug to G1's -Xlog");
    if (!seen_.wants(Detail::remembered_set))
        lacks(name_of(Detail::remembered_set), true, "gc+remset=debug to G1's -Xlog");
    if (!seen_.wants(Detail::last_thread)) lacks(name_of(Detail::last_thread), false, "safepoint=trace to -Xlog");
    if (!seen_.wants(Detail::requester)) {
        lacks(name_of(Detail::requester), false, "vmthread=debug and the decorators pid and tid to -Xlog");
    }
    playback_.end(now_);
}

void LoggedRun::cycle_ended(Cycle& cycle) {
    if (cycle.outcome != Outcome::abandoned) ++cycles_;
    if (cycle.remembered_set_scan) seen_.add<CardCleaning>();
    if (!timed_) cycle.heap.before.reset();
    Publisher::cycle_ended(cycle);
}

void LoggedRun::pause(Pause& pause) {
    ++pauses_;
    if (pause.is_cycle) ++cycles_;
    if (!pause.card_workers.empty()) seen_.add<CardCleaning>();
    if (pause.refinement) seen_.add<CardRefinement>();
    if (pause.allocation.remembered_set()) seen_.add(Detail::remembered_set);
    if (pause.cycle.requester_tid) seen_.add(Detail::requester);
    // Growth between pauses that have no times would make a false rate of allocation.
    if (!timed_) pause.heap.before.reset();
    spaces_.add_to(pause);
    Publisher::pause(pause);
}

void LoggedRun::safepoint(Safepoint& safepoint, bool held_pauses) {
    ++safepoints_;
    if (safepoint.stopping.last_tid) seen_.add(Detail::last_thread);
    // Without its pause's line, a stop for GC would pass for one that is not.
    const bool of_z = pauses_ == 0 && (safepoint.operation.starts_with('Z') || safepoint.operation.starts_with('X'));
    if (timed_ && has_gc_lines_ && !of_z) Publisher::safepoint(safepoint, held_pauses);
}

void LoggedRun::stall(const Stall& stall) { stalls_.emplace_back(stall); }

}  // namespace gctap::hotspot

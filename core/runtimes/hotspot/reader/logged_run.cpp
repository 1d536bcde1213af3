#include "runtimes/hotspot/reader/logged_run.h"

#include <utility>

#include "runtimes/hotspot/jvm_identity.h"
#include "system/clock.h"

namespace gctap::hotspot {
namespace {

using Clue = std::pair<std::string_view, Collector>;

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
        // A damaged line of Docker's keeps the backslash before its quote.
        return message.starts_with("Safepoint \"") || message.starts_with("Safepoint \\\"") ||
               message.starts_with("Total time for which") || message.starts_with("Allocation Stall (") ||
               (message.starts_with("GC(") && !contains(message, "User="));
    }
    if (line.tags != Decorators::Tags::gc_alone || line.verbose) return false;
    // A stall that has a cycle's number is a GC worker's own, and Shenandoah remarks on much under this tag.
    if (contains(message, " Stall (")) return false;
    const bool remarks = collector == Collector::shenandoah || collector == Collector::generational_shenandoah;
    if (remarks && !message.ends_with("ms")) return false;
    constexpr std::string_view harmless[] = {"Concurrent ", "Cancel",  "Coalescing", "Failed to ",
                                             "Using ",      "Trigger", "Heap Dump ("};
    return std::none_of(std::begin(harmless), std::end(harmless), [&](auto each) { return message.starts_with(each); });
}

/// The line that ends a pause differs from the one that starts it only in its figures.
bool is_broken_pause(const Decorators& line, std::string_view message) {
    if (!message.starts_with("Pause ")) return false;
    const bool ends = (line.tags == Decorators::Tags::gc_alone && !line.verbose) || contains(message, "->");
    return ends && !take_duration(message);
}

}  // namespace

std::optional<std::int64_t> eat_cycle(std::string_view& message) {
    std::string_view text = message;
    const auto cycle = eat(text, "GC(") ? eat_integer(text) : std::nullopt;
    if (!cycle || *cycle < 0 || *cycle > UINT32_MAX || !eat(text, ")")) return std::nullopt;
    message = trimmed(text);
    return cycle;
}

LoggedRun::LoggedRun(ReplayContext& context, std::string otherwise)
    : Publisher(z_allocation_),
      console_(context.console),
      playback_(context,
                {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                 Stop::hook_name, Stall::hook_name, CardCleaning::hook_name, CardRefinement::hook_name,
                 MemoryUse::hook_name, OutOfMemory::hook_name, name_of(Detail::last_thread), name_of(Detail::requester),
                 name_of(Detail::remembered_set), name_of(Detail::phases)},
                std::move(otherwise)) {
    playback_.description.runtime = "HotSpot";
    if (!context.bus.demand().wants(Detail::phases)) log_.skip_phases();
    z_allocation_.enabled = context.bus.demand().wants<PauseStart>();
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
    if (timed_ && !line.nanoseconds) log_.set_coarse_times();

    LogPlayback::Description& process = playback_.description;
    if (line.wall_clock) process.wall_clock = *line.wall_clock - time;
    process.utc_offset_s = line.utc_offset_s;
    process.pid = line.pid ? line.pid : line.pid_or_tid;
    now_ = process.from = std::max(time - lead, Ns{});
    process.joined_late = true;
    if (missing_cycles_ > 0) {
        playback_.publish(Lost(now_).what(Loss::events).count(missing_cycles_).where("between the parts of the log"));
    }
}

std::optional<Ns> LoggedRun::time_of(const Decorators& line) const {
    if (counts_uptime_ && line.nanoseconds) return *line.nanoseconds - nanoseconds_origin_;
    if (counts_uptime_ && line.uptime) return line.uptime;
    const auto began = playback_.description.wall_clock;
    if (!began || !line.wall_clock) return std::nullopt;
    return std::clamp<Ns>(*line.wall_clock - *began, -1h, 80'000h);
}

void LoggedRun::read(const Decorators& line, std::string_view message, const Bytes& file) {
    if (!clock_set_) {
        playback_.description.file = file.name();
        set_clock(line, message);
    }
    std::string_view text = message;
    const auto cycle = eat_cycle(text);
    std::optional<Ns> time = time_of(line);
    if (!time) {
        std::string_view rest = text;
        time = now_ + (!timed_ && contains(text, "Pause ") ? take_duration(rest).value_or(Ns{}) : Ns{});
    }
    playback_.follow_zone(now_, line.utc_offset_s);
    now_ = std::min<Ns>(std::max(now_, *time), 80'000h);
    has_gc_lines_ = has_gc_lines_ || line.tags == Decorators::Tags::gc_alone || cycle || announces_collector(text);
    has_details_ = has_details_ || line.tags == Decorators::Tags::gc_and_more;

    if (counts_uptime_ && line.wall_clock) started_on_ = *line.wall_clock - *time;

    // A number that changes from line to line is a tid.
    if (line.pid_or_tid && line.pid_or_tid != playback_.description.pid) playback_.description.pid.reset();
    const auto tid = line.pid_or_tid && number_is_tid() ? line.pid_or_tid : line.tid;
    if (!cycle && !last_cycle_) describe(text);
    if (!cycle && text == "Heap") exited_ = now_;
    if (collector_ == Collector::unknown || !playback_.started()) infer_collector(text);
    if (cycle) {
        if (cycle > last_cycle_) follow_cycle(*cycle, text);
        if (spaces_.read(*cycle, text)) return;
        if (is_pause_end(text)) {
            last_pause_time_ = *time;
            if (is_once_per_cycle(text)) last_paused_cycle_ = std::max(last_paused_cycle_, *cycle);
        }
    }

    const bool understood = log_.read({std::min(*time, now_), tid, message});
    if (understood ? is_broken_pause(line, text) : may_describe_a_stop(line, text, cycle.has_value(), collector_)) {
        unparsed(file, message);
    }
    if (!playback_.started()) start_if_known();
}

void LoggedRun::unparsed(const Bytes& file, std::string_view line) {
    has_unread_pauses_ = has_unread_pauses_ || contains(line, "GC(") || contains(line, "[GC");
    playback_.unparsed(file, line);
}

void LoggedRun::read_output(std::string_view line) {
    // The log's other tags are no sign of the program's output.
    has_output_ = has_output_ || (!line.starts_with('[') && !trimmed(line).empty());
    errors_.read_output(now_, line);
}

void LoggedRun::follow_cycle(std::int64_t cycle, std::string_view text) {
    LogPlayback::Description& process = playback_.description;
    if (last_cycle_) {
        const std::int64_t step = cycle - *last_cycle_;
        cycles_in_a_row_ = step <= most_cycles_ahead ? cycles_in_a_row_ + step : 0;
        widest_skip_ = std::max(widest_skip_, step - 1);
    } else if (cycle == 0) {
        process.joined_late = false;
    } else if (announced_ && cycle > most_cycles_ahead) {
        // The lines between the JVM's first ones and this one have been cut out.
        process.joined_late = true;
        process.from = std::max(now_ - take_duration(text).value_or(Ns{}), Ns{});
    }
    last_cycle_ = cycle;
}

void LoggedRun::describe(std::string_view message) {
    LogPlayback::Description& process = playback_.description;
    if (announces_collector(message)) {
        announced_ = true;
        process.joined_late = false;
        if (process.from < 1min) process.from = {};
        process.collector = after(message, "Using ");
        if (const Collector named = announced_collector(message); named != Collector::unknown) set_collector(named);
    }
    describe_jvm(message, collector_, process);
    if (const auto size = process.setting("G1HeapRegionSize"); size <= std::int64_t{1} << 30) {
        spaces_.region_bytes = size;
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
    declare_missing_at_start();
    playback_.start();
}

std::int64_t LoggedRun::jdk() const {
    std::string_view version = playback_.description.version;
    return eat_integer(version).value_or(0);
}

void LoggedRun::declare_missing_at_start() {
    if (pauses_ == 0 && (cycles_ > 0 || !has_gc_lines_ || has_unread_pauses_)) {
        const char* reason = has_unread_pauses_ ? "none of this log's lines on pauses was understood"
                             : has_gc_lines_ ? "this log has cycles without their pauses; log with -Xlog:gc,gc+phases"
                                             : "this log lacks the tag gc; log with -Xlog:gc*,safepoint";
        for (const char* hook : {PauseStart::hook_name, PauseEnd::hook_name}) playback_.lacks(hook, reason);
        const char* of_stops = "without pauses, stops for GC cannot be told from others; log with -Xlog:gc*,safepoint";
        playback_.lacks(Stop::hook_name, has_unread_pauses_ ? reason : of_stops);
    }
    if (playback_.started()) return;
    if (!timed_) {
        console_.say("this log has no times, so only its counts and durations hold; add the decorator uptime");
        playback_.lacks(Stop::hook_name, "this log has no times; log with -Xlog:gc*,safepoint:FILE:uptime,level,tags");
    }
    if (safepoints_ == 0) playback_.lacks(Stop::hook_name, "this log has no safepoints; add safepoint to -Xlog");
    if (jdk() > newest_tested_jdk) console_.say("JDK {} {}", jdk(), newer_than_tested);
    if (collector_ == Collector::shenandoah || collector_ == Collector::generational_shenandoah) {
        if (jdk() >= first_jdk_without_pacing) playback_.lacks(Stall::hook_name, no_pacing);
        if (!has_details_) playback_.lacks(Stall::hook_name, "this log does not show pacing; add gc+stats to -Xlog");
    }
}

void LoggedRun::declare_missing_at_end() {
    const auto lacks = [&](std::string_view name, bool possible, const char* tags) {
        playback_.lacks(
            name, possible ? fmt::format("this log does not hold it; add {}", tags) : "this collector does not log it");
    };
    const bool g1 = collector_ == Collector::g1 || collector_ == Collector::unknown;
    const bool has_phases = collects_in_pauses(collector_) || collector_ == Collector::cms || g1;
    if (!seen_.wants<CardCleaning>())
        lacks(CardCleaning::hook_name, g1, "gc+phases=debug,gc+phases+task=trace to G1's -Xlog");
    if (!seen_.wants<CardRefinement>()) lacks(CardRefinement::hook_name, g1, "gc+refine+stats=debug to G1's -Xlog");
    if (!seen_.wants(Detail::remembered_set))
        lacks(name_of(Detail::remembered_set), g1, "gc+remset=debug to G1's -Xlog");
    if (!seen_.wants(Detail::last_thread)) lacks(name_of(Detail::last_thread), true, "safepoint=trace to -Xlog");
    if (!seen_.wants(Detail::requester)) {
        lacks(name_of(Detail::requester), true, "vmthread=debug and the decorators pid and tid to -Xlog");
    }
    if (pauses_ > 0 && !seen_.wants(Detail::phases)) {
        const bool serial = collector_ == Collector::serial;
        lacks(name_of(Detail::phases), has_phases, serial ? "gc+phases*=debug to -Xlog" : "gc+phases=debug to -Xlog");
    }
    if (cycles_ > 0 && !seen_.wants<MemoryUse>() && !(has_details_ && !has_phases)) {
        lacks(MemoryUse::hook_name, true, "gc+metaspace to -Xlog");
    }
    if (has_gc_locker_ && !seen_.wants<Stall>()) {
        playback_.lacks(Stall::hook_name,
                        "JNI critical sections held collections off, and this log shows no wait for them; add "
                        "gc+jni=debug to -Xlog");
    }
    if (!has_output_ && !seen_.wants<OutOfMemory>()) {
        playback_.lacks(OutOfMemory::hook_name,
                        "a GC log seldom shows it; log to stdout, and replay that together with stderr");
    }
}

void LoggedRun::idle() {
    errors_.flush();
    if (safepoints_ == 0) log_.flush();
    if (!playback_.started() && pauses_ > 0) start();
}

void LoggedRun::end() {
    errors_.flush();
    log_.finish(now_);
    z_allocation_.release();
    start();
    declare_missing_at_end();
    playback_.end(std::max(now_, log_.end_of_stops()));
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
    if (!pause.phases.empty()) seen_.add(Detail::phases);
    has_gc_locker_ = has_gc_locker_ || pause.cycle.cause.starts_with("GCLocker");
    // Growth between pauses that have no times would make a false rate of allocation.
    if (!timed_) pause.heap.before.reset();
    spaces_.add_to(pause);
    Publisher::pause(pause);
}

void LoggedRun::safepoint(Safepoint& safepoint, bool held_pauses) {
    ++safepoints_;
    if (safepoint.stopping.last_tid) seen_.add(Detail::last_thread);
    if (safepoint.requester_tid) seen_.add(Detail::requester);
    // Without its pause's line, a stop for GC would pass for one that is not.
    const bool of_z = pauses_ == 0 && (safepoint.operation.starts_with('Z') || safepoint.operation.starts_with('X'));
    if (timed_ && has_gc_lines_ && !of_z) Publisher::safepoint(safepoint, held_pauses);
}

void LoggedRun::stall(const Stall& stall) {
    seen_.add<Stall>();
    Publisher::stall(stall);
}

void LoggedRun::memory_use(const MemoryUse& use) {
    seen_.add<MemoryUse>();
    Publisher::memory_use(use);
}

void LoggedRun::out_of_memory(const OutOfMemory& failure) {
    seen_.add<OutOfMemory>();
    Publisher::out_of_memory(failure);
}

}  // namespace gctap::hotspot

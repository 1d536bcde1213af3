#include "runtimes/hotspot/log/gc_log.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_open_cycles = 8;
/// A pause waits for its safepoint's line only while so much is read. Every thread may log a stall in between.
constexpr std::size_t most_pending = 1000;

/// HotSpot does not say that a request waited for another collection. A stop this soon after one shows it.
constexpr Ns back_to_back = 100us;

/// A cycle that is one pause: "Pause Young (Mixed) (G1 Evacuation Pause) (Evacuation Failure)".
Cycle stopped_cycle(std::int64_t id, const Phrase& phrase) {
    Cycle cycle{id, Scope::local, "young", "Young GC"};
    if (phrase.name == "Pause Full") cycle = {id, Scope::global, "full", "Full GC"};
    if (phrase.name == "Pause Mixed" || phrase.has("Mixed")) cycle = {id, Scope::local, "mixed", "Mixed GC"};
    for (const std::string_view remark : phrase.remarks) {
        const bool is_type = remark == "Normal" || remark == "Concurrent Start" || remark.ends_with("Mixed");
        if (!is_type && cycle.cause.empty()) cycle.cause = remark;
    }
    return cycle;
}

bool is_request(const Cycle& cycle) {
    const Trigger trigger = trigger_of(cycle.cause);
    return trigger == Trigger::program || trigger == Trigger::tool;
}

}  // namespace

bool GcLog::read(const LogLine& line) {
    std::string_view text = line.message;
    if (!eat(text, "GC(")) return read_without_cycle(line);
    const auto id = eat_integer(text);
    return id && eat(text, ")") && read_of_cycle(line.time, *id, trimmed(text));
}

bool GcLog::read_without_cycle(const LogLine& line) {
    if (std::optional<Safepoint> finished; safepoints_.read(line, finished)) {
        if (finished) read_safepoint(*finished);
        return true;
    }
    std::string_view text = line.message;
    if (eat(text, "Trigger")) {
        next_cause_ = after(text, ": ");
    } else if (eat(text, "Metaspace: ")) {
        read_metaspace(line.time, std::nullopt, text);
    } else {
        return read_pacing(line) || read_z_stall(line) || read_gc_locker(line) || read_out_of_memory(line) ||
               cards_.read_sweep(text);
    }
    return true;
}

bool GcLog::read_of_cycle(Ns time, std::int64_t id, std::string_view text) {
    if (text.starts_with("User=")) {
        read_cpu_times(id, text);
        return true;
    }
    // Generational ZGC marks each line with its generation.
    const char generation = text.size() > 3 && text.substr(1, 2) == ": " ? text[0] : '\0';
    if (generation != 0) text = trimmed(text.substr(3));
    // The line that times the scan of cards is also a phase's, so both get it.
    const bool of_cards = cards_.read(text);
    if ((reads_phases_ && phases_.read(id, text)) || of_cards || read_shenandoah_report(time, id, text)) return true;
    if (!text.starts_with("Pause ") && !text.starts_with("Concurrent ") && !text.starts_with("Coalescing")) {
        if (read_pause_fact(time, id, text) || read_z_table(id, generation, text)) return true;
        if (!contains(text, " Collection (")) return false;
    }
    const auto duration = take_duration(text);
    const Occupancy heap = take_occupancy(text);
    return read(Message{time, id, duration, heap, Phrase(text), text.ends_with(") Aborted")});
}

bool GcLog::read(const Message& message, Pause known) {
    if (!message.phrase.name.starts_with("Pause ")) {
        return read_g1_cycle(message) || read_z_cycle(message) || read_shenandoah_phase(message) ||
               read_cms_phase(message);
    }
    if (message.duration) read_pause(message, known);
    return true;
}

bool GcLog::read_pause_fact(Ns time, std::int64_t id, std::string_view text) {
    if (eat(text, "Metaspace: ")) {
        read_metaspace(time, id, text);
    } else if (text == "To-space exhausted") {
        in_pause_.evacuation_failed = true;
    } else if (eat(text, "Desired survivor size ")) {
        in_pause_.tenuring_threshold = integer_after(text, "new threshold ");
    } else if (eat(text, "New tenuring threshold ") || eat(text, "Using tenuring threshold: ")) {
        in_pause_.tenuring_threshold = eat_integer(text);
    } else {
        return read_soft_references(text);
    }
    return true;
}

// "SoftReference Discovered: 90, Dropped: 5, Processed: 85", or up to JDK 20 three lines, of which the last is
// "Cleared: 5". Either way the five were found to be alive, and the others were cleared.
bool GcLog::read_soft_references(std::string_view text) {
    const auto add = [&](std::optional<std::int64_t> count, int sign) {
        const std::int64_t more = sign * std::clamp<std::int64_t>(count.value_or(0), 0, std::int64_t{1} << 40);
        in_pause_.soft_references = std::clamp<std::int64_t>(in_pause_.soft_references.value_or(0) + more, 0, 1L << 50);
    };
    if (text.starts_with("SoftReference Discovered: ")) {
        add(integer_after(text, "Processed: "), 1);
    } else if (text == "SoftReference:") {
        in_pause_.lists_soft_references = true;
    } else if (in_pause_.lists_soft_references && eat(text, "Discovered: ")) {
        add(eat_integer(text), 1);
    } else if (std::exchange(in_pause_.lists_soft_references, false) && eat(text, "Cleared: ")) {
        add(eat_integer(text), -1);
    } else {
        return false;
    }
    return true;
}

// "User=0.01s Sys=0.00s Real=0.01s" follows the line of its pause. CMS also writes one after each concurrent phase.
void GcLog::read_cpu_times(std::int64_t id, std::string_view text) {
    Pause* pause = last_pending_pause();
    if (pause == nullptr || pause->outer_cycle.value_or(pause->cycle.id) != id || pause->times.real) return;
    const auto next = [&](std::string_view label) { return eat(text, label) ? eat_decimal(text, 1s) : std::nullopt; };
    pause->times = {next("User="), next("s Sys="), next("s Real=")};
}

// "74K(320K)->74K(320K) NonClass: ...", or ZGC's "12M used, 13M committed, ...", which rounds down to megabytes.
void GcLog::read_metaspace(Ns time, std::optional<std::int64_t> id, std::string_view text) {
    const bool of_z = contains(text.substr(0, text.find(',')), " used");
    if (!of_z) text = after(text, "->");
    const auto used = eat_size(text);
    if (used.value_or(0) == 0) return;
    if (id && !of_z && !is_shenandoah()) {
        in_pause_.metadata_bytes = used;
    } else {
        enqueue(MemoryUse(time).cycle(id && open_.contains(*id) ? id : std::nullopt).metadata_bytes(used));
    }
}

bool GcLog::read_z_table(std::int64_t id, char generation, std::string_view text) {
    std::optional<ZTable> table;
    if (!z_tables_.read(generation, text, table)) return false;
    if (!table) return true;
    if (const auto found = open_.find(id); found != open_.end() && table->heap_used) {
        const std::int64_t own = table->used[ZTable::relocate_end];
        const std::int64_t other = std::max<std::int64_t>((*table->heap_used)[ZTable::relocate_end] - own, 0);
        found->second.cycle.spaces = {
            Space().name("young").role(SpaceRole::nursery).used_bytes(table->of_old ? other : own),
            Space().name("old").role(SpaceRole::tenured).used_bytes(table->of_old ? own : other)};
    }
    publisher_.z_table(*table);
    return true;
}

void GcLog::read_pause(const Message& message, Pause& pause) {
    const Phrase& phrase = message.phrase;
    last_pause_length_ = message.duration.value_or(Ns{});
    pause.work = {message.time - last_pause_length_, message.time};
    pause.heap = message.heap;
    const InPause inside = std::exchange(in_pause_, {});
    pause.evacuation_failed = pause.evacuation_failed || inside.evacuation_failed || phrase.has("Evacuation Failure");
    if (inside.tenuring_threshold) pause.tenuring_threshold = inside.tenuring_threshold;
    pause.soft_references_cleared = inside.soft_references;
    if (inside.metadata_bytes) pause.metadata_bytes = inside.metadata_bytes;
    pause.is_cycle = phrase.name == "Pause Young" || phrase.name == "Pause Full" || phrase.name == "Pause Mixed" ||
                     phrase.name == "Pause Degenerated GC";
    // Before JDK 11 G1 gave this name, with a cause, to a young pause. CMS's has no cause.
    if (phrase.name == "Pause Initial Mark" && !phrase.remarks.empty()) pause.is_cycle = true;
    cards_.move_to(pause);
    phases_.move_to(pause, message.id);
    if (absorb_inner_pause(pause, message)) return;

    // Only a young pause and the full ones that it leads to share a safepoint.
    if (phrase.name != "Pause Full" || pending_.size() > 8) flush();
    if (pause.is_cycle) return read_stopped_cycle(message, pause);
    Open& open = open_for(message);
    open.cycle.end = message.time;
    open.past_last_pause = phrase.name == "Pause Cleanup" || phrase.name == "Pause Final Update Refs" ||
                           (phrase.name == "Pause Final Mark" && phrase.has("Old"));
    pause.cycle = open.cycle;
    pause.kind = lower_case(after(phrase.name, "Pause "));
    pending_.emplace_back(std::move(pause));
    if (phrase.name == "Pause Final Roots" && !reports_cycles_) close(message.id, message.time);
}

void GcLog::read_stopped_cycle(const Message& message, Pause& pause) {
    pause.cycle = is_shenandoah() ? shenandoah_stopped_cycle(message) : stopped_cycle(message.id, message.phrase);
    pause.kind = pause.cycle.kind;
    last_stopped_cycle_ = pause.cycle;
    if (pause.kind == "full") {
        const auto marking =
            std::find_if(open_.begin(), open_.end(), [](auto& each) { return !each.second.past_last_pause; });
        if (marking != open_.end()) marking->second.cycle.outcome = Outcome::abandoned;
        // Up to JDK 21, Parallel chooses to run a young collection before a full one that was asked for.
        Pause* young = last_pending_pause();
        if (young != nullptr && young->kind == "young" && young->cycle.id == message.id - 1 &&
            young->cycle.cause == pause.cycle.cause && is_request(pause.cycle)) {
            young->cycle.trigger = Trigger::heuristic;
        }
    }
    pending_.emplace_back(std::move(pause));
}

Pause* GcLog::last_pending_pause() {
    for (auto item = pending_.rbegin(); item != pending_.rend(); ++item) {
        if (Pause* pause = std::get_if<Pause>(&*item)) return pause;
    }
    return nullptr;
}

// Up to JDK 12, Serial and CMS log a full pause inside the young one that led to it, and CMS may log a young pause
// inside its remark. The inner one ends first, and has the later number. Returns whether `outer` is dealt with.
bool GcLog::absorb_inner_pause(Pause& outer, const Message& message) {
    if (collector_ != Collector::serial && collector_ != Collector::cms && collector_ != Collector::unknown)
        return false;
    for (auto item = pending_.rbegin(); item != pending_.rend(); ++item) {
        Pause* inner = std::get_if<Pause>(&*item);
        if (inner == nullptr) continue;
        if (inner->cycle.id <= message.id || inner->work.length() > outer.work.length()) return false;
        if (message.phrase.name == "Pause Young" && inner->kind == "full") {
            inner->work = outer.work;
            inner->heap = outer.heap;
            inner->outer_cycle = message.id;
            if (outer.metadata_bytes) inner->metadata_bytes = outer.metadata_bytes;
            return true;
        }
        if (message.phrase.name == "Pause Remark" && inner->cycle.cause == "CMS Final Remark") {
            pending_.erase(std::next(item).base());
            if (!pending_.empty() && !std::holds_alternative<Pause>(pending_.front())) flush();
        }
        return false;
    }
    return false;
}

bool GcLog::read_cms_phase(const Message& message) {
    if (collector_ != Collector::cms) return false;
    const auto found = open_.find(message.id);
    if (found == open_.end() || !message.duration) return true;
    found->second.cycle.end = message.time;
    if (message.phrase.name == "Concurrent Reset") close(message.id, message.time);
    return true;
}

void GcLog::read_safepoint(Safepoint& safepoint) {
    std::vector<Pause*> held;
    for (auto& item : pending_) {
        // One that ended before this began lost the line of its own safepoint. Times can be a millisecond coarse.
        Pause* pause = std::get_if<Pause>(&item);
        if (pause != nullptr && pause->work.to + 1ms >= safepoint.span.from) held.push_back(pause);
    }
    if (!held.empty()) {
        // The line is written once the world runs again, and so can be late. The pause shows when the stop began.
        const Ns reached = safepoint.span.from + safepoint.stopping.time_to_stop.value_or(Ns{});
        const Ns late =
            std::max(Ns{}, std::min(reached - held.front()->work.from, safepoint.span.to - held.back()->work.to));
        safepoint.span = {safepoint.span.from - late, safepoint.span.to - late};
    }
    if (placer_) {
        for (auto& item : pending_) {
            Pause* pause = std::get_if<Pause>(&item);
            if (pause != nullptr && std::find(held.begin(), held.end(), pause) == held.end()) placer_->place(*pause);
        }
        placer_->place(safepoint, held);
    }
    if (!held.empty()) {
        // The first pause of a stop has the wait for the threads, and the last has their resuming.
        held.front()->stopping = safepoint.stopping;
        held.front()->stopping.time_to_resume.reset();
        held.back()->stopping.time_to_resume = safepoint.stopping.time_to_resume;
        const bool soon = last_gc_stop_end_ && safepoint.span.from - *last_gc_stop_end_ < back_to_back &&
                          (!placer_ || safepoint.since_last.value_or(back_to_back) < back_to_back);
        held.front()->delayed = soon && held.front()->is_cycle;
        last_gc_stop_end_ = safepoint.span.to;
    }
    for (std::size_t next = 1; next < held.size(); ++next) held[next - 1]->next_in_safepoint = held[next]->work.from;
    Ns from = safepoint.span.from;
    for (Pause* pause : held) {
        const Ns to = pause == held.back() ? safepoint.span.to : std::clamp(pause->work.to, from, safepoint.span.to);
        pause->stopped = Interval{std::exchange(from, to), to};
        if (pause->is_cycle) pause->cycle.requester_tid = safepoint.requester_tid;
    }
    publish_pending();
    publisher_.safepoint(safepoint, !held.empty());
}

bool GcLog::read_g1_cycle(const Message& message) {
    const std::string_view name = message.phrase.name;
    if (name != "Concurrent Mark Cycle" && name != "Concurrent Undo Cycle" && name != "Concurrent Cycle") return false;
    Open& open = open_for(message);
    if (!message.duration) return true;
    if (name == "Concurrent Undo Cycle") open.cycle.outcome = Outcome::abandoned;
    close(message.id, message.time);
    return true;
}

bool GcLog::read_z_cycle(const Message& message) {
    const std::string_view name = message.phrase.name;
    if (name != "Garbage Collection" && name != "Major Collection" && name != "Minor Collection") return false;
    Cycle& cycle = open_for(message).cycle;
    if (!message.phrase.remarks.empty()) cycle.cause = message.phrase.remarks[0];
    if (message.heap.after) {
        cycle.heap = {message.heap.before, message.heap.after, std::nullopt};
        close(message.id, message.time);
    } else if (message.aborted) {
        cycle.outcome = Outcome::abandoned;
        close(message.id, message.time);
    }
    return true;
}

GcLog::Open& GcLog::open_for(const Message& message) {
    if (const auto found = open_.find(message.id); found != open_.end()) return found->second;
    if (is_shenandoah()) return open_shenandoah(message);
    // CMS runs one cycle at a time, and does not log the end of one that it gives up.
    if (collector_ == Collector::cms && !open_.empty()) {
        Cycle& earlier = open_.begin()->second.cycle;
        earlier.outcome = Outcome::abandoned;
        close(earlier.id, earlier.end);
    }
    const std::string_view name = message.phrase.name;
    Cycle cycle{message.id, Scope::global, "concurrent", "Concurrent GC"};
    if (name == "Major Collection") cycle = {message.id, Scope::global, "major", "Major Collection"};
    if (name == "Minor Collection") cycle = {message.id, Scope::local, "minor", "Minor Collection"};
    if (collector_ == Collector::g1) {
        cycle.title = name == "Concurrent Undo Cycle" ? "Concurrent Undo Cycle" : "Concurrent Mark Cycle";
        if (last_stopped_cycle_.id == message.id - 1) cycle.cause = last_stopped_cycle_.cause;
        // The pause that started it already stands for the request.
        if (is_request(cycle)) cycle.trigger = Trigger::heuristic;
    } else if (name.ends_with(" Collection") && !message.phrase.remarks.empty()) {
        cycle.cause = message.phrase.remarks[0];
    }
    cycle.start = message.time - message.duration.value_or(Ns{});
    return open(std::move(cycle));
}

GcLog::Open& GcLog::open(Cycle cycle) {
    if (open_.size() == most_open_cycles) {
        open_.begin()->second.cycle.outcome = Outcome::abandoned;
        close(open_.begin()->first, cycle.start);
    }
    cycle.concurrent = true;
    cycle.end = cycle.start;
    enqueue(Started{cycle});
    return open_[cycle.id] = Open{cycle};
}

void GcLog::close(std::int64_t id, Ns time) {
    auto closing = open_.extract(id);
    Cycle& cycle = closing.mapped().cycle;
    cycle.end = std::max(cycle.end, time);
    if (cycle.outcome == Outcome::increment && closing.mapped().past_last_pause)
        cycle.outcome = Outcome::last_increment;
    last_closed_ = id;
    enqueue(Ended{std::move(cycle)});
}

void GcLog::enqueue(Item item) {
    pending_.push_back(std::move(item));
    if (pending_.size() == 1 || pending_.size() > most_pending) flush();
}

void GcLog::flush() {
    for (Item& item : pending_) {
        if (auto* pause = std::get_if<Pause>(&item); pause != nullptr && placer_) placer_->place(*pause);
    }
    publish_pending();
}

void GcLog::publish_pending() {
    for (Item& item : pending_) {
        Ns time{};
        if (auto* pause = std::get_if<Pause>(&item)) {
            publisher_.pause(*pause);
        } else if (auto* started = std::get_if<Started>(&item)) {
            time = started->start;
            publisher_.cycle_started(*started);
        } else if (auto* ended = std::get_if<Ended>(&item)) {
            time = ended->end;
            publisher_.cycle_ended(*ended);
        } else if (const auto* stall = std::get_if<Kept<Stall>>(&item)) {
            time = (*stall)->time();
            publisher_.stall(**stall);
        } else if (const auto* use = std::get_if<MemoryUse>(&item)) {
            time = use->time();
            publisher_.memory_use(*use);
        } else if (const auto* failure = std::get_if<Kept<OutOfMemory>>(&item)) {
            time = (*failure)->time();
            publisher_.out_of_memory(**failure);
        }
        if (placer_) placer_->follow(time);
    }
    pending_.clear();
}

void GcLog::finish(Ns time) {
    close_reported();
    while (!open_.empty()) {
        open_.begin()->second.cycle.outcome = Outcome::abandoned;
        close(open_.begin()->first, time);
    }
    flush();
}

std::optional<Ns> GcLog::earliest_pending() const {
    if (pending_.empty()) return std::nullopt;
    return std::get<Pause>(pending_.front()).work.from;
}

}  // namespace gctap::hotspot

#include "runtimes/hotspot/log/gc_log.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_open_cycles = 8;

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
    if (read_pacing(line)) return true;
    if (eat(text, "Trigger")) {
        next_cause_ = after(text, ": ");
        return true;
    }
    const char* kind = eat(text, "Allocation Stall (")   ? "allocation"
                       : eat(text, "Relocation Stall (") ? "relocation"
                                                         : "";
    const auto duration = *kind != 0 ? take_duration(text) : std::nullopt;
    if (!duration || !text.ends_with(')')) return false;
    const std::string thread(text.substr(0, text.size() - 1));
    publisher_.stall(Stall(line.time).kind(kind).duration(*duration).tid(line.tid).thread(thread));
    return true;
}

bool GcLog::read_of_cycle(Ns time, std::int64_t id, std::string_view text) {
    if (cards_.read(text) || read_shenandoah_report(time, id, text)) return true;
    if (text == "To-space exhausted") return evacuation_failed_ = true;
    // Generational ZGC marks each phase with its generation.
    if (text.size() > 3 && text.substr(1, 2) == ": ") text.remove_prefix(3);
    const bool is_pause = text.starts_with("Pause ");
    if (!is_pause && !text.starts_with("Concurrent ") && !text.starts_with("Coalescing") &&
        !contains(text, " Collection (")) {
        return false;
    }
    const auto duration = take_duration(text);
    const Occupancy heap = take_occupancy(text);
    const Message message{time, id, duration, heap, Phrase(text), text.ends_with(") Aborted")};
    if (!is_pause) {
        return read_g1_cycle(message) || read_z_cycle(message) || read_shenandoah_phase(message) ||
               read_cms_phase(message);
    }
    if (duration) read_pause(message);
    return true;
}

void GcLog::read_pause(const Message& message) {
    const Phrase& phrase = message.phrase;
    Pause pause;
    pause.work = {message.time - *message.duration, message.time};
    pause.heap = message.heap;
    pause.evacuation_failed = std::exchange(evacuation_failed_, false) || phrase.has("Evacuation Failure");
    pause.is_cycle = phrase.name == "Pause Young" || phrase.name == "Pause Full" || phrase.name == "Pause Mixed" ||
                     phrase.name == "Pause Degenerated GC";
    // Before JDK 11 G1 gave this name, with a cause, to a young pause. CMS's has no cause.
    if (phrase.name == "Pause Initial Mark" && !phrase.remarks.empty()) pause.is_cycle = true;
    cards_.move_to(pause);
    if (absorb_inner_pause(pause, message)) return;

    // Only a young pause and the full ones that it leads to share a safepoint.
    if (phrase.name != "Pause Full" || pending_.size() > 8) flush();
    if (pause.is_cycle) {
        pause.cycle = is_shenandoah() ? shenandoah_stopped_cycle(message) : stopped_cycle(message.id, phrase);
        pause.kind = pause.cycle.kind;
        last_stopped_cycle_ = pause.cycle;
        if (const auto marking =
                std::find_if(open_.begin(), open_.end(), [](auto& each) { return !each.second.past_last_pause; });
            marking != open_.end() && pause.kind == "full") {
            marking->second.cycle.outcome = Outcome::abandoned;
        }
        pending_.emplace_back(std::move(pause));
        return;
    }
    Open& open = open_for(message);
    open.cycle.end = message.time;
    open.past_last_pause = phrase.name == "Pause Cleanup" || phrase.name == "Pause Final Update Refs" ||
                           (phrase.name == "Pause Final Mark" && phrase.has("Old"));
    pause.cycle = open.cycle;
    pause.kind = lower_case(after(phrase.name, "Pause "));
    pending_.emplace_back(std::move(pause));
    if (phrase.name == "Pause Final Roots" && !reports_cycles_) close(message.id, message.time);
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
            return true;
        }
        if (message.phrase.name == "Pause Remark" && outer.work.from < inner->work.from + inner->work.length() / 2) {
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

        held.front()->stopping = safepoint.stopping;
        held.front()->delayed =
            last_gc_stop_end_ && safepoint.span.from - *last_gc_stop_end_ < back_to_back && held.front()->is_cycle;
        last_gc_stop_end_ = safepoint.span.to;
    }
    for (std::size_t next = 1; next < held.size(); ++next) held[next - 1]->next_in_safepoint = held[next]->work.from;
    Ns from = safepoint.span.from;
    for (Pause* pause : held) {
        const Ns to = pause == held.back() ? safepoint.span.to : std::clamp(pause->work.to, from, safepoint.span.to);
        pause->stopped = Interval{std::exchange(from, to), to};
        if (pause->is_cycle) pause->cycle.requester_tid = safepoint.requester_tid;
    }
    flush();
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

void GcLog::enqueue(std::variant<Pause, Started, Ended> item) {
    pending_.push_back(std::move(item));
    if (pending_.size() == 1 || pending_.size() > 16) flush();
}

void GcLog::flush() {
    for (auto& item : pending_) {
        if (auto* pause = std::get_if<Pause>(&item)) publisher_.pause(*pause);
        if (auto* cycle = std::get_if<Started>(&item)) publisher_.cycle_started(*cycle);
        if (auto* cycle = std::get_if<Ended>(&item)) publisher_.cycle_ended(*cycle);
    }
    pending_.clear();
}

void GcLog::finish(Ns time) {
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

// Shenandoah logs phases, and no line for the start or end of a cycle. It runs one cycle at a time: old marking is
// set aside for each young cycle, and taken up again under a new number.
#include "runtimes/hotspot/log/gc_log.h"
#include "system/clock.h"

namespace gctap::hotspot {

bool GcLog::is_shenandoah() const {
    return collector_ == Collector::shenandoah || collector_ == Collector::generational_shenandoah;
}

void GcLog::close_shenandoah(Outcome outcome) {
    while (!open_.empty()) {
        Cycle& cycle = open_.begin()->second.cycle;
        if (cycle.outcome == Outcome::complete) cycle.outcome = outcome;
        close(cycle.id, cycle.end);
    }
}

void GcLog::close_reported() {
    const auto id = std::exchange(reported_, std::nullopt);
    if (const auto found = id ? open_.find(*id) : open_.end(); found != open_.end()) {
        close(found->first, found->second.cycle.end);
    }
}

GcLog::Open& GcLog::open_shenandoah(const Message& message) {
    close_shenandoah(Outcome::complete);
    const Phrase& phrase = message.phrase;
    Cycle cycle{message.id, Scope::global, "concurrent", "Concurrent Global GC"};
    if (phrase.has("Young")) cycle = {message.id, Scope::local, "young", "Concurrent Young GC"};
    if (phrase.has("Old") || phrase.name.starts_with("Coalescing")) {
        cycle = {message.id, Scope::global, "old marking", "OLD marking increment"};
        cycle.outcome = phrase.has("Old") ? Outcome::increment : Outcome::abandoned;
    }
    cycle.cause = std::exchange(next_cause_, {});
    cycle.start = message.time - message.duration.value_or(Ns{});
    return open(std::move(cycle));
}

Cycle GcLog::shenandoah_stopped_cycle(const Message& message) {
    close_shenandoah(Outcome::abandoned);
    const Phrase& phrase = message.phrase;
    Cycle cycle{message.id, Scope::global, "degenerated", "Degenerated Global GC"};
    if (phrase.has("Young")) cycle = {message.id, Scope::local, "degenerated", "Degenerated Young GC"};
    if (!stopped_title_.empty()) cycle.title = std::exchange(stopped_title_, {});
    if (phrase.name == "Pause Full" || cycle.title == "Full GC") cycle = {message.id, Scope::global, "full", "Full GC"};
    cycle.cause = std::exchange(next_cause_, {});
    return cycle;
}

bool GcLog::read_shenandoah_phase(const Message& message) {
    if (!is_shenandoah()) return false;
    const Phrase& phrase = message.phrase;
    // Old marking goes on under the number of the cycle that bootstrapped it.
    if (last_closed_ == message.id && !open_.contains(message.id) && !phrase.has("Old")) return true;
    Open& open = open_for(message);
    if (!message.duration) return true;
    Cycle& cycle = open.cycle;
    cycle.end = message.time;
    if (phrase.name == "Concurrent remembered set scanning") cycle.remembered_set_scan = message.duration;
    if (message.heap.after)
        cycle.heap = {cycle.heap.before ? cycle.heap.before : message.heap.before, message.heap.after,
                      message.heap.committed};

    const bool is_last = (phrase.name == "Concurrent cleanup" && open.past_last_pause) ||
                         phrase.name == "Concurrent Final Roots" || phrase.name == "Concurrent reset after collect";
    const bool is_old = cycle.kind == "old marking";
    if (is_old ? is_last || phrase.name.starts_with("Coalescing") : is_last && !reports_cycles_) {
        close(message.id, message.time);
    }
    return true;
}

bool GcLog::read_shenandoah_report(Ns time, std::int64_t id, std::string_view text) {
    if (!is_shenandoah()) return false;
    if (text == "Degenerated GC upgrading to Full GC") {
        stopped_title_ = "Full GC";
        return true;
    }
    if (collector_ != Collector::generational_shenandoah) return false;
    if (reported_ != id || !contains(text, " generation used: ")) close_reported();
    if (text.starts_with("Start GC cycle")) return reports_cycles_ = true;
    if (!eat(text, "At end of ")) return false;
    reports_cycles_ = true;
    std::string_view title = eat_until(text, ':');

    const auto found = open_.find(id);
    if (found == open_.end()) {
        const bool of_pause = title.starts_with("Degenerated") || title == "Full GC";
        // The line with GCU comes inside the pause, but others follow it.
        if (of_pause && stopped_title_.empty() && last_stopped_cycle_.id != id) stopped_title_ = title;
        return true;
    }
    Cycle& cycle = found->second.cycle;
    if (eat(title, "Interrupted ")) {
        cycle.outcome = Outcome::abandoned;
    } else if (cycle.kind != "old marking" && reported_ != id) {
        cycle.title = title;
        if (title == "Mixed Concurrent GC") cycle.kind = "mixed";
        if (title == "Concurrent Bootstrap GC") cycle.kind = "bootstrap";
    }
    cycle.end = std::max(cycle.end, time);
    reported_ = id;

    // The line with GCU is followed by one for each generation, but not after old marking.
    const bool of_old = eat(text, " Old generation used: ");
    if (of_old || eat(text, " Young generation used: ")) {
        const SpaceRole role = of_old ? SpaceRole::tenured : SpaceRole::nursery;
        if (cycle.spaces.size() < 2) {
            cycle.spaces.push_back(Space().name(of_old ? "old" : "young").role(role).used_bytes(eat_size(text)));
        }
    }
    if (of_old || cycle.kind == "old marking") close_reported();
    return true;
}

// "  42 of   157 ms ( 26.7%): main" is the time that one thread was held since the report before.
bool GcLog::read_pacing(const LogLine& line) {
    std::string_view text = line.message;
    if (text == "Allocation pacing accrued:") return in_pacing_ = true;
    if (!in_pacing_) return false;
    const auto held = eat_decimal(text, 1ms);
    if (!held || !eat(text, " of ")) return false;
    const std::string thread(after(text, "%): "));
    in_pacing_ = thread != "<total>";
    if (in_pacing_ && *held > Ns{})
        enqueue(Kept(Stall(line.time).kind("pacing").reason(StallReason::pacing).duration(*held).thread(thread)));
    return true;
}

}  // namespace gctap::hotspot

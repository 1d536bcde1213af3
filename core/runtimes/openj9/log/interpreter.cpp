#include "runtimes/openj9/log/interpreter.h"

#include "system/clock.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

constexpr std::size_t most_open = 16;
/// Between the two collections of one call the world runs again, and the caller may have to wait for a processor.
constexpr Ns most_between_passes = 250ms;

bool is_of_metronome(const Element& stanza) {
    return stanza.name == "trigger-start" ||
           (stanza.name == "gc-op" && (stanza.text("type") == "heartbeat" || stanza.text("type") == "syncgc"));
}

}  // namespace

bool is_classic_pause(const Element& stanza) {
    return stanza.name == "af" || stanza.name == "sys" ||
           (stanza.name == "con" && stanza.text("event") == "collection");
}

bool begins_pause(const Element& stanza) { return stanza.name == "exclusive-start" || is_classic_pause(stanza); }

Count serial_of(const Element& stanza) {
    return is_classic_pause(stanza) ? stanza.child("gc").count("totalid") : stanza.count("id");
}

Scope Cycle::scope() const {
    if (type == "collection" || type == "no collection") return Scope::unknown;
    return type.starts_with("scavenge") || type == "partial gc" ? Scope::local : Scope::global;
}

const char* Cycle::kind() const {
    if (type.starts_with("scavenge")) return "scavenge";
    if (type == "partial gc") return "partial";
    if (type == "global mark phase") return "global mark";
    return type.empty() || type == "global garbage collect" ? "global" : type.c_str();
}

void Interpreter::take(const Element& stanza) {
    const std::string& name = stanza.name;
    last_id_ = std::max(last_id_, stanza.count("id").value_or(0));
    options.is_metronome = options.is_metronome || is_of_metronome(stanza);
    if (name == "out-of-memory") return publish_failure(stanza);
    if (options.is_metronome && !begins_pause(stanza) && (!pause_ || !pause_->cycle)) return take_metronome(stanza);
    if (begins_pause(stanza)) begin_pause(stanza);
    if (name == "concurrent-kickoff") kickoff_ = stanza.child("kickoff").text("reason");
    // A concurrent scavenge does most of its copying between its pauses.
    if (const Count bytes = name == "concurrent-end" ? bytes_promoted_in(stanza.child("gc-op")) : std::nullopt)
        promoted_between_pauses_ = std::min(promoted_between_pauses_.value_or(0) + *bytes, std::int64_t{1} << 56);
    if (name == "warning" && contains(stanza.text("details"), "JNICritical")) critical_ = stanza;
    if (!pause_) return;

    is_classic_pause(stanza) ? pause_->add_classic(stanza) : pause_->add_modern(stanza);
    if (name == "sys-start" || name == "cycle-continue") pause_->takes_over = true;
    if (name == "cycle-start") {
        cycle(stanza.count("id"), stanza.text("type"));
        pause_->takes_over = false;
    }
    if (name == "gc-start") begin_collection(stanza);
    if (name == "cycle-end") {
        Cycle& open = cycle(stanza.count("contextid"), stanza.text("type"));
        open.ending = true;
        open.heap_after = pause_->after;
    }
    if (name != "exclusive-end" && !is_classic_pause(stanza)) return;
    Pause pause = std::exchange(pause_, std::nullopt).value();
    if (!pause.duration) return source_.fault("<" + name + ">, whose time is missing");
    if (const auto ended = source_.exact_time()) fit_pause(*pause.duration, *ended);
    if (is_classic_pause(stanza) || pause.cycle) {
        cycles_.clear();
        cycle(pause.cycle ? pause.cycle : serial_of(stanza), pause.type).ending = true;
    } else {
        note_call(pause, pause_began_, pause_began_ + *pause.duration);
    }
    end_pause(std::move(pause), serial_of(stanza));
}

void Interpreter::begin_pause(const Element& stanza) {
    if (drop_pause()) source_.fault("<exclusive-start>, which has no <exclusive-end>");
    context_.reset();
    const auto time = source_.time_of(stanza);
    if (!time) return source_.fault("<" + stanza.name + ">, whose time is missing");
    pause_.emplace();
    pause_began_ = *time;
}

// The log goes on with the old cycle when a full collection takes over from a concurrent mark. That collection has a
// cause of its own and stops the world throughout, so it is a new cycle.
void Interpreter::begin_collection(const Element& start) {
    Cycle& open = cycle(start.count("contextid"), start.text("type"));
    context_ = open.id;
    if (open.scope() != Scope::global || !std::exchange(pause_.value().takes_over, false)) return;
    advance_to(pause_began_);
    end_cycle(open, Outcome::abandoned, {});
    open = {open.id, start.text("type"), last_id_ + unlogged_cycles_};
}

// Its log sums its quanta up. Only a probe sees each, and then a pause is open when the stanza comes.
void Interpreter::take_metronome(const Element& stanza) {
    if (stanza.name == "gc-op") (pause_ ? *pause_ : summed_up_).add_metronome(stanza, options.heap_bytes);
    if (stanza.name != "cycle-start" && stanza.name != "cycle-end") return;
    advance_to(source_.time_of(stanza).value_or(now_));
    if (stanza.name == "cycle-start") {
        context_ = cycle(stanza.count("id"), "global").id;
        summed_up_ = {};
        summed_up_from_ = now_;
        return;
    }
    // The cycle that was running when the trace began has no start of its own, and so another id.
    const Ns from = std::exchange(summed_up_from_, std::nullopt).value_or(now_);
    for (Cycle& open : std::exchange(cycles_, {})) {
        if (!open.began) {
            summed_up_.concurrent = summed_up_.trigger == Trigger::heuristic;
            note_call(summed_up_, from, now_);
            open.ending = true;
            begin_cycle(open, summed_up_, from);
        }
        end_cycle(open, Outcome::complete, open.heap_after.value_or(summed_up_.after));
    }
}

void Interpreter::begin_unlogged_pause(Ns time, Heap heap) {
    pause_.emplace().before = std::move(heap);
    pause_began_ = time;
}

void Interpreter::end_unlogged_pause(Ns time, Heap heap) {
    if (!pause_) return;
    Pause pause = std::exchange(pause_, std::nullopt).value();
    // Metronome logs the time of a synchronous collection, by a clock that it starts before it tells JVMTI.
    if (!pause.duration) pause.duration = std::max(time - pause_began_, Ns{});
    fit_pause(*pause.duration, time);
    pause.after = heap;
    if (!options.is_metronome || cycles_.empty()) {
        for (const Cycle& open : std::exchange(cycles_, {})) end_cycle(open, Outcome::abandoned, {});
        ++unlogged_cycles_;
        context_ = cycle(last_id_, "collection").id;
        cycles_.back().ending = true;
    } else {
        if (pause.cause.empty()) pause.cause = "trigger";
        if (pause.trigger == Trigger::unknown) pause.trigger = Trigger::heuristic;
        pause.kind = pause.completes_cycle ? "synchronous" : "quantum";
        cycles_.back().heap_after = std::move(heap);
        note_call(pause, pause_began_, time);
    }
    end_pause(std::move(pause), last_id_);
}

// A probe hears of a pause late if the thread loses its processor first. The pause would then reach into the next.
void Interpreter::fit_pause(Ns duration, Ns ended) {
    pause_began_ = std::min(pause_began_, std::max(ended - duration, now_));
}

// Finds the cycle, or makes it.
Cycle& Interpreter::cycle(Count id, const std::string& type) {
    for (Cycle& open : cycles_) {
        if (open.id == id) return open;
    }
    if (cycles_.size() == most_open) {
        end_cycle(cycles_.front(), Outcome::abandoned, {});
        cycles_.erase(cycles_.begin());
    }
    const std::int64_t own_id = id.value_or(pauses_);
    return cycles_.emplace_back(Cycle{own_id, type, own_id + unlogged_cycles_});
}

Count Interpreter::current_cycle() const {
    const auto found = std::ranges::find(cycles_, context_, &Cycle::id);
    return found != cycles_.end() ? Count(found->number) : std::nullopt;
}

// One call of System.gc() makes two global collections, so that the second frees what the first had finalized.
void Interpreter::note_call(Pause& pause, Ns began, Ns ended) {
    if (pause.trigger != Trigger::program) return;
    pause.repeats_call = call_ended_ && began - *call_ended_ < most_between_passes;
    call_ended_ = pause.repeats_call ? std::nullopt : std::optional(ended);
    if (pause.repeats_call) pause.cause = "explicit, second pass";
}

Cycle& Interpreter::owner_of(Pause& pause) {
    // A pause in which nothing is collected or begun serves the cycle that is running.
    const auto found = std::ranges::find(cycles_, context_, &Cycle::id);
    Cycle& owner = found != cycles_.end() ? *found : cycles_.back();
    if (owner.ending || owner.scope() != Scope::local) return owner;
    // A concurrent scavenge has begun. The log leaves out of the heap all that is still to be copied.
    const auto ended = std::ranges::find_if(cycles_, [](const Cycle& open) { return open.heap_after.has_value(); });
    pause.after = ended != cycles_.end() ? ended->heap_after.value() : pause.before.value_or(Heap{});
    return ended != cycles_.end() ? *ended : owner;
}

void Interpreter::end_pause(Pause pause, Count serial) {
    // A thread can stop the world for its allocation, and find that another has just made room.
    if (cycles_.empty()) cycle(serial, pause.type.empty() ? "no collection" : pause.type).ending = true;
    if (const Count bytes = std::exchange(promoted_between_pauses_, std::nullopt))
        pause.promoted_bytes = pause.promoted_bytes.value_or(0) + *bytes;
    source_.complete(pause, pause_began_);
    const Cycle& owner = owner_of(pause);
    publish_critical_wait(pause);
    advance_to(pause_began_ + pause.duration.value_or(Ns{}));
    for (Cycle& open : cycles_) {
        if (!open.began) begin_cycle(open, pause, pause_began_);
    }
    publish_pause(pause, owner);

    // A global cycle that ends has done the work of any that began before it.
    const bool overtakes = owner.ending && owner.scope() == Scope::global;
    const std::int64_t owner_id = owner.id;
    std::erase_if(cycles_, [&](const Cycle& open) {
        const bool is_over = open.ending || (overtakes && open.id < owner_id);
        if (is_over) end_cycle(open, open.ending ? Outcome::complete : Outcome::abandoned, pause.after);
        return is_over;
    });
    ++pauses_;
}

void Interpreter::begin_cycle(Cycle& open, const Pause& pause, Ns time) {
    const bool kicked_off = !open.ending && open.scope() == Scope::global && !kickoff_.empty();
    open.cause = kicked_off ? std::exchange(kickoff_, {}) : pause.cause;
    open.trigger = !kicked_off                         ? pause.trigger
                   : contains(open.cause, "unloading") ? Trigger::metadata
                                                       : Trigger::heuristic;
    // Balanced's mark phase frees nothing, even if one pause is enough for it.
    open.concurrent = (!open.ending && !pause.completes_cycle) || pause.concurrent || open.type == "global mark phase";
    open.requester_tid = pause.requester_tid;
    open.requester = pause.requester;
    open.mixed = reclaims_old_ && open.type == "partial gc";
    open.heap_before = pause.before ? pause.before->used : std::nullopt;
    open.began = time;
    auto start = open.event<CycleStart>(time);
    source_.publish(start, open);
}

void Interpreter::end_cycle(const Cycle& open, Outcome outcome, const Heap& heap) {
    if (!open.began) return;
    if (open.scope() == Scope::global) reclaims_old_ = open.type == "global mark phase";
    const bool reports = open.scope() == Scope::global && outcome == Outcome::complete;
    if (reports && seen_.wants<Threads>()) consumers_.publish(open.moment<Threads>(now_, Moment::end), sink_);
    if (reports) publish_placement(open.moment<AllocContexts>(now_, Moment::end));
    auto end = open.event<CycleEnd>(now_).duration(now_ - *open.began).outcome(outcome).mixed(open.mixed);
    end.heap_before_bytes(open.heap_before).heap_used_bytes(heap.used).heap_committed_bytes(heap.total);
    const std::vector<Space> spaces = heap.spaces();
    if (open.concurrent && !spaces.empty()) end.spaces(spaces);
    source_.publish(end, open);
    ++cycles_ended_;
}

void Interpreter::end() {
    for (const Cycle& open : std::exchange(cycles_, {})) end_cycle(open, Outcome::abandoned, {});
    if (seen_.wants<Threads>()) consumers_.publish(Threads(now_).at(Moment::exit), sink_);
    publish_placement(AllocContexts(now_).at(Moment::exit));
}

}  // namespace gctap::openj9

#include "runtimes/hotspot/live/probed_pauses.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gctap::hotspot {
namespace {

constexpr std::string_view pause_names[] = {
    "", "Pause Young", "Pause Mixed", "Pause Full", "Pause Initial Mark", "Pause Remark", "Pause Cleanup"};

template <std::size_t room>
std::string_view text_in(const char (&text)[room]) {
    return {text, strnlen(text, room)};
}

}  // namespace

bool ProbedPauses::read(const Edge& edge) {
    if (edge.facts.kind > PauseKind::cleanup) return false;
    const auto began = std::exchange(pause_began_, std::nullopt);
    if (edge.is_finish == 0) {
        pause_began_ = Ns(edge.time);
    } else if (began && *began <= Ns(edge.time) && edge.facts.kind != PauseKind::unknown) {
        read_pause(edge, {*began, Ns(edge.time)});
    }
    return true;
}

void ProbedPauses::read_pause(const Edge& finish, Interval work) {
    const PauseKind kind = finish.facts.kind;
    const bool is_cycle = kind <= PauseKind::full;
    const bool continues_cycle = kind == PauseKind::remark || kind == PauseKind::cleanup;
    // G1 can still run the next pause of a cycle that has been voided, even after a second full collection.
    if (voided_at_ && !continues_cycle && kind != PauseKind::full) close_cycle(*voided_at_);
    if (kind == PauseKind::initial_mark || finish.facts.starts_marking != 0) close_cycle(work.from);
    const std::int64_t id = continues_cycle && concurrent_cycle_ ? *concurrent_cycle_ : next_cycle_++;
    if (!is_cycle) concurrent_cycle_ = id;

    GcLog::Message message{work.to, id, work.length(), {}, Phrase(pause_names[static_cast<std::size_t>(kind)])};
    const std::string_view cause = text_in(finish.cause);
    if (is_cycle && !cause.empty() && cause != "No GC") message.phrase.remarks.push_back(cause);
    Pause known;
    known.evacuation_failed = finish.facts.evacuation_failed != 0;
    log_.read(message, std::move(known));

    // Nothing shows when the work after a cycle's last pause is done, so the cycle ends with that pause.
    const bool is_g1 = collector_ == Collector::g1;
    if (is_g1 && kind == PauseKind::full && concurrent_cycle_) {
        voided_at_ = work.to;
    } else if (is_g1 ? kind == PauseKind::cleanup || voided_at_
                     : kind == PauseKind::remark || kind == PauseKind::full) {
        close_cycle(work.to);
    }
    if (is_g1 && finish.facts.starts_marking != 0) {
        concurrent_cycle_ = next_cycle_++;
        log_.read(GcLog::Message{work.to, *concurrent_cycle_, std::nullopt, {}, Phrase("Concurrent Mark Cycle")});
    }
}

void ProbedPauses::close_cycle(Ns time) {
    voided_at_.reset();
    const auto id = std::exchange(concurrent_cycle_, std::nullopt);
    const char* last_phase = collector_ == Collector::g1 ? "Concurrent Mark Cycle" : "Concurrent Reset";
    if (id) log_.read(GcLog::Message{time, *id, Ns{}, {}, Phrase(last_phase)});
}

bool ProbedPauses::read(const StopFacts& stop) {
    if (stop.from > stop.to) return false;
    Safepoint safepoint{std::string(text_in(stop.operation))};
    safepoint.span = {std::clamp(last_stop_end_, Ns(stop.from), Ns(stop.to)), Ns(stop.to)};
    last_stop_end_ = safepoint.span.to;
    if (stop.time_to_stop >= 0)
        safepoint.stopping.time_to_stop = std::min(Ns(stop.time_to_stop), safepoint.span.length());
    log_.read_safepoint(safepoint);
    return true;
}

}  // namespace gctap::hotspot

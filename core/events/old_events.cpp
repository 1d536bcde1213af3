#include "events/old_events.h"

#include <utility>

namespace gctap {
namespace {

constexpr std::pair<std::string_view, StallReason> stall_kinds[] = {
    {"allocation", StallReason::allocation}, {"pacing", StallReason::pacing},
    {"relocation", StallReason::relocation}, {"critical section", StallReason::critical_section},
    {"assist", StallReason::assist},
};

void upgrade_stall(Stall& stall) {
    for (const auto& [kind, reason] : stall_kinds) {
        if (stall.reason() == StallReason::unknown && stall.kind() == kind) stall.reason(reason);
    }
}

void upgrade_pause(PauseEnd& pause) {
    if (pause.kind() == "mixed") pause.mixed(true);
    if (pause.kind().starts_with("degenerated")) pause.degenerated(true);
    if (pause.cause() == "System.gc()" && pause.trigger() != Trigger::program) pause.in_explicit_call(true);
    for (const PausePhase& phase : pause.phases()) {
        if (phase.name() == "Heap Dump" || phase.name() == "Class Histogram")
            const_cast<PausePhase&>(phase).inspection(true);
    }
}

}  // namespace

void OldEvents::upgrade(gctap_event& event) {
    if (event.hook == Stall::hook) upgrade_stall(reinterpret_cast<Stall&>(event));
    if (event.hook == PauseEnd::hook) upgrade_pause(reinterpret_cast<PauseEnd&>(event));
    if (event.hook == Custom::hook) note(event_cast<Custom>(event));
    if (event.hook != CycleEnd::hook) return;
    auto& cycle = reinterpret_cast<CycleEnd&>(event);
    if (cycle.kind() == "mixed") cycle.mixed(true);
    cycle.heap_goal_bytes(std::exchange(heap_goal_bytes_, {})).background_cpu(std::exchange(background_cpu_, {}));
}

void OldEvents::note(const Custom& figures) {
    if (figures.name() != "go.cycle") return;
    for (const Item& item : figures.items()) {
        if (item.key() == "heap_goal_bytes") heap_goal_bytes_ = item.number();
        if (item.key() == "background_cpu_ns") background_cpu_ = Ns(item.number().value_or(0));
    }
}

}  // namespace gctap

#include "evidence.hpp"

namespace diagnosis {

void Evidence::add(const Evidence& later) {
    const auto add_all = [&](auto... members) { ((this->*members).add(later.*members), ...); };
    using E = Evidence;
    add_all(&E::lost, &E::pauses, &E::pause_kinds, &E::phases, &E::allocators, &E::large_allocators,
            &E::explicit_callers, &E::direct_callers, &E::buffer_makers, &E::large_callers, &E::metadata_callers,
            &E::tools, &E::operations, &E::triggers, &E::slow_stops, &E::last_to_stop, &E::stalled, &E::held_off,
            &E::holders, &E::ordinary_marking, &E::goals, &E::tight_goals, &E::flow, &E::cards);
    const auto sum_all = [&](auto... members) { ((this->*members += later.*members), ...); };
    sum_all(&E::with_phases, &E::explicit_full_pauses, &E::pause_cpu, &E::cpu_wait, &E::known_blocked, &E::major_faults,
            &E::throttled, &E::futile_freed, &E::failed_evacuations, &E::missed, &E::soft_references_cleared,
            &E::reliefs);
    cpu = {cpu.period + later.cpu.period, cpu.gc + later.cpu.gc, cpu.mutators + later.cpu.mutators,
           later.cpu.processors ? later.cpu.processors : cpu.processors};
    accumulate(promoted, later.promoted);
    if (later.active) cover(*later.active);
    largest_object = std::max(largest_object, later.largest_object);
    if (later.longest && (!longest || later.longest->detail.stopped > longest->detail.stopped)) longest = later.longest;
}

}  // namespace diagnosis

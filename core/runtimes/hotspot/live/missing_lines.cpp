#include "runtimes/hotspot/live/missing_lines.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {
namespace {

constexpr int most_misses = 3;
/// The probe takes a moment to follow a new demand.
constexpr Ns least_wait = 500ms;

}  // namespace

void MissingLines::check(const Pause& pause, bool logged) {
    const Ns time = pause.work.to;
    const auto hook = [&]<Event E>(E /*event*/, bool given) { note(E::hook_name, demand_.wants<E>(), given, time); };
    const auto detail = [&](Detail which, bool given) { note(name_of(which), demand_.wants(which), given, time); };

    hook(Stop(), pause.stopped.has_value());
    detail(Detail::last_thread, pause.stopping.mean_idle.has_value());
    if (!collects_in_pauses(collector_)) {
        hook(CycleStart(), logged);
        hook(CycleEnd(), logged);
        return;
    }
    if (pause.kind != "young") return;
    detail(Detail::requester, pause.cycle.requester_tid.has_value());
    detail(Detail::phases, !pause.phases.empty());
    detail(Detail::pause_waits, pause.waits.cpu_wait.has_value());
    if (collector_ != Collector::g1) return;
    const auto has_cards = [](const CardWorker& worker) { return worker.cards().has_value(); };
    hook(CardCleaning(), std::ranges::any_of(pause.card_workers, has_cards));
    hook(CardRefinement(), pause.refinement.has_value());
    detail(Detail::remembered_set, pause.allocation.remembered_set().has_value());
}

void MissingLines::note(std::string_view name, bool wanted, bool given, Ns time) {
    const auto found = std::ranges::find(facts_, name, &Fact::name);
    Fact& fact = found != facts_.end() ? *found : facts_.emplace_back(Fact{name});
    fact.settled = fact.settled || given;
    if (fact.settled) return;
    if (fact.misses == 0) fact.first_miss = time;
    fact.misses = wanted ? fact.misses + 1 : 0;
    if (fact.misses >= most_misses && time - fact.first_miss >= least_wait) declare(fact, time);
}

void MissingLines::finish(Ns time) {
    for (Fact& fact : facts_) {
        if (!fact.settled && fact.misses > 0) declare(fact, time);
    }
}

void MissingLines::declare(Fact& fact, Ns time) {
    fact.settled = true;
    const std::string name(fact.name);
    sink_.publish(Unavailable(time).name(name).reason(
        "this JDK is newer than those tested, and the lines of its log that should give this have not come"));
}

}  // namespace gctap::hotspot

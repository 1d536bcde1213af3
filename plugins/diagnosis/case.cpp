#include "case.hpp"

#include "rules.hpp"

namespace diagnosis {

Case::Case(const Evidence& facts, const Memory& state, const Runtime& its_runtime, Ns end, bool alive)
    : evidence(facts), memory(state), runtime(its_runtime), now(end), runs_on(alive), unclaimed(facts.lost) {
    // In a log without times, or with a single pause, the pauses seem to be all of the time.
    const Cost stopped = facts.lost.total().stopped;
    const bool length_is_unknown =
        facts.cpu.period == Ns{} && ratio(stopped.wall, now - facts.from) > 0.995 && facts.pauses.count > 0;
    elapsed = length = length_is_unknown ? Ns{} : now - facts.from;
}

bool Case::reaches(Ns time, Harm harm) const { return time >= harm.total && ratio(time, elapsed) >= harm.share; }

bool Case::harms(const Cost& cost, Harm harm) const {
    if ((is_large(cost) && !only_waited_for_cpu()) || reaches(cost.work, harm)) return true;
    const double more = std::min(2 * harm.share, harm.share + 0.1);
    return cost.work >= harm.total && ratio(cost.wall, elapsed) >= more &&
           ratio(cost.work, evidence.pauses.work + evidence.cpu.mutators) >= more;
}

bool Case::is_large(const Cost& cost) const {
    const std::int64_t stops =
        evidence.pauses.count + evidence.lost[Cause::other_stops].stopped.count + evidence.lost.total().stalled.count;
    const Ns unless_few = stops < least_stops_for_share ? cost.longest_wall : Ns{};
    return cost.longest_wall >= large_stop || reaches(cost.wall - unless_few, large_harm);
}

bool Case::only_waited_for_cpu() const {
    const Cost& pauses = evidence.pauses;
    return evidence.cpu_wait > pauses.wall / 2 && pauses.work < pauses.wall / 3 &&
           ratio(pauses.work, elapsed) < large_harm.share / 2;
}

Ns Case::concurrent_cost(const Entry& entry) const {
    const double processors = std::max(1.0, evidence.cpu.processors.value_or(1));
    return std::min(entry.concurrent,
                    scaled(evidence.concurrent_cpu(entry.concurrent) + entry.stalled.wall, 1 / processors));
}

Cost Case::cost_of(const Entry& entry) const {
    Cost cost = entry.stopped;
    cost.wall += concurrent_cost(entry);
    cost.work += concurrent_cost(entry);
    return cost;
}

std::string Case::took(Ns time) const {
    return time_text(time) + (length > Ns{} ? " (" + percent_text(ratio(time, length)) + " of the time)" : "");
}

std::string Case::cost_text(const Entry& entry) const {
    std::string text = fmt::format("Their pauses took {}, at worst {}.", took(entry.stopped.wall),
                                   time_text(entry.stopped.longest_wall));
    if (const Ns beside = concurrent_cost(entry); beside >= 1ms)
        append(text, fmt::format("Concurrent work took the processors for {}.", took(beside)));
    return text;
}

Json Case::figures_of(const Entry& entry) {
    return Json()
        .add("collections", entry.cycles)
        .add("paused_ms", entry.stopped.wall)
        .add("longest_ms", entry.stopped.longest_wall);
}

bool Case::has_found(std::string_view name) const {
    return std::any_of(found.begin(), found.end(), [&](const Finding& each) { return each.name == name; });
}

}  // namespace diagnosis

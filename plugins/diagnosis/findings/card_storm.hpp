// The program stores references all over old objects, so that pauses scan very many cards.
#pragma once

#include "../rule.hpp"

namespace diagnosis {

inline Found find_card_storm(Case& c) {
    const Cost scans = c.unclaimed[Cause::cards].stopped;
    const CardWork& cards = c.evidence.cards;
    const Cost& refining = cards.refinement;
    const Cost cost{std::max(scans.count, refining.count), scans.wall + refining.wall, scans.work + refining.work};
    if (cost.count < 3 || !c.harms(cost, 0.04)) return {};
    c.claim({Cause::cards});
    Finding finding{.cost = cost.wall};
    if (cards.scans > 0) {
        finding.evidence = fmt::format("{} scanned {} cards each, on average.", counted(cards.scans, "collection"),
                                       cards.scanned / cards.scans);
        finding.figures.add("cards", cards.scanned);
    }
    if (scans.count > 0) append(finding.evidence, fmt::format("Scanning cards took {}.", c.took(scans.wall)));
    if (refining.count > 0) {
        append(finding.evidence,
               fmt::format("Refining {} cards between pauses took {}.", cards.refined, c.took(refining.wall)));
        finding.figures.add("refined_cards", cards.refined).add("refinement_ms", refining.wall);
    }
    finding.figures.add("scans_ms", scans.wall);
    finding.advice =
        "The program stores references all over old objects. Store fewer, keep the stores close together, or hold "
        "numbers in place of references.";
    return finding;
}

inline constexpr Rule card_storm{"card-storm", 50, CardCleaning::hook_name, nullptr, {}, find_card_storm};

}  // namespace diagnosis

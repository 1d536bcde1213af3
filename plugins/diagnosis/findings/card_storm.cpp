// The program stores references all over old objects, so that pauses scan very many cards.
#include "rules.hpp"

namespace diagnosis::card_storm {

Decision decide(const Case& c) {
    const Cost& scans = c.unclaimed[Cause::cards].stopped;
    const Cost& refining = c.evidence.cards.refinement;
    const Cost cost{std::max(scans.count, refining.count), scans.wall + refining.wall, scans.work + refining.work};
    if (cost.count < least_cycles || !c.harms(cost, harm)) return {};
    // A collector visits those cards again to update what it has moved, and books that under other phases.
    const bool is_most = scans.wall >= c.unclaimed[Cause::garbage].stopped.wall / 3 * 2;
    return is_most ? claim({Cause::cards, Cause::garbage}) : claim({Cause::cards});
}

Finding describe(const Case& c) {
    const Cost& scans = c.unclaimed[Cause::cards].stopped;
    const CardWork& cards = c.evidence.cards;
    const Cost& refining = cards.refinement;
    Finding finding{.cost = scans.wall + refining.wall};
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
        "The program stores references all over old objects, or keeps making very large arrays of them. Store fewer, "
        "keep the stores close together, or hold numbers in place of references.";
    if (c.runtime.traits.scans_whole_objects)
        append(finding.advice, "One store makes this collector scan all of an array, so smaller arrays help too.");
    return finding;
}

}  // namespace diagnosis::card_storm

#include "runtimes/hotspot/log/card_log.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot {

bool CardLog::read(std::string_view text) {
    const Row row = std::exchange(next_row_, Row::none);
    if (row != Row::none && text.find_first_not_of("0123456789.,- ") == std::string_view::npos) {
        read_row(text, row);
    } else if (eat(text, "Scan Heap Roots (ms):") || eat(text, "Optional Scan Heap Roots (ms):") ||
               eat(text, "Update RS (ms):") || eat(text, "Scan RS (ms):")) {
        // Before JDK 14, dirty cards and those of the remembered sets are scanned in a phase each.
        next_row_ = Row::times;
    } else if (eat(text, "Scanned Cards:")) {
        next_row_ = Row::cards;
    } else if (eat(text, "Visited cards ")) {
        remembered_set_ =
            remembered_set_.value_or(0) + std::clamp<std::int64_t>(eat_integer(text).value_or(0), 0, 1LL << 40);
    } else if (const bool by_mutators = eat(text, "Mutator refinement: ");
               by_mutators || eat(text, "Concurrent refinement: ")) {
        if (!refinement_) refinement_.emplace();
        const auto duration = eat_decimal(text, 1ms);
        const auto cards = integer_after(text, "refined: ");
        if (by_mutators) {
            refinement_->mutator_duration(duration).mutator_cards(cards);
        } else {
            refinement_->duration(duration).cards(cards);
        }
    } else if (refinement_ && eat(text, "Total refinement: ")) {
        refinement_->dirtied_cards(integer_after(text, "dirtied: "));
    } else {
        return read_sweep(text);
    }
    return true;
}

// From JDK 26 (JEP 522) G1's own threads sweep a second card table, any number of times between two pauses, and
// mutators never help.
bool CardLog::read_sweep(std::string_view text) {
    constexpr std::int64_t most_cards = 1LL << 40;
    const auto sum = [&](std::optional<std::int64_t> so_far, std::string_view label) {
        return std::min(
            so_far.value_or(0) + std::clamp<std::int64_t>(integer_after(text, label).value_or(0), 0, most_cards),
            most_cards);
    };
    const bool sweep = eat(text, "Refinement: sweep: ");
    // This line comes even if there was no need to sweep.
    const bool dirtying =
        !sweep && text.starts_with("Generate dirty cards rate: ") && contains(text, " dirtying time ");
    if (!sweep && !dirtying) return false;
    if (!refinement_) refinement_ = CardRefinement().cards(0).duration(Ns{});
    if (sweep) {
        const Ns duration = std::min<Ns>(eat_decimal(text, 1ms).value_or(Ns{}), 1000h);
        refinement_->duration(std::min<Ns>(refinement_->duration().value_or(Ns{}) + duration, 1000h));
        refinement_->cards(sum(refinement_->cards(), "refined: "));
    } else {
        refinement_->dirtied_cards(sum(refinement_->dirtied_cards(), ") dirtied "));
    }
    return true;
}

// One value for each worker, "-" if it was idle. A mixed pause can scan again for its optional regions.
void CardLog::read_row(std::string_view text, Row row) {
    for (std::int64_t id = 0; !(text = trimmed(text)).empty() && id < 4096; ++id) {
        std::string_view word = eat_until(text, ' ');
        const auto value = eat_decimal(word, row == Row::times ? Ns(1ms) : Ns(1));
        if (!value || *value > 1000h) continue;
        auto worker = std::find_if(workers_.begin(), workers_.end(), [&](auto& each) { return each.id() >= id; });
        if (worker == workers_.end() || worker->id() != id) worker = workers_.insert(worker, CardWorker().id(id));
        if (row == Row::times) {
            worker->duration(worker->duration().value_or(Ns{}) + *value);
        } else {
            worker->cards(worker->cards().value_or(0) + value->count());
        }
    }
}

void CardLog::move_to(Pause& pause) {
    pause.card_workers = std::exchange(workers_, {});
    pause.refinement = std::exchange(refinement_, std::nullopt);
    pause.allocation.remembered_set(std::exchange(remembered_set_, std::nullopt));
}

}  // namespace gctap::hotspot

#include "sizing.hpp"

#include <set>

#include "sizes.hpp"

namespace diagnosis {
namespace {

/// A recommended heap holds this much more than the most that may be alive.
constexpr double live_margin = 1.3;
constexpr std::int64_t least_heap = 16 * megabyte;
constexpr std::int64_t most_heap = megabyte << 24;
constexpr std::int64_t steps_of_recommendation = 4;
constexpr double least_collections = 3;
constexpr double many_collections = 100;
/// The live data is still growing if the second half of the run added this share of it.
constexpr double growing_share = 0.2;
constexpr std::int64_t least_growth = 4 * megabyte;

/// The round figures from `from` to `to`, of which each doubling has `steps`.
std::vector<std::int64_t> ladder(std::int64_t from, std::int64_t to, std::int64_t steps) {
    std::vector<std::int64_t> sizes;
    for (std::int64_t base = 4; base * megabyte <= std::min(to, most_heap); base *= 2) {
        for (std::int64_t step = 0; step < steps; ++step) {
            const std::int64_t size = (base + base * step / steps) * megabyte;
            if (size >= from && size <= to && (sizes.empty() || size > sizes.back())) sizes.push_back(size);
        }
    }
    return sizes;
}

struct Choice {
    std::int64_t size;
    std::optional<std::int64_t> in_vain_up_to;  // if no size meets the goal
};

/// The smallest safe size that meets the goal, or else the smallest that comes close to the best that any does.
std::optional<Choice> choose(const HeapModel& model, std::int64_t live, std::int64_t unseen, double goal) {
    const std::int64_t with_margin = scaled(Ns(live), live_margin).count() + unseen;
    const std::int64_t largest = std::max({4 * model.today(), 4 * with_margin, least_heap});
    const double most_concurrent = std::max(goal, model.measured().concurrent);
    std::vector<std::pair<std::int64_t, Prediction>> safe;
    for (const std::int64_t size : ladder(least_heap, largest, steps_of_recommendation)) {
        const auto cost = model.at(size, live);
        if (!cost || !model.holds(size, with_margin)) continue;
        if (cost->stopped <= goal && cost->concurrent <= most_concurrent) return Choice{size};
        safe.emplace_back(size, *cost);
    }
    for (const auto& [size, cost] : safe) {
        const auto& [largest_safe, best] = safe.back();
        const double slack = std::max(0.01, std::min(best.stopped / 4, 0.05 * (1 - best.stopped)));
        if (cost.stopped <= best.stopped + slack && cost.concurrent <= std::max(most_concurrent, best.concurrent))
            return Choice{size, largest_safe};
    }
    return std::nullopt;
}

/// A burst of live data can come and go between two collections. One that recurs is seen once there are many.
std::int64_t unseen_bytes(const Case& c, const HeapModel& model) {
    const double count = model.whole().local.count + c.memory.history.all_global().count;
    const double doubt = std::clamp((many_collections - count) / (0.7 * many_collections), 0.0, 1.0);
    return std::llround(std::min(doubt * model.whole().allocated / count / 2, 0x1p60));
}

/// Room for such a burst keeps a heap from shrinking far, but today's has held all that there were.
std::optional<Choice> choose_safely(const Case& c, const HeapModel& model, double goal) {
    auto choice = choose(model, model.live().most, 0, goal);
    const auto wary = choose(model, model.live().most, unseen_bytes(c, model), goal);
    if (choice && wary)
        choice->size = std::max(choice->size, std::min(wary->size, model.today() / megabyte * megabyte));
    return choice;
}

std::string first_sentence_of(const std::string& text) {
    const std::size_t end = text.find(". ");
    return end == std::string::npos ? text : text.substr(0, end + 1);
}

std::string refusal_by_findings(const Case& c, bool has_finished) {
    for (const Finding& finding : c.found) {
        // A program that got through its work needed what it kept.
        const bool is_bounded = has_finished && finding.name == "heap-growth" && !finding.has_no_end;
        for (const std::string_view name : {"heap-growth", "memory-growth", "metaspace-growth"}) {
            if (finding.name == name && !is_bounded)
                return fmt::format(
                    "It keeps growing, as a leak does, so no size may be enough; see the doctor's {}. {}", name,
                    first_sentence_of(finding.evidence));
        }
        if (finding.name == "soft-references")
            return "Softly reachable data fills whatever heap it gets, so the run does not show how much is needed.";
    }
    if (c.memory.exhausted)
        return "It ran out of memory, so the run does not show how much it needs. Run it with twice as much.";
    return "";
}

std::string refusal_by_model(const Case& c, const HeapModel& model, bool has_finished) {
    const HeapHistory& history = c.memory.history;
    if (c.evidence.pauses.count == 0) return "It does not show the pauses, so their cost at any size is unknown.";
    if (c.length == Ns{}) return "It does not show how much time passed between the collections.";
    if (const double count = model.whole().local.count + history.all_global().count; count < least_collections) {
        return fmt::format("{} cannot show what collecting costs. Trace it for longer, or in a smaller heap.",
                           counted(std::llround(count), "collection"));
    }
    if (!has_finished && c.length < 1s)
        return fmt::format("It covers only {}, which is too short to show what is needed.", time_text(c.length));
    const Growth growth = model.late_growth();
    if (has_finished || growth.bytes() < least_growth || fraction(growth.bytes(), growth.to_bytes) < growing_share)
        return "";
    const std::string rise = fmt::format("from {} to {} in the last {}", bytes_text(growth.from_bytes),
                                         bytes_text(growth.to_bytes), time_text(growth.during.length()));
    // A leak would have shown in the samples, so this may well be garbage that waits in the old generation.
    if (history.confirmations() == 0 && c.memory.sites.is_sampled()) return "";
    if (history.confirmations() > 1)
        return fmt::format("The live data is still growing, {}. Trace it until that levels off.", rise);
    return fmt::format(
        "What survives collections is still growing, {}, and too few global cycles have run to show whether that is "
        "garbage. Trace it for longer.",
        rise);
}

void describe_run(Sizing& sizing, const Case& c, const HeapModel& model) {
    const HeapHistory::Period& whole = model.whole();
    const Collections& global = c.memory.history.all_global();
    sizing.most_live_bytes = model.live().most;
    if (const auto exact = c.memory.history.most_exactly_alive())
        sizing.least_live_bytes = std::min(*exact, model.live().most);
    sizing.confirmations = c.memory.history.confirmations();
    sizing.today_bytes = model.today();
    // Only a collection shows what was allocated before it.
    if (const double seconds = in_seconds(c.memory.last_cycle - c.evidence.from); c.length > Ns{} && seconds > 0) {
        if (whole.allocated > 0) sizing.allocation_per_s = whole.allocated / seconds;
        if (whole.copied > 0) sizing.promotion_per_s = std::min(whole.promoted, whole.allocated) / seconds;
    }
    for (const auto& [kind, of_kind] : {std::pair{"young", whole.local}, {"global", global}}) {
        if (of_kind.count > 0)
            sizing.collections.push_back(
                {kind, std::llround(of_kind.count), scaled(of_kind.stopped, 1 / of_kind.count)});
    }
}

void recommend(Sizing& sizing, const HeapModel& model, const Choice& choice, double goal, bool has_finished) {
    sizing.in_vain_up_to = choice.in_vain_up_to;
    // Without a global cycle, nothing shows how much of the old generation is garbage.
    const bool is_confirmed = sizing.confirmations > 0;
    const std::int64_t hopeful_live = std::max(model.live().least, is_confirmed ? model.live().most / 10 * 7 : 0);
    if (const auto hopeful = choose(model, hopeful_live, 0, goal); hopeful && hopeful->size <= choice.size / 5 * 4)
        sizing.hopeful_bytes = hopeful->size;
    if (choice.size > model.today() && model.measured().stopped <= goal) {
        sizing.notes.emplace_back(
            is_confirmed ? "Today's size met the goal, but leaves little room above what the collector needs."
                         : "Today's size met the goal, but leaves little room if all that survived is alive.");
    }
    const Growth growth = model.late_growth();
    if (fraction(growth.bytes(), growth.to_bytes) >= growing_share && growth.bytes() >= least_growth) {
        sizing.notes.emplace_back(
            sizing.confirmations > 1
                ? "What it kept grew until it ended, so the size holds for this much work and no more."
                : "What survives collections rose to the end. That may be garbage, or data that the work needs, or a "
                  "leak, "
                  "so the size holds for this much work and no more. A global cycle late in a trace tells garbage "
                  "apart.");
    }
    if (!has_finished && sizing.duration < 1min)
        sizing.notes.push_back(
            fmt::format("It rests on only {}, and a service may need more later.", time_text(sizing.duration)));
    if (choice.size <= model.today() / 4)
        sizing.notes.emplace_back(
            "A burst between two collections cannot be seen, so try a size this far from today's before you rely on "
            "it.");
}

}  // namespace

const Size* Sizing::recommended() const {
    const auto found = std::ranges::find_if(sizes, &Size::is_recommended);
    return found != sizes.end() ? &*found : nullptr;
}

Sizing size_heap(const Case& c, const SizingRequest& request, bool has_finished) {
    Sizing sizing{.duration = c.length, .refusal = refusal_by_findings(c, has_finished)};
    if (c.memory.resident.most_outside_heap()) sizing.outside_heap_bytes = memory_outside_heap(c);
    if (!c.runtime.heap_layout(megabyte, 0)) {
        if (const auto peak = c.memory.resident.peak(); peak && sizing.refusal.empty())
            sizing.memory_limit_bytes = limit_for(*peak + c.memory.resident.charged_to_others());
        append(sizing.refusal, c.runtime.traits.why_no_heap_size);
        return sizing;
    }
    const auto model = HeapModel::of(c);
    sizing.today_bytes = c.runtime.heap_size_setting();
    if (model) describe_run(sizing, c, *model);
    if (sizing.refusal.empty()) {
        sizing.refusal =
            model ? refusal_by_model(c, *model, has_finished)
                  : "No collection has shown what the heap holds. Trace it for longer, or in a smaller heap.";
    }
    const auto choice = sizing.refusal.empty() ? choose_safely(c, *model, request.max_stopped) : std::nullopt;
    if (!choice && sizing.refusal.empty()) sizing.refusal = "No heap of a sensible size would keep up with it.";

    std::set<std::int64_t> listed;
    if (choice) {
        recommend(sizing, *model, *choice, request.max_stopped, has_finished);
        listed = {choice->size, model->today()};
    }
    if (choice || (request.from && request.to)) {
        const std::int64_t to = request.to.value_or(choice ? std::max(model->today(), 2 * choice->size) : 0);
        for (const std::int64_t size : ladder(request.from.value_or(least_heap), to, request.steps)) {
            const bool is_apart = choice && std::abs(size - model->today()) > size / 20;
            if (request.from || (is_apart && model->at(size))) listed.insert(size);
        }
    }
    for (const std::int64_t heap : listed) {
        Size& size = sizing.sizes.emplace_back(Size{heap, c.runtime.heap_settings(c, heap)});
        size.is_today = model && heap == model->today();
        size.is_recommended = choice && heap == choice->size;
        if (choice) size.cost = size.is_today ? model->measured() : model->at(heap);
        if (sizing.outside_heap_bytes) size.memory_limit_bytes = limit_for_heap(c, heap);
        if (size.is_recommended) sizing.memory_limit_bytes = size.memory_limit_bytes;
    }
    return sizing;
}

// A heap that was full, or that the collector could not keep up in, hides how much it needs, so it at least doubles.
std::int64_t roomier_heap(const Case& c) {
    constexpr double cost_left = 0.4;
    const auto model = HeapModel::of(c);
    const std::int64_t has = model ? model->today() : c.heap_limit();
    if (!model || c.memory.exhausted) return 2 * std::max({has, c.heap_limit(), c.memory.heap.most_left()});
    const auto cost_of = [](const Prediction& cost) { return cost.collecting + cost.concurrent; };
    // No heap takes away the cost of copying what stays, and a cost of a point is not worth more memory.
    const double least = cost_of(model->at(4 * has).value_or(Prediction()));
    const double wanted = std::max(cost_left * cost_of(model->measured()), least + std::max(least / 8, 0.01));
    for (const std::int64_t size : ladder(2 * has, 4 * has, steps_of_recommendation)) {
        const auto cost = model->at(size);
        if (cost && model->holds(size, 2 * model->live().most) && cost_of(*cost) <= wanted) return size;
    }
    return 4 * has;
}

}  // namespace diagnosis

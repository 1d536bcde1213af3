// Go's traits, and its remedies, which are environment variables.
#include "case.hpp"

namespace diagnosis {
namespace {

/// GOMEMLIMIT also covers the runtime's own tables, and whole stacks, of which as little as a quarter is scanned.
std::string limit_for_goal(std::int64_t goal, std::int64_t roots) {
    const std::int64_t megabytes = (goal / 8 * 9 + 4 * roots) / megabyte + 16;
    return fmt::format("{}MiB", (megabytes + 15) / 16 * 16);
}

class Go : public Runtime {
public:
    explicit Go(const ProcessStart& process)
        : Runtime(process, {.commits_on_demand = true, .sizes_heap_by_live_data = true}) {}

    std::optional<Layout> heap_layout(double size, double live) const override {
        return Layout{.old_room = size - live, .global_pause = 0, .global_concurrent = 1};
    }

    // Only the limit makes the heap one size. Near it, Go lets the heap pass it rather than collect all the time.
    Remedy heap_settings(const Case& c, std::int64_t size) const override {
        const std::int64_t limit = size / 16 * 17 + 2 * c.evidence.goals.mean_roots() + 10 * megabyte;
        return {.environment = {{"GOGC", "off"}, {"GOMEMLIMIT", fmt::format("{}MiB", limit / megabyte)}}};
    }

    // The goal is the live heap, plus GOGC percent of it and of the roots, and at least GOGC percent of 4 MB.
    void advise_room_above_live_data(Finding& finding, const Case& c) const override {
        const HeapGoals& goals = c.evidence.goals;
        const std::int64_t goal = goals.mean_goal();
        const std::int64_t live = std::max<std::int64_t>(goals.mean_live(), 1);
        const std::int64_t scanned = live + goals.mean_roots();
        const auto gogc_for = [&](std::int64_t size) {
            return 100 * std::min(fraction(size, 4 * megabyte), fraction(size - live, scanned));
        };
        if (goal == 0) return;
        // The trace rounds down to megabytes. Clearly below 100, it may be the limit that sets the goal.
        if (gogc_for(goal + megabyte) < 80) return advise_higher_heap_goal(finding, c, goals);
        // A higher value would be expensive if the live heap grew.
        constexpr double most_gogc = 800;
        const double gogc = std::min(std::round(gogc_for(std::max(2 * goal, 32 * megabyte)) / 50) * 50, most_gogc);
        if (gogc < 1.5 * gogc_for(goal)) return;
        finding.remedy.environment["GOGC"] = fixed(gogc, 0);
        const double size = std::max(static_cast<double>(live) + static_cast<double>(scanned + megabyte) * gogc / 100,
                                     gogc / 100 * 4 * megabyte);
        finding.remedy.text =
            fmt::format("GOGC={} raises the goal to about {}; if GOMEMLIMIT is set, it must allow that.",
                        fixed(gogc, 0), size_text(size));
        // The peak follows the largest live heap, and allocation goes on while a cycle marks.
        const double peak = 1.25 * size * std::max(1.0, fraction(c.memory.heap.most_live().value_or(0), live));
        finding.remedy.price = {static_cast<std::int64_t>(std::min(peak, 1e18)) - goal};
    }

    // The trace shows neither setting, and either can keep the goal this low. So the remedy sets both.
    void advise_higher_heap_goal(Finding& finding, const Case& c, const HeapGoals& goals) const override {
        const std::int64_t live = std::max(goals.mean_live(), c.memory.heap.live().value_or(0));
        const std::int64_t scanned = live + goals.mean_roots();
        // It takes twice the room above the live data to collect half as often.
        const std::int64_t hundreds = scanned >= 2 * (goals.mean_goal() - goals.mean_live()) ? 1 : 2;
        const std::int64_t goal = live + hundreds * scanned;
        finding.remedy.environment["GOGC"] = std::to_string(100 * hundreds);
        finding.remedy.environment["GOMEMLIMIT"] = limit_for_goal(goal, goals.mean_roots());
        finding.advice = "Either GOMEMLIMIT is too near what the program needs, or GOGC is low. " + finding.advice;
        finding.remedy.text = fmt::format("These settings raise the goal to about {}.", bytes_text(goal));
        finding.remedy.price = {goal / 8 * 9 - goals.mean_goal()};
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_go(const ProcessStart& process) {
    return runs(process, "Go") ? std::make_unique<Go>(process) : nullptr;
}

}  // namespace diagnosis

// Go's traits, and its remedies, which are environment variables.
#include "case.hpp"

namespace diagnosis {
namespace {

class Go : public Runtime {
public:
    explicit Go(const ProcessStart& process)
        : Runtime(process, {.commits_on_demand = true, .sizes_heap_by_live_data = true}) {}

    // The goal is the live heap plus GOGC percent of it, and at least GOGC percent of 4 MB.
    void advise_room_above_live_data(Finding& finding, const Case& c) const override {
        const std::int64_t goal = c.evidence.goals.mean_goal();
        const std::int64_t live = std::max<std::int64_t>(c.evidence.goals.mean_live(), 1);
        const auto gogc_for = [&](std::int64_t size) {
            return 100 * std::min(fraction(size, 4 * megabyte), fraction(size - live, live));
        };
        // A higher value would be expensive if the live heap grew.
        constexpr double most_gogc = 800;
        const double gogc = std::min(std::round(gogc_for(std::max(2 * goal, 32 * megabyte)) / 50) * 50, most_gogc);
        if (goal == 0 || gogc < 1.5 * gogc_for(goal)) return;
        finding.remedy.environment["GOGC"] = fixed(gogc, 0);
        const double size = std::max(static_cast<double>(live) * (1 + gogc / 100), gogc / 100 * 4 * megabyte);
        append(finding.advice, fmt::format("GOGC={} raises the goal to about {}, if GOMEMLIMIT allows that.",
                                           fixed(gogc, 0), size_text(size)));
    }

    // The trace shows neither setting, and either can keep the goal this low. So the remedy sets both.
    void advise_higher_heap_goal(Finding& finding, std::int64_t live) const override {
        // The limit also covers stacks and the runtime's own tables.
        const std::int64_t megabytes = live / megabyte * 9 / 4 + 16;
        finding.remedy.environment["GOGC"] = "100";
        finding.remedy.environment["GOMEMLIMIT"] = fmt::format("{}MiB", (megabytes + 15) / 16 * 16);
        finding.advice = "Either GOMEMLIMIT is too near the live data, or GOGC is low. " + finding.advice;
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_go(const ProcessStart& process) {
    return runs(process, "Go") ? std::make_unique<Go>(process) : nullptr;
}

}  // namespace diagnosis

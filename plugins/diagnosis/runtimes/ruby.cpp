// Ruby's traits, and its remedies, which are environment variables.
#include "case.hpp"

namespace diagnosis {
namespace {

class Ruby : public Runtime {
public:
    explicit Ruby(const ProcessStart& process)
        : Runtime(process, {.commits_on_demand = true, .sizes_heap_by_live_data = true, .collects_for_malloc = true}) {}

    // Ruby grows a heap in which too few slots are free, and that costs cycles too. So the heap also starts large.
    void advise_room_above_live_data(Finding& finding, const Case& c) const override {
        constexpr std::int64_t slot_bytes = 40;
        const std::int64_t has = c.memory.most_committed.value_or(0);
        const auto size = setup.affordable(std::max(3 * has, 32 * megabyte), has);
        if (has == 0 || !size)
            return append(finding.advice, "This process has no memory to spare, so allow it more first.");
        auto& variables = finding.remedy.environment;
        // From 3.3, each size pool has a variable of its own. Most objects are in the first.
        const bool by_pool = setup.version.major > 3 || setup.version.minor >= 3;
        const std::int64_t slots = (*size / 2 / slot_bytes / 100'000 + 1) * 100'000;
        variables[by_pool ? "RUBY_GC_HEAP_0_INIT_SLOTS" : "RUBY_GC_HEAP_INIT_SLOTS"] = std::to_string(slots);
        if (*size >= 3 * has && setup.chooser("RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO") != Chooser::user) {
            variables["RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO"] = "0.6";
            variables["RUBY_GC_HEAP_FREE_SLOTS_GOAL_RATIO"] = "0.75";
            variables["RUBY_GC_HEAP_FREE_SLOTS_MAX_RATIO"] = "0.9";
        }
        append(finding.advice, fmt::format("These settings let it take up to about {} in place of {}.",
                                           bytes_text(*size), bytes_text(has)));
    }

    // Young objects take whatever slots are free.
    void advise_larger_young(Finding& finding, const Case& c, std::int64_t /*eden*/) const override {
        advise_room_above_live_data(finding, c);
    }

    // Ruby starts a minor cycle after so many bytes from malloc, and makes it a major one after more.
    void advise_more_direct_memory(Finding& finding, const Case& /*c*/) const override {
        const auto limit = [&](const std::string& name, std::int64_t usual) {
            const std::int64_t set = std::max(setup.number(name).value_or(0), setup.number(name + "_MAX").value_or(0));
            return std::clamp(set, usual, megabyte << 20);
        };
        const std::int64_t minor = limit("RUBY_GC_MALLOC_LIMIT", 32 * megabyte);
        const std::int64_t major = limit("RUBY_GC_OLDMALLOC_LIMIT", 128 * megabyte);
        finding.advice = "Reuse large strings and arrays, or free them early with clear.";
        // Nothing tells how much the process holds from malloc, so its garbage gets at most a quarter of its memory.
        const std::int64_t factor = std::min<std::int64_t>(setup.memory_limit_bytes.value_or(8 * major) / 4 / major, 4);
        if (factor < 2) return;
        for (const auto& [name, size] :
             {std::pair{"RUBY_GC_MALLOC_LIMIT", minor}, {"RUBY_GC_OLDMALLOC_LIMIT", major}}) {
            for (const char* suffix : {"", "_MAX"})
                finding.remedy.environment[std::string(name) + suffix] = std::to_string(factor * size);
        }
        append(finding.advice,
               fmt::format("Higher limits make these collections rarer, and let up to {} of garbage wait.",
                           bytes_text(factor * major)));
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_ruby(const ProcessStart& process) {
    return runs(process, "Ruby") ? std::make_unique<Ruby>(process) : nullptr;
}

}  // namespace diagnosis

// Ruby's traits, and its remedies, which are environment variables.
#include <numeric>

#include "sizes.hpp"

namespace diagnosis {
namespace {

class Ruby : public Runtime {
public:
    explicit Ruby(const ProcessStart& process)
        : Runtime(process,
                  {.commits_on_demand = true,
                   .sizes_heap_by_live_data = true,
                   .collects_for_malloc = true,
                   .has_objects_in_malloc = true,
                   .why_no_heap_size = "Ruby has no largest heap size to set: its heap follows the live data."}) {}

    // The heap starts with three times the slots that it came to. Ruby's ratios of free slots are left alone: they
    // compound as the heap grows, so nothing bounds what they take.
    void advise_room_above_live_data(Finding& finding, const Case& c) const override {
        constexpr std::int64_t least_slot_bytes = 40;
        // Ruby's own limits bound what dead objects hold from malloc.
        constexpr std::int64_t most_malloc_garbage = 160 * megabyte;
        const std::int64_t has = c.memory.most_committed.value_or(0);
        const auto size = affordable(c, std::max(3 * has, 32 * megabyte), has);
        if (has == 0 || !size)
            return append(finding.advice, "This process has no memory to spare, so allow it more first.");
        const auto slots_in = [&](std::int64_t bytes, std::int64_t slot_bytes) {
            return std::to_string(std::llround(fraction(bytes, has) * fraction(*size, slot_bytes) / 10'000) * 10'000);
        };
        auto& variables = finding.remedy.environment;
        const auto version = std::pair(setup.version.major, setup.version.minor);
        if (version < std::pair(3, 2)) variables["RUBY_GC_HEAP_INIT_SLOTS"] = slots_in(has, least_slot_bytes);
        // From 3.3 each size of slot has a variable of its own. In 3.2 one sets them all, at a price that nothing
        // shows.
        const std::vector<std::int64_t>& pools = c.memory.context_regions;
        const std::int64_t pages = std::accumulate(pools.begin(), pools.end(), std::int64_t{0});
        for (std::size_t pool = 0;
             version > std::pair(3, 2) && pages > 0 && pool < std::min<std::size_t>(pools.size(), 5); ++pool) {
            if (pools[pool] >= pages / 50)
                variables[fmt::format("RUBY_GC_HEAP_{}_INIT_SLOTS", pool)] =
                    slots_in(has / pages * pools[pool], least_slot_bytes << pool);
        }
        const std::int64_t from_malloc = c.memory.resident.most_of(std::array{MemoryPart::malloc});
        const double more = fraction(*size - has, has);
        finding.remedy.text =
            fmt::format("With these, the heap starts at {}, where it came to {}.", bytes_text(*size), bytes_text(has));
        finding.remedy.price = {
            *size - has +
                std::min(from_malloc > 0 ? scaled(Ns(from_malloc), more).count() : INT64_MAX, most_malloc_garbage),
            scaled(c.evidence.pauses.longest_wall, 1 + more)};
    }

    // Young objects take whatever slots are free.
    void advise_larger_young(Finding& finding, const Case& c) const override {
        if (!c.leaks()) advise_room_above_live_data(finding, c);
    }

    // Ruby starts a minor cycle after so many bytes from malloc, and makes it a major one after more.
    void advise_more_direct_memory(Finding& finding, const Case& c) const override {
        const auto limit = [&](const std::string& name, std::int64_t usual) {
            const std::int64_t set = std::max(setup.number(name).value_or(0), setup.number(name + "_MAX").value_or(0));
            return std::clamp(set, usual, megabyte << 20);
        };
        const std::int64_t minor = limit("RUBY_GC_MALLOC_LIMIT", 32 * megabyte);
        const std::int64_t major = limit("RUBY_GC_OLDMALLOC_LIMIT", 128 * megabyte);
        finding.advice = "Reuse large strings and arrays, or free them early with clear.";
        // Its garbage gets at most a quarter of its memory.
        const std::int64_t factor = std::min<std::int64_t>(setup.memory_limit_bytes.value_or(8 * major) / 4 / major, 4);
        if (factor < 2) return;
        for (const auto& [name, size] :
             {std::pair{"RUBY_GC_MALLOC_LIMIT", minor}, {"RUBY_GC_OLDMALLOC_LIMIT", major}}) {
            for (const char* suffix : {"", "_MAX"})
                finding.remedy.environment[std::string(name) + suffix] = std::to_string(factor * size);
        }
        finding.remedy.text = "Higher limits make these collections rarer, and let more garbage wait.";
        finding.remedy.price = {factor * (minor + major),
                                scaled(c.evidence.pauses.longest_wall, static_cast<double>(factor))};
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_ruby(const ProcessStart& process) {
    return runs(process, "Ruby") ? std::make_unique<Ruby>(process) : nullptr;
}

}  // namespace diagnosis

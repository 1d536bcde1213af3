// The traits of .NET, and its remedies, which are environment variables.
#include <bit>

#include "sizes.hpp"
#include "sizing.hpp"

namespace diagnosis {
namespace {

/// Adds a size to the remedy, in whole megabytes, and returns it as text. The runtime reads hexadecimal.
std::string set_size(Remedy& remedy, const std::string& setting, std::int64_t bytes) {
    const std::int64_t size = std::max(bytes / megabyte * megabyte, megabyte);
    remedy.environment["DOTNET_" + setting] = fmt::format("{:#x}", size);
    return bytes_text(size);
}

class Dotnet : public Runtime {
public:
    explicit Dotnet(const ProcessStart& process)
        : Runtime(process,
                  {.frees_old_between_pauses = true, .commits_on_demand = true, .heap_size_is_only_a_limit = true}),
          is_server_(process.collector() == "Server GC") {}

    // A limit also bounds generation 0, to five eighths of an eighth of it. Generation 2 about doubles between cycles.
    std::optional<Layout> heap_layout(double size, double live) const override {
        // Each generation of each heap has regions that are only partly used.
        const double partly_used = (is_server_ ? 8 * std::min(setup.processors.value_or(2), 8.0) : 4) * megabyte;
        return Layout{size * 5 / 64, std::min(std::max(live, 16.0 * megabyte), 0.75 * size - live - partly_used), 0.7,
                      0};
    }

    Remedy heap_settings(const Case& /*c*/, std::int64_t size) const override {
        Remedy settings;
        set_size(settings, "GCHeapHardLimit", size);
        return settings;
    }

    void advise_larger_heap(Finding& finding, const Case& c) const override {
        const auto limit = c.memory.heap.limit();
        if (!limit) return Runtime::advise_larger_heap(finding, c);
        const auto size = larger_heap(finding, c, *limit, roomier_heap(c));
        if (!size) return;
        finding.remedy.text = fmt::format("Raise the heap's limit from {} to {}.", bytes_text(*limit),
                                          set_size(finding.remedy, "GCHeapHardLimit", *size));
        finding.remedy.price = price_of_heap(c, *size);
    }

    void advise_smaller_heap(Finding& finding, const Case& /*c*/, std::int64_t size) const override {
        set_size(finding.remedy, "GCHeapHardLimit", size);
        finding.remedy.text = "Collections then come more often.";
    }

    void advise_larger_young(Finding& finding, const Case& c) const override {
        const std::int64_t eden = c.evidence.flow.mean_eden();
        // Generation 0 must leave room for the rest of the heap.
        const std::int64_t room = setup.heap_max_bytes.value_or(largest_heap(c).value_or(8 * eden)) / 4;
        const std::int64_t size = std::min(std::max({4 * eden, 4 * bytes_in_flight(c), 32 * megabyte}), room);
        if (c.leaks()) return;
        if (is_server_) {
            return append(finding.advice, adapts_its_size()
                                              ? "DATAS sizes generation 0 by the live data, and without DATAS server "
                                                "GC takes several times the memory."
                                              : "Server GC sizes generation 0 by itself, within the heap's limit.");
        }
        if (size < 2 * eden) return append(finding.advice, "The heap has no room for one, so allow it more.");
        Remedy& remedy = finding.remedy;
        remedy.text = fmt::format("Raise generation 0 to {}.", set_size(remedy, "GCgen0size", size));
        if (setup.number("GCgen0MaxBudget") > 0) set_size(remedy, "GCgen0MaxBudget", size);
        // Generation 1 gets as much again before it is collected.
        remedy.price = {2 * size, longest_pause_with_larger_young(c, fraction(size, eden))};
    }

    // Objects that have not died yet move to generation 1, which does not count as promotion.
    void advise_room_for_garbage(Finding& finding, const Case& c) const override {
        if (c.evidence.flow.local_pauses > 0) advise_larger_young(finding, c);
    }

    // Only a collection of the whole heap frees large objects. From a megabyte, they are too expensive to copy.
    void advise_on_large_objects(Finding& finding, const Case& c, std::int64_t size) const override {
        append(finding.advice, "ArrayPool<T>.Shared keeps buffers for that.");
        if (size == 0 || size >= megabyte) return;
        const auto threshold = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size) + 1));
        finding.remedy.environment["DOTNET_GCLOHThreshold"] = fmt::format("{:#x}", threshold);
        finding.remedy.text = fmt::format("A threshold of {} makes these ordinary objects.", bytes_text(threshold));
        // They then fill generation 0, whose size follows the processor's cache unless it is set. Those that
        // survive are copied, into pages that are new at first, where today's pauses only sweep them.
        finding.remedy.price = {
            setup.number("GCgen0size").value_or(256 * megabyte) + c.memory.heap.most_live().value_or(0),
            3 * c.unclaimed[Cause::large_objects].stopped.longest_wall};
    }

    void advise_finding_leak(Finding& finding, const Case& /*c*/) const override {
        append(finding.advice, "Two runs of dotnet-gcdump, some time apart, show which types grow.");
    }

    void advise_cheaper_explicit_gc(Finding& finding, const Case& /*c*/) const override {
        append(finding.advice,
               "If it must stay, GC.Collect(2, GCCollectionMode.Optimized, blocking: false) stops the program least.");
    }

private:
    /// DATAS is on by default under server GC from .NET 9.
    bool adapts_its_size() const {
        return is_server_ && setup.number("GCDynamicAdaptationMode").value_or(setup.version.major >= 9 ? 1 : 0) != 0;
    }

    bool is_server_;
};

}  // namespace

std::unique_ptr<Runtime> recognise_dotnet(const ProcessStart& process) {
    return runs(process, ".NET") ? std::make_unique<Dotnet>(process) : nullptr;
}

}  // namespace diagnosis

// V8's traits, and its remedies, which are flags.
#include <bit>

#include "sizes.hpp"
#include "sizing.hpp"

namespace diagnosis {
namespace {

class V8 : public Runtime {
public:
    explicit V8(const ProcessStart& process)
        : Runtime(process, {.heap_size_is_only_a_limit = true,
                            .young_is_always_small = true,
                            .collects_for_malloc = true,
                            .has_live_dumps = true}) {}

    std::int64_t room_for_old(std::int64_t heap) const override {
        const std::int64_t old = setup.number("max-old-space-size").value_or(0);
        return old > 0 ? old : heap;
    }

    // A global cycle begins when the old space has grown by a factor that follows its limit, or halfway to that limit.
    std::optional<Layout> heap_layout(double size, double live) const override {
        const double factor = size >= 2048 * megabyte ? 4 : 1.3 + 0.7 * std::max(size / megabyte - 256, 0.0) / 1792;
        const double growth = std::max((factor - 1) * live, 8.0 * megabyte) + static_cast<double>(young_bytes()) / 3;
        return Layout{INFINITY, std::min(growth, (size - live) / 2), 0.2, 3};
    }

    std::optional<std::int64_t> heap_size_setting() const override {
        return setup.heap_max_bytes ? std::optional(room_for_old(*setup.heap_max_bytes)) : std::nullopt;
    }

    Remedy heap_settings(const Case& /*c*/, std::int64_t size) const override {
        return {{fmt::format("--max-old-space-size={}", size / megabyte)}};
    }

    const char* own_heap_setting(std::string_view thread) const override {
        return thread.starts_with("worker ") ? "its resourceLimits.maxOldGenerationSizeMb" : nullptr;
    }

    std::int64_t whole_heap(std::int64_t size) const override { return size + young_bytes(); }

    void advise_larger_heap(Finding& finding, const Case& c) const override {
        const auto limit = c.memory.heap.limit();
        if (!limit) return Runtime::advise_larger_heap(finding, c);
        const std::int64_t has = room_for_old(*limit);
        const auto size = larger_heap(finding, c, has, roomier_heap(c));
        // V8 sizes its heap by the live data, and takes no notice of a limit that is far away.
        if (!size || (c.memory.heap.most_live() < has / 3 && !c.memory.exhausted)) return;
        finding.remedy = heap_settings(c, (*size / megabyte + 15) / 16 * 16 * megabyte);
        finding.remedy.text = fmt::format("Raise the heap from {}: {}.", bytes_text(has), finding.remedy.flags[0]);
        finding.remedy.price = price_of_heap(c, whole_heap(*size));
    }

    void advise_smaller_heap(Finding& finding, const Case& c, std::int64_t size) const override {
        if (size < 2 * young_bytes()) return;
        finding.remedy = heap_settings(c, size - young_bytes());
        finding.remedy.text = fmt::format("With {}, collections come more often.", finding.remedy.flags[0]);
    }

    void advise_larger_young(Finding& finding, const Case& c) const override {
        const Flow& flow = c.evidence.flow;
        const std::int64_t has = std::max(std::min(young_bytes() / 3, 2 * flow.mean_eden()), flow.mean_eden());
        // If most objects are promoted, they live far longer than a collection. A space that they only just outlive
        // would copy them twice, and cost more.
        const bool most = fraction(flow.promoted, flow.allocated) >= 0.5;
        const std::int64_t wanted = std::max({4 * has, 4 * bytes_in_flight(c), most ? 16 * has : 0});
        const auto size = affordable(c, 3 * std::min(wanted, std::max(2 * has, 128 * megabyte)), 3 * has);
        if (!size || c.leaks()) return;
        const auto megabytes = static_cast<std::int64_t>(
            std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(*size / 3 / megabyte, 2))));
        finding.remedy.flags = {fmt::format("--min-semi-space-size={}", megabytes),
                                fmt::format("--max-semi-space-size={}", megabytes)};
        finding.remedy.text = "Set " + finding.remedy.flags[1] + ".";
        finding.remedy.price = {3 * megabytes * megabyte,
                                longest_pause_with_larger_young(c, fraction(megabytes * megabyte, flow.mean_eden()))};
    }

    void advise_room_for_garbage(Finding& finding, const Case& c) const override {
        if (c.evidence.flow.local_pauses > 0) advise_larger_young(finding, c);
    }

    bool makes_buffer(const AllocationSample& sample) const override {
        for (const StackFrame& frame : sample.stack()) {
            if (!frame.builtin()) break;
            const std::string_view name = frame.function();
            if (frame.file().ends_with("buffer") || name.ends_with("Buffer") || name.ends_with("8Array")) return true;
        }
        return false;
    }

private:
    /// V8 keeps three spaces of the size that it calls a semi-space.
    std::int64_t young_bytes() const { return 3 * setup.number("max-semi-space-size").value_or(16 * megabyte); }
};

}  // namespace

std::unique_ptr<Runtime> recognise_v8(const ProcessStart& process) {
    return runs(process, "V8") ? std::make_unique<V8>(process) : nullptr;
}

}  // namespace diagnosis

// V8's traits, and its remedies, which are flags.
#include <bit>

#include "case.hpp"

namespace diagnosis {
namespace {

class V8 : public Runtime {
public:
    explicit V8(const ProcessStart& process) : Runtime(process, {.young_is_always_small = true}) {}

    std::int64_t room_for_old(std::int64_t heap) const override {
        const std::int64_t old = setup.number("max-old-space-size").value_or(0);
        return old > 0 ? old : heap;
    }

    void advise_larger_heap(Finding& finding, const Case& c, std::int64_t wanted) const override {
        const auto limit = c.memory.heap.limit();
        if (!limit) return Runtime::advise_larger_heap(finding, c, wanted);
        const std::int64_t has = room_for_old(*limit);
        const auto size = larger_heap(finding, has, wanted);
        if (!size) return;
        finding.remedy.flags.push_back(fmt::format("--max-old-space-size={}", (*size / megabyte + 15) / 16 * 16));
        append(finding.advice,
               fmt::format("Raise the heap from {}: {}.", bytes_text(has), finding.remedy.flags.back()));
    }

    void advise_larger_young(Finding& finding, const Case& c, std::int64_t eden) const override {
        // V8 keeps three spaces of that size.
        const std::int64_t has = std::max(setup.number("max-semi-space-size").value_or(0), eden);
        // If most objects are promoted, they live far longer than a collection. A space that they only just outlive
        // would copy them twice, and cost more.
        const bool most = fraction(c.evidence.flow.promoted, c.evidence.flow.allocated) >= 0.5;
        const std::int64_t wanted = std::max(4 * has, most ? std::min(16 * has, 128 * megabyte) : 0);
        const auto size = setup.affordable(3 * wanted, 3 * has);
        if (!size) return;
        const auto megabytes =
            std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(*size / 3 / megabyte, 2)));
        finding.remedy.flags = {fmt::format("--min-semi-space-size={}", megabytes),
                                fmt::format("--max-semi-space-size={}", megabytes)};
        append(finding.advice, "Set " + finding.remedy.flags[1] + ".");
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_v8(const ProcessStart& process) {
    return runs(process, "V8") ? std::make_unique<V8>(process) : nullptr;
}

}  // namespace diagnosis

// CPython's traits, and its remedies, which are calls.
#include "case.hpp"

namespace diagnosis {
namespace {

class CPython : public Runtime {
public:
    explicit CPython(const ProcessStart& process)
        : Runtime(process,
                  {.has_objects_in_malloc = true,
                   .counts_references = true,
                   .has_live_dumps = true,
                   .can_sample_malloc = true,
                   .why_no_heap_size =
                       "CPython has no heap size to set: it frees most objects at once, and takes what it needs."}) {}

    // Dead cycles wait for longer by the same factor, so it is only as large as the garbage that was seen allows.
    void advise_fewer_futile_collections(Finding& finding, const Case& c) const override {
        constexpr std::int64_t bytes_of_small_object = 200;
        constexpr double least_factor = 5;
        finding.advice = "If the data is loaded once, gc.freeze() after that takes it out of every later collection.";
        const Freed& freed = c.memory.freed;
        const std::int64_t threshold = setup.number("threshold0").value_or(0);
        if (threshold <= 0 || threshold >= 100'000'000 || !freed.malloc_bytes || freed.collections == 0) return;

        const std::int64_t garbage = *freed.malloc_bytes + bytes_of_small_object * freed.objects;
        // Garbage that has reached an older generation waits for ten times as many collections.
        const double waiting =
            std::max(static_cast<double>(freed.most_at_once), 10 * fraction(garbage, freed.collections));
        const auto allowed = static_cast<double>(std::max(32 * megabyte, c.memory.resident.peak().value_or(0) / 4));
        double factor = std::max(10.0, fraction(100'000, threshold));
        const bool all_may_wait = !c.runs_on && static_cast<double>(garbage) <= allowed;
        if (!all_may_wait && waiting * factor > allowed) factor = allowed / waiting;
        if (factor < least_factor) {
            return append(finding.advice,
                          fmt::format("Do not raise the thresholds: collections free {} of dead cycles, which "
                                      "would then pile up.",
                                      bytes_text(garbage)));
        }
        const auto raised = static_cast<std::int64_t>(std::round(factor * static_cast<double>(threshold) / 100)) * 100;
        finding.remedy.code = fmt::format("gc.set_threshold({})", std::max<std::int64_t>(raised, 100));
        finding.remedy.text = fmt::format("{} {} makes collections rarer.", finding.remedy.code,
                                          setup.chooser("threshold0") == Chooser::user
                                              ? fmt::format("in place of the program's own {}", threshold)
                                              : "at start-up");
        // A young collection then has as many objects as a full one, and they are not yet in order.
        finding.remedy.price = {
            static_cast<std::int64_t>(std::min(waiting * factor, c.runs_on ? allowed : static_cast<double>(garbage))),
            c.evidence.pauses.longest_wall / 2 * 3};
    }

    void advise_cheaper_explicit_gc(Finding& finding, const Case& /*c*/) const override {
        append(finding.advice, "If it must stay, gc.freeze() after start-up leaves it less to look at.");
    }

    void advise_on_growing_part(Finding& finding, MemoryPart part) const override {
        if (part == MemoryPart::heap || part == MemoryPart::malloc)
            append(finding.advice, "If gc.collect() frees it, it is dead cycles that wait for a collection.");
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_cpython(const ProcessStart& process) {
    return runs(process, "CPython") ? std::make_unique<CPython>(process) : nullptr;
}

}  // namespace diagnosis

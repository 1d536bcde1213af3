// The traits of OpenJ9's policies, and its remedies where they are not those of every JVM.
#include "jvm.hpp"

namespace diagnosis {
namespace {

Traits traits_of(const ProcessStart& process) {
    const bool balanced = runs(process, "balanced");
    return {.concurrent_cycle = balanced ? ConcurrentCycle::only_marks : ConcurrentCycle::frees,
            .can_fail_to_evacuate = balanced || runs(process, "gencon"),
            .scans_whole_objects = true,
            .log_hides_direct_memory = true,
            // That takes an option of the JVM's, which the probe names.
            .can_sample_allocations = false};
}

class OpenJ9 : public Jvm {
public:
    explicit OpenJ9(const ProcessStart& process)
        : Jvm(process, traits_of(process)),
          is_gencon_(runs(process, "gencon")),
          is_balanced_(runs(process, "balanced")),
          stops_for_all_(runs(process, "optthruput")) {
        // The remedies of every JVM know these sizes by HotSpot's names.
        std::vector<GcSetting> sizes;
        for (const auto& [own, common] :
             {std::pair{"Xms", "InitialHeapSize"}, {"Xmns", "NewSize"}, {"Xmnx", "MaxNewSize"}}) {
            if (const auto size = setup.number(own))
                sizes.push_back(GcSetting().name(common).number(size).chosen_by(setup.chooser(own)));
        }
        setup.add(ProcessStart().settings(sizes).settings());
    }

    std::int64_t room_for_old(std::int64_t heap) const override {
        if (!is_gencon_) return heap;
        const std::int64_t nursery = setup.number("Xmnx").value_or(0);
        return heap - (nursery > 0 && nursery < heap ? nursery : heap / 4);
    }

    std::optional<Layout> heap_layout(double size, double live) const override {
        if (is_gencon_) return Jvm::heap_layout(size, live);
        const double free = size - live;
        if (is_balanced_) return Layout{std::min(size * young_share().value_or(0.5), free / 2), free / 2, 0.3, 1};
        // The other policies have one space, which each cycle collects whole.
        return stops_for_all_ ? Layout{free, free} : Layout{free, 0.9 * size - live, 0.5, 1, true};
    }

    const char* class_memory_name(const Memory& /*memory*/) const override { return "Memory for classes"; }

    void advise_on_large_objects(Finding& finding, const Case& c, std::int64_t /*size*/) const override {
        advise_room_for_garbage(finding, c);
    }

    // The longest pause in a larger heap has been three times what the run foretold, so no size is offered.
    void advise_room_to_evacuate(Finding& finding, const Case& /*c*/) const override {
        append(finding.advice,
               "Keep less alive at one time. A larger -Xmx helps too, but can make some pauses several times as long.");
    }

    void advise_concurrent_collector(Finding& finding) const override {
        if (stops_for_all_) append(finding.advice, "-Xgcpolicy:gencon would do most of that work beside the program.");
    }

    void advise_shorter_critical_sections(Finding& finding) const override {
        finding.advice =
            "Hand native code, such as a Deflater or an Inflater, smaller pieces of its array, or a direct buffer. "
            "-Xgcpolicy:balanced collects during such sections.";
    }

    void advise_gc_threads_within_quota(Finding& finding) const override {
        append(finding.advice, "Keep -Xgcthreads within the quota.");
    }

    void advise_heap_on_several_nodes(Finding& finding) const override {
        if (!is_balanced_) return;
        finding.advice =
            "Balanced takes regions from another node when a thread's own has none left. Raise -Xmx, or spread the "
            "threads that allocate most over the nodes.";
    }

private:
    void advise_on_library_calls(Finding& finding, const Case& c) const override {
        advise_ignoring_calls(finding, c, "-Xdisableexplicitgc");
    }

    bool is_gencon_;
    bool is_balanced_;
    bool stops_for_all_;
};

}  // namespace

std::unique_ptr<Runtime> recognise_openj9(const ProcessStart& process) {
    return runs(process, "OpenJ9") ? std::make_unique<OpenJ9>(process) : nullptr;
}

}  // namespace diagnosis

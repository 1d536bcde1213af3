#pragma once

#include <algorithm>

#include "runtimes/shared/stack_adapter.h"
#include "system/clock.h"

namespace gctap {

/// For an interpreter whose pauses are too short to publish whole events in. Its probe sends one small record at each
/// edge of a pause, with at least a `time`, a `cycle`, and the totals `gc_cpu` and `process_cpu`.
class EdgeAdapter : public StackAdapter {
public:
    explicit EdgeAdapter(const Context& context) : StackAdapter(context.sink), demand_(context.demand) {}

    bool poll() override {
        latest_ = monotonic_now() + 1min;
        return false;
    }

    void finish(Ns now) override {
        abandon(now);
        StackAdapter::finish(now);
    }

protected:
    /// Ends the open cycle, if there is one, as its last record will not come.
    virtual void abandon(Ns time) = 0;

    /// By default, the limit leaves room to add a few such figures up.
    static bool within(std::int64_t value, std::int64_t limit = std::int64_t{1} << 58) {
        return value >= 0 && value < limit;
    }

    bool is_plausible_edge(const auto& record) const {
        return within(record.time, latest_.count()) && within(record.cycle) && within(record.gc_cpu) &&
               within(record.process_cpu);
    }

    void publish_wanted(const Event auto& event) {
        if (demand_.wants_hook(event.hook)) on_event(event.raw.event);
    }

    /// Gives the pause its CPU time and publishes the totals, if the probe has read them.
    void account_cpu(PauseEnd& pause, const auto& start, const auto& stop) {
        if (stop.process_cpu == 0) return;
        pause.gc_cpu(Ns(std::max<std::int64_t>(0, stop.gc_cpu - start.gc_cpu)));
        const Ns mutators(std::max<std::int64_t>(0, stop.process_cpu - stop.gc_cpu));
        sink_.publish(CpuSample(pause.time()).gc_cpu(Ns(stop.gc_cpu)).mutator_cpu(mutators));
    }

    /// Adds a block of the heap, unless no block can have that address. `space` must outlive the list.
    static void add_region(std::vector<Region>& regions, std::int64_t address, std::int64_t bytes, const char* space) {
        if (address <= 0 || address >= std::int64_t{1} << 60) return;
        regions.emplace_back().address(address).size_bytes(bytes).space(space).committed(true).for_mutators(true);
    }

    /// Whether a file lies in /lib/NAME or /lib64/NAME, and in none of the folders of installed packages.
    static bool is_standard_library(std::string_view file, const std::string& name,
                                    std::initializer_list<std::string_view> package_folders) {
        return (contains(file, "/lib/" + name) || contains(file, "/lib64/" + name)) &&
               std::ranges::none_of(package_folders, [&](std::string_view folder) { return contains(file, folder); });
    }

    const Demand& demand_;

private:
    Ns latest_{};  ///< that a record's time can be
};

}  // namespace gctap

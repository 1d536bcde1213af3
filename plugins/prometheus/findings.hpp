// What the doctor would say of one process now, from the evidence that is cheap enough to leave on.
#pragma once

#include "diagnosis/examination.hpp"

namespace exporter {

using namespace gctap;

/// What costs time is judged once in each period, on that period alone, so that it goes away when the trouble does.
/// What can end the process is judged on the whole run, at the first tick after any news of its memory.
class Findings {
public:
    Findings(const ProcessStart& start, Ns period)
        : examination_(std::make_unique<diagnosis::Examination>(start, diagnosis::Depth::cheap)),
          period_(period),
          period_began_(start.time()) {}

    void add(const Event auto& event) {
        if constexpr (requires { examination_->add(event); }) examination_->add(event);
        note(event);
    }

    /// Each is true if it is fatal.
    std::map<std::string_view, bool> current() const {
        std::map<std::string_view, bool> all = lasting_;
        all.insert(recent_.begin(), recent_.end());
        return all;
    }

private:
    using Found = std::map<std::string_view, bool>;

    static bool lasts(const diagnosis::Finding& finding) { return finding.fatal || finding.has_no_end; }

    static Found pick(const diagnosis::Verdict& verdict, std::optional<bool> lasting) {
        Found found;
        for (const diagnosis::Finding& finding : verdict.findings) {
            if (!lasting || lasts(finding) == *lasting) found[finding.name] = finding.fatal;
        }
        return found;
    }

    void note(const Event auto& /*event*/) {}
    void note(const CycleEnd& /*cycle*/) { memory_is_unjudged_ = true; }
    void note(const OutOfMemory& /*event*/) { memory_is_unjudged_ = true; }
    void note(const ResidentMemory& memory) { memory_is_unjudged_ = memory_is_unjudged_ || !memory.parts().empty(); }

    void note(const Tick& tick) {
        const bool period_is_over = tick.time() - period_began_ >= period_;
        if (std::exchange(memory_is_unjudged_, false) || period_is_over)
            lasting_ = pick(examination_->so_far(tick.time()), true);
        if (!period_is_over) return;
        period_began_ = tick.time();
        recent_ = pick(examination_->end_interval(tick.time()), false);
    }

    void note(const ProcessEnd& end) {
        lasting_ = pick(std::exchange(examination_, nullptr)->finish(end), std::nullopt);
        recent_.clear();
    }

    std::unique_ptr<diagnosis::Examination> examination_;  // null once the process has ended
    Ns period_;
    Ns period_began_;
    bool memory_is_unjudged_ = false;
    Found lasting_;
    Found recent_;
};

}  // namespace exporter

// The last lines of a run of several processes: their sum, and the worst of them.
#pragma once

#include "forms.hpp"

namespace summary {

class Total {
public:
    void add(const ProcessStart& process, const Account& account, Ns now) {
        const Tally& tally = account.whole();
        ++processes_;
        pauses_.merge(tally.pauses);
        stopped_ += tally.stopped;
        knows_pauses_ = knows_pauses_ && account.knows_pauses();
        knows_stopped_ = knows_stopped_ && account.knows_stopped();
        if (tally.stopped <= worst_.stopped) return;
        worst_ = {tally.stopped, now - tally.from, process_text(process), std::string(process.title()), process.pid()};
    }

    /// A sum that would leave some process out is not given.
    void write(const Output& out) const {
        if (processes_ < 2) return;
        const bool has_worst = knows_pauses_ && worst_.stopped > Ns{};
        if (out.json()) {
            Json json = out.record("total").add("processes", processes_);
            if (knows_pauses_) json.add("pauses", durations_json(pauses_));
            if (knows_stopped_) json.add("stopped_ms", stopped_);
            if (has_worst) json.add("worst", Json().add("pid", worst_.pid).add("title", worst_.title));
            return out.write(json);
        }
        std::string text = fmt::format("summary: {} processes in all\n", processes_);
        if (knows_pauses_) text += "  Pauses         " + durations_text(pauses_) + '\n';
        if (knows_stopped_) text += "  Stopped        " + ms(stopped_) + " ms\n";
        if (has_worst) {
            text += fmt::format("  Worst          {}: {} for {} ms, {:.2f}% of its time\n", worst_.name,
                                knows_stopped_ ? "stopped" : "paused", ms(worst_.stopped),
                                100 * ratio(worst_.stopped, worst_.watched));
        }
        out.write(text);
    }

private:
    struct Worst {
        Ns stopped{};
        Ns watched{};
        std::string name;
        std::string title;
        std::optional<std::int64_t> pid;
    };

    std::int64_t processes_ = 0;
    Histogram pauses_;
    Ns stopped_{};
    bool knows_pauses_ = true;
    bool knows_stopped_ = true;
    Worst worst_;
};

}  // namespace summary

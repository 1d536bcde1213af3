#include <gctap/plugin.hpp>

#include "page.hpp"
#include "process_report.hpp"

namespace report {

class Report {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr auto extension = "html";
    static constexpr auto output_kind = GCTAP_OUTPUT_DOCUMENT;
    static constexpr auto points =
        Option{"points", 4000, "The most stops that the timeline shows; beyond, the longest of each slice of time"}
            .between(100, 1'000'000);

    explicit Report(Host& host) : out_(host.output()), points_(host.get(points)), depth_(ask_for_evidence(host)) {
        if (depth_ == Depth::cheap) host.ignore<NumaPlacement>();
    }

    void on(const ProcessStart& start) { running_.try_emplace(start.id(), start, depth_, points_); }
    void on(const Examined auto& event) { add(event); }
    void on(const NumaPlacement& event) { add(event); }
    void on(const Tick& event) { add(event); }

    void on(const ProcessEnd& end) {
        auto ended = running_.extract(end.process().id());
        Finished finished = ended.mapped().finish(out_.record("report", end), end);
        if (out_.json()) return out_.write(finished.record);
        ++processes_;
        const auto at = std::upper_bound(finished_.begin(), finished_.end(), finished,
                                         [](const Finished& a, const Finished& b) { return weight(a) > weight(b); });
        finished_.insert(at, std::move(finished));
        if (finished_.size() > most_in_a_page) finished_[most_in_a_page].record = {};
        if (finished_.size() > most_in_the_index) finished_.pop_back();
    }

    void on(const OutputClose& close) {
        if (!close.last() || finished_.empty()) return;
        std::vector<Json> reports;
        std::vector<Json> others;
        for (const Finished& each : finished_) {
            (each.record.empty() ? others : reports).push_back(each.record.empty() ? each.entry : each.record);
        }
        out_.write(page_with(Json().add("processes", processes_).add("reports", reports).add("others", others).str()));
        if (processes_ > 1) return;
        // If other processes have pages of their own, the host copies this to the end of each.
        out_.write(R"(<script type="application/json" data-gctap-entry=")" + std::to_string(weight(finished_[0])) +
                   "\">" + finished_[0].entry.str() + "</script>\n");
    }

private:
    /// Processes share a page only when they share stdout or stderr.
    static constexpr std::size_t most_in_a_page = 4;
    static constexpr std::size_t most_in_the_index = 200;

    /// Processes with a fatal finding come first, then those with any, and then those that were stopped longest.
    static std::int64_t weight(const Finished& process) {
        constexpr std::int64_t for_findings = std::int64_t{1} << 60;
        return std::clamp<std::int64_t>(process.stopped.count(), 0, for_findings - 1) +
               for_findings * (process.has_fatal_finding ? 2
                               : process.has_findings    ? 1
                                                         : 0);
    }

    void add(const Event auto& event) { running_.at(event.process().id()).add(event); }

    Output out_;
    std::size_t points_;
    Depth depth_;
    std::map<std::int64_t, ProcessReport> running_;
    std::vector<Finished> finished_;  // heaviest first
    std::int64_t processes_ = 0;
};

}  // namespace report

GCTAP_PLUGIN(report::Report, "report", PLUGIN_VERSION, "One HTML page with findings, a timeline and charts",
             report::Report::points, diagnosis::evidence_option)

#include <gctap/plugin.hpp>

#include "dossier.hpp"

namespace report {

/// Its length is given, as a compiler may refuse to count so far.
constexpr char page_text[] =
#include "page.inc"
    ;
constexpr std::string_view page(page_text, sizeof page_text - 1);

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

    void on(const ProcessStart& start) { dossiers_.try_emplace(start.id(), start, depth_, points_); }
    void on(const Unavailable& event) { add(event); }
    void on(const PauseStart& event) { add(event); }
    void on(const PauseEnd& event) { add(event); }
    void on(const CycleEnd& event) { add(event); }
    void on(const Stop& event) { add(event); }
    void on(const Stall& event) { add(event); }
    void on(const Threads& event) { add(event); }
    void on(const CardCleaning& event) { add(event); }
    void on(const CardRefinement& event) { add(event); }
    void on(const AllocContexts& event) { add(event); }
    void on(const NumaPlacement& event) { add(event); }
    void on(const CpuSample& event) { add(event); }
    void on(const AllocationSample& event) { add(event); }
    void on(const Survivors& event) { add(event); }
    void on(const MemoryUse& event) { add(event); }
    void on(const OutOfMemory& event) { add(event); }
    void on(const Lost& event) { add(event); }

    void on(const ProcessEnd& end) {
        auto ended = dossiers_.extract(end.process().id());
        const Json record = ended.mapped().finish(out_.record("report", end), end);
        if (out_.json()) return out_.write(record);
        ++processes_;
        finished_.emplace(ended.mapped().stopped(), record);
        if (finished_.size() > most_in_a_page) finished_.erase(std::prev(finished_.end()));
    }

    void on(const OutputClose& close) {
        if (!close.last() || finished_.empty()) return;
        std::vector<Json> reports;
        for (auto& [stopped, record] : finished_) reports.push_back(std::move(record));
        constexpr std::string_view mark = "GCTAP_DATA";
        const std::string data = Json().add("processes", processes_).add("reports", reports).str();
        out_.write(std::string(page).replace(page.find(mark), mark.size(), data));
    }

private:
    /// Processes share a page only when they share stdout or stderr.
    static constexpr std::size_t most_in_a_page = 4;

    void add(const Event auto& event) { dossiers_.at(event.process().id()).add(event); }

    Output out_;
    std::size_t points_;
    Depth depth_;
    std::map<std::int64_t, Dossier> dossiers_;
    std::multimap<Ns, Json, std::greater<>> finished_;  // by stopped time
    std::int64_t processes_ = 0;
};

}  // namespace report

GCTAP_PLUGIN(report::Report, "report", PLUGIN_VERSION, "One HTML page with findings, a timeline and charts",
             report::Report::points, diagnosis::evidence_option)

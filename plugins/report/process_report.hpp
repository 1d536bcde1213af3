// All that the report says of one process, in bounded memory.
#pragma once

#include "analysis/account_words.hpp"
#include "diagnosis/examination.hpp"
#include "diagnosis/sizing_words.hpp"
#include "memory.hpp"
#include "profiles.hpp"
#include "resident.hpp"
#include "stops.hpp"

namespace report {

using namespace diagnosis;
using namespace std::chrono_literals;

struct Finished {
    Json record;
    Json entry;  // for the index of the run's processes
    bool has_findings = false;
    bool has_fatal_finding = false;
    Ns stopped{};
};

class ProcessReport {
public:
    ProcessReport(const ProcessStart& start, Depth depth, std::size_t points)
        : examination_(start, depth),
          account_(start),
          zones_(start),
          all_({1ms, 2ms, 5ms, 10ms, 20ms, 50ms, 100ms, 200ms, 500ms, 1s, 2s, 5s, 10s, 30s, 100s}, start.time()),
          work_(all_),
          stops_(points),
          stalls_(points / 4),
          local_cycles_(points / 4),
          global_cycles_(points / 4),
          heap_(points / 2),
          cpu_(points / 4),
          memory_(points / 8),
          resident_(points / 8) {}

    void add(const Event auto& event) {
        if constexpr (requires { examination_.add(event); }) examination_.add(event);
        if constexpr (requires { account_.add(event); }) account_.add(event);
        if constexpr (requires { resident_.add(event); }) resident_.add(event);
        if constexpr (requires { stops_.add(event); }) stops_.add(event);
        if constexpr (requires { memory_.add(event); }) memory_.add(event);
        if constexpr (requires { profiles_.add(event); }) profiles_.add(event);
        zones_.add(event);
        note(event);
    }

    Finished finish(Json json, const ProcessEnd& end) {
        const Verdict verdict = examination_.finish(end);
        zones_.add(end);
        add_process(json.add("id", end.process().id()), end.process());
        add_totals(json.add("ending", ending_text(end)), end.time());
        json.add("findings", findings(verdict, end.process())).add("ledger", json_of(verdict.ledger));
        json.add_texts("checked", verdict.checked);
        json.add("not_looked_for", gaps()).add("unavailable", unavailable_).add("phases", phases());
        json.add("percentiles", percentiles()).add("mmu", mmu(end.time()));
        const Shares& threads = examination_.whole().allocators.threads;
        json.add("allocators", allocators(threads.top(10))).add("allocator_pools", allocators(threads.top_pools(10)));
        json.add("cards", cards()).add("nodes", nodes_);
        json.add("words", words(verdict, end)).add("sizing", sizing(verdict, end));
        add_timeline(json, end.process());
        profiles_.write(json);
        return {json, index_entry(end, verdict), !verdict.findings.empty(),
                std::ranges::any_of(verdict.findings, &Finding::fatal), account_.whole().stopped};
    }

private:
    /// Over less, a share of the processors is mostly noise.
    static constexpr Ns shortest_period = 100ms;
    static constexpr std::size_t most_workers = 1024;

    struct Worker {
        std::optional<std::int64_t> cards;
        std::optional<Ns> time;
    };

    void note(const Event auto& /*event*/) {}
    void note(const Stop& stop) { all_.add(standstill_of(stop)); }

    void note(const Stall& stall) {
        stalls_.add({stall.time(), stall.duration(), std::string(stall.kind()), std::string(stall.thread())});
    }

    void note(const Unavailable& event) {
        unavailable_.push_back(Json().add("name", event.name()).add("reason", event.reason()));
    }

    void note(const PauseEnd& pause) {
        all_.add(standstill_of(pause));
        work_.add(work_of(pause));
        if (collects(pause)) note_heap(pause);
    }

    void note(const CycleEnd& cycle) {
        (cycle.scope() == Scope::global ? global_cycles_ : local_cycles_)
            .add({cycle.time(), cycle.duration(), cycle.cycle(), cycle.scope(), cycle.concurrent(),
                  std::string(cycle.kind())});
        if (cycle.outcome() != Outcome::abandoned && cycle.cycle() != collected_cycle_) note_heap(cycle);
    }

    void note(const CpuSample& sample) {
        period_.add(sample);
        const CpuUse use = period_.use();
        if (use.period < shortest_period) return;
        if (use.processors) cpu_.add({sample.time() - use.period, use});
        period_ = {};
        period_.add(CpuSample(sample).processors(use.processors));
    }

    void note(const CardCleaning& event) {
        ++card_cycles_;
        cards_ += event.cards().value_or(0);
        cards_counted_ = event.counted();
        for (const CardWorker& each : event.workers()) {
            if (workers_.size() >= most_workers && !workers_.contains(each.id())) continue;
            Worker& worker = workers_[each.id()];
            if (const auto cards = each.cards()) worker.cards = worker.cards.value_or(0) + *cards;
            if (const auto time = each.duration()) worker.time = worker.time.value_or(Ns{}) + *time;
        }
    }

    void note(const NumaPlacement& placement) {
        nodes_.clear();
        for (const Node& node : placement.nodes()) {
            Json& json = nodes_.emplace_back().add("node", node.node()).add("regions", node.regions());
            json.add("committed", node.committed()).add("free", node.free()).add("unknown", node.unknown());
            json.add("threads", node.threads()).add("gc_threads", node.gc_threads());
        }
    }

    void note_heap(const auto& event) {
        const auto used = event.heap_used_bytes();
        if (!used) return;
        heap_.add({event.time(), event.heap_before_bytes(), *used, event.heap_committed_bytes()});
        collected_cycle_ = event.cycle();
    }

    static Json& add_name(Json& json, const ProcessStart& process) {
        return json.add("title", process.title()).add("command", process.command()).add("file", process.file());
    }

    void add_process(Json& json, const ProcessStart& process) const {
        add_name(json, process).add("runtime", process.runtime()).add("version", process.version());
        json.add("collector", process.collector()).add("heap_max_bytes", process.heap_max_bytes());
        json.add("wall_clock_ms", process.wall_clock()).add("utc_offset_s", zones_.at_first(process).utc_offset_s());
        json.add("zone_changes", zones_.changes_json());
    }

    Json index_entry(const ProcessEnd& end, const Verdict& verdict) const {
        Json json = Json().add("id", end.process().id()).add("pid", end.process().pid());
        add_stopped(add_name(json, end.process()).add("ending", ending_text(end)), end.time());
        std::vector<Json> findings;
        for (const Finding& finding : verdict.findings)
            findings.push_back(Json().add("finding", finding.name).add("severity", finding.fatal ? "fatal" : "harm"));
        return json.add("findings", findings);
    }

    std::vector<Json> findings(const Verdict& verdict, const ProcessStart& process) const {
        std::vector<Json> list;
        for (const Finding& finding : verdict.findings)
            list.push_back(finding.json().add("words", FindingWords(finding, process, zones_).json()));
        return list;
    }

    /// What the doctor and the summary say beside the findings.
    Json words(const Verdict& verdict, const ProcessEnd& end) const {
        const auto unknown = examination_.why_pauses_are_unknown();
        const std::vector<Gap> all = examination_.gaps();
        Json json = Json().add("grounds", facts_json(grounds_of(verdict, unknown)));
        json.add("caveats",
                 facts_json(caveats_on(verdict.findings, verdict.missed, {all.begin(), all.end()}, unknown)));
        json.add("pauses", rows_json(pause_rows(account_)));
        return json.add("summary", facts_json(facts_of_run(end, zones_, account_)));
    }

    Json sizing(const Verdict& verdict, const ProcessEnd& end) const {
        const SizingRequest request;
        const Sizing sizing = examination_.size(request, verdict, end.time(), end);
        std::vector<Json> sizes;
        for (const Size& size : sizing.sizes) sizes.push_back(size_json({}, size));
        Json json = sizing_json({}, sizing, request.max_stopped).add("sizes", sizes);
        return json.add("words", SizingWords(sizing, request.max_stopped).json());
    }

    void add_timeline(Json& json, const ProcessStart& process) const {
        stops_.write(json, process, zones_);
        json.add("stalls_slice_ms", stalls_.slice());
        json.add("stalls", in_order(stalls_.points(), [](auto& stall) { return stall.time - stall.duration; }));
        json.add("local_cycles_slice_ms", local_cycles_.slice()).add("global_cycles_slice_ms", global_cycles_.slice());
        json.add("cycles", json_of(global_cycles_.points(), json_of(local_cycles_.points())));
        json.add("heap_slice_ms", heap_.slice()).add("heap", json_of(heap_.points()));
        json.add("cpu_slice_ms", cpu_.slice()).add("cpu", json_of(cpu_.points()));
        memory_.write(json);
        resident_.write(json);
    }

    void add_stopped(Json& json, Ns now) const {
        const Tally& tally = account_.whole();
        json.add("from_ms", tally.from).add("duration_ms", now - tally.from);
        if (account_.knows_pauses()) json.add("pauses", durations_json(tally.pauses));
        if (account_.knows_stopped()) json.add("stopped_ms", tally.stopped);
        json.add("longest_stop_ms", stops_.longest());
    }

    void add_totals(Json& json, Ns now) const {
        const Tally& tally = account_.whole();
        add_stopped(json, now);
        json.add("allocation_bytes_per_s", tally.allocation_rate(now)).add("missed", examination_.whole().missed);
        if (tally.allocated_bytes()) json.add("allocation_estimated", tally.allocation_estimated());
        json.add("longest_stall_ms", tally.stalls.max()).add("peak_resident_bytes", tally.resident.most);
        json.add("promoted_bytes", tally.promoted_bytes).add("tenuring_threshold", tally.tenuring_threshold);
    }

    std::vector<Json> gaps() const {
        std::vector<Json> list;
        for (const Gap& gap : examination_.gaps()) list.push_back(gap.json().add("can_be_closed", gap.can_be_closed()));
        return list;
    }

    std::vector<Json> phases() const {
        std::multimap<Ns, std::string, std::greater<>> longest_first;
        for (const auto& [name, time] : account_.whole().phases) longest_first.emplace(time, name);
        std::vector<Json> list;
        for (const auto& [time, name] : longest_first)
            list.push_back(Json().add("name", name).add("duration_ms", time));
        return list;
    }

    std::vector<Json> percentiles() const {
        const Tally& tally = account_.whole();
        std::vector<Json> list;
        for (const double percent : {0.0, 25.0, 50.0, 75.0, 90.0, 99.0, 99.9, 99.99, 100.0}) {
            const bool enough = percent == 100 || (100 - percent) * static_cast<double>(tally.pauses.count()) > 99;
            if (tally.pauses.count() == 0 || !enough) continue;
            Json& json = list.emplace_back().add("percentile", percent);
            json.add("pause_ms", tally.pauses.percentile(percent));
            json.add("time_to_stop_ms", tally.time_to_stop.percentile(percent));
        }
        return list;
    }

    std::vector<Json> mmu(Ns now) const {
        std::vector<Json> list;
        const auto all = all_.worst(now);
        const auto work = work_.worst(now);
        for (std::size_t i = 0; account_.knows_pauses() && i < std::min(all.size(), work.size()); ++i) {
            Json& json = list.emplace_back().add("window_ms", work[i].window).add("gc_only_percent", work[i].percent());
            if (account_.knows_stopped()) json.add("percent", all[i].percent());
        }
        return list;
    }

    std::vector<Json> allocators(const std::vector<Shares::Share>& largest) const {
        const Shares& shares = examination_.whole().allocators.threads;
        std::vector<Json> list;
        for (const Shares::Share& share : largest) {
            Json& json = list.emplace_back().add("thread", share.name).add("allocated_bytes", share.amount);
            json.add("percent", 100 * shares.part(share)).add("threads", share.threads);
        }
        return list;
    }

    std::optional<Json> cards() const {
        if (cards_ == 0 && workers_.empty()) return std::nullopt;
        std::vector<Json> list;
        for (const auto& [id, worker] : workers_) {
            list.push_back(Json().add("id", id).add("cards", worker.cards).add("time_ms", worker.time));
        }
        return Json()
            .add("counted", cards_counted_)
            .add("cycles", card_cycles_)
            .add("cards", cards_)
            .add("workers", list);
    }

    Examination examination_;
    Account account_;
    Zones zones_;
    MinimumUtilisation all_;
    MinimumUtilisation work_;
    Stops stops_;
    Thinned<StallPoint> stalls_;
    Thinned<CyclePoint> local_cycles_;
    Thinned<CyclePoint> global_cycles_;
    Thinned<HeapPoint> heap_;
    Thinned<CpuPoint> cpu_;
    MemorySeries memory_;
    Resident resident_;
    Profiles profiles_;
    CpuSpan period_;
    std::optional<std::int64_t> collected_cycle_;
    std::int64_t card_cycles_ = 0;
    std::int64_t cards_ = 0;
    std::string cards_counted_;
    std::map<std::int64_t, Worker> workers_;
    std::vector<Json> nodes_;
    std::vector<Json> unavailable_;
};

}  // namespace report

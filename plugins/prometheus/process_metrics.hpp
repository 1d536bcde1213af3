// The series of one traced process.
#pragma once

#include "analysis/account.hpp"
#include "analysis/cpu_periods.hpp"
#include "analysis/resident.hpp"
#include "diagnosis/runtime.hpp"
#include "families.hpp"
#include "findings.hpp"

namespace exporter {

using namespace analysis;

class ProcessMetrics {
public:
    /// `pid` is the label that tells this process from all the others that are exported.
    ProcessMetrics(const ProcessStart& start, const std::string& pid, std::vector<Ns> windows, Ns period)
        : labels_{{"pid", pid}, {"command", printable(start.command())}},
          about_{{"runtime", printable(start.runtime())},
                 {"version", printable(start.version())},
                 {"collector", printable(start.collector())},
                 {"title", printable(start.title())}},
          can_fail_to_evacuate_(diagnosis::runtime_of(start)->traits.can_fail_to_evacuate),
          heap_max_(start.heap_max_bytes()),
          windows_(std::move(windows)),
          period_(period),
          now_(start.time()),
          account_(start),
          older_(windows_, now_),
          newer_(older_),
          findings_(start, period) {
        if (!start.unit().empty()) labels_.push_back({"unit", printable(start.unit())});
        if (!start.container().empty()) labels_.push_back({"container", printable(start.container())});
        for (const Ns window : windows_) period_ = std::max(period_, window);
    }

    const std::string& pid() const { return labels_.front().value; }
    const Tally& tally() const { return account_.whole(); }

    void add(const Event auto& event) {
        now_ = event.time();
        if constexpr (requires { account_.add(event); }) account_.add(event);
        findings_.add(event);
        note(event);
    }

    void collect(Families& out) const {
        Labels about = labels_;
        about.insert(about.end(), about_.begin(), about_.end());
        out.gauge("gctap_process_info", "What the process runs on.", about, 1);
        out.gauge("gctap_process_running", "1 while the process is traced, then 0.", labels_, running_ ? 1 : 0);
        collect_stops(out);
        collect_cpu(out);
        collect_memory(out);
        collect_other_memory(out);
        collect_resident_memory(out);
        for (const auto& [name, fatal] : findings_.current()) {
            out.gauge("gctap_finding", "1 while the doctor has this finding, and 2 if it is fatal.",
                      with({{"finding", std::string(name)}}), fatal ? 2 : 1);
        }
        out.counter("gctap_lost_events_total", "Events that were dropped, and log lines that were not understood.",
                    labels_, tally().events_lost + tally().lines_unparsed);
    }

private:
    static constexpr std::size_t most_kinds = 32;

    /// Two of these overlap, so that the gauges always look back over one period at least, and two at most.
    struct Recent {
        Recent(const std::vector<Ns>& windows, Ns begin) : from(begin), mmu(windows, begin) {}
        Ns from;
        MinimumUtilisation mmu;
        CpuSpan cpu;
    };

    void note(const Event auto& /*event*/) {}
    void note(const ProcessEnd& /*end*/) { running_ = false; }
    void note(const Stop& stop) { note_standstill(stop); }
    void note(const MemoryUse& use) { classes_ = use.classes() ? use.classes() : classes_; }

    void note(const ResidentMemory& memory) {
        charged_ = memory.limit_bytes() ? std::optional(charged_bytes(memory)) : std::nullopt;
        if (!memory.parts().empty()) parts_ = Parts(memory);
    }

    void note(const Unavailable& event) {
        if (event.name() == OutOfMemory::hook_name) knows_running_out_ = false;
    }

    void note(const Stall& stall) {
        stalls_.add(stall.duration());
        const std::string kind = printable(stall.kind());
        stalled_[stalled_.size() < most_kinds || stalled_.contains(kind) ? kind : "other"] += stall.duration();
    }

    void note(const PauseEnd& pause) {
        pauses_.add(pause.duration());
        note_standstill(pause);
    }

    void note(const CycleEnd& cycle) {
        std::pair key(printable(cycle.kind()), std::string(name_of(cycle.trigger())));
        if (cycles_.size() >= most_kinds && !cycles_.contains(key)) key.first = "other";
        ++cycles_[key];
    }

    void note(const CpuSample& sample) {
        for (CpuSpan* span : {&cpu_, &older_.cpu, &newer_.cpu}) span->add(sample);
        if (sample.throttled()) throttled_ = sample.throttled();
    }

    void note(const Tick& tick) {
        if (tick.time() - newer_.from >= period_) older_ = std::exchange(newer_, Recent(windows_, tick.time()));
    }

    void note_standstill(const auto& event) {
        if (const auto wait = event.time_to_stop()) waits_.add(*wait);
        older_.mmu.add(standstill_of(event));
        newer_.mmu.add(standstill_of(event));
    }

    Labels with(Labels more) const {
        more.insert(more.begin(), labels_.begin(), labels_.end());
        return more;
    }

    void collect_stops(Families& out) const {
        for (const auto& [key, count] : cycles_) {
            out.counter("gctap_cycles_total", "Collections that have ended.",
                        with({{"kind", key.first}, {"trigger", key.second}}), count);
        }
        if (!account_.gaps().contains(Stall::hook_name)) {
            out.histogram("gctap_stall_seconds", "Waits of one thread for the collector.", labels_, stalls_);
        }
        for (const auto& [kind, time] : stalled_) {
            out.counter("gctap_stalled_seconds_total", "Those waits, by what the thread waited for.",
                        with({{"kind", kind}}), time);
        }
        for (const auto& [phase, time] : tally().phases) {
            out.counter("gctap_pause_phase_seconds_total", "The time of pauses, by what they did.",
                        with({{"phase", printable(phase)}}), time);
        }
        if (tally().time_to_stop.count() > 0) {
            out.histogram("gctap_time_to_stop_seconds", "How long the threads took to stop.", labels_, waits_);
        }
        if (!account_.knows_pauses()) return;
        out.histogram("gctap_pause_seconds", "Stop-the-world GC pauses.", labels_, pauses_);
        if (!account_.knows_stopped()) return;
        out.counter("gctap_stopped_seconds_total", "All the time that the program was stopped.", labels_,
                    tally().stopped);
        for (const auto& worst : older_.mmu.worst(now_)) {
            out.gauge("gctap_mmu_ratio", "The least share of any recent window in which the program ran.",
                      with({{"window", duration_text(worst.window)}}), worst.percent() / 100);
        }
    }

    void collect_cpu(Families& out) const {
        if (cpu_.use().period == Ns{}) return;
        out.counter("gctap_gc_cpu_seconds_total", "CPU time of GC threads.", labels_, cpu_.use().gc);
        out.counter("gctap_mutator_cpu_seconds_total", "CPU time of all other threads.", labels_, cpu_.use().mutators);
        out.counter("gctap_throttled_seconds_total", "Time that the CPU quota held back the process's cgroup.", labels_,
                    throttled_);
        out.gauge("gctap_processors", "Usable processors.", labels_, cpu_.use().processors);
        const CpuUse& recent = older_.cpu.use();
        if (const auto gc = recent.percent(recent.gc)) {
            out.gauge("gctap_gcu_ratio", "The recent share of the processors that GC used.", labels_, *gc / 100);
            out.gauge("gctap_mu_ratio", "The recent share of the processors that mutators used.", labels_,
                      recent.percent(recent.mutators).value_or(0) / 100);
        }
    }

    void collect_memory(Families& out) const {
        if (const auto bytes = tally().allocated_bytes()) {
            out.counter("gctap_allocated_bytes_total", "Bytes allocated.", labels_, *bytes);
        }
        out.counter("gctap_promoted_bytes_total", "Bytes moved from the nursery to the tenured space.", labels_,
                    tally().promoted_bytes);
        out.gauge("gctap_tenuring_threshold", "The collections that an object survives before it is promoted.", labels_,
                  tally().tenuring_threshold);
        if (can_fail_to_evacuate_ || tally().evacuation_failures > 0) {
            out.counter("gctap_evacuation_failures_total", "Pauses that found no room to copy survivors.", labels_,
                        tally().evacuation_failures);
        }
        out.gauge("gctap_heap_max_bytes", "The most that the heap may grow to.", labels_, heap_max_);
        if (const auto& heap = tally().heap) {
            out.gauge("gctap_heap_after_gc_bytes", "Heap in use after the last collection.", labels_, heap->used);
            out.gauge("gctap_heap_committed_bytes", "Heap committed after the last collection.", labels_,
                      heap->committed);
        }
    }

    void collect_other_memory(Families& out) const {
        const Tally& all = tally();
        out.gauge("gctap_metaspace_bytes", "Memory in use for classes.", labels_, all.metadata.last);
        out.gauge("gctap_metaspace_limit_bytes", "The limit on memory for classes.", labels_, all.metadata.limit);
        out.gauge("gctap_classes", "Classes that are loaded.", labels_, classes_);
        out.gauge("gctap_direct_bytes", "Memory in buffers outside the heap.", labels_, all.direct.last);
        out.gauge("gctap_direct_limit_bytes", "The limit on buffers outside the heap.", labels_, all.direct.limit);
        out.gauge("gctap_pending_finalizers", "Objects that wait for their finalizer.", labels_,
                  all.pending_finalizers.last);
        if (!knows_running_out_ && !all.ran_out) return;
        out.gauge("gctap_out_of_memory",
                  "1 once memory has run out, and 2 once that has ended a thread or the process.",
                  with(all.ran_out ? Labels{{"memory", std::string(name_of(all.ran_out->memory))}} : Labels{}),
                  all.ran_out ? (all.ran_out->fatal ? 2 : 1) : 0);
    }

    void collect_resident_memory(Families& out) const {
        const Gauge& resident = tally().resident;
        out.gauge("gctap_resident_bytes", "Resident memory, as the kernel counts it.", labels_, resident.last);
        out.gauge("gctap_peak_resident_bytes", "The most that has been resident.", labels_, resident.most);
        out.gauge("gctap_proportional_bytes",
                  "Resident memory, with pages that forks share divided among them. Sum this one.", labels_,
                  tally().proportional_bytes);
        out.gauge("gctap_memory_limit_bytes", "The tightest limit of the cgroup and those above it.", labels_,
                  resident.limit);
        out.gauge("gctap_memory_charged_bytes", "What all processes hold against that limit, and cannot give back.",
                  labels_, charged_);
        for (const MemoryPart part : parts_.ranked()) {
            out.gauge("gctap_resident_part_bytes", "Resident memory, by what it holds.",
                      with({{"part", part_name(part)}}), parts_[part]);
        }
    }

    Labels labels_;
    Labels about_;
    bool can_fail_to_evacuate_;
    std::optional<std::int64_t> heap_max_;
    std::vector<Ns> windows_;
    Ns period_;
    Ns now_;
    Account account_;
    Recent older_;
    Recent newer_;
    Findings findings_;
    CpuSpan cpu_;
    Buckets pauses_;
    Buckets waits_;
    Buckets stalls_;
    std::map<std::pair<std::string, std::string>, std::int64_t> cycles_;
    std::optional<Ns> throttled_;
    std::map<std::string, Ns> stalled_;  // by kind
    std::optional<std::int64_t> classes_;
    Parts parts_;
    std::optional<std::int64_t> charged_;
    bool knows_running_out_ = true;
    bool running_ = true;
};

}  // namespace exporter

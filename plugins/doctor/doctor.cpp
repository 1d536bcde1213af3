#include <gctap/plugin.hpp>

#include "layout.hpp"

namespace doctor {

class Doctor {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option interval{
        "interval", 0s,
        "Also report each interval of this length, and say at once on stderr what is fatal; 0 for never"};
    static constexpr Option long_pause{"long_pause", default_long_pause,
                                       "Say where the time went in each stop that is longer"};
    static constexpr auto listed =
        Option{"listed", 5, "How many of the longest such stops a text report lists; JSON has them all"}.between(0,
                                                                                                                 1000);

    explicit Doctor(Host& host)
        : host_(host),
          out_(host.output()),
          alerts_(host.get(interval) > 0s),
          every_(host, host.get(interval)),
          long_pause_(host.get(long_pause)),
          no_pauses_{Longest(host.get(listed))},
          depth_(ask_for_evidence(host)) {}

    void on(const ProcessStart& start) {
        const auto added =
            processes_.emplace(start.id(), Watched{{start, depth_}, Zones(start), every_, no_pauses_, no_pauses_});
        added.first->second.every.start(start.time());
    }

    void on(const Examined auto& event) { add(event); }
    void on(const PauseEnd& event) { add_stop(event); }
    void on(const Stop& event) { add_stop(event); }

    void on(const CycleEnd& cycle) {
        add(cycle);
        watched_of(cycle).memory_is_unjudged = true;
    }

    void on(const ResidentMemory& memory) {
        add(memory);
        if (!memory.parts().empty()) watched_of(memory).memory_is_unjudged = true;
    }

    /// Somebody has just asked who holds the memory, so a leak's finding is said at once, with its holder.
    void on(const HeapHolders& holders) {
        add(holders);
        Watched& watched = watched_of(holders);
        if (!alerts_) return;
        for (const Finding& finding : watched.examination.so_far(holders.time()).findings) {
            if (finding.name == "heap-growth" || finding.name == "memory-growth") say(finding, holders);
        }
    }

    void on(const OutOfMemory& event) {
        add(event);
        if (event.fatal()) alert(event);
    }

    void on(const Tick& tick) {
        Watched& watched = watched_of(tick);
        if (std::exchange(watched.memory_is_unjudged, false)) alert(tick);
        if (!watched.every.due(tick.time())) return;
        const Report judged{watched.examination.end_interval(tick.time()), watched.examination.gaps(),
                            std::exchange(watched.recent_pauses, no_pauses_),
                            watched.examination.why_pauses_are_unknown()};
        if (out_.json()) return write_records(tick, Moment::tick, judged);
        const std::string when = moment_of_process_text(tick.process(), tick.time());
        out_.write(
            report(tick.process(), fmt::format("interval of {} {}", seconds_text(judged.duration), when), judged));
    }

    void on(const ProcessEnd& end) {
        Watched& watched = watched_of(end);
        const Report verdict{watched.examination.finish(end), watched.examination.gaps(), watched.all_pauses,
                             watched.examination.why_pauses_are_unknown()};
        if (out_.json()) {
            write_records(end, Moment::exit, verdict);
        } else if (verdict.duration >= long_run || !end.process().file().empty()) {
            out_.write(report(end.process(), process_text(end.process()), verdict));
        } else {
            hold_back(report(end.process(), process_text(end.process()), verdict), verdict);
        }
        processes_.erase(end.process().id());
    }

    void on(const OutputClose& close) {
        if (!close.last()) return;
        for (const std::string& text : held_.reports) out_.write(text);
        std::string more;
        for (const auto& [name, count] : held_.unshown) more = joined(more, ", ", fmt::format("{} in {}", name, count));
        if (!more.empty()) out_.line("doctor: in further short-lived processes: " + more);
        if (held_.without_verdict == 1) out_.write(held_.report_without_verdict);
        if (held_.without_verdict > 1) {
            std::string text = fmt::format("doctor: no verdict on {} short-lived processes\n", held_.without_verdict);
            for (const std::string& reason : held_.reasons) text += facts_text(grounds_of({}, reason));
            out_.write(text);
        }
        if (held_.healthy == 1) out_.write(held_.healthy_report);
        if (held_.healthy <= 1) return;
        const std::string pauses =
            held_.long_pauses > 0 ? fmt::format("; stops over {}: {}", duration_text(long_pause_), held_.long_pauses)
                                  : "";
        out_.write(fmt::format("doctor: no findings in {} short-lived processes{}\n{}", held_.healthy, pauses,
                               facts_text(caveats_on({}, held_.missed, held_.gaps))));
    }

private:
    static constexpr Ns long_run = 10s;
    static constexpr std::size_t most_held = 5;
    static constexpr std::size_t most_gaps = 32;

    struct LongPauses {
        Longest longest;
        std::int64_t count = 0;
    };

    struct Watched {
        Examination examination;
        Zones zones;
        Every every;
        LongPauses all_pauses;
        LongPauses recent_pauses;
        bool memory_is_unjudged = false;
        std::set<std::string_view> alerted;
    };

    struct Report : Verdict {
        std::vector<Gap> gaps;
        LongPauses pauses;
        std::optional<std::string> why_pauses_are_unknown;

        bool is_inconclusive() const { return findings.empty() && why_pauses_are_unknown; }
    };

    /// The reports of short-lived processes wait for the end, so that a build that starts hundreds fills no terminal.
    struct Held {
        std::vector<std::string> reports;
        std::map<std::string, std::int64_t> unshown;  // processes, by finding
        std::int64_t without_verdict = 0;
        std::string report_without_verdict;
        std::set<std::string> reasons;  // why they have none
        std::int64_t healthy = 0;
        std::string healthy_report;
        std::int64_t long_pauses = 0;
        std::set<Gap> gaps;
        std::int64_t missed = 0;
    };

    Watched& watched_of(const Event auto& event) {
        Watched& watched = processes_.at(event.process().id());
        watched.zones.add(event);
        return watched;
    }
    void add(const Event auto& event) { watched_of(event).examination.add(event); }

    void add_stop(const auto& event) {
        Watched& watched = watched_of(event);
        watched.examination.add(event);
        if (standstill_of(event).length() <= long_pause_) return;
        const StopDetail stop(event);
        if (out_.json())
            out_.write(
                stop.json(out_.record("long_pause", event).add("started", utc_time(event.process(), stop.time))));
        for (LongPauses* pauses : {&watched.all_pauses, &watched.recent_pauses}) {
            pauses->longest.add(stop);
            ++pauses->count;
        }
    }

    /// A service's report may be minutes away, and in a file that nobody reads.
    void alert(const Event auto& event) {
        if (!alerts_) return;
        Watched& watched = watched_of(event);
        for (const Finding& finding : watched.examination.so_far(event.time()).findings) {
            if (finding.fatal && watched.alerted.insert(finding.name).second) say(finding, event);
        }
    }

    void say(const Finding& finding, const Event auto& event) const {
        host_.log(fmt::format("{} {}: {}", headline(finding), moment_of_process_text(event.process(), event.time()),
                              printable(finding.evidence)));
    }

    void write_records(const Event auto& event, Moment at, const Report& verdict) const {
        const auto record = [&](const char* type) { return out_.record(type, event).add("at", name_of(at)); };
        int rank = 0;
        for (const Finding& finding : verdict.findings) out_.write(finding.json(record("finding")).add("rank", ++rank));
        std::vector<Json> gaps;
        for (const Gap& gap : verdict.gaps) gaps.push_back(gap.json());
        std::vector<Json> ledger;
        for (const LedgerLine& line : verdict.ledger) ledger.push_back(line.json());
        Json json = record("verdict").add("started", utc_time(event.process(), event.time() - verdict.duration));
        json.add("title", event.process().title())
            .add("duration_ms", verdict.duration)
            .add("findings", rank)
            .add("ledger", ledger);
        if (rank == 0) json.add_texts("checked", verdict.checked);
        out_.write(
            json.add("long_pauses", verdict.pauses.count).add("missed", verdict.missed).add("not_looked_for", gaps));
    }

    std::string report(const ProcessStart& process, const std::string& subject, const Report& verdict) const {
        const std::size_t count = verdict.findings.size();
        const std::string outcome = verdict.is_inconclusive() ? "no verdict"
                                    : count == 0              ? "no findings"
                                                 : fmt::format("{} finding{}", count, count > 1 ? "s" : "");
        const Watched& watched = processes_.at(process.id());
        std::string text = "doctor: " + joined(subject, ": ", outcome) + '\n';
        text += findings_text(verdict.findings, process, watched.zones);
        text += facts_text(grounds_of(verdict, verdict.why_pauses_are_unknown));
        text += ledger_text(verdict, watched.examination.knows_stops());
        if (const auto& [longest, pauses] = verdict.pauses; pauses > 0) {
            const bool some = !longest.all().empty() && std::ssize(longest.all()) < pauses;
            text += fmt::format("  Stops over {}: {}{}\n", duration_text(long_pause_), pauses,
                                some ? ", of which the longest" : "");
            for (const StopDetail& stop : longest.all())
                text += "    " + stop_sentence(stop, process, watched.zones) + '\n';
        }
        const std::set<Gap> gaps(verdict.gaps.begin(), verdict.gaps.end());
        return text + facts_text(caveats_on(verdict.findings, verdict.missed, gaps, verdict.why_pauses_are_unknown));
    }

    void hold_back(std::string text, const Report& verdict) {
        if (verdict.is_inconclusive()) {
            ++held_.without_verdict;
            held_.report_without_verdict = std::move(text);
            if (held_.reasons.size() < most_gaps) held_.reasons.insert(*verdict.why_pauses_are_unknown);
        } else if (verdict.findings.empty()) {
            ++held_.healthy;
            held_.healthy_report = std::move(text);
            held_.long_pauses += verdict.pauses.count;
            held_.missed += verdict.missed;
            if (held_.gaps.size() < most_gaps) held_.gaps.insert(verdict.gaps.begin(), verdict.gaps.end());
        } else if (held_.reports.size() < most_held) {
            held_.reports.push_back(std::move(text));
        } else {
            for (const Finding& finding : verdict.findings) ++held_.unshown[std::string(finding.name)];
        }
    }

    Host host_;
    Output out_;
    bool alerts_;
    Every every_;
    Ns long_pause_;
    LongPauses no_pauses_;
    Depth depth_;
    std::map<std::int64_t, Watched> processes_;
    Held held_;
};

}  // namespace doctor

using doctor::Doctor;
GCTAP_PLUGIN(Doctor, "doctor", PLUGIN_VERSION, "Says what hurts, which thread and line are to blame, and what to try",
             Doctor::interval, Doctor::long_pause, Doctor::listed, diagnosis::evidence_option)

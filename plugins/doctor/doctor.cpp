#include <gctap/plugin.hpp>

#include "wording.hpp"

namespace doctor {

class Doctor {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option interval{"interval", 0s, "Also report each interval of this length; 0 for never"};
    static constexpr Option long_pause{"long_pause", 100ms,
                                       "Say where the time went in each standstill that is longer"};
    static constexpr auto listed =
        Option{"listed", 5, "How many of the longest such pauses a text report lists; JSON has them all"}.between(0,
                                                                                                                  1000);

    explicit Doctor(Host& host)
        : out_(host.output()),
          every_(host, host.get(interval)),
          long_pause_(host.get(long_pause)),
          no_pauses_{Longest(host.get(listed))},
          depth_(ask_for_evidence(host)) {}

    void on(const ProcessStart& start) {
        const auto added = patients_.emplace(start.id(), Patient{{start, depth_}, every_, no_pauses_, no_pauses_});
        added.first->second.every.start(start.time());
    }

    void on(const Unavailable& event) { add(event); }
    void on(const PauseEnd& event) { add_standstill(event); }
    void on(const Stop& event) { add_standstill(event); }
    void on(const CycleEnd& event) { add(event); }
    void on(const Stall& event) { add(event); }
    void on(const Threads& event) { add(event); }
    void on(const CardCleaning& event) { add(event); }
    void on(const CardRefinement& event) { add(event); }
    void on(const AllocContexts& event) { add(event); }
    void on(const CpuSample& event) { add(event); }
    void on(const Lost& event) { add(event); }

    void on(const Tick& tick) {
        Patient& patient = patient_of(tick);
        if (!patient.every.due(tick.time())) return;
        const Evidence evidence = patient.examination.end_interval(tick.time());
        const Verdict verdict = judge(tick, evidence, std::exchange(patient.recent_pauses, no_pauses_));
        if (out_.json()) return write_records(tick, Moment::tick, verdict);
        out_.write(report(fmt::format("interval of {} {}", seconds_text(verdict.duration), when_text(tick)), verdict));
    }

    void on(const ProcessEnd& end) {
        Patient& patient = patient_of(end);
        patient.examination.finish();
        const Verdict verdict = judge(end, patient.examination.whole(), patient.all_pauses);
        if (out_.json()) {
            write_records(end, Moment::exit, verdict);
        } else if (verdict.duration >= long_run) {
            out_.write(report(process_text(end.process()), verdict));
        } else {
            hold_back(report(process_text(end.process()), verdict), verdict);
        }
        patients_.erase(end.process().id());
    }

    void on(const OutputClose& close) {
        if (!close.last()) return;
        for (const std::string& text : held_.reports) out_.write(text);
        std::string more;
        for (const auto& [name, count] : held_.unshown) more = joined(more, ", ", fmt::format("{} in {}", name, count));
        if (!more.empty()) out_.line("doctor: in further short-lived processes: " + more);
        if (held_.healthy == 1) out_.write(held_.healthy_report);
        if (held_.healthy <= 1) return;
        const std::string pauses =
            held_.long_pauses > 0 ? fmt::format("; pauses over {}: {}", duration_text(long_pause_), held_.long_pauses)
                                  : "";
        out_.write(fmt::format("doctor: no findings in {} short-lived processes{}\n{}{}", held_.healthy, pauses,
                               missed_text(held_.missed), gaps_text(held_.gaps)));
    }

private:
    static constexpr Ns long_run = 10s;
    static constexpr std::size_t most_held = 5;
    static constexpr std::size_t most_gaps = 32;

    struct LongPauses {
        Longest longest;
        std::int64_t count = 0;
    };

    struct Patient {
        Examination examination;
        Every every;
        LongPauses all_pauses;
        LongPauses recent_pauses;
    };

    struct Verdict {
        Ns duration;
        std::vector<Finding> findings;
        std::vector<Gap> gaps;
        LongPauses pauses;
        std::int64_t missed;
    };

    /// The reports of short-lived processes wait for the end, so that a build that starts hundreds fills no terminal.
    struct Held {
        std::vector<std::string> reports;
        std::map<std::string, std::int64_t> unshown;  // processes, by finding
        std::int64_t healthy = 0;
        std::string healthy_report;
        std::int64_t long_pauses = 0;
        std::set<Gap> gaps;
        std::int64_t missed = 0;
    };

    Patient& patient_of(const Event auto& event) { return patients_.at(event.process().id()); }
    void add(const Event auto& event) { patient_of(event).examination.add(event); }

    void add_standstill(const auto& event) {
        Patient& patient = patient_of(event);
        patient.examination.add(event);
        if (standstill_of(event).length() <= long_pause_) return;
        const Standstill standstill(event);
        if (out_.json()) out_.write(standstill.json(out_.record("long_pause", event)));
        for (LongPauses* pauses : {&patient.all_pauses, &patient.recent_pauses}) {
            pauses->longest.add(standstill);
            ++pauses->count;
        }
    }

    Verdict judge(const Event auto& event, const Evidence& evidence, const LongPauses& pauses) {
        const Examination& examination = patient_of(event).examination;
        return {event.time() - evidence.from, examination.findings(evidence, event.time()), examination.gaps(), pauses,
                evidence.missed};
    }

    void write_records(const Event auto& event, Moment at, const Verdict& verdict) const {
        const auto record = [&](const char* type) { return out_.record(type, event).add("at", name_of(at)); };
        int rank = 0;
        for (const Finding& finding : verdict.findings) out_.write(finding.json(record("finding")).add("rank", ++rank));
        std::vector<Json> gaps;
        for (const Gap& gap : verdict.gaps) gaps.push_back(gap.json());
        Json json = record("verdict").add("duration_ms", verdict.duration).add("findings", rank);
        out_.write(
            json.add("long_pauses", verdict.pauses.count).add("missed", verdict.missed).add("not_looked_for", gaps));
    }

    static std::string missed_text(std::int64_t missed) {
        return missed > 0 ? fmt::format("  There may be more: {} events or lines were missed\n", missed) : "";
    }

    std::string report(const std::string& subject, const Verdict& verdict) const {
        const std::size_t count = verdict.findings.size();
        const std::string outcome =
            count == 0 ? "no findings" : fmt::format("{} finding{}", count, count > 1 ? "s" : "");
        std::string text = "doctor: " + joined(subject, ": ", outcome) + '\n' + findings_text(verdict.findings);
        if (const auto& [longest, pauses] = verdict.pauses; pauses > 0) {
            const bool some = !longest.all().empty() && std::ssize(longest.all()) < pauses;
            text += fmt::format("  Pauses over {}: {}{}\n", duration_text(long_pause_), pauses,
                                some ? ", of which the longest" : "");
            for (const Standstill& standstill : longest.all()) text += standstill_text(standstill);
        }
        return text + missed_text(verdict.missed) + gaps_text({verdict.gaps.begin(), verdict.gaps.end()});
    }

    void hold_back(std::string text, const Verdict& verdict) {
        if (verdict.findings.empty()) {
            ++held_.healthy;
            held_.healthy_report = std::move(text);
            held_.long_pauses += verdict.pauses.count;
            held_.missed += verdict.missed;
            if (held_.gaps.size() < most_gaps) held_.gaps.insert(verdict.gaps.begin(), verdict.gaps.end());
        } else if (held_.reports.size() < most_held) {
            held_.reports.push_back(std::move(text));
        } else {
            for (const Finding& finding : verdict.findings) ++held_.unshown[finding.name];
        }
    }

    Output out_;
    Every every_;
    Ns long_pause_;
    LongPauses no_pauses_;
    Depth depth_;
    std::map<std::int64_t, Patient> patients_;
    Held held_;
};

}  // namespace doctor

using doctor::Doctor;
GCTAP_PLUGIN(Doctor, "doctor", PLUGIN_VERSION, "Says what hurts, which thread is to blame, and what to try",
             Doctor::interval, Doctor::long_pause, Doctor::listed, diagnosis::evidence_option)

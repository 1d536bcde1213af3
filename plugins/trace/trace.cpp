#include <gctap/plugin.hpp>
#include <map>
#include <utility>

#include "tracks.hpp"

namespace trace {

class Trace {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr auto extension = "json";
    static constexpr auto output_kind = GCTAP_OUTPUT_FILE;
    static constexpr Option phases{"phases", true, "Gather the phases of each pause"};

    explicit Trace(Host& host) : host_(host), out_(host.output()), phases_(host.get(phases)) {
        if (phases_) host.want(Detail::phases);
    }

    void on(const OutputOpen& /*open*/) {
        std::string text = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
        for (auto& [id, process] : processes_) {
            process.tracks.restart();
            text += process.tracks.name() + ",\n";
        }
        out_.write(text);
    }

    /// Every event ends with a comma, so that any of them can be lost. The list ends by naming a process again.
    void on(const OutputClose& /*close*/) { out_.write(last_name_ + "\n]}\n"); }

    void on(const ProcessStart& start) {
        last_name_ = processes_.emplace(start.id(), Process{Tracks(start)}).first->second.tracks.name();
        out_.write(last_name_ + ",\n");
    }
    void on(const ProcessEnd& end) { processes_.erase(end.process().id()); }

    void on(const Unavailable& event) {
        if (event.name() == PauseEnd::hook_name) host_.log(unavailable_text(event));
    }

    void on(const PauseEnd& pause) {
        Process& process = process_of(pause);
        Tracks& tracks = process.tracks;
        const Interval work = work_of(pause);
        const Interval whole{std::min(standstill_of(pause).from, work.from),
                             std::max(standstill_of(pause).to, work.to)};
        std::string events;
        const std::int64_t row = tracks.row_for(Track::stops, whole, events);
        if (whole.length() > work.length()) events += tracks.slice(row, "stopped", "stopped", whole, stopping(pause));
        events += tracks.slice(row, "pause", pause.kind(), work,
                               collection(pause).add("promoted_bytes", pause.promoted_bytes()));
        if (phases_) events += phase_slices(tracks, row, pause);
        events += tracks.counter(heap_used, work.from, pause.heap_before_bytes());
        out_.write(events + heap_after(tracks, pause));

        if (!pause.concurrent()) return;
        process.pauses.push_back({pause.cycle(), std::string(pause.kind()), work});
        if (process.pauses.size() > most_open_pauses) process.pauses.erase(process.pauses.begin());
    }

    void on(const CycleEnd& cycle) {
        Process& process = process_of(cycle);
        const Interval during{cycle.time() - cycle.duration(), cycle.time()};
        std::string events;
        const std::int64_t row = process.tracks.row_for(Track::cycles, during, events);
        events += process.tracks.slice(row, "cycle", cycle.title().empty() ? cycle.kind() : cycle.title(), during,
                                       collection(cycle).add("outcome", name_of(cycle.outcome())));
        if (cycle.concurrent())
            events += cycle_phases(process, row, cycle.cycle(), during) + heap_after(process.tracks, cycle);
        std::erase_if(process.pauses, [&](const OpenPause& pause) { return pause.cycle == cycle.cycle(); });
        out_.write(events);
    }

    void on(const Stop& stop) {
        write_slice(stop, Track::stops, "stop", stop.operation(), stopping(stop).add("requester", stop.requester()));
    }

    void on(const Stall& stall) {
        write_slice(stall, Track::stalls, "stall", joined(stall.kind(), ": ", stall.thread()),
                    Json().add("thread", stall.thread()).add("tid", stall.tid()).add("holder", stall.holder()));
    }

    void on(const OutOfMemory& event) {
        Json about = Json().add("memory", name_of(event.memory())).add("message", event.message());
        about.add("thread", event.thread()).add("fatal", event.fatal());
        out_.write(process_of(event).tracks.instant("out_of_memory", "out of memory", event.time(), about));
    }

    void on(const Lost& lost) {
        const Json about = Json().add("what", name_of(lost.what())).add("count", lost.count());
        out_.write(process_of(lost).tracks.instant("lost", "gap in the trace", lost.time(), about));
    }

private:
    static constexpr auto heap_used = "Heap in use";
    static constexpr std::size_t most_open_pauses = 256;

    /// A pause of a concurrent cycle that has not ended.
    struct OpenPause {
        std::int64_t cycle;
        std::string kind;
        Interval work;
    };
    struct Process {
        Tracks tracks;
        std::vector<OpenPause> pauses;
    };

    Process& process_of(const Event auto& event) { return processes_.at(event.process().id()); }

    static Json stopping(const Event auto& event) {
        return Json().add("time_to_stop_ms", event.time_to_stop()).add("last_thread", event.last_thread());
    }

    static Json collection(const Event auto& event) {
        Json json = Json().add("cycle", event.cycle()).add("cause", event.cause()).add("requester", event.requester());
        return json.add("heap_before_bytes", event.heap_before_bytes())
            .add("heap_after_bytes", event.heap_used_bytes());
    }

    static std::string heap_after(const Tracks& tracks, const Event auto& event) {
        return tracks.counter(heap_used, event.time(), event.heap_used_bytes()) +
               tracks.counter("Heap committed", event.time(), event.heap_committed_bytes());
    }

    /// Runtimes give a phase's length and not its start, so they are laid end to end.
    static std::string phase_slices(const Tracks& tracks, std::int64_t row, const PauseEnd& pause) {
        std::string events;
        Ns from = work_of(pause).from;
        for (const PausePhase& phase : pause.phases()) {
            const Ns to = std::min(from + phase.duration(), pause.time());
            if (to <= from) continue;
            events += tracks.slice(row, "phase", phase.name(), {from, to}, Json().add("role", name_of(phase.role())));
            from = to;
        }
        return events;
    }

    /// A concurrent cycle's pauses, and the concurrent work between them.
    static std::string cycle_phases(const Process& process, std::int64_t row, std::int64_t cycle, Interval during) {
        std::string events;
        Ns from = during.from;
        const auto add = [&](std::string_view name, Ns until) {
            until = std::min(until, during.to);
            if (until > from) events += process.tracks.slice(row, "phase", name, {std::exchange(from, until), until});
        };
        for (const OpenPause& pause : process.pauses) {
            if (pause.cycle != cycle) continue;
            add("concurrent", pause.work.from);
            add(pause.kind, pause.work.to);
        }
        add("concurrent", during.to);
        return events;
    }

    void write_slice(const auto& event, Track track, const char* category, std::string_view name, const Json& about) {
        Tracks& tracks = process_of(event).tracks;
        const Interval during{event.time() - event.duration(), event.time()};
        std::string events;
        const std::int64_t row = tracks.row_for(track, during, events);
        out_.write(events + tracks.slice(row, category, name, during, about));
    }

    Host host_;
    Output out_;
    bool phases_;
    std::map<std::int64_t, Process> processes_;
    std::string last_name_;
};

}  // namespace trace

GCTAP_PLUGIN(trace::Trace, "trace", PLUGIN_VERSION, "Stops, cycles, stalls and the heap on a timeline, for Perfetto",
             trace::Trace::phases)

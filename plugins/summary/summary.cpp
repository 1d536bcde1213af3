#include <gctap/plugin.hpp>

#include "short_runs.hpp"
#include "total.hpp"

namespace summary {

class Summary {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr Option interval{"interval", 0s, "Also report each interval of this length; 0 for never"};
    static constexpr Option long_stop{"long_stop", unset<Ns>, "Report at once each stop or stall that is longer"};
    static constexpr Option phases{"phases", false, "Ask for the phases of pauses, which costs each pause some time"};

    explicit Summary(Host& host)
        : out_(host.output()), every_(host, host.get(interval)), long_stop_(host.get(long_stop)) {
        if (host.get(interval) == 0s) host.ignore<Tick>();
        if (host.get(phases)) host.want(Detail::phases);
    }

    void on(const ProcessStart& start) {
        processes_.emplace(start.id(), Watched{Account(start), Zones(start), every_})
            .first->second.every.start(start.time());
    }

    void on(const Unavailable& event) {
        watched(event).account.add(event);
        if (out_.json()) out_.write(unavailable_record(out_, event));
    }

    void on(const PauseStart& pause) { watched(pause).account.add(pause); }
    void on(const CycleEnd& cycle) { watched(cycle).account.add(cycle); }
    void on(const Threads& threads) { watched(threads).account.add(threads); }
    void on(const MemoryUse& use) { watched(use).account.add(use); }
    void on(const ResidentMemory& memory) { watched(memory).account.add(memory); }
    void on(const OutOfMemory& event) { watched(event).account.add(event); }
    void on(const Lost& lost) { watched(lost).account.add(lost); }

    void on(const PauseEnd& pause) {
        watched(pause).account.add(pause);
        if (!is_long(pause)) return;
        Json json = out_.record("long_stop", pause).add("cycle", pause.cycle()).add("kind", pause.kind());
        json.add("cause", pause.cause()).add("duration_ms", pause.duration());
        const std::string what = joined(pause.kind(), " ", fmt::format("pause of cycle {}", pause.cycle()));
        report_long(pause, json, joined(what, ": ", pause.cause()));
    }

    void on(const Stop& stop) {
        watched(stop).account.add(stop);
        if (!is_long(stop)) return;
        report_long(stop, out_.record("long_stop", stop).add("operation", stop.operation()),
                    joined("stop not for GC", ": ", stop.operation()));
    }

    void on(const Stall& stall) {
        watched(stall).account.add(stall);
        if (!long_stop_ || stall.duration() <= *long_stop_) return;
        const Ns began = stall.time() - stall.duration();
        if (out_.json()) {
            Json json = out_.record("long_stall", stall).add("started", utc_time(stall.process(), began));
            return out_.write(
                json.add("kind", stall.kind()).add("thread", stall.thread()).add("duration_ms", stall.duration()));
        }
        const std::string text = fmt::format("summary: a thread stalled for {} ms {}", ms(stall.duration()),
                                             moment_of_process_text(stall.process(), began));
        out_.write(joined(joined(text, "; ", printable(stall.kind())), "; thread: ", printable(stall.thread())) + '\n');
    }

    void on(const Tick& tick) {
        auto& [account, zones, every] = watched(tick);
        if (!every.due(tick.time())) return;
        const Tally tally = account.end_interval(tick.time());
        if (out_.json()) {
            out_.write(tally_json(out_.record("interval", tick), tick.process(), account, tally, tick.time()));
        } else {
            out_.write(interval_line(tick, zones, account, tally));
        }
    }

    void on(const ProcessEnd& end) {
        const ProcessStart& process = end.process();
        const auto& [account, zones, every] = watched(end);
        if (out_.json()) {
            out_.write(tally_json(out_.record("summary", end), process, account, account.whole(), end.time())
                           .add("unobserved_cycles", unobserved_cycles(process, account))
                           .add("ending", name_of(end.ending()))
                           .add("exit_status", end.exit_status())
                           .add("signal", end.signal())
                           .add("problem", end.problem()));
        } else if (end.time() - account.whole().from >= long_run || !process.file().empty()) {
            out_.write(screenful(end, zones, account));
        } else {
            short_runs_.add(end, zones, account);
        }
        total_.add(process, account, end.time());
        processes_.erase(process.id());
    }

    void on(const OutputClose& close) {
        if (!close.last()) return;
        short_runs_.write(out_);
        total_.write(out_);
    }

private:
    static constexpr Ns long_run = 10s;

    struct Watched {
        Account account;
        Zones zones;
        Every every;
    };

    Watched& watched(const Event auto& event) {
        Watched& process = processes_.at(event.process().id());
        process.zones.add(event);
        return process;
    }

    bool is_long(const auto& event) const { return long_stop_ && standstill_of(event).length() > *long_stop_; }

    void report_long(const auto& event, Json json, const std::string& what) const {
        const Interval stop = standstill_of(event);
        if (out_.json()) {
            json.add("started", utc_time(event.process(), stop.from)).add("stopped_ms", stop.length());
            return out_.write(
                json.add("time_to_stop_ms", event.time_to_stop()).add("last_thread", event.last_thread()));
        }
        std::string text = fmt::format("summary: stopped for {} ms {}; {}", ms(stop.length()),
                                       moment_of_process_text(event.process(), stop.from), printable(what));
        if (const auto wait = event.time_to_stop()) text += "; " + ms(*wait) + " ms to stop";
        out_.write(joined(text, "; last to stop: ", printable(event.last_thread())) + '\n');
    }

    Output out_;
    Every every_;
    std::optional<Ns> long_stop_;
    std::map<std::int64_t, Watched> processes_;
    ShortRuns short_runs_;
    Total total_;
};

}  // namespace summary

GCTAP_PLUGIN(summary::Summary, "summary", PLUGIN_VERSION, "Pauses, stopped time, allocation and heap, in one screenful",
             summary::Summary::interval, summary::Summary::long_stop, summary::Summary::phases)

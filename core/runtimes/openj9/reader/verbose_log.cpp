#include "runtimes/openj9/reader/verbose_log.h"

#include "replay/playback.h"
#include "runtimes/openj9/log/interpreter.h"
#include "runtimes/openj9/log/settings.h"
#include "system/clock.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// Today's form numbers every stanza, and elements inside some. A pause takes more numbers than this.
constexpr std::int64_t most_ids_skipped = 10;
/// Within a file, a search may have left out the stanzas of a pause, but not so many as those of ten.
constexpr std::int64_t most_ids_left_out = 100;

struct Stamp {
    Ns wall_clock;
    std::int64_t utc_offset_s;
    bool whole_seconds;
};

/// A log names no time zone, so its times are taken to be in ours.
std::optional<Stamp> stamp_of(const Element& stanza) {
    const char* text = stanza.text("timestamp").c_str();
    for (const char* pattern : {"%Y-%m-%dT%H:%M:%S", "%b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %Y"}) {
        std::tm parts{};
        const char* end = strptime(text, pattern, &parts);
        if (end == nullptr || parts.tm_year < 70 || parts.tm_year > 200) continue;
        parts.tm_isdst = -1;
        const std::chrono::seconds whole(std::mktime(&parts));
        std::string_view rest = end;
        std::string_view digits = eat(rest, ".") ? rest.substr(0, 3) : "";
        const auto milliseconds = eat_integer(digits);
        return Stamp{whole + 1ms * milliseconds.value_or(0), parts.tm_gmtoff, !milliseconds};
    }
    return std::nullopt;
}

void read_stanzas(Bytes& bytes, std::function<void(Element&)> on_stanza,
                  std::function<void(std::string_view)> on_fault) {
    Stanzas stanzas(std::move(on_stanza), std::move(on_fault));
    for (std::string_view text; !(text = bytes.peek_until('<', 1)).empty(); bytes.skip(text.size())) stanzas.read(text);
    stanzas.abandon();
}

/// One JVM's stanzas.
class Run final : Interpreter::Source {
public:
    /// `header` is the <verbosegc> element, with <initialized> as its child.
    Run(ReplayContext& context, const Element& header, const std::string& file)
        : playback_(context,
                    {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                     CardCleaning::hook_name, CardRefinement::hook_name, MemoryUse::hook_name, OutOfMemory::hook_name,
                     Stall::hook_name, Threads::hook_name, AllocContexts::hook_name, name_of(Detail::last_thread),
                     name_of(Detail::remembered_set), name_of(Detail::buffers), name_of(Detail::phases)},
                    "a verbose GC log does not hold it") {
        LogPlayback::Description& process = playback_.description;
        const bool ours = contains(header.text("version"), "gctap_");
        process.runtime = ours ? "" : "OpenJ9";
        process.version = ours ? "" : header.text("version");
        process.file = file;
        Settings settings;
        const Element& initialized = header.child("initialized");
        for (const Element& child : initialized.children) {
            if (child.name == "vmarg") settings.add_option(child.text("name"));
        }
        for (const Element& child : initialized.children) describe(child, process, settings);
        for (const GcSetting& each : settings.list(process.collector))
            process.settings.push_back({std::string(each.name()), each.number(), "", each.chosen_by()});
        if (const auto stamp = stamp_of(initialized); stamp && !ours) anchor(*stamp, {});
        interpreter_.options.from_the_start = initialized.count("id") == 1;
        interpreter_.options.is_metronome = process.collector == "metronome" && !ours;
        interpreter_.options.heap_bytes = process.heap_max_bytes;
        if (ours || process.collector == "balanced") playback_.lacks(Stall::hook_name, not_held);
    }

    void take(const Element& stanza, const Bytes& file) {
        file_ = &file;
        const std::string& name = stanza.name;
        if (name == "unavailable") return playback_.lacks(stanza.text("name"), stanza.text("reason"));
        if (name == "lost") {
            const Loss what = stanza.text("what") == "lines" ? Loss::lines : Loss::events;
            return playback_.publish(Lost(interpreter_.now()).what(what).count(stanza.count("count").value_or(1)));
        }
        if (is_classic_pause(stanza)) playback_.lacks(Stall::hook_name, not_held);
        interpreter_.take(stanza);
        if (is_classic_pause(stanza)) ended_[sort_of(stanza)] = interpreter_.now();
        if (interpreter_.options.is_metronome && !playback_.started()) lacks_pauses(summed_up);
        if (interpreter_.pauses() > 0 || interpreter_.cycles_ended() > 0) playback_.start();
    }

    void fault(const Bytes& file, std::string_view text) {
        has_faults_ = true;
        playback_.unparsed(file, text);
    }

    /// A pause never spans two files.
    void end_file(const Bytes& file) {
        if (interpreter_.drop_pause()) fault(file, "<exclusive-start>, which has no <exclusive-end>");
    }

    bool has_pauses() const { return interpreter_.pauses() > 0; }

    void end() {
        interpreter_.end();
        const Demand& seen = interpreter_.seen();
        if (interpreter_.options.is_metronome) lacks_pauses(summed_up);
        if (!has_pauses() && has_faults_) lacks_pauses("none of this log's stanzas on pauses was understood");
        if (has_pauses() && !seen.wants<MemoryUse>()) playback_.lacks(MemoryUse::hook_name, not_held);
        if (!seen.wants<Threads>()) playback_.lacks(Threads::hook_name, not_held);
        if (!seen.wants<AllocContexts>()) playback_.lacks(AllocContexts::hook_name, not_held);
        const std::string& policy = playback_.description.collector;
        const char* no_cards = policy == "balanced" ? "Balanced's log does not count cards"
                               : policy == "metronome" || policy == "optthruput"
                                   ? "this policy has no card table"
                                   : "this log holds no card cleaning; OpenJ9 logs it at the end of a concurrent mark";
        if (!seen.wants<CardCleaning>()) playback_.lacks(CardCleaning::hook_name, no_cards);
        if (!seen.wants<CardRefinement>()) playback_.lacks(CardRefinement::hook_name, no_cards);
        for (const Detail detail : {Detail::last_thread, Detail::remembered_set, Detail::buffers, Detail::phases}) {
            if (has_pauses() && !seen.wants(detail)) playback_.lacks(name_of(detail), not_held);
        }
        playback_.end(interpreter_.now());
    }

private:
    static constexpr const char* summed_up = "Metronome's log sums up its pauses; gctap run and attach see each one";
    static constexpr const char* not_held = "this log does not hold it";

    void fault(std::string_view text) override { fault(*file_, text); }
    void publish(CycleStart& start, const Cycle& /*cycle*/) override { playback_.publish(start); }
    void publish(CycleEnd& end, const Cycle& /*cycle*/) override { playback_.publish(end); }

    void describe(const Element& fact, LogPlayback::Description& process, Settings& settings) {
        const std::string& name = fact.text("name");
        const std::string& value = fact.text("value");
        if (name == "gcPolicy") process.collector = value.starts_with('-') ? after(value, ":") : value;
        if (name == "maxHeapSize") process.heap_max_bytes = fact.count("value");
        if (name == "maxHeapSize") settings.set("Xmx", fact.count("value"));
        if (name == "initialHeapSize") settings.set("Xms", fact.count("value"));
        if (name == "gcthreads") settings.set("Xgcthreads", fact.count("value"));
        if (name == "regionSize") interpreter_.options.region_bytes = fact.count("value");
        if (name == "physicalMemory") process.memory_limit_bytes = fact.count("value");
        if (name == "numCPUs" || name == "numCPUs active" || name == "processors") {
            if (const Count count = fact.count("value")) process.processors = static_cast<double>(*count);
        }
        if (name == "runtime") process.runtime = value;
        if (name == "runtimeVersion") process.version = value;
        if (name == "command") process.command = value;
        if (name == "pid") process.pid = fact.count("value");
        if (const Count pid = integer_after(name, "-Dsun.java.launcher.pid="); pid > 0 && pid <= INT32_MAX)
            process.pid = pid;
    }

    void lacks_pauses(const char* reason) {
        playback_.lacks(PauseStart::hook_name, reason);
        playback_.lacks(PauseEnd::hook_name, reason);
    }

    void anchor(const Stamp& stamp, Ns time) {
        origin_ = stamp.wall_clock - time;
        playback_.description.wall_clock = origin_;
        playback_.description.utc_offset_s = stamp.utc_offset_s;
    }

    std::optional<Ns> read_time(const Element& stanza) {
        const Ns now = interpreter_.now();
        const auto uptime = stanza.milliseconds("uptimems");
        const auto stamp = stamp_of(stanza);
        // Without <initialized>, time counts from when the program first began to stop.
        const Ns first = stanza.child("response-info").milliseconds("timems").value_or(Ns{});
        if (stamp && !origin_) anchor(*stamp, uptime.value_or(first));
        if (stamp) playback_.follow_zone(now, stamp->utc_offset_s);
        if (uptime || !stamp || !origin_) return uptime;

        Ns time = stamp->wall_clock - *origin_;
        if (time < now - 2s) {
            // The clock was set back.
            *origin_ -= now - time;
            time = now;
        }
        // A classic stanza also gives, more finely, the time since the last of its sort.
        const auto last = ended_.find(sort_of(stanza));
        const auto interval = stanza.milliseconds("intervalms");
        if (stamp->whole_seconds && last != ended_.end() && interval) {
            if (const Ns fine = last->second + *interval; std::chrono::abs(fine - time) < 1s) time = fine;
        }
        return std::max(time, now);
    }

    static std::string sort_of(const Element& stanza) {
        return stanza.name + (stanza.text("type") == "nursery" ? " nursery" : "");
    }

    std::optional<Ns> time_of(const Element& stanza) override {
        const auto time = read_time(stanza);
        // Each rotated part repeats the header, with its date, so only the first pause's number shows a late start.
        const std::int64_t first_serial = is_classic_pause(stanza) ? 1 : most_ids_skipped;
        if (!time || std::exchange(has_told_time_, true) || serial_of(stanza) <= first_serial) return time;
        interpreter_.options.from_the_start = false;
        playback_.description.joined_late = true;
        playback_.description.from =
            std::max(*time - stanza.child("response-info").milliseconds("timems").value_or(Ns{}), Ns{});
        interpreter_.advance_to(playback_.description.from);
        return time;
    }

    LogPlayback playback_;
    Interpreter interpreter_{*this, playback_};
    const Bytes* file_ = nullptr;  ///< of the stanza that is being read
    std::optional<Ns> origin_;     ///< the wall clock at time 0
    bool has_told_time_ = false;
    bool has_faults_ = false;
    std::map<std::string, Ns> ended_;  ///< when the last classic stanza of each sort ended
};

class VerboseReader : public Reader {
public:
    explicit VerboseReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& file) override {
        begun_again_ = true;
        file_ = file.name();
        read_stanzas(
            file, [&](Element& stanza) { take(stanza, file); },
            [&](std::string_view text) { run().fault(file, text); });
        if (run_) run_->end_file(file);
    }

    void finish() override {
        run().end();
        if (!run().has_pauses()) return;
        context_.console.say(
            "{} does not tell how long its program ran after the last pause, so rates and shares of time may be too "
            "high for the whole run; gctap run measures those",
            file_);
    }

private:
    Run& run() { return run_ ? *run_ : run_.emplace(context_, header_, file_); }

    // Each rotated part repeats the header, so a new run shows only in that its numbers start again.
    void take(Element& stanza, const Bytes& file) {
        if (stanza.name == "verbosegc") {
            header_ = std::move(stanza);
            begun_again_ = true;
        } else if (stanza.name == "initialized") {
            header_.children = {std::move(stanza)};
            begun_again_ = true;
        } else {
            const Count serial =
                begins_pause(stanza) || stanza.name == "trigger-start" ? serial_of(stanza) : std::nullopt;
            // The verbose plugin says what is unavailable once, at the start of a run.
            const bool restarts = serial ? serial <= serial_ : stanza.name == "unavailable";
            // A classic stanza can hold two collections.
            const bool skips =
                is_classic_pause(stanza) ? serial > serial_.value_or(0) + 2 : serial > last_id_ + most_ids_skipped;
            const bool has_gap = !is_classic_pause(stanza) && stanza.count("id") > last_id_ + most_ids_left_out;
            if (run_ && serial_ && (begun_again_ ? restarts || skips : has_gap)) {
                if (!begun_again_) {
                    context_.console.say("{} has a gap in its stanzas, so what follows that gets a report of its own",
                                         file.name());
                } else if (skips) {
                    context_.console.say(
                        "{} gets a report of its own, as it does not go on from the part before it: a part is missing, "
                        "or it is another JVM's",
                        file.name());
                }
                run_->end_file(file);
                run_->end();
                run_.reset();
                serial_.reset();
            }
            if (serial) {
                serial_ = serial;
                begun_again_ = false;
            }
            last_id_ = stanza.count("id").value_or(last_id_);
            run().take(stanza, file);
        }
    }

    ReplayContext& context_;
    Element header_;
    std::optional<Run> run_;
    std::string file_;
    Count serial_;  ///< of the run's last pause
    std::int64_t last_id_ = 0;
    bool begun_again_ = false;
};

Opening opening_of(Bytes& bytes) {
    Opening opening;
    bool found = false;
    const auto take = [&](const Element& stanza) {
        if (found) return;
        found = begins_pause(stanza) || stanza.name == "trigger-start";
        if (const auto stamp = stamp_of(stanza)) opening.wall_clock = stamp->wall_clock;
        opening.serial = serial_of(stanza);
    };
    read_stanzas(bytes, take, [](std::string_view) {});
    return opening;
}

}  // namespace

Format verbose_format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<VerboseReader>(context);
    };
    return {.recognises = has_stanza, .opening = opening_of, .reader = reader};
}

Format old_format() {
    const auto recognises = [](std::string_view line) {
        line = trimmed(line);
        return line.starts_with("<AF[") || line.starts_with("<GC(") || line.starts_with("<CON[");
    };
    return {
        .recognises = recognises,
        .refusal = "a GC log of IBM's Java 1.4 or earlier, which gctap does not read; it reads the XML of later ones"};
}

}  // namespace gctap::openj9

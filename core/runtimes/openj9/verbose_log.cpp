#include "runtimes/openj9/verbose_log.h"

#include "replay/playback.h"
#include "runtimes/openj9/pause.h"
#include "system/clock.h"
#include "system/scan.h"

namespace gctap::openj9 {
namespace {

/// Today's form numbers every stanza, and elements inside some. A pause takes more numbers than this.
constexpr std::int64_t most_ids_skipped = 10;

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

bool is_classic_pause(const Element& stanza) {
    return stanza.name == "af" || stanza.name == "sys" ||
           (stanza.name == "con" && stanza.text("event") == "collection");
}

bool begins_pause(const Element& stanza) { return stanza.name == "exclusive-start" || is_classic_pause(stanza); }

Count serial_of(const Element& stanza) {
    return is_classic_pause(stanza) ? stanza.child("gc").count("totalid") : stanza.count("id");
}

struct Cycle {
    std::int64_t id = 0;
    std::string type;
    std::string cause;
    Trigger trigger = Trigger::unknown;
    bool concurrent = false;
    std::optional<Ns> began;  ///< absent until its start is published
    bool ending = false;
    Count heap_before;

    Scope scope() const { return type.starts_with("scavenge") || type == "partial gc" ? Scope::local : Scope::global; }

    const char* kind() const {
        if (type.starts_with("scavenge")) return "scavenge";
        if (type == "partial gc") return "partial";
        if (type == "global mark phase") return "global mark";
        return type.empty() || type == "global garbage collect" ? "global" : type.c_str();
    }

    template <Event E>
    E event(Ns time) const {
        return E(time).cycle(id).scope(scope()).kind(kind()).cause(cause).trigger(trigger).concurrent(concurrent);
    }
};

/// One JVM's stanzas.
class Run {
public:
    /// `header` is the <verbosegc> element, with <initialized> as its child.
    Run(ReplayContext& context, const Element& header, const std::string& file)
        : playback_(context,
                    {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                     CardCleaning::hook_name, CardRefinement::hook_name, MemoryUse::hook_name, OutOfMemory::hook_name,
                     name_of(Detail::last_thread), name_of(Detail::remembered_set), name_of(Detail::buffers),
                     name_of(Detail::phases)},
                    "a verbose GC log does not hold it") {
        LogPlayback::Description& process = playback_.description;
        const bool ours = contains(header.text("version"), "gctap_");
        process.runtime = ours ? "" : "OpenJ9";
        process.version = ours ? "" : header.text("version");
        process.file = file;
        for (const Element& child : header.child("initialized").children) describe(child, process);
        if (const auto stamp = stamp_of(header.child("initialized")); stamp && !ours) anchor(*stamp, {});
        from_the_start_ = header.child("initialized").count("id") == 1;
        if (process.collector == "metronome") lacks_pauses(summed_up);
    }

    void take(const Element& stanza, const Bytes& file) {
        const std::string& name = stanza.name;
        if (begins_pause(stanza)) begin_pause(stanza, file);
        if (pause_ && is_classic_pause(stanza)) {
            pause_->add_classic(stanza);
        } else if (pause_) {
            pause_->add_modern(stanza);
        }
        if (name == "cycle-start") cycle(stanza.count("id"), stanza.text("type"));
        if (name == "cycle-continue") cycle(stanza.count("contextid"), "").type = stanza.text("newtype");
        if (name == "gc-start") context_ = cycle(stanza.count("contextid"), stanza.text("type")).id;
        if (name == "cycle-end") cycle(stanza.count("contextid"), stanza.text("type")).ending = true;
        if (name == "concurrent-kickoff") kickoff_ = stanza.child("kickoff").text("reason");
        if (name == "unavailable") playback_.lacks(stanza.text("name"), stanza.text("reason"));
        if (name == "out-of-memory" && !stanza.text("uptimems").empty()) publish_plugins_failure(stanza);
        if (name == "lost") {
            const Loss what = stanza.text("what") == "lines" ? Loss::lines : Loss::events;
            playback_.publish(Lost(now_).what(what).count(stanza.count("count").value_or(1)));
        }
        if (stanza.text("type") == "heartbeat") lacks_pauses(summed_up);
        if (name == "exclusive-end" || is_classic_pause(stanza)) end_pause(stanza, file);
    }

    void fault(const Bytes& file, std::string_view text) {
        has_faults_ = true;
        playback_.unparsed(file, text);
    }

    /// A pause never spans two files.
    void end_file(const Bytes& file) {
        if (pause_) fault(file, "<exclusive-start>, which has no <exclusive-end>");
        pause_.reset();
    }

    void end() {
        for (const Cycle& open : cycles_) end_cycle(open, Outcome::abandoned, {});
        if (pauses_ == 0 && has_faults_) lacks_pauses("none of this log's stanzas on pauses was understood");
        if (pauses_ > 0 && !seen_.wants<MemoryUse>())
            playback_.lacks(MemoryUse::hook_name, "this log does not hold it");
        const char* no_cards = "this log holds no card cleaning; OpenJ9 logs it at the end of a concurrent mark";
        if (!seen_.wants<CardCleaning>()) playback_.lacks(CardCleaning::hook_name, no_cards);
        if (!seen_.wants<CardRefinement>()) playback_.lacks(CardRefinement::hook_name, no_cards);
        for (const Detail detail : {Detail::last_thread, Detail::remembered_set, Detail::buffers, Detail::phases}) {
            if (pauses_ > 0 && !seen_.wants(detail)) playback_.lacks(name_of(detail), "this log does not hold it");
        }
        playback_.end(now_);
    }

private:
    static constexpr const char* summed_up = "Metronome's log sums up its pauses, and does not list them";
    static constexpr std::size_t most_open = 16;

    static void describe(const Element& fact, LogPlayback::Description& process) {
        const std::string& name = fact.text("name");
        const std::string& value = fact.text("value");
        if (name == "gcPolicy") process.collector = value.starts_with('-') ? after(value, ":") : value;
        if (name == "maxHeapSize") process.heap_max_bytes = fact.count("value");
        if (name == "maxHeapSize") process.set("Xmx", fact.count("value"));
        if (name == "initialHeapSize") process.set("Xms", fact.count("value"));
        if (name == "gcthreads") process.set("Xgcthreads", fact.count("value"));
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

    std::optional<Ns> time_of(const Element& stanza) {
        const auto uptime = stanza.milliseconds("uptimems");
        const auto stamp = stamp_of(stanza);
        // Without <initialized>, time counts from when the program first began to stop.
        const Ns first = stanza.child("response-info").milliseconds("timems").value_or(Ns{});
        if (stamp && !origin_) anchor(*stamp, uptime.value_or(first));
        if (uptime || !stamp || !origin_) return uptime;

        Ns time = stamp->wall_clock - *origin_;
        if (time < now_ - 2s) {
            // The clock was set back.
            *origin_ -= now_ - time;
            time = now_;
        }
        // A classic stanza also gives, more finely, the time since the last of its sort.
        const auto last = ended_.find(sort_of(stanza));
        const auto interval = stanza.milliseconds("intervalms");
        if (stamp->whole_seconds && last != ended_.end() && interval) {
            if (const Ns fine = last->second + *interval; std::chrono::abs(fine - time) < 1s) time = fine;
        }
        return std::max(time, now_);
    }

    static std::string sort_of(const Element& stanza) {
        return stanza.name + (stanza.text("type") == "nursery" ? " nursery" : "");
    }

    void begin_pause(const Element& stanza, const Bytes& file) {
        end_file(file);
        context_.reset();
        const auto time = time_of(stanza);
        if (!time) return;
        pause_.emplace();
        pause_began_ = *time;
        // Each rotated part repeats the header, with its date, so only the first pause's number shows a late start.
        const std::int64_t first_serial = is_classic_pause(stanza) ? 1 : most_ids_skipped;
        if (pauses_ > 0 || serial_of(stanza) <= first_serial) return;
        from_the_start_ = false;
        playback_.description.joined_late = true;
        now_ = playback_.description.from =
            std::max(*time - stanza.child("response-info").milliseconds("timems").value_or(Ns{}), Ns{});
    }

    /// Finds the cycle, or makes it.
    Cycle& cycle(Count id, const std::string& type) {
        for (Cycle& open : cycles_) {
            if (open.id == id) return open;
        }
        if (cycles_.size() == most_open) {
            end_cycle(cycles_.front(), Outcome::abandoned, {});
            cycles_.erase(cycles_.begin());
        }
        return cycles_.emplace_back(Cycle{id.value_or(pauses_), type});
    }

    void end_pause(const Element& stanza, const Bytes& file) {
        const std::optional<Pause> pause = std::exchange(pause_, std::nullopt);
        if (!pause || !pause->duration) return fault(file, "<" + stanza.name + ">, whose time is missing");
        if (is_classic_pause(stanza) || pause->cycle) {
            cycles_.clear();
            cycle(pause->cycle ? pause->cycle : serial_of(stanza), pause->type).ending = true;
        }
        // A pause in which nothing is collected or begun serves the cycle that is running.
        if (cycles_.empty()) cycle(serial_of(stanza), pause->type).ending = true;
        auto owner =
            std::find_if(cycles_.begin(), cycles_.end(), [&](const Cycle& open) { return open.id == context_; });
        if (owner == cycles_.end()) --owner;

        const bool inside = pause->duration_includes_stopping && pause->time_to_stop < pause->duration;
        const Ns began = pause_began_;
        now_ = std::max(now_, began + *pause->duration);
        if (is_classic_pause(stanza)) ended_[sort_of(stanza)] = now_;
        for (Cycle& open : cycles_) {
            if (!open.began) begin_cycle(open, *pause, began);
        }
        publish(*pause, *owner, began, inside);

        // A global cycle that ends has done the work of any that began before it.
        const bool overtakes = owner->ending && owner->scope() == Scope::global;
        const std::int64_t owner_id = owner->id;
        std::erase_if(cycles_, [&](const Cycle& open) {
            const bool overtaken = overtakes && open.id < owner_id;
            if (open.ending || overtaken)
                end_cycle(open, open.ending ? Outcome::complete : Outcome::abandoned, pause->after);
            return open.ending || overtaken;
        });
        ++pauses_;
        playback_.start();
    }

    void begin_cycle(Cycle& open, const Pause& pause, Ns time) {
        const bool kicked_off = !open.ending && open.scope() == Scope::global && !kickoff_.empty();
        open.cause = kicked_off ? std::exchange(kickoff_, {}) : pause.cause;
        open.trigger = kicked_off ? Trigger::heuristic : pause.trigger;
        open.concurrent = !open.ending || pause.concurrent;
        open.heap_before = pause.before ? pause.before->used : std::nullopt;
        open.began = time;
        playback_.publish(open.event<CycleStart>(time));
    }

    void end_cycle(const Cycle& open, Outcome outcome, const Heap& heap) {
        if (!open.began) return;
        auto end = open.event<CycleEnd>(now_).duration(now_ - *open.began).outcome(outcome);
        playback_.publish(
            end.heap_before_bytes(open.heap_before).heap_used_bytes(heap.used).heap_committed_bytes(heap.total));
    }

    void publish(const Pause& pause, const Cycle& owner, Ns began, bool stopping_inside) {
        const Heap before = pause.before.value_or(Heap{});
        const auto fill = [&](auto event, const Heap& heap, const std::vector<Space>& spaces) {
            event.kind(pause.kind).time_to_stop(pause.time_to_stop).mean_time_to_stop(pause.mean_time_to_stop());
            event.mean_idle(pause.mean_idle);
            event.threads_waited(pause.threads_waited).last_tid(pause.last_tid).last_thread(pause.last_thread);
            return event.spaces(spaces).heap_used_bytes(heap.used).heap_committed_bytes(heap.total);
        };
        const std::vector<Space> spaces_before = before.spaces();
        PauseStart start = fill(owner.event<PauseStart>(began), before, spaces_before);
        start.delayed(pause.delayed).remembered_set(pause.remembered_set);
        start.buffer_count(pause.buffer_count).buffer_bytes(pause.buffer_bytes);
        start.buffer_requested_bytes(pause.buffer_requested_bytes);
        start.outside_count(pause.outside_count).outside_bytes(pause.outside_bytes);
        // The first figure of a log that begins in mid-run covers an unknown time.
        if (pauses_ > 0 || from_the_start_) start.allocated_bytes(pause.allocated_bytes);
        playback_.publish(start);

        const Ns ended = began + pause.duration.value_or(Ns{});
        const std::vector<Space> spaces_after = pause.after.spaces();
        PauseEnd end = fill(owner.event<PauseEnd>(ended), pause.after, spaces_after);
        if (stopping_inside) end.stopped_from(began).stopped(ended - began);
        end.duration(ended - began).heap_before_bytes(before.used).evacuation_failed(pause.evacuation_failed);
        std::vector<PausePhase> phases;
        phases.reserve(pause.phases.size());
        for (const auto& [name, role, duration] : pause.phases) {
            phases.push_back(PausePhase().name(name).role(role).duration(duration));
        }
        if (!phases.empty()) end.phases(phases);
        end.user_cpu(pause.user_cpu).system_cpu(pause.system_cpu).real_time(pause.real_time);
        playback_.publish(end.promoted_bytes(pause.promoted_bytes).tenuring_threshold(pause.tenuring_threshold));
        if (pause.pending_finalizers) {
            seen_.add<MemoryUse>();
            playback_.publish(MemoryUse(ended).cycle(owner.id).pending_finalizers(pause.pending_finalizers));
        }
        if (pause.allocation_failed) {
            playback_.publish(OutOfMemory(ended).memory(MemoryKind::heap).message("allocation unsatisfied"));
        }

        const auto at_end = [&](auto event) {
            seen_.add<decltype(event)>();
            playback_.publish(event.cycle(owner.id).at(Moment::end).scope(owner.scope()).kind(owner.kind()));
        };
        if (pause.cards)
            at_end(CardCleaning(ended).counted("dirty cards").cards(pause.cards).duration(pause.cards_time));
        if (pause.concurrent_cards) at_end(CardRefinement(ended).cards(pause.concurrent_cards));
        if (!pause.last_thread.empty() || pause.threads_waited) seen_.add(Detail::last_thread);
        if (pause.remembered_set) seen_.add(Detail::remembered_set);
        if (pause.buffer_bytes) seen_.add(Detail::buffers);
        if (!phases.empty()) seen_.add(Detail::phases);
    }

    void publish_plugins_failure(const Element& stanza) {
        MemoryKind memory = MemoryKind::system;
        while (memory != MemoryKind::unknown && name_of(memory) != stanza.text("memory")) {
            memory = static_cast<MemoryKind>(static_cast<int>(memory) - 1);
        }
        now_ = std::max(now_, stanza.milliseconds("uptimems").value_or(now_));
        OutOfMemory failure = OutOfMemory(now_).memory(memory).fatal(stanza.text("fatal") == "true");
        playback_.publish(failure.message(stanza.text("message")).thread(stanza.text("thread")));
    }

    LogPlayback playback_;
    std::optional<Ns> origin_;  ///< the wall clock at time 0
    bool from_the_start_ = false;
    bool has_faults_ = false;
    Ns now_{};
    std::map<std::string, Ns> ended_;  ///< when the last classic stanza of each sort ended
    std::optional<Pause> pause_;
    Ns pause_began_{};
    Count context_;  ///< the cycle of the open pause's last collection
    std::vector<Cycle> cycles_;
    std::string kickoff_;
    std::int64_t pauses_ = 0;
    Demand seen_;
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

    void finish() override { run().end(); }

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
            const Count serial = begins_pause(stanza) ? serial_of(stanza) : std::nullopt;
            // The verbose plugin says what is unavailable once, at the start of a run.
            const bool restarts = serial ? serial <= serial_ : stanza.name == "unavailable";
            // A classic stanza can hold two collections.
            const bool skips =
                is_classic_pause(stanza) ? serial > serial_.value_or(0) + 2 : serial > last_id_ + most_ids_skipped;
            if (run_ && serial_ && begun_again_ && (restarts || skips)) {
                if (skips) {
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
        found = begins_pause(stanza);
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

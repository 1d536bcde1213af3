#include "runtimes/hotspot/reader/unified_log.h"

#include <utility>

#include "runtimes/hotspot/reader/logged_run.h"
#include "runtimes/hotspot/reader/pasted_lines.h"
#include "system/error.h"

namespace gctap::hotspot {
namespace {

bool is_old_line(std::string_view line) {
    if (line.starts_with("CommandLine flags: -XX:")) return true;
    if (!contains(line, "GC")) return false;
    constexpr std::string_view starts[] = {"[GC (", "[GC [", "[GC pause", "[Full GC", "[GC remark", "[GC concurrent-"};
    return std::any_of(std::begin(starts), std::end(starts), [&](auto each) { return contains(line, each); }) ||
           (contains(line, "[GC") && contains(line, " secs]"));
}

bool is_unified_line(std::string_view line) {
    LineSplitter splitter;
    auto message = splitter.split(line);
    if (!message || message->empty()) return false;
    const Decorators& found = splitter.decorators();
    // JDK 8 wrote some of the same sentences, and a JVM that is told to log in its way warns under the tag gc.
    if (found.tags != Decorators::Tags::unknown) return !contains(*message, " is deprecated");
    return announces_collector(*message) || is_unnumbered_pause(*message) || eat_cycle(*message) ||
           (found.timed() && message->starts_with("Heap "));
}

class UnifiedReader : public Reader {
public:
    explicit UnifiedReader(ReplayContext& context)
        : context_(context),
          splitter_(context.bus.demand()),
          reads_output_(context.bus.demand().wants<OutOfMemory>()) {}

    void begin_file(const std::string& name, const Opening& opening) override {
        const auto found = find_run(opening.pid, opening.pid_or_tid);
        if (found == runs_.end() || found->second->continues_with(opening)) return;
        missing_cycles_ = found->second->cycles_missing_before(opening);
        if (!opening.begins_run && opening.serial) {
            context_.console.say(
                "{} gets a report of its own, as it does not go on from the part before it: a part is missing, or it "
                "is another JVM's",
                name);
        }
        end(found);
    }

    void read(Bytes& file) override {
        std::int64_t lines = 0;
        bool began_with_bare_pause = false;
        while (const auto line = file.line()) {
            const auto message = splitter_.split(*line);
            if (current_ != nullptr && reads_output_ && message) current_->error_reports().read_log_line(*line);
            if (message && message->empty()) continue;
            const Decorators& decorators = splitter_.decorators();
            // A JVM decorates all its lines alike, so a bare one among them is the program's own, or damaged.
            if (message && (lines == 0 || decorators.timed() || !current_->timed())) {
                if (++lines == 1)
                    began_with_bare_pause = runs_.empty() && !decorators.timed() && contains(*message, "Pause ");
                // That was a title, or a line whose start had been cut off, and the log does have times.
                if (lines == 2 && began_with_bare_pause && decorators.timed()) {
                    runs_.clear();
                    current_ = nullptr;
                }
                read_message(decorators, *message, file);
            } else if (current_ != nullptr && mentions_pause(*line)) {
                current_->unparsed(file, *line);
            } else if (current_ != nullptr && reads_output_) {
                current_->read_output(*line);
            }
        }
        end_broken_off();
    }

    bool continues_with(const Opening& next) const override {
        return current_ != nullptr && next.pid == current_pid_ && current_->continues_with(next);
    }

    void idle() override {
        for (auto& entry : runs_) entry.second->idle();
    }

    void finish() override {
        while (!runs_.empty()) end(runs_.begin());
    }

private:
    using Runs = std::map<std::int64_t, std::unique_ptr<LoggedRun>>;

    static constexpr std::size_t most_runs = 64;
    /// Rotated parts that were joined in the order of their names step back in time this often at most.
    static constexpr int most_steps_back = 3;

    static bool mentions_pause(std::string_view line) {
        return contains(line, "GC") && (contains(after(line, "GC("), ") Pause ") || is_old_line(line));
    }

    void read_message(const Decorators& line, std::string_view message, const Bytes& file) {
        has_numbers_ = has_numbers_ || message.starts_with("GC(");
        if (line.tags == Decorators::Tags::unknown && is_unnumbered_pause(message)) {
            // There is no number that would fit among the JVM's own.
            if (has_numbers_ && current_ != nullptr) return current_->unparsed(file, message);
            message = numbers_.numbered(message);
        }
        run_of(line, message, file).read(line, message, file);
    }

    /// A run is known by its pid. One number alone may be a tid, and is then not that of the run's first line.
    Runs::iterator find_run(std::optional<std::int64_t> pid, std::optional<std::int64_t> pid_or_tid) {
        const auto found = runs_.find(pid.value_or(pid_or_tid.value_or(0)));
        if (found != runs_.end() || !pid_or_tid) return found;
        const auto newest = runs_.find(newest_);
        return newest != runs_.end() && !newest->second->number_is_pid() ? newest : runs_.end();
    }

    /// JVMs that share one output are told apart by their pids, where lines have them.
    LoggedRun& run_of(const Decorators& line, std::string_view message, const Bytes& file) {
        const std::int64_t key = line.pid.value_or(line.pid_or_tid.value_or(0));
        current_pid_ = line.pid;
        auto found = find_run(line.pid, line.pid_or_tid);
        if (found != runs_.end() && found->first != key && !found->second->number_is_tid() && begins_log(message)) {
            found = runs_.end();
        }
        if (found != runs_.end()) {
            const LoggedRun::Break cause = found->second->break_before(line, message);
            if (cause == LoggedRun::Break::none) return *(current_ = found->second.get());
            if (cause == LoggedRun::Break::new_jvm) {
                end_broken_off();
                end(found);
            } else {
                break_off(found, cause, line, message, file);
            }
        }
        if (runs_.size() == most_runs) end(runs_.begin());
        current_ = (runs_[newest_ = key] = std::make_unique<LoggedRun>(context_)).get();
        current_->set_missing_cycles(std::exchange(missing_cycles_, 0));
        return *current_;
    }

    /// The run's report waits until the file has shown that it does not hold two JVMs' lines in turn.
    void break_off(Runs::iterator run, LoggedRun::Break cause, const Decorators& line, std::string_view message,
                   const Bytes& file) {
        if (cause == LoggedRun::Break::backward && ++steps_back_ > most_steps_back) {
            throw Error(
                "{} holds the lines of JVMs that ran at the same time, and they cannot be told apart; add the "
                "decorator pid to -Xlog, or give each JVM a file of its own with file=gc-%p.log",
                file.name());
        }
        if (broken_off_.empty()) {
            constexpr std::size_t most_shown = 60;
            context_.console.say(
                "{}: a new report begins at \"{}\", as lines are missing or out of order there, or are another JVM's; "
                "the decorator pid tells JVMs apart",
                file.name(), message.substr(0, most_shown));
        }
        const Opening next{line.wall_clock, line.uptime ? line.uptime : line.nanoseconds, eat_cycle(message)};
        missing_cycles_ = run->second->cycles_missing_before(next);
        broken_off_.push_back(std::move(runs_.extract(run).mapped()));
        if (broken_off_.size() == most_runs) end_broken_off();
    }

    void end_broken_off() {
        for (const auto& run : std::exchange(broken_off_, {})) end(*run);
        steps_back_ = 0;
    }

    void end(Runs::iterator run) { end(*runs_.extract(run).mapped()); }

    void end(LoggedRun& run) {
        if (!run.is_blank() || !reported_) run.end();
        reported_ = true;
        if (current_ == &run) current_ = nullptr;
    }

    ReplayContext& context_;
    LineSplitter splitter_;
    bool reads_output_;
    Runs runs_;  ///< by pid
    std::int64_t newest_ = 0;
    LoggedRun* current_ = nullptr;
    std::optional<std::int64_t> current_pid_;
    std::vector<std::unique_ptr<LoggedRun>> broken_off_;
    int steps_back_ = 0;
    std::int64_t missing_cycles_ = 0;  ///< before the next run that begins
    bool reported_ = false;
    bool has_numbers_ = false;
    PauseNumbers numbers_;
};

/// When the stop before this one ended, by the line of a safepoint.
std::optional<Ns> end_of_stop_before(const Decorators& line, std::string_view message) {
    const auto since_last = integer_after(message, "Time since last: ");
    const auto total = integer_after(message, "Total: ");
    if (!line.uptime || !since_last || !total || (*since_last | *total) >> 58 != 0) return std::nullopt;
    return *line.uptime - Ns(*total + *since_last);
}

Opening opening_of(Bytes& bytes) {
    Opening opening;
    LineSplitter splitter;
    for (bool first = true; const auto line = bytes.line();) {
        auto message = splitter.split(*line);
        if (!message || message->empty()) continue;
        const Decorators& found = splitter.decorators();
        if (std::exchange(first, false)) {
            opening = {found.wall_clock, found.uptime ? found.uptime : found.nanoseconds, std::nullopt, found.pid};
            opening.pid_or_tid = found.pid_or_tid;
        }
        if (!opening.last_stop) opening.last_stop = end_of_stop_before(found, *message);
        if (announces_collector(*message)) {
            if (opening.serial) break;
            opening.begins_run = true;
        }
        // The first number can be that of a concurrent cycle that began long before, and the next one shows it.
        const auto cycle = eat_cycle(*message);
        if (!opening.serial) opening.serial = cycle;
        if (cycle > opening.serial) {
            opening.serial = cycle.value_or(0) - 1;
            break;
        }
    }
    return opening;
}

}  // namespace

Format unified_format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<UnifiedReader>(context);
    };
    return {.recognises = is_unified_line, .opening = opening_of, .reader = reader};
}

}  // namespace gctap::hotspot

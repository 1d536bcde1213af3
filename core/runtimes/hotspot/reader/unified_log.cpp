#include "runtimes/hotspot/reader/unified_log.h"

#include <utility>

#include "runtimes/hotspot/reader/logged_run.h"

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
    return announces_collector(*message) || eat_cycle(*message) || (found.timed() && message->starts_with("Heap "));
}

class UnifiedReader : public Reader {
public:
    explicit UnifiedReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& file) override {
        for (auto& entry : runs_) entry.second.next_file();
        bool first = true;
        while (const auto line = file.line()) {
            const auto message = splitter_.split(*line);
            if (message && message->empty()) continue;
            const Decorators& decorators = splitter_.decorators();
            // A JVM decorates all its lines alike, so a bare one among them is the program's own, or damaged.
            if (message && (first || decorators.timed() || !current_->timed())) {
                run_of(decorators, *message, std::exchange(first, false)).read(decorators, *message, file);
            } else if (current_ != nullptr && mentions_pause(*line)) {
                current_->unparsed(file, *line);
            }
        }
    }

    bool continues_with(const Opening& next) const override {
        const auto found = runs_.find(next.pid.value_or(0));
        return found != runs_.end() && &found->second == current_ && current_->continues_with(next);
    }

    void finish() override {
        for (auto& entry : runs_) entry.second.end();
    }

private:
    static constexpr std::size_t most_runs = 64;

    static bool mentions_pause(std::string_view line) {
        return contains(line, "GC") && (contains(after(line, "GC("), ") Pause ") || is_old_line(line));
    }

    /// JVMs that share one output are told apart by their pids, where lines have them.
    LoggedRun& run_of(const Decorators& line, std::string_view message, bool first_of_file) {
        const std::int64_t pid = line.pid.value_or(0);
        auto found = runs_.find(pid);
        if (found != runs_.end() && !found->second.is_ended_by(line, message, first_of_file)) {
            return *(current_ = &found->second);
        }
        if (found == runs_.end() && runs_.size() == most_runs) found = runs_.begin();
        if (found != runs_.end()) {
            found->second.end();
            runs_.erase(found);
        }
        return *(current_ = &runs_.try_emplace(pid, context_).first->second);
    }

    ReplayContext& context_;
    LineSplitter splitter_;
    std::map<std::int64_t, LoggedRun> runs_;  ///< by pid
    LoggedRun* current_ = nullptr;
};

Opening opening_of(Bytes& bytes) {
    Opening opening;
    LineSplitter splitter;
    for (bool first = true; const auto line = bytes.line();) {
        auto message = splitter.split(*line);
        if (!message || message->empty()) continue;
        if (const Decorators& found = splitter.decorators(); std::exchange(first, false)) {
            opening = {found.wall_clock, found.uptime ? found.uptime : found.nanoseconds, std::nullopt, found.pid};
        }
        opening.begins_run = opening.begins_run || announces_collector(*message);
        if ((opening.serial = eat_cycle(*message))) break;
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

Format old_format() {
    return {.recognises = is_old_line,
            .refusal = "a GC log of JDK 8 or earlier, which gctap does not read; it reads -Xlog:gc of JDK 9 and later"};
}

}  // namespace gctap::hotspot

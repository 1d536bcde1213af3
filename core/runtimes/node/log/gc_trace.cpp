#include "runtimes/node/log/gc_trace.h"

#include <algorithm>
#include <list>
#include <utility>

#include "replay/markup.h"
#include "runtimes/node/log/logged_process.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap::node {
namespace {

constexpr std::size_t most_processes = 256;
constexpr std::size_t most_loose_stamps = 16;
constexpr std::string_view report_heading = "<--- Last few GCs --->";

/// Calls `visit` for each stamp of a line with the text up to the next one, and first without a stamp for the text
/// before them all.
void for_each_piece(std::string_view line, const auto& visit) {
    std::optional<Stamp> stamp;
    do {
        std::string_view text;
        const std::optional<Stamp> next = eat_stamp(line, text);
        visit(stamp, text);
        stamp = next;
    } while (stamp);
}

bool begins_run(const Stamp& stamp, const Collection& collection) {
    return collection.may_be_first && (collection.since_last || stamp.time < 1min);
}

/// Gives each line to its process.
class TraceReader : public Reader {
public:
    explicit TraceReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& file) override {
        std::string plain;
        while (const auto text = file.line()) {
            const std::string_view line = without_markup(*text, plain);
            for_each_piece(line, [&](const auto& stamp, std::string_view piece) { read(stamp, piece, line, file); });
        }
        in_report_ = false;
    }

    bool continues_with(const Opening& next) const override {
        return !next.begins_run && std::ranges::count(processes_, next.pid, &Open::pid) > 0;
    }

    void idle() override {
        for (auto open = processes_.begin(); open != processes_.end();) {
            open->process.flush();
            open = open->process.has_died() ? end(open) : std::next(open);
        }
    }

    void finish() override {
        if (!has_started_ && first_broken_line_.empty()) {
            throw Error("Node's report that memory ran out lists no collection; run the program with --trace-gc");
        }
        if (!has_started_) {
            throw Error("no line of V8's GC trace could be read; gctap reads that of Node 18 and later, but not: {}",
                        first_broken_line_);
        }
        while (!processes_.empty()) end(std::prev(processes_.end()));
    }

private:
    struct Open {
        template <class... Arguments>
        explicit Open(std::int64_t its_pid, Arguments&&... arguments)
            : pid(its_pid), process(std::forward<Arguments>(arguments)...) {}
        std::int64_t pid;
        LoggedProcess process;
    };
    using Place = std::list<Open>::iterator;

    Place find(std::int64_t pid) { return std::ranges::find(processes_, pid, &Open::pid); }

    Place end(Place open) {
        open->process.end();
        return processes_.erase(open);
    }

    void read(const std::optional<Stamp>& stamp, std::string_view text, std::string_view line, const Bytes& file) {
        if (stamp && begins_summary(text)) {
            if (!take(*stamp, parse_summary(text, file.unended()), file)) unparsed(stamp, line, file);
            return;
        }
        if (stamp && !trimmed(text).starts_with('[')) {
            if (loose_.size() == most_loose_stamps) loose_.erase(loose_.begin());
            loose_.push_back(*stamp);
        }
        if (const std::string_view pairs = find_pairs(text); !pairs.empty()) {
            const auto collection = parse_pairs(pairs);
            const auto its = take_loose_stamp(collection, stamp.has_value());
            if (!its || !take(*its, collection, file)) unparsed(its, line, file);
        } else if (stamp && file.unended()) {
            unparsed(stamp, line, file);
        } else if (contains(text, report_heading)) {
            in_report_ = true;
            reporting_pid_.reset();
        } else if (const auto message = after(text, "FATAL ERROR: "); contains(message, " out of memory")) {
            read_death(trimmed(message));
        }
    }

    // --trace-gc-nvp writes a stamp and its pairs apart, so other threads and processes can write between the two. The
    // pairs say how long ago their isolate last paused, which tells their stamp from others.
    std::optional<Stamp> take_loose_stamp(const std::optional<Collection>& collection, bool follows_stamp) {
        if (loose_.empty()) return std::nullopt;
        const Ns since_last = collection ? collection->since_last.value_or(Ns{}) : Ns{};
        const auto misfit = [&](const Stamp& stamp) {
            const auto open = find(stamp.pid);
            const Ns last = open != processes_.end() ? open->process.last_pause_of(stamp) : Ns{};
            return std::chrono::abs(stamp.time - last - since_last);
        };
        auto best = std::ranges::min_element(loose_, {}, misfit);
        if (follows_stamp && (misfit(loose_.back()) <= 1ms || misfit(*best) > 2ms)) best = std::prev(loose_.end());
        const Stamp stamp = *best;
        std::erase_if(loose_,
                      [&](const Stamp& each) { return each.pid == stamp.pid && each.address == stamp.address; });
        return stamp;
    }

    bool take(const Stamp& stamp, const std::optional<Collection>& collection, const Bytes& file) {
        if (!collection || collection->pause > stamp.time + 1ms) return false;
        auto open = find(stamp.pid);
        const bool is_repeat = in_report_ && open != processes_.end() && open->process.has_read(stamp, *collection);
        // The report lists collections only in the form of --trace-gc.
        if (is_repeat || (in_report_ && !reporting_pid_ && !collection->promoted)) reporting_pid_ = stamp.pid;
        if (is_repeat) return true;
        const bool is_reported = in_report_ && reporting_pid_ == stamp.pid;
        if (open != processes_.end() && open->process.is_succeeded_by(stamp)) {
            end(open);
            open = processes_.end();
        }
        if (open == processes_.end()) {
            if (processes_.size() == most_processes) end(std::prev(processes_.end()));
            open = processes_.emplace(processes_.begin(), stamp.pid, context_, file.name(), stamp, *collection,
                                      !is_reported && begins_run(stamp, *collection));
            has_started_ = true;
            for (; early_broken_lines_ > 0; --early_broken_lines_) open->process.unparsed(file, first_broken_line_);
        }
        processes_.splice(processes_.begin(), processes_, open);
        open->process.read(stamp, *collection);
        return true;
    }

    // The message has no pid, and under --trace-gc-nvp the report lists nothing. V8 gives up after a full collection.
    void read_death(std::string_view message) {
        const auto open = std::ranges::find_if(processes_, [&](const Open& each) {
            if (in_report_ && reporting_pid_) return each.pid == reporting_pid_;
            return !each.process.has_died() && (processes_.size() == 1 || each.process.last_pause_was_full());
        });
        if (open != processes_.end()) open->process.run_out_of_memory(message);
        in_report_ = false;
    }

    void unparsed(const std::optional<Stamp>& stamp, std::string_view line, const Bytes& file) {
        constexpr std::size_t most_kept_bytes = 200;
        if (processes_.empty()) {
            if (early_broken_lines_++ == 0) first_broken_line_ = line.substr(0, most_kept_bytes);
            return;
        }
        const auto open = stamp ? find(stamp->pid) : processes_.end();
        (open != processes_.end() ? *open : processes_.front()).process.unparsed(file, line);
    }

    ReplayContext& context_;
    std::list<Open> processes_;  ///< the one that printed last comes first
    std::vector<Stamp> loose_;   ///< whose pairs have yet to come
    bool in_report_ = false;     ///< that memory has run out
    std::optional<std::int64_t> reporting_pid_;
    bool has_started_ = false;
    std::int64_t early_broken_lines_ = 0;
    std::string first_broken_line_;
};

Opening opening_of(Bytes& bytes) {
    Opening opening;
    std::string plain;
    for (auto line = bytes.line(); line && !opening.pid; line = bytes.line()) {
        for_each_piece(without_markup(*line, plain), [&](const std::optional<Stamp>& stamp, std::string_view text) {
            if (!stamp || opening.pid) return;
            const auto first = begins_summary(text) ? parse_summary(text, false) : parse_pairs(find_pairs(text));
            if (first) opening = {.uptime = stamp->time, .pid = stamp->pid, .begins_run = begins_run(*stamp, *first)};
        });
    }
    return opening;
}

bool recognises(std::string_view line) {
    std::string plain;
    bool found = false;
    for_each_piece(without_markup(line, plain), [&](const std::optional<Stamp>& stamp, std::string_view text) {
        found = found || (stamp ? begins_summary(text) || !find_pairs(text).empty() : contains(text, report_heading));
    });
    return found;
}

}  // namespace

Format gc_trace_format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<TraceReader>(context);
    };
    return {.recognises = recognises, .opening = opening_of, .reader = reader};
}

}  // namespace gctap::node

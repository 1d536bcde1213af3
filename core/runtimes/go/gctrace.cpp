#include "runtimes/go/gctrace.h"

#include <utility>

#include "replay/markup.h"
#include "replay/playback.h"
#include "runtimes/go/trace_line.h"
#include "system/clock.h"
#include "system/error.h"
#include "system/scan.h"

namespace gctap::go {
namespace {

/// One program's cycles.
class Run {
public:
    Run(ReplayContext& context, const TraceLine& first, const Bytes& file)
        : playback_(context,
                    {CycleStart::hook_name, CycleEnd::hook_name, PauseStart::hook_name, PauseEnd::hook_name,
                     Stall::hook_name, Custom::hook_name},
                    "Go's GC trace does not hold it"),
          last_cycle_(first.cycle - 1),
          last_start_(first.start),
          now_(first.start) {
        LogPlayback::Description& process = playback_.description;
        process.file = file.name();
        process.runtime = "Go";
        process.collector = "concurrent mark and sweep";
        if (first.processors > 0) process.processors = static_cast<double>(first.processors);
        process.joined_late = first.cycle > 1;
        process.from = process.joined_late ? first.start : Ns{};
        playback_.start();
    }

    bool goes_on_with(std::int64_t cycle, Ns start) const { return cycle > last_cycle_ && start >= last_start_; }
    std::int64_t last_cycle() const { return last_cycle_; }

    void read(const TraceLine& line, bool periodic) {
        if (const std::int64_t missing = line.cycle - std::exchange(last_cycle_, line.cycle) - 1; missing > 0) {
            playback_.publish(Lost(now_).what(Loss::events).count(missing).where("among the lines of the trace"));
        }
        last_start_ = line.start;
        const auto of_cycle = [&](auto event, const char* kind) {
            event.cycle(line.cycle).scope(Scope::global).kind(kind).concurrent(true);
            if (line.forced) return event.cause("forced").trigger(Trigger::program);
            if (periodic) return event.cause("periodic").trigger(Trigger::heuristic);
            return event.cause("heap goal").trigger(Trigger::allocation);
        };
        const auto pause = [&](const char* kind, Ns length, std::int64_t before, std::int64_t after) {
            playback_.publish(of_cycle(PauseStart(now_), kind).heap_used_bytes(before));
            PauseEnd end = of_cycle(PauseEnd(now_ + length), kind);
            end.duration(length).stopped_from(now_).stopped(length);
            playback_.publish(end.heap_before_bytes(before).heap_used_bytes(after));
            now_ += length;
        };

        // The start is cut down to a millisecond, so it can seem to lie within the cycle before.
        const Ns start = now_ = std::min<Ns>(std::max(now_, line.start), 80'000h);
        playback_.publish(of_cycle(CycleStart(start), "concurrent"));
        pause("sweep termination", line.sweep_termination, line.start_bytes, line.start_bytes);
        now_ += line.marking;
        if (line.assist_cpu > Ns{})
            playback_.publish(Stall(now_).kind("assist").reason(StallReason::assist).duration(line.assist_cpu));
        pause("mark termination", line.mark_termination, line.end_bytes, line.live_bytes);
        publish_other_figures(line);
        CycleEnd end = of_cycle(CycleEnd(now_), "concurrent");
        end.duration(now_ - start).title("Concurrent GC").outcome(Outcome::complete);
        end.heap_goal_bytes(line.goal_bytes).root_bytes(line.root_bytes).background_cpu(line.background_cpu);
        playback_.publish(end.heap_before_bytes(line.end_bytes).heap_used_bytes(line.live_bytes));
    }

    void unparsed(const Bytes& file, std::string_view line) { playback_.unparsed(file, line); }
    void end() { playback_.end(now_); }

private:
    // A cpu_sample needs the program's own CPU time too, which the trace lacks.
    void publish_other_figures(const TraceLine& line) {
        const std::vector<Item> items{
            Item().key("cycle").number(line.cycle),
            Item().key("heap_goal_bytes").number(line.goal_bytes),
            Item().key("assist_cpu_ns").number(line.assist_cpu.count()),
            Item().key("background_cpu_ns").number(line.background_cpu.count()),
            Item().key("idle_cpu_ns").number(line.idle_cpu.count()),
            Item().key("gc_percent").number(line.gc_percent),
        };
        playback_.publish(Custom(now_).name("go.cycle").items(items));
    }

    LogPlayback playback_;
    std::int64_t last_cycle_;
    Ns last_start_;
    Ns now_;
};

class TraceReader : public Reader {
public:
    explicit TraceReader(ReplayContext& context) : context_(context) {}

    void read(Bytes& file) override {
        std::string plain;
        for (bool first = true; auto text = file.line();) {
            text = without_markup(*text, plain);
            const std::string_view trace = find_trace(*text);
            if (const auto line = trace.empty() ? std::nullopt : parse_trace(trace)) {
                run_of(*line, file, std::exchange(first, false)).read(*line, std::exchange(periodic_, false));
            } else if (!trace.empty() || contains(*text, " ms clock, ")) {
                read_broken_line(*text, file);
            } else if (trimmed(*text).ends_with("GC forced")) {
                periodic_ = true;
            }
        }
    }

    bool continues_with(const Opening& next) const override {
        return run_ && next.serial == run_->last_cycle() + 1 && run_->goes_on_with(*next.serial, *next.uptime);
    }

    void finish() override {
        if (run_) return run_->end();
        throw Error("no line of Go's GC trace could be read; gctap reads that of Go 1.6 and later, but not: {}",
                    first_broken_line_);
    }

private:
    Run& run_of(const TraceLine& line, const Bytes& file, bool first_of_file) {
        if (run_ && run_->goes_on_with(line.cycle, line.start)) return *run_;
        if (run_) run_->end();
        if (run_ && line.cycle > 1 && !first_of_file && !std::exchange(warned_of_mixing_, true)) {
            context_.console.say("{} mixes the lines of several Go programs, which cannot be told apart", file.name());
        }
        run_.emplace(context_, line, file);
        for (; early_broken_lines_ > 0; --early_broken_lines_) run_->unparsed(file, first_broken_line_);
        return *run_;
    }

    void read_broken_line(std::string_view line, const Bytes& file) {
        constexpr std::size_t most_kept_bytes = 200;
        if (run_) return run_->unparsed(file, line);
        if (early_broken_lines_++ == 0) first_broken_line_ = line.substr(0, most_kept_bytes);
    }

    ReplayContext& context_;
    std::optional<Run> run_;
    bool periodic_ = false;  ///< the runtime has announced the cycle that it runs after two minutes without one
    bool warned_of_mixing_ = false;
    std::int64_t early_broken_lines_ = 0;  ///< before the first whole one
    std::string first_broken_line_;
};

Opening opening_of(Bytes& bytes) {
    for (std::string plain; const auto text = bytes.line();) {
        if (const auto line = parse_trace(find_trace(without_markup(*text, plain)))) {
            return {.uptime = line->start, .serial = line->cycle, .begins_run = line->cycle == 1};
        }
    }
    return {};
}

}  // namespace

Format gctrace_format() {
    const auto reader = [](ReplayContext& context) -> std::unique_ptr<Reader> {
        return std::make_unique<TraceReader>(context);
    };
    const auto recognises = [](std::string_view line) {
        std::string plain;
        return !find_trace(without_markup(line, plain)).empty();
    };
    return {.recognises = recognises, .opening = opening_of, .reader = reader};
}

}  // namespace gctap::go

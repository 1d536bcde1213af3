#include "journal.hpp"

#include "analysis/naming.hpp"
#include "diagnosis/phrases.hpp"

namespace otlp {

using namespace diagnosis;

Journal::Journal(const ProcessStart& start, const Options& options, std::function<void(LogRecord)> write)
    : examination_(start, options.depth), options_(options), write_(std::move(write)) {
    options_.judging.start(start.time());
}

// A process that is about to die may not last until the end of the interval.
void Journal::add(const Tick& tick) {
    const Ns now = tick.time();
    if (options_.judging.due(now)) {
        for (const Finding& finding : examination_.end_interval(now).findings)
            write_finding(finding, now, Moment::tick);
    } else if (std::exchange(memory_is_unjudged_, false)) {
        for (const Finding& finding : examination_.so_far(now).findings) {
            if (finding.fatal && !fatal_written_.contains(finding.name)) write_finding(finding, now, Moment::tick);
        }
    }
}

void Journal::add(const ProcessEnd& end) {
    for (const Finding& finding : examination_.finish(end).findings) write_finding(finding, end.time(), Moment::exit);
}

void Journal::write_stop(const StopDetail& stop, Ns now) const {
    Attributes attributes;
    attributes.set("gctap.stop.duration", stop.stopped).set("gctap.stop.time_to_stop", stop.time_to_stop);
    attributes.set("gctap.stop.work", stop.work).set("gctap.stop.cpu_wait", stop.not_running);
    attributes.set("gctap.stop.blocked", stop.blocked).set("gctap.stop.last_thread", stop.last_thread);
    attributes.set(stop.cycle ? "gctap.pause.kind" : "gctap.stop.operation", stop.kind);
    attributes.set("gctap.pause.cycle", stop.cycle).set("gctap.pause.cause", stop.cause);
    const std::string what = stop.cycle ? joined(joined(stop.kind, " ", "pause"), ", cause: ", stop.cause) : stop.kind;
    write_({"gctap.long_stop", stop.time, now, Severity::warn,
            joined(fmt::format("Stopped for {} ms", ms(stop.stopped)), ": ", what), attributes});
}

void Journal::write_finding(const Finding& finding, Ns now, Moment at) {
    if (finding.fatal) fatal_written_.insert(finding.name);
    Attributes attributes;
    attributes.set("gctap.finding.name", finding.name).set_flag("gctap.finding.fatal", finding.fatal);
    attributes.set("gctap.finding.at", name_of(at)).set("gctap.finding.cost", finding.cost);
    attributes.set("gctap.finding.advice", finding.advice).set("thread.name", finding.thread);
    std::string remedy = joined(finding.remedy.environment_text(), " ", finding.remedy.code);
    for (const std::string& flag : finding.remedy.flags) remedy = joined(remedy, " ", flag);
    attributes.set("gctap.finding.remedy", remedy);
    if (finding.code) attributes.set("code.stacktrace", stack_text(finding.code->stack, ""));
    write_({"gctap.finding", now, now, finding.fatal ? Severity::error : Severity::warn,
            fmt::format("{}: {}", finding.name, finding.evidence), attributes});
}

}  // namespace otlp

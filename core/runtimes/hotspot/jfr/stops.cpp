#include "runtimes/hotspot/jfr/stops.h"

#include <algorithm>

#include "system/clock.h"

namespace gctap::hotspot::jfr {
namespace {

/// An operation that is too short to be recorded follows its safepoint's beginning within this time.
constexpr Ns longest_handover = 1ms;

/// The JVM writes most pauses of a concurrent cycle only as that ends, which may be after the recording does.
bool is_of_concurrent_cycle(std::string_view operation) {
    constexpr std::string_view prefixes[] = {"G1Pause", "G1Concurrent", "CGC_Operation", "CMS_",  "Shenandoah",
                                             "ZMark",   "ZRelocate",    "ZOperation",    "XMark", "XRelocate"};
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return operation.starts_with(prefix); });
}

}  // namespace

void Stops::read(const TimedEvents& events) {
    std::map<std::int64_t, Waiting> by_id;
    const auto stop_of = [&](const Value& event, Interval when) -> Waiting& {
        const auto [entry, is_new] = by_id.try_emplace(event["safepointId"].integer().value_or(0));
        Interval& span = entry->second.safepoint.span;
        span = is_new ? when : Interval{std::min(span.from, when.from), std::max(span.to, when.to)};
        return entry->second;
    };
    events.for_each("jdk.SafepointBegin", [&](const Value& event, Interval when) {
        Stopping& stopping = stop_of(event, when).safepoint.stopping;
        stopping.time_to_stop = when.length();
        stopping.threads_total = event["totalThreadCount"].amount();
    });
    events.for_each("jdk.ExecuteVMOperation", [&](const Value& event, Interval when) {
        if (!event["safepoint"].is_true()) return;
        Waiting& stop = stop_of(event, when);
        if (when.length() <= stop.longest_operation) return;
        stop.longest_operation = when.length();
        stop.safepoint.operation = event["operation"].text();
        // A collector's own thread asks on behalf of others.
        const ThreadName caller(event["caller"]);
        stop.safepoint.requester = caller.is_java ? caller.name : "";
        stop.safepoint.requester_tid = caller.is_java ? caller.tid : std::nullopt;
    });
    events.for_each("jdk.SafepointEnd", [&](const Value& event, Interval when) {
        if (!by_id.contains(event["safepointId"].integer().value_or(0))) return;
        stop_of(event, when).safepoint.stopping.time_to_resume = when.length();
    });
    for (auto& [id, stop] : by_id) waiting_.emplace_hint(waiting_.end(), stop.safepoint.span.from, std::move(stop));
}

void Stops::place(Pause& pause, std::optional<Ns> next) {
    longest_pause_ = std::max(longest_pause_, pause.work.length());
    const auto later = waiting_.upper_bound(pause.work.from);
    if (later == waiting_.begin()) return;
    Waiting& stop = std::prev(later)->second;
    Safepoint& safepoint = stop.safepoint;
    if (pause.work.from > safepoint.span.to + (safepoint.operation.empty() ? longest_handover : Ns{})) return;
    safepoint.span.to = std::max(safepoint.span.to, pause.work.to);

    // The first pause of a stop has the wait for the threads, and the last has their resuming.
    const bool is_last = !next || *next < pause.work.from || *next > safepoint.span.to;
    if (!stop.shared_until) pause.stopping = safepoint.stopping;
    pause.stopping.time_to_resume = is_last ? safepoint.stopping.time_to_resume : std::nullopt;
    const Ns from = std::min(stop.shared_until.value_or(safepoint.span.from), pause.work.from);
    pause.stopped = {from, is_last ? safepoint.span.to : pause.work.to};
    stop.shared_until = pause.stopped->to;
    if (pause.is_cycle && pause.cycle.requester.empty()) {
        pause.cycle.requester = safepoint.requester;
        pause.cycle.requester_tid = safepoint.requester_tid;
    }
}

Ns Stops::gap_before(Ns time) const {
    const auto later = waiting_.upper_bound(time);
    if (later == waiting_.begin()) return time;
    const Interval last = std::prev(later)->second.safepoint.span;
    return last.to >= time ? last.from - Ns(1) : time;
}

void Stops::publish_until(Ns time, Publisher& publisher, Sink& sink) {
    while (!waiting_.empty() && waiting_.begin()->second.safepoint.span.to <= time) {
        Waiting& stop = waiting_.begin()->second;
        const Interval span = stop.safepoint.span;
        if (!is_of_concurrent_cycle(stop.safepoint.operation)) {
            publisher.safepoint(stop.safepoint, stop.shared_until.has_value());
        } else if (!stop.shared_until && stop.longest_operation > longest_pause_) {
            // It matters only if it would have been the longest, and a gate then must not pass.
            sink.publish(Lost(span.to).what(Loss::events).count(1).where("a pause of a cycle that had not ended"));
        }
        waiting_.erase(waiting_.begin());
    }
}

}  // namespace gctap::hotspot::jfr

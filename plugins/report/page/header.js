// The top of a report: what was watched, when, and its main figures.
import {figureList, make, withAttributes} from "./dom.js";
import {known, maybe, nameOf, phrase, share, size, span, whole} from "./format.js";

export const runtimeOf = report => phrase([phrase([report.runtime, report.version], " "), report.collector]);

export function collected(report) {
    return report.cycles.length > 0 || Boolean(report.pauses && report.pauses.count);
}

function timesText({from_ms: from, file}, clock) {
    if (!clock.dated) {
        return `This ${file ? "log" : "run"} has no dates, so every time on this page counts from the process's start.`;
    }
    const changes = clock.zones.slice(1).map(zone => `to ${zone.name} after ${clock.brief(zone.from - 0.01)}`);
    return `From ${clock.date(from)} ${clock.timeOfDay(from, 0)} ${clock.zoneAt(from).name}.` +
        (changes.length ? ` The clocks change ${phrase(changes, ", and ")}.` : "");
}

export function reportHeader(report, {clock}) {
    const pauses = report.pauses || {};
    const ofRun = ms => share(ms, report.duration_ms);
    const longest = report.longest_stop_ms;
    const estimated = report.allocation_estimated ? "at least " : "";
    return make("header", make("h1", nameOf(report)), make("p.quiet", runtimeOf(report)),
        withAttributes(make("p.quiet", timesText(report, clock)), {id: "times"}),
        report.ending && make("p.ending", `${report.ending[0].toUpperCase()}${report.ending.slice(1)}.`),
        figureList([
            ["Watched for", span(report.duration_ms)],
            ["Pauses", maybe(pauses.count, whole)],
            ["Paused", pauses.count ? ofRun(pauses.total_ms) : null],
            ["Pause p99", maybe(pauses.p99_ms, span)],
            ["Longest pause", maybe(pauses.max_ms, span)],
            ["Stopped", report.longest.length ? maybe(report.stopped_ms, ofRun) : null],
            ["Longest stop", known(report.stopped_ms) || longest > pauses.max_ms ? maybe(longest, span) : null],
            ["Longest stall", maybe(report.longest_stall_ms, span)],
            ["Allocation", maybe(report.allocation_bytes_per_s, rate => `${estimated}${size(rate)}/s`)],
            ["Most resident", maybe(report.peak_resident_bytes, size)]]),
        make("p.quiet.words-used",
            "A ", make("b", "pause"), " is the collector's work while every thread is stopped. A ", make("b", "stop"),
            " is all the time that they are stopped: waiting for the last thread, the pause or other work, and " +
            "resuming. In a ", make("b", "stall"), ", one thread waits for the collector while the others run."));
}

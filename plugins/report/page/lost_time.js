// Where the lost time went, by cause.
import {breakdown, make, partTint, section} from "./dom.js";
import {known, share, span, sum} from "./format.js";

/** Causes that the chart of stops shows too have the same colours. */
const causeTints = {"reaching-stops": "wait", "around-pauses": "rest", "other-stops": "other"};

/** A function that gives each cause of these reports one colour. */
export function causeTinter(reports) {
    const causes = [...new Set(reports.flatMap(report => report.ledger.map(line => line.cause)))]
        .filter(cause => !causeTints[cause]);
    return cause => causeTints[cause] || partTint(causes.indexOf(cause));
}

export function ledgerParts(report, name, tintOf = causeTinter([report])) {
    return report.ledger
        .map(line => ({name: line.description, amount: line[name], note: line.finding, tint: tintOf(line.cause)}))
        .filter(part => part.amount > 0).sort((a, b) => b.amount - a.amount);
}

export function lostTimeSection(report) {
    const held = known(report.stopped_ms) ? "Stopped" : "Paused";
    const bars = [
        ["stopped_ms", ms => `${held} for ${span(ms)}, ${share(ms, report.duration_ms)} of the run`],
        ["stall_ms", ms => `Threads stalled for ${span(ms)}`],
        ["concurrent_cpu_ms", ms => `GC threads ran beside the program for ${span(ms)} of CPU time`],
    ].map(([name, title]) => [ledgerParts(report, name), title]).filter(([parts]) => parts.length > 0);
    return bars.length > 0 && section("lost-time", "Where the lost time went", ...bars.map(([parts, title]) =>
        make("div", make("h3", title(sum(parts, part => part.amount))), breakdown(parts, span))));
}

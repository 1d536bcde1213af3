// The top of a report: what was watched, what hurts, what could not be checked, and where the lost time went.
import {breakdown, figureList, make, partTint, section, stackList, withCode} from "./dom.js";
import {counted, known, maybe, nameOf, phrase, share, size, span, sum, whole} from "./format.js";
import {momentLink} from "./stops.js";

export const runtimeOf = report => phrase([phrase([report.runtime, report.version], " "), report.collector]);

export function collected(report) {
    return report.cycles.length > 0 || Boolean(report.pauses && report.pauses.count);
}

export function reportHeader(report, {clock}) {
    const pauses = report.pauses || {};
    const ofRun = ms => share(ms, report.duration_ms);
    const longest = report.longest_stop_ms;
    const estimated = report.allocation_estimated ? "about " : "";
    const from = report.from_ms;
    const began = clock.dated && `from ${clock.date(from)} ${clock.timeOfDay(from, 0)} ${clock.zone}`;
    return make("header", make("h1", nameOf(report)), make("p.quiet", phrase([runtimeOf(report), began])),
        figureList([
            ["Watched for", span(report.duration_ms)],
            ["Pauses", maybe(pauses.count, whole)],
            ["Paused", pauses.count ? ofRun(pauses.total_ms) : null],
            ["Pause p99", maybe(pauses.p99_ms, span)],
            ["Longest pause", maybe(pauses.max_ms, span)],
            ["Stopped", report.longest.length ? maybe(report.stopped_ms, ofRun) : null],
            ["Longest stop", known(report.stopped_ms) || longest > pauses.max_ms ? maybe(longest, span) : null],
            ["Longest stall", maybe(report.longest_stall_ms, span)],
            ["Allocation", maybe(report.allocation_bytes_per_s, rate => `${estimated}${size(rate)}/s`)]]),
        make("p.quiet.words-used",
            "A ", make("b", "pause"), " is the collector's work while every thread is stopped. A ", make("b", "stop"),
            " is all the time that they are stopped: waiting for the last thread, the pause or other work, and " +
            "resuming. In a ", make("b", "stall"), ", one thread waits for the collector while the others run."));
}

function findingMoment(finding, view) {
    const stop = maybe(finding.worst_at_ms, ms => view.stopAt(ms));
    const when = ms => view.clock.brief(ms);
    if (known(finding.from_ms)) {
        const text = `Show the ${span(finding.to_ms - finding.from_ms)} from ${when(finding.from_ms)}`;
        return momentLink(view, text, stop, [finding.from_ms, finding.to_ms]);
    }
    if (stop) return momentLink(view, `Show its longest stop, at ${when(stop.t_ms)}`, stop);
    if (!known(finding.worst_at_ms)) return momentLink(view, "Show the run", null, view.whole);
    const tenth = (view.whole[1] - view.whole[0]) / 10;
    const range = view.around(finding.worst_at_ms - tenth / 2, tenth);
    return momentLink(view, `Show the time around ${when(finding.worst_at_ms)}`, null, range);
}

function findingCard(finding, view, hasTimeline) {
    const remedy = finding.remedy || {};
    const fatal = finding.severity === "fatal";
    return make(fatal ? "div.finding.fatal" : "div.finding",
        make("h3", finding.finding, fatal && make("span.badge", "fatal"), make("span",
            maybe(finding.thread, name => `, thread "${name}"`),
            maybe(finding.cost_ms, ms => make("span.unbroken", `, cost ${span(ms)}`)))),
        make("p", finding.evidence),
        finding.class && make("p", make("code", finding.class), ", allocated"),
        finding.stack && stackList(finding.stack),
        finding.advice && make("p", make("b", "Try: "), ...withCode(finding.advice)),
        remedy.flags && make("p", make("b", "Flags: "), make("code.remedy", remedy.flags.join(" "))),
        remedy.environment && make("p", make("b", "Environment: "),
            make("code.remedy", Object.entries(remedy.environment).map(pair => pair.join("=")).join(" "))),
        remedy.code && make("p", make("b", "Code: "), make("code.remedy", remedy.code)),
        hasTimeline && make("p", findingMoment(finding, view)));
}

/** [reason, names] for each reason that some items have. */
function byReason(items, name) {
    const groups = new Map();
    for (const item of items) groups.set(item.reason, [...groups.get(item.reason) || [], name(item)]);
    return [...groups];
}

/** Checks that a change by the user would allow are in plain view, and the others are folded. */
function skippedChecks(gaps) {
    const name = gap =>
        gap.name === "stack" ? "lines of code" : (gap.thread_only ? "the thread behind " : "") + gap.name;
    const lines = some => make("ul", ...byReason(some, name).map(
        ([reason, names]) => make("li", make("b", phrase(names)), ": ", ...withCode(reason || "no data"))));
    const open = gaps.filter(gap => gap.can_be_closed);
    const folded = gaps.filter(gap => !gap.can_be_closed);
    return make("div.skipped", open.length > 0 && make("div", "Not looked for:", lines(open)), folded.length > 0 &&
        make("details", make("summary", "Checks that this runtime's data does not allow"), lines(folded)));
}

function verdictWithoutFindings(report) {
    if (!report.pauses) return make("p.verdict", "Pauses could not be observed, so there is no verdict on them.");
    if (!collected(report)) {
        return make("p.verdict", `No collection ran in the ${span(report.duration_ms)} that this process was watched.`);
    }
    const skipped = report.not_looked_for.filter(gap => !gap.thread_only && gap.name !== "stack").length;
    return make("p.verdict", make("span.healthy", "No findings."),
        ` The collector paused the program for ${share(report.pauses.total_ms, report.duration_ms)} of the time`,
        report.pauses.count > 0 && `, and for ${span(report.pauses.max_ms)} at most`, ".",
        skipped > 0 && ` ${counted(skipped, "check")} could not be made.`);
}

export function findingsSection(report, view, hasTimeline) {
    return section("findings", "Findings", ...report.findings.map(each => findingCard(each, view, hasTimeline)),
        !report.findings.length && verdictWithoutFindings(report),
        !report.findings.length && make("ul", ...report.checked.map(text => make("li", text))),
        report.missed > 0 && make("p", `${whole(report.missed)} events or lines were missed, so there may be more.`),
        (collected(report) || !report.pauses) && skippedChecks(report.not_looked_for));
}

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
    // Without stops that are not for GC, the total is a lower bound.
    const atLeast = known(report.stopped_ms) ? "" : "at least ";
    const bars = [
        ["stopped_ms", ms => `Stopped for ${atLeast}${span(ms)}, ${share(ms, report.duration_ms)} of the run`],
        ["stall_ms", ms => `Threads stalled for ${span(ms)}`],
        ["concurrent_cpu_ms", ms => `GC threads used ${span(ms)} of CPU time beside the program`],
    ].map(([name, title]) => [ledgerParts(report, name), title]).filter(([parts]) => parts.length > 0);
    return bars.length > 0 && section("lost-time", "Where the lost time went", ...bars.map(([parts, title]) =>
        make("div", make("h3", title(sum(parts, part => part.amount))), breakdown(parts, span))));
}

export function unavailableNote(report) {
    const groups = byReason(report.unavailable, gap => gap.name.replace(/_/g, " "));
    return groups.length > 0 && make("details.skipped.foot", make("summary", "Data that was not available"),
        make("ul", ...groups.map(([reason, names]) =>
            make("li", make("b", phrase(names)), reason && ": ", ...withCode(reason || "")))));
}

// What hurts, with the way to its evidence; and what was checked, and what could not be.
import {barColumn, factLines, jump, make, section, stackList, table, withCode} from "./dom.js";
import {counted, known, maybe, phrase, share, size, span, whole} from "./format.js";
import {collected} from "./header.js";
import {momentLink} from "./stops.js";

export const leakFindings = ["heap-growth", "out-of-memory", "soft-references"];
const residentFindings = ["memory-growth", "over-limit", "malloc-retention", "cyclic-garbage", "out-of-memory"];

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

/** `parts` has the page's other sections, each of which may be absent. */
function findingLinks(finding, report, view, parts) {
    const leaks = leakFindings.includes(finding.finding);
    const pictures = [
        leaks && report.live && jump("Show what is alive", "sites", () => parts.sites.showLine("Live", finding)),
        finding.finding === "memory-growth" && report.native &&
            jump("Show what malloc holds", "sites", () => parts.sites.showLine("Native", finding)),
        leaks && report.heap.length > 0 && jump("Show the heap over time", "heap", () => view.reset()),
        residentFindings.includes(finding.finding) && parts.resident &&
            jump("Show where the memory is", "resident", () => view.reset()),
    ].filter(Boolean);
    const hasMoment = known(finding.from_ms) || (!leaks && known(finding.worst_at_ms));
    return parts.timeline && (hasMoment || !pictures.length) ? [...pictures, findingMoment(finding, view)] : pictures;
}

export function holdersTable({largest, t_ms: time, reachable_bytes: reachable}, clock) {
    const what = holder => make("span", holder.name && make("code", holder.name), " ", holder.class,
        known(holder.elements) && holder.element_class && ` of ${whole(holder.elements)} ${holder.element_class}`);
    return make("div.holders", table(largest, [["Held by", what, true],
        ["Retains", holder => size(holder.retained_bytes)],
        ["Share", holder => maybe(reachable, bytes => share(holder.retained_bytes, bytes))],
        barColumn(largest, "retained_bytes")]),
    make("p.quiet", known(reachable) ? `From a dump of the heap at ${clock.brief(time)}.`
        : "Estimated from the paths to sampled objects."));
}

/** `beside` stands next to the code. */
export function findingCard({words, severity, evidence, stack, remedy = {}}, beside, ...below) {
    const code = stackList(words.code, stack);
    const setting = (label, text) => make("p", make("b", `${label}: `), make("code.remedy", text));
    return make(severity === "fatal" ? "div.finding.fatal" : "div.finding", make("h3", words.heading),
        make("p", ...withCode(evidence)), beside ? make("div.pair", code, beside) : code,
        ...words.advice.map(fact => fact.label === "Try" ? factLines([fact])[0] : setting(fact.label, fact.text)),
        remedy.code && setting("Code", remedy.code), ...below);
}

/** A list of the names that have each reason. */
function reasonList(items, name) {
    const groups = new Map();
    for (const item of items) groups.set(item.reason, [...groups.get(item.reason) || [], name(item)]);
    return make("ul", ...factLines([...groups].map(
        ([reason, names]) => ({label: phrase(names), text: reason || "no data"})), "li"));
}

function skippedChecks(gaps) {
    const name = gap =>
        gap.name === "stack" ? "lines of code" : (gap.thread_only ? "the thread behind " : "") + gap.name;
    return gaps.length > 0 &&
        make("details.skipped", make("summary", "Every check that could not be made"), reasonList(gaps, name));
}

function verdictWithoutFindings(report) {
    if (!report.pauses) return make("p.verdict", "No verdict, as pauses could not be observed.");
    if (!collected(report)) {
        return make("p.verdict", `No collection ran in the ${span(report.duration_ms)} that this process was watched.`);
    }
    const skipped = report.not_looked_for.filter(gap => !gap.thread_only && gap.name !== "stack").length;
    return make("p.verdict", make(report.ending ? "b" : "span.healthy", "No findings."),
        ` The collector paused the program for ${share(report.pauses.total_ms, report.duration_ms)} of the time`,
        report.pauses.count > 0 && `, and for ${span(report.pauses.max_ms)} at most`, ".",
        skipped > 0 && ` ${counted(skipped, "check")} could not be made.`);
}

/** The finding beside whose code the holders stand, if there is one. */
export const heldFinding = report => report.findings.find(({finding}) => leakFindings.includes(finding));

export function findingsSection(report, view, parts) {
    const cards = report.findings.map(finding => findingCard(finding,
        finding === heldFinding(report) && report.holders && holdersTable(report.holders, view.clock),
        make("p.links", ...findingLinks(finding, report, view, parts))));
    return section("findings", report.findings.length ? counted(cards.length, "finding") : "Findings", ...cards,
        !cards.length && verdictWithoutFindings(report), ...factLines(report.words.grounds),
        ...factLines(report.words.caveats, "p.skipped"), skippedChecks(report.not_looked_for));
}

export function unavailableNote({unavailable}) {
    return unavailable.length > 0 && make("details.skipped.foot", make("summary", "Data that was not available"),
        reasonList(unavailable, gap => gap.name.replace(/_/g, " ")));
}

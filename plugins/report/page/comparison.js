// Two runs side by side, for gctap compare.
import {Chart} from "./chart.js";
import {makeReadable} from "./controls.js";
import {curve, percentileName} from "./details.js";
import {breakdown, link, make, section, table} from "./dom.js";
import {siteText} from "./flame.js";
import {counted, known, maybe, most, percent, phrase, short, size, span, sum} from "./format.js";
import {heapChart, overTime, stopsChart} from "./timeline.js";
import {causeTinter, ledgerParts, runtimeOf} from "./verdict.js";
import {View} from "./view.js";

const sideNames = {before: "Before", after: "After"};
const byteRate = bytes => `${size(bytes)}/s`;
const signed = value => `${value > 0 ? "+" : ""}${short(value)}%`;

function formatOf(figure) {
    const units = [["_bytes_per_s", byteRate], ["_per_s", value => `${short(value)}/s`], ["_ms", span],
        ["_percent", percent], ["_bytes", size], ["", short]];
    return units.find(([ending]) => figure.endsWith(ending))[1];
}

/** Of an interval that spans a factor of 100, only a bound that excludes no change says anything. */
function intervalText(low, high) {
    if (100 + high < 100 * (100 + low)) return `${signed(low)} to ${signed(high)}`;
    if (low > 0) return `${signed(low)} or more`;
    return high < 0 ? `${signed(high)} or less` : "too wide";
}

function differencesTable(differences) {
    const side = name => row => known(row[name]) ? formatOf(row.figure)(row[name]) : "unknown";
    const interval = row => known(row.low_percent) && known(row.high_percent) &&
        make("div.quiet", intervalText(row.low_percent, row.high_percent));
    const tone = {better: ".healthy", worse: ".worse"};
    return table(differences, [
        ["Figure", row => row.label || row.figure, true], ["Before", side("before")], ["After", side("after")],
        ["Change", row => make("div.change", maybe(row.change_percent, change => `${signed(change)} `),
            make(`span${tone[row.verdict] || ".quiet"}`, row.verdict), interval(row))]]);
}

function changedFindings(pair) {
    const line = (words, tone, names, report) => (names || []).map(name => {
        const found = report && report.findings.find(each => each.finding === name);
        return make("p", make(`span.${tone}`, `${words}: `), make("b", name), found && `. ${found.evidence}`);
    });
    const changed = [...pair.findings_gone || [], ...pair.findings_new || []];
    const stayed = pair.before && pair.after && pair.after.findings.map(each => each.finding).filter(
        name => !changed.includes(name) && pair.before.findings.some(each => each.finding === name));
    const lines = [...line("Gone", "healthy", pair.findings_gone, pair.before),
        ...line("New", "worse", pair.findings_new, pair.after), ...line("Still there", "quiet", stayed, pair.after)];
    return lines.length ? lines : [make("p", "No finding went or came.")];
}

/** Each side is drawn to the scale of the larger. */
function sideBySide(sides) {
    const tintOf = causeTinter(sides.map(side => side.report));
    const perSecond = ({report}) => ledgerParts(report, "stopped_ms", tintOf)
        .map(part => Object.assign(part, {amount: 1000 * part.amount / report.duration_ms}));
    const lost = side => sum(perSecond(side), part => part.amount);
    const longest = most(sides, ({report}) => most(report.longest, stop => stop.stopped_ms));
    const fullest = most(sides, ({report}) => most(report.heap, p => p.committed_bytes || p.before_bytes));
    return sides.map(side => {
        const {report, name, number} = side;
        const view = new View(report, {});
        const draw = (options, top) => {
            if (!options.points.length) return null;
            const chart = new Chart(overTime(view, Object.assign(options, {top, height: 160})));
            makeReadable(chart);
            return chart.element;
        };
        const parts = perSecond(side);
        return section(`side-${number}`, name,
            make("p.quiet", phrase([runtimeOf(report), span(report.duration_ms)]), ". ",
                link(`#process=${number}`, "Open its full report")),
            draw(stopsChart(report, view), longest) || make("p", "The program was never stopped."),
            draw(heapChart(report), fullest),
            parts.length > 0 && make("h3", `Stopped for ${span(lost(side))} of each second`),
            parts.length > 0 && breakdown(parts, span, most(sides, lost)));
    });
}

function bothPercentiles(sides) {
    const ranks = [...new Set(sides.flatMap(({report}) => report.percentiles.map(point => point.percentile)))];
    const points = ranks.sort((a, b) => a - b).map(percentile => ({percentile}));
    const pauseOf = report => ({percentile}) =>
        maybe(report.percentiles.find(point => point.percentile === percentile), point => point.pause_ms);
    return points.length > 0 && curve({
        title: "Pause percentiles", untitled: false, points, x: point => points.indexOf(point), label: percentileName,
        format: span, series: sides.map(({name, report}, index) => [name, index ? "gc" : "wait", pauseOf(report)]),
    });
}

/** Every report of a comparison as {report, name, number}, numbered from 1, in a list for each pair. */
export function sidesOf(comparison) {
    let number = 0;
    return comparison.pairs.map(pair => Object.keys(sideNames).filter(side => pair[side])
        .map(side => ({report: pair[side], name: sideNames[side], number: ++number})));
}

export function comparisonParts(comparison) {
    const sides = sidesOf(comparison);
    const header = make("header", make("h1", `${comparison.before} against ${comparison.after}`),
        ...(comparison.notes || []).map(note => make("p", note)));
    return [header, ...comparison.pairs.flatMap((pair, index) => {
        const repeated = pair.before_runs > 1 || pair.after_runs > 1;
        const sites = pair.sites || [];
        return [
            section(`differences-${index + 1}`, pair.title || "Differences",
                known(pair.before_runs) && make("p.quiet", `${counted(pair.before_runs, "run")} before, and ` +
                    `${counted(pair.after_runs, "run")} after.${repeated ? " The charts show one of each." : ""}`),
                make("div.pair", differencesTable(pair.differences || []),
                    make("div", make("div.caption", make("h3", "Findings")), ...changedFindings(pair),
                        bothPercentiles(sides[index]))),
                sites.length > 0 && table(sites, [["Sites that changed most", siteText, true],
                    ["Before", site => byteRate(site.before || 0)], ["After", site => byteRate(site.after || 0)]])),
            make("div.pair", ...sideBySide(sides[index]))];
    })];
}

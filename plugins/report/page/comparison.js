// Two runs side by side, for gctap compare.
import {Chart} from "./chart.js";
import {makeReadable} from "./controls.js";
import {breakdown, cellTable, legendKey, link, make, section, table, tinted, withAttributes} from "./dom.js";
import {findingCard} from "./findings.js";
import {counted, most, phrase, span, sum} from "./format.js";
import {runtimeOf} from "./header.js";
import {causeTinter, ledgerParts} from "./lost_time.js";
import {heapChart, overTime, stopsChart} from "./timeline.js";
import {View} from "./view.js";

const sideNames = {before: "Before", after: "After"};
const sideTints = {before: "wait", after: "gc"};

const legend = "With four runs or more, each change has the interval in which it lies. A change is unclear if " +
    "noise could explain it, or if it is a gain of runs that failed. MMU is the share of the worst window of that " +
    "length in which the program ran.";

function differencesTable(differences) {
    const tone = {better: ".healthy", worse: ".worse"};
    const cell = at => row => row.cells[at];
    return table(differences, [["Figure", cell(0), true], ["Before", cell(1)], ["After", cell(2)],
        ["Change", ({verdict, cells: [, , , change, interval, words]}) => make("div.change", change && `${change} `,
            make(`span${tone[verdict] || ".quiet"}`, words), interval && make("div.quiet", interval))]]);
}

/** The table's own figures of pauses, to one scale. */
function pauseBars(differences) {
    const rows = differences.filter(row => row.figure.startsWith("pause_"));
    const longest = most(rows, row => Math.max(row.before, row.after));
    const bar = (row, side, at) => {
        const drawn = tinted(make("div.bar"), sideTints[side]);
        drawn.style.width = `${75 * row[side] / longest}%`;
        return withAttributes(make("div.measured", drawn, row.cells[at + 1]), {"data-side": side});
    };
    return rows.length > 0 && make("div.bars", make("div.caption", make("h3", "Pauses"),
        ...Object.keys(sideNames).map(side => legendKey(sideNames[side], sideTints[side]))),
    ...rows.map(row => make("div", make("div.quiet", row.label),
        ...Object.keys(sideNames).map((side, at) => bar(row, side, at)))));
}

/** What is fatal comes first. Each is shown as one run had it. */
function findingCards({findings, before_runs: before, after_runs: after}) {
    const words = {went: "It went", came: "It came", stayed: "It stayed", unclear: "Its change is unclear"};
    return findings.filter(each => each.example)
        .sort((a, b) => (b.severity === "fatal") - (a.severity === "fatal"))
        .map(each => findingCard(each.example, null, make("p", make("b", `${words[each.change]}: `),
            `${each.runs_before} of ${counted(before, "run")} had it before, and ` +
            `${each.runs_after} of ${after} after. This is from a run ${each.side}.`)));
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

/** Every report of a comparison as {report, name, number}, numbered from 1, in a list for each pair. */
export function sidesOf(comparison) {
    let number = 0;
    return comparison.pairs.map(pair => Object.keys(sideNames).filter(side => pair[side])
        .map(side => ({report: pair[side], name: sideNames[side], number: ++number})));
}

export function comparisonParts(comparison) {
    const sides = sidesOf(comparison);
    const notes = comparison.notes.map(note => make("p.note", note));
    return [make("header", make("h1", `${comparison.before} against ${comparison.after}`)),
        ...comparison.pairs.flatMap((pair, index) => {
            const [verdict, ...grounds] = pair.verdict;
            const tone = {after: ".healthy", before: ".worse"}[pair.better] || "";
            const cards = findingCards(pair);
            return [
                section(`verdict-${index + 1}`, make(`span${tone}`, phrase([pair.title, verdict], ": ")),
                    make("p.quiet", pair.heading), ...grounds.map(text => make("p", text)), ...index ? [] : notes),
                section(`differences-${index + 1}`, "Differences",
                    make("div.pair", make("div", differencesTable(pair.differences), make("p.quiet", legend)),
                        make("div", pauseBars(pair.differences), ...pair.remarks.map(text => make("p", text)))),
                    ...pair.sites.map(({title, rows}) => cellTable([title, "Before", "After"],
                        rows.map(([before, after, place]) => [place, before, after])))),
                cards.length > 0 && section(`findings-${index + 1}`, "Findings", ...cards),
                pair.before_runs + pair.after_runs > 2 && make("p.quiet.foot", "The figures above are means of the " +
                    "runs. The charts below show the run of each side whose paused time is the median."),
                make("div.pair", ...sideBySide(sides[index]))];
        })];
}

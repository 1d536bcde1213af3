// The figures of the whole run that lie below the timeline.
import {Chart} from "./chart.js";
import {makeReadable} from "./controls.js";
import {barColumn, breakdown, cellTable, make, section, table} from "./dom.js";
import {counted, known, maybe, percent, size, span, sum, whole} from "./format.js";

/** A chart of a few points, with labels for as many as there is room for, from the last backwards. */
export function curve(options) {
    const {points, x, label} = options;
    const pad = (x(points[points.length - 1]) - x(points[0])) / 16 || 1;
    const ticks = ([from, to], width) => {
        let free = Infinity;
        return points.map(point => ({at: x(point), label: label(point)})).reverse().filter(tick => {
            const [middle, half] = [(tick.at - from) / (to - from) * width, 3.7 * tick.label.length + 3];
            if (!tick.label || middle + half > free) return false;
            free = middle - half;
            return true;
        });
    };
    const range = () => [x(points[0]) - pad, x(points[points.length - 1]) + pad];
    const chart = new Chart(Object.assign({height: 190, untitled: true, describe: label, range, ticks}, options));
    makeReadable(chart);
    return chart.element;
}

const percentileName = ({percentile}) => ({0: "min", 100: "max"})[percentile] || `p${percentile}`;

function percentilesSection({percentiles: points}) {
    const title = "Pause percentiles";
    return points.length > 0 && section("percentiles", title, curve({
        title, points, x: point => points.indexOf(point), label: percentileName, format: span,
        series: [["GC pause", "gc", p => p.pause_ms], ["waiting for threads", "wait", p => p.time_to_stop_ms]],
    }));
}

function utilisationSection(report) {
    const title = "Minimum mutator utilisation";
    return report.mmu.length > 1 && report.longest.length > 0 && section("mmu", title,
        make("p.quiet", "The share of the time in which the program ran, in the worst window of each length."), curve({
            title, points: report.mmu, x: point => Math.log10(point.window_ms), format: percent, top: 100, height: 166,
            label: point => /^10*$/.test(point.window_ms) ? span(point.window_ms) : "",
            describe: point => `Worst ${span(point.window_ms)}`,
            series: [["all stops", "wait", p => p.percent], ["GC pauses only", "gc", p => p.gc_only_percent]],
        }));
}

function phasesSection({phases, pauses}) {
    if (!phases.length) return null;
    const parts = phases.map(phase => ({name: phase.name, amount: phase.duration_ms}));
    const rest = (pauses ? pauses.total_ms : 0) - sum(parts, part => part.amount);
    return section("phases", "Phases of the pauses",
        breakdown([...parts, {name: "in no phase", amount: rest > 0.01 ? rest : 0, tint: "rest"}], span));
}

export function summarySection({words}) {
    const [headings, ...rows] = words.pauses.map(row => row.cells);
    const facts = words.summary.map(({label, text}) => make("tr", make("th.words", label), make("td.words", text)));
    return section("summary", "Summary", make("div.pair", headings && cellTable(headings, rows),
        make("table.facts", make("tbody", ...facts))));
}

function allocatorsSection({allocator_pools: pools}) {
    return pools.length > 0 && section("allocators", "Top allocators", table(pools, [
        ["Thread", a => make("span", a.thread, a.threads > 1 && make("span.quiet", ` (${a.threads} threads)`)), true],
        ["Allocated", a => size(a.allocated_bytes)], ["Share", a => percent(a.percent || Number.MIN_VALUE)],
        barColumn(pools, "allocated_bytes")]));
}

function cardsSection({cards}) {
    return cards && section("cards", "Cards per worker",
        make("p.quiet", `${whole(cards.cards)} ${cards.counted || "cards"} in ${counted(cards.cycles, "cycle")}`),
        cards.workers.length > 0 && table(cards.workers, [["Worker", w => w.id], ["Cards", w => maybe(w.cards, whole)],
            ["Time", w => maybe(w.time_ms, span)], barColumn(cards.workers, "cards")]));
}

function numaSection({nodes}) {
    const rows = nodes.filter(node => known(node.node) || node.regions || node.threads);
    return rows.length > 0 && section("numa", "NUMA placement, at the last cycle", make("div.scroll", table(rows, [
        ["Node", n => known(n.node) ? n.node : "none"], ["Regions", n => n.regions], ["Committed", n => n.committed],
        ["Free", n => n.free], ["Unplaced", n => n.unknown || null], ["Threads", n => n.threads],
        ["GC threads", n => n.gc_threads]])),
    rows.some(node => !known(node.node)) && make("p.quiet",
        "The row \"none\" counts threads that may run on several nodes, and regions that no one node holds."));
}

export function detailSections(report, hasCollected) {
    const sections = hasCollected
        ? [percentilesSection, utilisationSection, phasesSection, allocatorsSection, cardsSection, numaSection]
        : [allocatorsSection];
    return make("div.pair", ...sections.map(each => each(report)));
}

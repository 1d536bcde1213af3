// Resident memory over time, stacked by part under its limit, and the last account of it.
import {Chart} from "./chart.js";
import {makeZoomable} from "./controls.js";
import {cellTable, make, section} from "./dom.js";
import {maybe, phrase, size} from "./format.js";
import {overTime, thinning} from "./timeline.js";

/** From the bottom up. Files lie on top, as the kernel takes them back before it kills for the limit. */
const memoryParts = ["heap", "heap-free", "collector", "classes", "code", "stacks", "buffers", "malloc", "malloc-free",
    "shared", "other", "files"];

function residentChart({points, accounts, limit_bytes: limit, slice_ms: slice}, view) {
    const parts = memoryParts.filter(name => accounts.some(({parts}) => parts && parts[name]));
    const times = new Set(accounts.map(account => account.t_ms));
    const chart = new Chart(overTime(view, {
        title: "Resident memory", untitled: true, format: size, height: 240,
        note: phrase([thinning(slice, "the most"), parts.length > 0 && "parts are read less often than the total"]),
        points: [...points.filter(point => !times.has(point.t_ms)), ...accounts].sort((a, b) => a.t_ms - b.t_ms),
        limit: maybe(limit, bytes => ["limit", bytes]), areas: parts.length,
        series: [...parts.map(name => [name, `in-${name}`, point => point.parts && (point.parts[name] || 0)]),
            ["resident", "ink", point => point.bytes],
            ["held by its cgroup", "wait", point => point.charged_bytes]],
    }));
    makeZoomable(chart, view, false);
    return chart.element;
}

export function residentSection({resident}, view) {
    if (!resident) return null;
    const {totals, caption, rows, remarks} = resident.words;
    return section("resident", "Where the memory is", make("p", totals),
        make("div.beside", residentChart(resident, view), make("div", caption && make("p.quiet", caption),
            rows.length > 0 && cellTable(["Part", "Size", "Share", "Growth", "Rate"], rows.map(row => row.cells)))),
        ...remarks.map(remark => make("p.quiet", remark)));
}

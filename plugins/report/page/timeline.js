// The charts over the process's time, which zoom together, and the figures of the range that they show.
import {Chart} from "./chart.js";
import {makeZoomable, onKeys} from "./controls.js";
import {figureList, make, section, withAttributes} from "./dom.js";
import {known, maybe, most, percent, phrase, share, size, span, sum, whole} from "./format.js";
import {chosenStop, longestStops, stopSeries, whatStopped} from "./stops.js";
import {toolbar} from "./toolbar.js";

export const thinning = (slice, what) => maybe(slice, ms => `${what} of each ${span(ms)}`);

/** The options of a chart over a view's time. */
export function overTime(view, options) {
    return Object.assign({
        x: point => point.t_ms,
        range: () => view.range,
        ticks: (range, width) => view.clock.ticks(range, width),
        describe: point => `At ${view.clock.exact(point.t_ms)}`,
        bottom: view.clock.long ? 34 : 20,
    }, options);
}

export function stopsChart(report, view) {
    return {
        title: "Stops", note: thinning(report.stops_slice_ms, "the longest"), points: view.stops, series: stopSeries,
        length: stop => stop.stopped_ms, format: span, height: 200, marked: () => view.chosen,
        slice: report.stops_slice_ms,
        describe: stop => `Stop of ${span(stop.stopped_ms)} at ${view.clock.exact(stop.t_ms)}` +
            (whatStopped(stop) && `, ${whatStopped(stop)}`),
    };
}

export function heapChart(report) {
    return {
        id: "heap", title: "Heap", note: thinning(report.heap_slice_ms, "the most before and the least after GC"),
        points: report.heap, format: size, height: 160, limit: maybe(report.heap_max_bytes, max => ["limit", max]),
        series: [["committed", "rest", p => p.committed_bytes], ["before GC", "wait", p => p.before_bytes],
            ["after GC", "gc", p => p.used_bytes]],
    };
}

function cyclesChart(report, {clock}) {
    const lane = cycle => cycle.scope === "global" ? 1 : 0;
    return {
        title: "Cycles", points: report.cycles.slice().sort((a, b) => a.t_ms - b.t_ms),
        note: phrase([thinning(report.local_cycles_slice_ms, "the longest local one"),
            thinning(report.global_cycles_slice_ms, "the longest global one")]),
        lanes: ["local", "global"], height: clock.long ? 84 : 70, length: cycle => cycle.duration_ms, values: false,
        series: [["in one pause", "gc", c => c.concurrent ? null : lane(c)],
            ["concurrent", "calm", c => c.concurrent ? lane(c) : null]],
        describe: c => phrase([`Cycle ${c.cycle} at ${clock.exact(c.t_ms)}`, c.kind, span(c.duration_ms)]),
    };
}

function gaugeChart(title, gauge, name, stepped) {
    return gauge && {
        title, note: thinning(gauge.slice_ms, "the most"), points: gauge.points, format: size, height: 110, stepped,
        limit: maybe(gauge.limit_bytes, limit => ["limit", limit]), series: [[name, "other", p => p.bytes]],
    };
}

function otherCharts(report, view) {
    return [{
        title: "Stalls", note: thinning(report.stalls_slice_ms, "the longest"), points: report.stalls, format: span,
        length: stall => stall.duration_ms, series: [["one thread held", "alarm", stall => stall.duration_ms]],
        describe: s => phrase([`At ${view.clock.exact(s.t_ms)}`, s.kind, maybe(s.thread, name => `thread "${name}"`)]),
    }, heapChart(report), cyclesChart(report, view), {
        title: "Generations after GC", note: thinning(report.generations_slice_ms, "the last"), format: size,
        points: report.generations, series: [["young", "calm", p => p.nursery_bytes],
            ["old", "gc", p => p.tenured_bytes], ["large objects", "wait", p => p.large_bytes]],
    },
    gaugeChart("Promotion", report.promotion, "moved to the old generation by a pause"),
    gaugeChart("Metaspace", report.metadata, "in use", true),
    gaugeChart("Direct memory", report.direct, "in use", true), {
        title: "Share of the processors", note: thinning(report.cpu_slice_ms, "the mean"), points: report.cpu,
        format: percent, series: [["GC (GCU)", "gc", p => p.gcu_percent], ["program (MU)", "calm", p => p.mu_percent]],
    }].filter(chart => chart && chart.points.length > 0);
}

/** A thinned point stands for all the stops of its slice, so a range's edges are then as coarse as a slice. */
function rangeFigures(report, {stops, range: [from, to], zoomed}) {
    const inside = (begin, length) => Math.max(0, Math.min(begin + length, to) - Math.max(begin, from));
    const shown = stops.filter(stop => stop.t_ms <= to && stop.t_ms + stop.stopped_ms >= from);
    const tallied = shown.filter(stop => !stop.counted_elsewhere);
    let coveredTo = from;
    const stopped = sum(tallied, stop => {
        if (stop.slice) return stop.slice.stopped_ms;
        const begin = Math.max(stop.t_ms, coveredTo);
        coveredTo = Math.max(coveredTo, stop.t_ms + stop.stopped_ms);
        return inside(begin, coveredTo - begin);
    });
    const pauseInside = stop => inside(stop.t_ms + (stop.time_to_stop_ms || 0), stop.pause_ms);
    const hasPause = stop => known(stop.pause_ms) && (!zoomed || pauseInside(stop) > 0);
    const ofPauses = stop => stop.slice || (!hasPause(stop) ? {}
        : {pauses: 1, paused_ms: zoomed ? pauseInside(stop) : stop.pause_ms, longest_pause_ms: stop.pause_ms});
    const pauses = sum(tallied, stop => ofPauses(stop).pauses);
    const about = zoomed && known(report.stops_slice_ms) ? "about " : "";
    const length = zoomed ? to - from : report.duration_ms;
    const time = ms => `${about}${span(Math.min(ms, length))} (${share(Math.min(ms, length), length)})`;
    if (about && to - from < 4 * report.stops_slice_ms) {
        const [begin, end] = [Math.floor(from / 1000), Math.ceil(to / 1000)];
        return make("p.quiet", `This page keeps only the longest stop of each ${span(report.stops_slice_ms)}, and ` +
            "a pale block is as tall as that. For every stop of this range, replay the file with ",
        make("code", `--from ${begin}s --to ${end}s`), ".");
    }
    return figureList([
        ["Pauses", about + whole(pauses)],
        ["Paused", time(sum(tallied, stop => ofPauses(stop).paused_ms))],
        ["Longest pause", pauses ? span(most(shown, stop => ofPauses(stop).longest_pause_ms)) : null],
        ["Stopped", maybe(report.stopped_ms, () => time(stopped))],
        ["Longest stop", shown.length && known(report.stopped_ms) ? span(most(shown, s => s.stopped_ms)) : null]]);
}

export function timelineSection(report, view) {
    const others = otherCharts(report, view);
    if (!view.stops.length && !others.length) return null;
    const draw = (options, choosesStops) => {
        const chart = new Chart(overTime(view, options));
        makeZoomable(chart, view, choosesStops);
        return options.id ? withAttributes(chart.element, {id: options.id}) : chart.element;
    };
    const figures = withAttributes(make("div"), {id: "range-figures"});
    const charts = make("div.charts");
    if (view.stops.length) {
        view.listeners.push(() => {
            figures.textContent = "";
            figures.append(rangeFigures(report, view));
        });
        const stops = make("div", draw(stopsChart(report, view), true), chosenStop(view));
        charts.append(withAttributes(stops, {id: "stops"}), longestStops(report, view));
    }
    charts.append(make("div.others", ...others.map(options => draw(options, false))));
    const element = section("timeline", "Timeline",
        make("p.quiet.for-mouse", "Click for details, drag to zoom, and double-click for the whole run. " +
            "Keys: \u2190 \u2192 step, Enter and + zoom in, \u2212 zooms out, Shift with an arrow pans, 0 shows all."),
        make("p.quiet.for-touch", "Tap for details, drag sideways or pinch to zoom, and double-tap for the whole run."),
        toolbar(view), view.stops.length > 0 && figures, charts);
    onKeys(element, {
        "+": () => view.scale(0.5), "=": () => view.scale(0.5), "-": () => view.scale(2),
        "0": () => view.reset(), Escape: () => view.reset(),
        "Shift+ArrowLeft": () => view.pan(-0.25), "Shift+ArrowRight": () => view.pan(0.25),
    });
    return element;
}

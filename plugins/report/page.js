// Draws the report from its data. Users' text enters the page as text nodes alone, and never through dygraphs,
// which writes its labels as HTML.
"use strict";
/* global Dygraph */

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
let graphs = [];
let timelines = [];

const known = value => value !== undefined && value !== null;
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const short = value => String(Number(value.toPrecision(3)));
const whole = value => value.toLocaleString("en");
const percent = value => `${short(value)}%`;
const seconds = ms => `${(ms / 1000).toFixed(3)} s`;
const maybe = (value, format) => known(value) ? format(value) : null;
const phrase = (parts, between = ", ") => parts.filter(Boolean).join(between);

function span(ms) {
    const [length, unit] = [[3600e3, "h"], [1000, "s"]].find(([each]) => ms >= each) || [1, "ms"];
    return `${short(ms / length)} ${unit}`;
}

function size(bytes) {
    const power = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
    return `${short(bytes / 1024 ** power)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** Makes "tag" or "tag.class". Children that are null or false are left out. */
function make(what, ...children) {
    const [tag, name] = what.split(".");
    const element = document.createElement(tag);
    if (name) element.className = name;
    element.append(...children.filter(child => known(child) && child !== false));
    return element;
}

function section(parent, title, ...children) {
    return parent.appendChild(make("section", make("h2", title), ...children));
}

/** A column is [heading, row => cell, holds words]. One that is unknown in every row is left out. */
function table(rows, columns) {
    const shown = columns.filter(([, cell]) => rows.some(row => known(cell(row))));
    const line = (tag, fill) => make("tr", ...shown.map(each => make(each[2] ? `${tag}.words` : tag, fill(each))));
    const body = rows.map(row => line("td", ([, cell]) => cell(row)));
    return make("div.scroll", make("table", line("th", ([heading]) => heading), ...body));
}

function barColumn(rows, key) {
    const most = Math.max(1, ...rows.map(row => row[key] || 0));
    return ["", row => maybe(row[key], value => {
        const bar = make("div.bar");
        bar.style.width = `${100 * value / most}%`;
        return bar;
    }), true];
}

/** `series` are [name, colour, point => value]; one without any value is left out. */
function chart(parent, {title, points, x, series, format, describe, height, options, axes = {}}) {
    const shown = series.filter(([, , value]) => points.some(point => known(value(point))));
    const keys = shown.map(([name, tint]) => {
        const key = make("span.key", name);
        key.style.setProperty("--colour", `var(--${tint})`);
        return key;
    });
    const box = make("div.chart");
    const readout = make("div.readout");
    box.style.height = `${height}px`;
    parent.append(make("div.caption", title && make("h3", title), ...keys), box, readout);
    const rows = points.map(point => [x(point), ...shown.map(([, , value]) => maybe(value(point), Number))]);
    graphs.push(new Dygraph(box, rows, Object.assign({
        labels: ["x", ...shown.map(([name]) => name)],
        colors: shown.map(([, tint]) => colour(tint)),
        legend: "never",
        includeZero: true,
        strokeWidth: 1.5,
        xRangePad: 4,
        axisLabelFontSize: 12,
        axisLineColor: colour("line"),
        gridLineColor: colour("line"),
        gridLineWidth: 1,
        axes: {
            x: Object.assign({drawGrid: false}, axes.x),
            y: Object.assign({axisLabelWidth: 56, pixelsPerLabel: 28, axisLabelFormatter: format}, axes.y),
        },
        highlightCallback: (event, at, hit, row) => {
            const values = shown.map(([name, , value]) => maybe(value(points[row]), v => `${name} ${format(v)}`));
            readout.textContent = phrase([describe(points[row]), ...values]);
        },
    }, options)));
    return graphs[graphs.length - 1];
}

function zoom(range) {
    for (const graph of timelines) {
        if (String(graph.xAxisRange()) !== String(range)) graph.updateOptions({dateWindow: range});
    }
}

/** A chart over the process's time, whose zoom the others follow. */
function timeline(parent, report, spec) {
    const all = [report.from_ms / 1000, (report.from_ms + report.duration_ms) / 1000];
    const options = Object.assign({
        dateWindow: all,
        xRangePad: 0,
        zoomCallback: (from, to) => zoom([from, to]),
        interactionModel: Object.assign({}, Dygraph.defaultInteractionModel, {
            dblclick: () => zoom(all),
            touchend: (event, graph, context) => {
                Dygraph.defaultInteractionModel.touchend(event, graph, context);
                zoom(graph.xAxisRange());
            },
        }),
    }, spec.options);
    const axes = Object.assign({x: {axisLabelFormatter: t => `${Number(t.toFixed(4))} s`}}, spec.axes);
    const defaults = {x: point => point.t_ms / 1000, describe: point => `At ${seconds(point.t_ms)}`, height: 120};
    timelines.push(chart(parent, Object.assign(defaults, spec, {options, axes})));
}

/** A plotter that gives each point its true width in time. `extent` gives the top and bottom for a value. */
function blocks(points, length, extent) {
    return ({drawingContext: context, dygraph: graph, points: drawn, color}) => {
        context.fillStyle = color;
        for (const point of drawn.filter(each => known(each.yval) && !Number.isNaN(each.yval))) {
            const width = graph.toDomXCoord(point.xval + length(points[point.idx]) / 1000) - point.canvasx;
            const [top, bottom] = extent(point.yval).map(value => graph.toDomYCoord(value));
            context.fillRect(point.canvasx, top, Math.max(width, 1.5), bottom - top);
        }
    };
}

function showHeader(report) {
    const pauses = report.pauses || {};
    const figures = [
        ["Watched for", span(report.duration_ms)],
        ["Pauses", maybe(pauses.count, whole)],
        ["99th percentile", maybe(pauses.p99_ms, span)],
        ["Longest pause", maybe(pauses.max_ms, span)],
        ["Longest stop", maybe(report.longest[0], stop => span(stop.stopped_ms))],
        ["Stood still", maybe(report.stopped_ms, ms => percent(100 * ms / report.duration_ms || 0))],
        ["Allocation", maybe(report.allocation_bytes_per_s, rate => `${size(rate)}/s`)],
    ].filter(([, value]) => known(value));
    main.append(
        make("h1", nameOf(report)),
        make("p.quiet", phrase([phrase([report.runtime, report.version], " "), report.collector,
            maybe(report.time, time => `until ${time}`)])),
        make("dl", ...figures.map(([name, value]) => make("div", make("dt", name), make("dd", value)))));
}

/** Keeps each flag of the runtime in one piece. */
function withFlags(text) {
    return text.split(/((?<=[ (])--?[A-Za-z][\w:+=-]*)/).map((part, i) => i % 2 ? make("code", part) : part);
}

function showFindings(report) {
    const findings = report.findings.map(finding => make("div.finding",
        make("h3", finding.finding, make("span",
            maybe(finding.thread, name => `, thread "${name}"`), maybe(finding.cost_ms, ms => `, cost ${span(ms)}`))),
        make("p", finding.evidence), make("p", make("b", "Try: "), ...withFlags(finding.advice))));
    section(main, "Findings", ...findings, !findings.length && make("p.healthy", "No findings"),
        report.missed > 0 && make("p", `${whole(report.missed)} events or lines were missed, so there may be more.`));
}

function showStops(parent, report) {
    const stops = report.stops;
    const thinned = maybe(report.stops_slice_ms, ms => `the longest of each ${span(ms)}`);
    timeline(parent, report, {
        title: phrase(["Stops", thinned]), points: stops, format: span, height: 170,
        series: [
            ["GC pause", "gc", stop => known(stop.cycle) ? stop.stopped_ms : null],
            ["not for GC", "other", stop => known(stop.cycle) ? null : stop.stopped_ms],
            ["reaching the stop", "wait", stop => stop.time_to_stop_ms],
        ],
        describe: stop => phrase([`At ${seconds(stop.t_ms)}`, stop.kind]),
        options: {plotter: blocks(stops, stop => stop.stopped_ms, value => [value, 0])},
    });
}

function showCycles(parent, report) {
    const cycles = report.cycles.slice().sort((a, b) => a.t_ms - b.t_ms);
    const lane = cycle => cycle.scope === "global" ? 2 : 1;
    timeline(parent, report, {
        title: "Cycles", points: cycles, height: 64, format: value => value === 2 ? "global" : "local",
        series: [["stopped", "gc", c => c.concurrent ? null : lane(c)],
            ["concurrent", "calm", c => c.concurrent ? lane(c) : null]],
        describe: c => phrase([`Cycle ${c.cycle} at ${seconds(c.t_ms)}`, c.kind, span(c.duration_ms)]),
        axes: {y: {drawGrid: false, ticker: () => [{v: 1, label: "local"}, {v: 2, label: "global"}]}},
        options: {valueRange: [0.4, 2.6], plotter: blocks(cycles, c => c.duration_ms, y => [y + 0.35, y - 0.35])},
    });
}

function showTimeline(report) {
    if (![report.stops, report.cycles, report.heap, report.cpu, report.stalls].some(points => points.length)) return;
    const parent = section(main, "Timeline", make("p.quiet", "Drag or pinch to zoom, and double-click to see it all."));
    if (report.stops.length) showStops(parent, report);
    if (report.stalls.length) {
        timeline(parent, report, {
            title: "Stalls", points: report.stalls, format: span,
            series: [["one thread held", "alarm", s => s.duration_ms]],
            options: {plotter: blocks(report.stalls, stall => stall.duration_ms, value => [value, 0])},
        });
    }
    if (report.cycles.length) showCycles(parent, report);
    if (report.heap.length) {
        timeline(parent, report, {
            title: "Heap", points: report.heap, format: size, height: 140,
            series: [["committed", "quiet", p => p.committed_bytes], ["before GC", "wait", p => p.before_bytes],
                ["after GC", "gc", p => p.used_bytes]],
            axes: {y: {labelsKMG2: true}},
            options: {connectSeparatedPoints: true, drawPoints: report.heap.length < 100},
        });
    }
    if (report.cpu.length) {
        timeline(parent, report, {
            title: "Share of the processors", points: report.cpu, format: percent,
            series: [["GC (GCU)", "gc", p => p.gcu_percent], ["mutators (MU)", "calm", p => p.mu_percent]],
            options: {drawPoints: report.cpu.length < 100},
        });
    }
}

function showCurves(report) {
    const pair = main.appendChild(make("div.pair"));
    if (report.percentiles.length) {
        const points = report.percentiles;
        const name = ({percentile}) => ({0: "min", 100: "max"})[percentile] || `p${percentile}`;
        chart(section(pair, "Pause percentiles"), {
            points, x: point => points.indexOf(point), format: span, describe: name, height: 190,
            series: [["pause", "gc", p => p.pause_ms], ["reaching the stop", "wait", p => p.time_to_stop_ms]],
            axes: {x: {ticker: () => points.map((point, v) => ({v, label: name(point)}))}},
            options: {drawPoints: true, pointSize: 2.5, xRangePad: 16},
        });
    }
    if (report.mmu.length > 1) {
        const decades = report.mmu.filter(point => /^10*$/.test(point.window_ms));
        chart(section(pair, "Minimum mutator utilisation"), {
            points: report.mmu, x: point => Math.log10(point.window_ms), format: percent, height: 190,
            describe: point => `Worst ${span(point.window_ms)}`,
            series: [["all stops", "wait", p => p.percent], ["GC work only", "gc", p => p.gc_only_percent]],
            axes: {x: {ticker: () => decades.map(p => ({v: Math.log10(p.window_ms), label: span(p.window_ms)}))}},
            options: {valueRange: [0, 104], drawPoints: true, pointSize: 2.5, xRangePad: 16},
        });
    }
}

function zoomButton(stop) {
    const button = make("button", seconds(stop.from_ms));
    const margin = Math.max(5 * stop.stopped_ms, 10);
    button.addEventListener("click", () => {
        zoom([(stop.from_ms - margin) / 1000, (stop.from_ms + stop.stopped_ms + margin) / 1000]);
        main.querySelector(".chart").scrollIntoView({block: "center"});
    });
    return button;
}

function showTables(report) {
    if (report.longest.length) {
        section(main, "Longest stops", table(report.longest, [
            ["At", zoomButton], ["Stood still", s => span(s.stopped_ms)],
            ["Reaching the stop", s => maybe(s.time_to_stop_ms, span)], ["Work", s => span(s.work_ms)],
            ["Waiting for a CPU", s => maybe(s.cpu_wait_ms, span)], ["Other", s => span(s.other_ms)],
            ["What", s => phrase([s.kind || s.operation, s.cause], ": "), true],
            ["Last to stop", s => s.last_thread, true]]));
    }
    const pair = main.appendChild(make("div.pair"));
    if (report.allocators.length) {
        section(pair, "Top allocators", table(report.allocators, [
            ["Thread", a => a.thread, true], ["Allocated", a => size(a.allocated_bytes)],
            ["Share", a => percent(a.percent)], barColumn(report.allocators, "allocated_bytes")]));
    }
    if (report.cards) {
        const {workers, counted, cycles, cards} = report.cards;
        section(pair, "Cards per worker",
            make("p.quiet", `${whole(cards)} ${counted || "cards"} in ${whole(cycles)} cycles`),
            workers.length > 0 && table(workers, [["Worker", w => w.id], ["Cards", w => maybe(w.cards, whole)],
                ["Time", w => maybe(w.time_ms, span)], barColumn(workers, "cards")]));
    }
    if (report.nodes.length) {
        section(pair, "NUMA placement, at the last cycle", table(report.nodes, [
            ["Node", n => known(n.node) ? n.node : "any"], ["Regions", n => n.regions], ["Committed", n => n.committed],
            ["Free", n => n.free], ["Unplaced", n => n.unknown || null], ["Threads", n => n.threads],
            ["GC threads", n => n.gc_threads]]));
    }
}

function showGaps(report) {
    const lines = [
        ...report.not_looked_for.map(gap =>
            `Not looked for: ${gap.thread_only ? "the thread behind " : ""}${gap.name} (${gap.reason})`),
        ...report.unavailable.map(gap => phrase([`${gap.name} is unavailable`, gap.reason], ": "))];
    if (lines.length) section(main, "Left out", ...lines.map(line => make("p.quiet", line)));
}

function nameOf(report) {
    return phrase([report.command || "GC report", maybe(report.pid, pid => `pid ${pid}`)]);
}

function show(report) {
    graphs.forEach(graph => graph.destroy());
    graphs = [];
    timelines = [];
    main.textContent = "";
    document.title = `${nameOf(report)} - gctap`;
    [showHeader, showFindings, showTimeline, showCurves, showTables, showGaps].forEach(part => part(report));
    // A chart that was alone in its row when it was drawn has a neighbour now.
    graphs.forEach(graph => graph.resize());
}

const chooser = make("select", ...data.reports.map(report => make("option", nameOf(report))));
const showChosen = () => show(data.reports[chooser.selectedIndex]);
if (data.reports.length > 1) {
    const note = `${data.reports.length} of ${data.processes} processes, those that stood still longest first`;
    document.querySelector("nav").append(make("label", chooser, " ", make("span.quiet", note)));
}
chooser.addEventListener("change", showChosen);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showChosen);
showChosen();

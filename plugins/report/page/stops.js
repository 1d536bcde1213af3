// Stops: their parts, the table of the longest, and the details of the chosen one.
import {breakdown, link, make, stackList, table, withAttributes} from "./dom.js";
import {known, maybe, phrase, span, sum, whole} from "./format.js";

const workOf = stop => known(stop.pause_ms) ? stop.pause_ms : stop.operation_ms || 0;
const waitOf = stop => maybe(stop.time_to_stop_ms, wait => Math.max(0, Math.min(wait, stop.stopped_ms - workOf(stop))));

function restOf(stop) {
    const rest = stop.stopped_ms - workOf(stop) - (waitOf(stop) || 0);
    // Each figure is rounded to a microsecond.
    return rest > 0.002 ? rest : null;
}

/** The series of a chart of stops. They add up to the stop. */
export const stopSeries = [
    ["waiting for threads", "wait", waitOf],
    ["GC pause", "gc", stop => stop.pause_ms],
    ["work not for GC", "other", stop => stop.operation_ms],
    ["resuming and other", "rest", restOf],
];

export const whatStopped = stop => phrase([stop.kind || stop.operation, stop.cause], ": ");

/** A link that shows a range of the timeline, or a stop from close by. */
export function momentLink(view, text, stop, range = view.around(stop.t_ms, stop.stopped_ms)) {
    const element = link(view.address(range, stop), text);
    element.addEventListener("click", event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        history.pushState(null, "", element.href);
        view.preview(range, stop);
        const stops = document.getElementById("stops") || document.getElementById("timeline");
        stops.scrollIntoView({block: "nearest"});
        // The keys go on from the chart, unless the link is beside it.
        if (!element.closest("#timeline")) stops.querySelector(".plot").focus({preventScroll: true});
    });
    return element;
}

export function longestStops(report, view) {
    const stops = report.longest.map(stop => view.stops.find(
        each => each.t_ms === stop.from_ms && each.stopped_ms === stop.stopped_ms) || view.stopAt(stop.from_ms));
    const waited = stop => stop.last_thread && waitOf(stop) > stop.stopped_ms / 10;
    const list = table(stops, [
        ["At", stop => momentLink(view, view.clock.brief(stop.t_ms), stop), true],
        ["Stop", stop => span(stop.stopped_ms)],
        ["Pause", stop => maybe(stop.pause_ms, span)],
        ["Cause", stop => make("span", whatStopped(stop),
            waited(stop) && make("div.quiet", `waited for "${stop.last_thread}"`)), true]]);
    view.listeners.push(() => stops.forEach((stop, row) =>
        list.tBodies[0].rows[row].classList.toggle("current", stop === view.chosen)));
    const caption = make("div.caption", make("h3", "Longest stops"), report.long_pauses > 0 &&
        make("span.quiet", `Stops over ${report.long_pause_ms}ms: ${whole(report.long_pauses)}`));
    return withAttributes(make("div", caption, list), {id: "longest"});
}

/** The phases that count, and the rest, so that they add up to the pause. */
function phaseParts({phases, pause_ms: pause}) {
    const parts = phases.filter(phase => phase.duration_ms > pause / 100)
        .map(phase => ({name: phase.name, amount: phase.duration_ms}));
    const inPhases = sum(phases, phase => phase.duration_ms);
    const rest = [["shorter phases", inPhases - sum(parts, part => part.amount)], ["in no phase", pause - inPhases]];
    // Each figure is rounded to a microsecond.
    return [...parts, ...rest.filter(([, amount]) => amount > 0.001 * (phases.length + 1))
        .map(([name, amount]) => ({name, amount, tint: "rest"}))];
}

function stopDetails(stop, clock) {
    return [
        make("h3", `Stop of ${span(stop.stopped_ms)} at ${clock.exact(stop.t_ms)}`),
        make("p", phrase([whatStopped(stop), maybe(stop.cycle, cycle => `cycle ${cycle}`)])),
        breakdown(stopSeries.map(([name, tint, value]) => ({name, tint, amount: value(stop)})), span),
        stop.sentence && make("p.quiet", stop.sentence),
        stop.phases && make("div.phases", make("p", "In the pause:"), breakdown(phaseParts(stop), span)),
        stop.last_thread && make("p", `Last to stop: thread "${stop.last_thread}"`),
        stop.last_stack && stackList(stop.last_code, stop.last_stack),
    ];
}

export function chosenStop(view) {
    const panel = withAttributes(make("div"), {id: "chosen"});
    let shown = null;
    view.listeners.push(() => {
        if (shown === view.chosen) return;
        shown = view.chosen;
        panel.textContent = "";
        if (shown) panel.append(...stopDetails(shown, view.clock).filter(Boolean));
    });
    return panel;
}

// What the timeline shows: a range of time, and a chosen stop. The page's address holds both, so it can be shared.
import {Clock} from "./clock.js";
import {known, most} from "./format.js";

const narrowest = 0.05;  // ms
const inSeconds = ms => String(Number((ms / 1000).toFixed(6)));

export class View {
    /** `place` holds the parameters of the address that name this report within the page. */
    constructor(report, place) {
        this.place = place;
        this.clock = new Clock(report);
        // Thinning can drop a long stop for a longer one beside it.
        const drawn = new Set(report.stops.map(stop => stop.t_ms));
        const longest = new Map(report.longest.map(stop => [stop.from_ms, stop]));
        const dropped = report.longest.filter(stop => !drawn.has(stop.from_ms))
            .map(stop => Object.assign({t_ms: stop.from_ms, counted_elsewhere: true}, stop));
        const detailed = stop => {
            const detail = longest.get(stop.t_ms);
            return detail && detail.stopped_ms === stop.stopped_ms ? Object.assign({}, stop, detail) : stop;
        };
        this.stops = report.stops.map(detailed).concat(dropped).sort((a, b) => a.t_ms - b.t_ms);
        const from = Math.min(report.from_ms, this.stops.length ? this.stops[0].t_ms : Infinity);
        const to = Math.max(report.from_ms + report.duration_ms, most(this.stops, stop => stop.t_ms + stop.stopped_ms));
        this.whole = this.range = [from, Math.max(to, from + narrowest)];
        this.chosen = null;
        this.listeners = [];
    }

    get zoomed() {
        return this.range[0] > this.whole[0] || this.range[1] < this.whole[1];
    }

    stopAt(ms) {
        return this.stops.find(stop => Math.abs(stop.t_ms - ms) < 0.0015) || null;
    }

    /** Moves or cuts a range so that it lies within the run. */
    within([from, to]) {
        const length = Math.max(to - from, narrowest);
        if (!(length < this.whole[1] - this.whole[0])) return this.whole;
        const begin = Math.min(Math.max(from, this.whole[0]), this.whole[1] - length);
        return [begin, begin + length];
    }

    /** Shows a range without touching the address, as during a gesture. */
    preview(range, chosen = this.chosen) {
        this.range = this.within(range);
        const isInView = chosen && chosen.t_ms <= this.range[1] && chosen.t_ms + chosen.stopped_ms >= this.range[0];
        this.chosen = isInView ? chosen : null;
        this.listeners.forEach(listener => listener());
    }

    show(range, chosen = this.chosen) {
        this.preview(range, chosen);
        history.replaceState(null, "", this.address(this.zoomed ? this.range : null, this.chosen));
    }

    reset() {
        this.show(this.whole, null);
    }

    /** A factor below 1 zooms in: on `centre`, else on the chosen stop if it is in view, else on the middle. */
    scale(factor, centre) {
        const [from, to] = this.range;
        const chosen = this.chosen && this.chosen.t_ms + this.chosen.stopped_ms / 2;
        const middle = [centre, chosen, (from + to) / 2].find(each => known(each) && each >= from && each <= to);
        this.show([middle - factor * (to - from) / 2, middle + factor * (to - from) / 2]);
    }

    pan(widths) {
        this.show(this.range.map(edge => edge + widths * (this.range[1] - this.range[0])));
    }

    around(from, length) {
        return [Math.max(from - length / 2, this.whole[0]), Math.min(from + 1.5 * length, this.whole[1])];
    }

    address(range, stop) {
        const parameters = new URLSearchParams(this.place);
        if (range) ["from", "to"].forEach((name, edge) => parameters.set(name, inSeconds(range[edge])));
        if (stop) parameters.set("stop", inSeconds(stop.t_ms));
        return `#${parameters}`;
    }

    follow(parameters) {
        const [from, to, stop] = ["from", "to", "stop"].map(name => 1000 * parseFloat(parameters.get(name)));
        this.preview(from < to ? [from, to] : this.whole, this.stopAt(stop));
        if (this.stopAt(stop) && !this.chosen) this.show(this.range);
    }
}

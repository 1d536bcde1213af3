// Names the moments of a process: by uptime in a short run, and by date and time of day in a long one.
import {known} from "./format.js";

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const steps = [
    0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500,
    ...[second, minute].flatMap(unit => [1, 2, 5, 10, 15, 30].map(count => count * unit)),
    ...[1, 2, 3, 6, 12].map(count => count * hour), ...[1, 2, 3, 7, 14, 28, 91, 364].map(count => count * day)];
const decimalsOf = step => Math.max(0, Math.ceil(-Math.log10(step / second) - 1e-9));
const twoDigits = number => String(Math.floor(number)).padStart(2, "0");

/** "h:mm", or with `decimals`, "h:mm:ss.ddd". */
function hoursText(ms, decimals) {
    const scale = 10 ** (decimals || 0);
    const units = Math.round(ms / second * scale);
    const seconds = Math.floor(units / scale);
    const text = `${twoDigits(seconds / 3600)}:${twoDigits(seconds / 60 % 60)}`;
    if (!known(decimals)) return text;
    return `${text}:${twoDigits(seconds % 60)}${decimals ? "." + String(units % scale).padStart(decimals, "0") : ""}`;
}

export class Clock {
    constructor(report) {
        this.long = report.from_ms + report.duration_ms >= 10 * minute;
        const offset = report.utc_offset_s || 0;
        // Times of day are the process's own, wherever the page is read.
        const origin = report.wall_clock_ms + offset * second;
        this.dated = origin > 0 && origin + report.from_ms + report.duration_ms < Date.UTC(9999, 0);
        this.firstDay = Math.floor(origin / day);
        this.intoDay = this.dated ? origin % day : 0;
        this.zone = offset ? `UTC${offset < 0 ? "-" : "+"}${hoursText(Math.abs(offset) * second)}` : "UTC";
    }

    date(ms) {
        return new Date((this.firstDay + Math.floor((this.intoDay + ms) / day)) * day).toISOString().slice(0, 10);
    }

    timeOfDay(ms, decimals) {
        return hoursText(((this.intoDay + ms) % day + day) % day, decimals);
    }

    /** For a table. */
    brief(ms) {
        if (!this.long) return `${(ms / second).toFixed(3)} s`;
        return this.dated ? `${this.date(ms)} ${this.timeOfDay(ms, 0)}` : hoursText(ms, 0);
    }

    exact(ms) {
        if (this.long) return this.dated ? `${this.date(ms)} ${this.timeOfDay(ms, 3)}` : hoursText(ms, 3);
        return this.brief(ms) + (this.dated ? ` (${this.timeOfDay(ms, 3)})` : "");
    }

    /** Round moments that fit in `width` pixels, with the step between them; or the two ends, if too few fit. */
    roundMoments([from, to], width) {
        const letters = step => !this.long ? (to / second).toFixed(decimalsOf(step)).length + 2
            : step >= 12 * hour ? 8 : step >= minute ? 6 : 9 + decimalsOf(step);
        // The last label may be pushed left by half its width.
        const step = steps.find(each => (to - from) / each * 10.5 * letters(each) <= width);
        const shift = this.long ? this.intoDay : 0;
        const first = Math.ceil((from + shift) / step);
        const count = Math.floor((to + shift) / step) - first + 1;
        if (count >= 2) return [Array.from({length: count}, (_, index) => (first + index) * step - shift), step];
        return [[from, to], steps.find(each => each >= (to - from) / 100) || day];
    }

    /** The labels of an axis, as {at, label, below}. */
    ticks(range, width) {
        const [moments, step] = this.roundMoments(range, width);
        const decimals = decimalsOf(step);
        if (!this.long) return moments.map(at => ({at, label: `${(at / second).toFixed(decimals)} s`}));
        const digits = step >= minute ? null : decimals;
        // Rounding must not put midnight in the day before.
        const ticks = moments.map(at => this.dated
            ? {at, label: this.timeOfDay(at + 0.001, digits), below: this.date(at + 0.001)}
            : {at, label: hoursText(at, digits), below: "uptime, h:mm"});
        const isNew = ticks.map((tick, index) => index === 0 || tick.below !== ticks[index - 1].below);
        // There may be no room for two dates side by side.
        if (isNew[1] && ticks.length > 2 && step < 12 * hour) isNew[0] = false;
        return ticks.map((tick, index) => isNew[index] ? tick : {at: tick.at, label: tick.label});
    }
}

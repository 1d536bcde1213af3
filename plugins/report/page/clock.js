// Names the moments of a process: by uptime in a short run, and by date and time of day in a long one.
import {known} from "./format.js";

export const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const steps = [
    0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500,
    ...[second, minute].flatMap(unit => [1, 2, 5, 10, 15, 30].map(count => count * unit)),
    ...[1, 2, 3, 6, 12].map(count => count * hour), ...[1, 2, 3, 7, 14, 28, 91, 364].map(count => count * day)];
const decimalsOf = step => Math.max(0, Math.ceil(-Math.log10(step / second) - 1e-9));
const twoDigits = number => String(Math.floor(number)).padStart(2, "0");

/** "h:mm", or with `decimals`, "h:mm:ss.ddd". */
function hoursText(ms, decimals) {
    const scale = 10 ** (decimals || 0);
    // As on any clock, a second shows until it is over. Times come rounded to a microsecond.
    const units = Math.floor((ms + 0.001) / second * scale);
    const seconds = Math.floor(units / scale);
    const text = `${twoDigits(seconds / 3600)}:${twoDigits(seconds / 60 % 60)}`;
    if (!known(decimals)) return text;
    return `${text}:${twoDigits(seconds % 60)}${decimals ? "." + String(units % scale).padStart(decimals, "0") : ""}`;
}

const zoneText = offset => offset ? `UTC${offset < 0 ? "-" : "+"}${hoursText(Math.abs(offset))}` : "UTC";

export class Clock {
    constructor(report) {
        this.long = report.from_ms + report.duration_ms >= 10 * minute;
        this.began = report.wall_clock_ms;
        this.dated = this.began > day && this.began + report.from_ms + report.duration_ms < Date.UTC(9999, 0);
        // Times of day are the process's own, wherever the page is read. Each zone holds until the next begins.
        const changes = this.dated ? report.zone_changes : [];
        this.zones = [{t_ms: -Infinity, utc_offset_s: report.utc_offset_s || 0}, ...changes].map((zone, index) => ({
            from: zone.t_ms, to: index < changes.length ? changes[index].t_ms : Infinity,
            offset: zone.utc_offset_s * second, name: zoneText(zone.utc_offset_s * second)}));
    }

    zoneAt(ms) {
        return this.zones.find(zone => ms < zone.to);
    }

    /** From the midnight in UTC before the process began, to the moment as the process's clock shows it. */
    onItsClock(ms, zone = this.zoneAt(ms)) {
        return this.dated ? this.began % day + zone.offset + ms : ms;
    }

    date(ms) {
        const days = Math.floor(this.began / day) + Math.floor(this.onItsClock(ms) / day);
        return new Date(days * day).toISOString().slice(0, 10);
    }

    timeOfDay(ms, decimals) {
        return hoursText((this.onItsClock(ms) % day + day) % day, decimals);
    }

    /** For a table. */
    brief(ms) {
        if (!this.long) return `${(ms / second).toFixed(3)} s`;
        if (!this.dated) return hoursText(ms, 0);
        const shown = this.onItsClock(ms);
        const comesTwice = this.zones.filter(
            zone => this.onItsClock(zone.from, zone) <= shown && shown < this.onItsClock(zone.to, zone)).length > 1;
        return `${this.date(ms)} ${this.timeOfDay(ms, 0)}${comesTwice ? ` ${this.zoneAt(ms).name}` : ""}`;
    }

    /** When the clocks go back, an hour comes twice, so a run with several zones names them. */
    exact(ms) {
        const zone = this.zones.length > 1 ? ` ${this.zoneAt(ms).name}` : "";
        if (this.long) return this.dated ? `${this.date(ms)} ${this.timeOfDay(ms, 3)}${zone}` : hoursText(ms, 3);
        return this.brief(ms) + (this.dated ? ` (${this.timeOfDay(ms, 3)}${zone})` : "");
    }

    /** The moments of a range at which the process's clock shows a multiple of `step`. */
    multiples([from, to], step) {
        const all = this.zones.flatMap(zone => {
            const shift = this.long ? this.onItsClock(0, zone) : 0;
            const first = Math.ceil((Math.max(from, zone.from) + shift) / step);
            const count = Math.floor((Math.min(to, zone.to - 0.01) + shift) / step) - first + 1;
            return Array.from({length: Math.max(count, 0)}, (_, index) => (first + index) * step - shift);
        });
        return all.filter((at, index) => index === 0 || at - all[index - 1] > 0.8 * step);
    }

    /** Round moments that fit in `width` pixels, with the step between them; or the two ends, if too few fit. */
    roundMoments([from, to], width) {
        const letters = step => !this.long ? (to / second).toFixed(decimalsOf(step)).length + 2
            : step >= 12 * hour ? 8 : step >= minute ? 6 : 9 + decimalsOf(step);
        // The last label may be pushed left by half its width.
        const step = steps.find(each => (to - from) / each * 10.5 * letters(each) <= width);
        const moments = step ? this.multiples([from, to], step) : [];
        if (moments.length >= 2) return [moments, step];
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

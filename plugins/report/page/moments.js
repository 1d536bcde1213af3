// Reads a moment as a person types it: a time of day, a date, both, or an uptime.
import {day, hour, minute, second} from "./clock.js";

const uptimeUnits = {ms: 1, s: second, sec: second, m: minute, min: minute, h: hour, d: day};
const uptimeForm = /^(\d+(?:\.(\d+))?) ?(ms|s|sec|m|min|h|d)?$/;
const dateForm = /(\d{4})-(\d\d?)-(\d\d?)(?:[ t]+|$)/.source;
const timeForm = /(\d+):([0-5]\d)(?::([0-5]\d)([.,]\d+)?)?/.source;
const zoneForm = /z|(?:utc)?(?:[+-]\d\d:?\d\d)?/.source;
const clockForm = new RegExp(`^(?:${dateForm})?(?:${timeForm})? ?(${zoneForm})$`);

export const typedExamples = clock => clock.dated ? "16:18, 2025-03-09 16:18:52, or an uptime such as 90s"
    : "an uptime such as 90s, 5min or 1:30, as there are no dates";

/** In milliseconds east of UTC; null if no zone was typed. */
function typedOffset(text) {
    const [, sign, hours, minutes] = /([+-])(\d\d):?(\d\d)/.exec(text) || [];
    return !text ? null : !sign ? 0 : (sign === "-" ? -1 : 1) * (hours * hour + minutes * minute);
}

/**
 * Gives {moments, precision}: each moment of the run's days that the text may mean, and the length of its last digit.
 * It gives null if the text is no time.
 */
export function typedMoments(typed, clock, [first, last]) {
    const text = typed.trim().toLowerCase();
    const [, number, decimals = "", unit] = uptimeForm.exec(text) || [];
    if (number) {
        const length = uptimeUnits[unit || "s"];
        return {moments: [number * length], precision: length / 10 ** decimals.length};
    }
    const [, year, month, date, hours, minutes, seconds, fraction, zoneName] = clockForm.exec(text) || [];
    if (!(year || hours) || (clock.dated ? hours > 23 || month > 12 || date > 31 : year || zoneName)) return null;
    const time = (hours || 0) * hour + (minutes || 0) * minute + (seconds || 0) * second +
        (fraction ? Number(fraction.replace(",", ".")) * second : 0);
    const precision = fraction ? second / 10 : seconds ? second : hours ? minute : day;
    if (!clock.dated) return {moments: [time], precision};
    const firstDay = Math.floor((clock.began + first) / day) - 1;
    const midnights = year ? [Date.UTC(year, month - 1, date)]
        : Array.from({length: Math.ceil((last - first) / day) + 3}, (_, index) => (firstDay + index) * day);
    const offset = typedOffset(zoneName);
    const moments = midnights.flatMap(midnight => clock.zones.flatMap(zone => {
        const at = midnight + time - (offset === null ? zone.offset : offset) - clock.began;
        return at >= zone.from && at < zone.to ? [at] : [];
    }));
    return {moments, precision};
}

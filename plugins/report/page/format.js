// Figures and names as text.

export const known = value => value !== undefined && value !== null;
export const maybe = (value, format) => known(value) ? format(value) : null;
export const phrase = (parts, between = ", ") => parts.filter(Boolean).join(between);
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) || 0), 0);
export const most = (items, value) => items.reduce((top, item) => Math.max(top, value(item) || 0), 0);

export const short = value => String(Number(Math.abs(value) < 0.1 ? value.toFixed(3) : value.toPrecision(3)));
export const whole = value => value.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = value => value > 0 && value < 0.001 ? "<0.001%" : `${short(value)}%`;
export const share = (part, total) => percent(total > 0 ? 100 * part / total : 0);

export function span(ms) {
    const [, length, unit] = [[7200e3, 3600e3, "h"], [300e3, 60e3, "min"], [1000, 1000, "s"]]
        .find(([from]) => ms >= from) || [0, 1, "ms"];
    return `${short(ms / length)} ${unit}`;
}

export function size(bytes) {
    const power = Math.max(0, Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10)));
    const value = bytes / 1024 ** power;
    return `${value >= 1000 ? Math.round(value) : short(value)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** "Shop (java), pid 4242". A log does not name its program, and goes by the name of its file. */
export function nameOf({title, command, file, pid}) {
    const program = title && command && title !== command ? `${title} (${command})` : title || command || file;
    return phrase([program || "GC report", maybe(pid, number => `pid ${number}`)]);
}

export function frameText(frame) {
    const place = frame.file ? phrase([frame.file, frame.line], ":") : frame.line && `line ${frame.line}`;
    return (frame.function || "(unnamed)") + (place ? ` (${place})` : "");
}

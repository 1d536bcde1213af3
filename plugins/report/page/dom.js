// The page's building blocks. Users' text enters the page as text nodes and attribute values alone.
import {frameText, known, share, sum} from "./format.js";

/** Makes "tag" or "tag.class.class". Children that are null, false or empty are left out. */
export function make(what, ...children) {
    const [tag, ...names] = what.split(".");
    const element = document.createElement(tag);
    if (names.length) element.className = names.join(" ");
    for (const child of children) if (child || child === 0) element.append(child);
    return element;
}

export function withAttributes(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
}

export function shape(tag, attributes, ...children) {
    const element = withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
    element.append(...children);
    return element;
}

/** Sets the colour of an element's marks to one that page.css names. */
export function tinted(element, tint) {
    element.style.setProperty("--tint", `var(--${tint})`);
    return element;
}

export const link = (href, ...children) => withAttributes(make("a", ...children), {href});
export const section = (id, title, ...children) =>
    withAttributes(make("section", make("h2", title), ...children), {id});
export const legendKey = (name, tint) => tinted(make("span.key", name), tint);

/** A link to a part of the page that leaves the address as it is, since that holds the timeline's range. */
export function jump(text, id, action = () => {}) {
    const element = link(`#${id}`, text);
    element.addEventListener("click", event => {
        event.preventDefault();
        document.getElementById(id).scrollIntoView();
        action();
    });
    return element;
}

export function button(text, action, label = text) {
    const element = withAttributes(make("button", text), {type: "button", "aria-label": label});
    element.addEventListener("click", action);
    return element;
}

/** Named figures side by side. Those that are unknown are left out. */
export function figureList(figures) {
    const shown = figures.filter(([, value]) => known(value));
    return make("dl", ...shown.map(([name, value]) => make("div", make("dt", name), make("dd", value))));
}

/** A column is [heading, row => cell, holds words]. One that is unknown in every row is left out. */
export function table(rows, columns) {
    const shown = columns.filter(([, cell]) => rows.some(row => known(cell(row))));
    const line = (tag, fill) => make("tr", ...shown.map(each => make(each[2] ? `${tag}.words` : tag, fill(each))));
    return make("table", make("thead", line("th", ([heading]) => heading)),
        make("tbody", ...rows.map(row => line("td", ([, cell]) => cell(row)))));
}

export function barColumn(rows, name) {
    const largest = Math.max(1, ...rows.map(row => row[name] || 0));
    return ["", row => {
        if (!known(row[name])) return null;
        const bar = make("div.bar");
        bar.style.width = `${100 * row[name] / largest}%`;
        return bar;
    }, true];
}

export const partTint = index => `part${index % 6}`;

/** One bar of parts {name, amount, tint, note} that add up, and a line for each. The bar's full width is `scale`. */
export function breakdown(parts, format, scale) {
    let untinted = 0;
    const shown = parts.filter(part => part.amount > 0)
        .map(part => Object.assign({}, part, {tint: part.tint || partTint(untinted++)}));
    const total = sum(shown, part => part.amount);
    const pieces = shown.map(part => {
        const piece = withAttributes(tinted(make("div"), part.tint), {title: `${part.name}: ${format(part.amount)}`});
        piece.style.width = `${100 * part.amount / (scale || total)}%`;
        return piece;
    });
    const lines = shown.map(part => make("li", make("b", format(part.amount)),
        make("span.quiet", share(part.amount, total)),
        make("span", legendKey(part.name, part.tint), part.note && make("span.quiet", ` (${part.note})`))));
    return make("div.breakdown", make("div.stacked", ...pieces), make("ul", ...lines));
}

/** Rows of cells that gctap has worded. `wordy` lists the columns that hold words, and not figures. */
export function cellTable(headings, rows, wordy = [0]) {
    const columns = headings.map((heading, at) => [heading, cells => cells[at] || null, wordy.includes(at)]);
    return make("div.scroll", table(rows, columns));
}

/** A paragraph for each {label, text}. */
export const factLines = (facts, what = "p") =>
    facts.map(({label, text}) => make(what, make("b", `${label}: `), ...withCode(text)));

/** The lines of a stack that matter, as the terminal has them. If it has more frames, they are all folded below. */
export function stackList(lines, stack = []) {
    const frameLine = frame => make(frame.builtin || frame.library ? "div.builtin" : "div",
        `${frame.function_line ? "in" : "at"} ${frameText(frame)}`);
    const shown = lines.filter(line => /^(at|in) /.test(line)).length;
    return lines.length > 0 && make("div.stack", ...lines.map(line => make("div", line)), stack.length > shown &&
        make("details", make("summary", `All ${stack.length} frames`), ...stack.map(frameLine)));
}

/** Sets as code what stands between backticks, and each flag of a runtime. */
export function withCode(text) {
    return text.split(/(`[^`]+`|\B--?[A-Za-z][\w:+=*-]*(?:\.\d+)?)/)
        .map((part, index) => index % 2 ? make("code", part.replace(/`/g, "")) : part);
}

// One chart in SVG, with its axes, its legend, and a line that reads out the point under the pointer or the keys.
import {legendKey, make, shape, tinted, withAttributes} from "./dom.js";
import {known, maybe, most, phrase, size, sum} from "./format.js";
import {areaPath, blockPaths, linePath, linePoints, slicePath} from "./paths.js";

const margin = {left: 58, right: 8, top: 8};
const thinnest = 2;  // pixels of a block
const reach = 4;  // pixels within which a thin block counts as pointed at

/** Round values from 0 to `top`. Sizes are round in their own unit. */
function valueTicks(top, height, format) {
    const rough = top / Math.max(2, Math.floor(height / 20));
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = format === size ? 2 ** Math.max(0, Math.ceil(Math.log2(rough)))
        : power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
    return Array.from({length: Math.floor(top / step) + 1}, (_, index) => index * step);
}

/**
 * The options:
 *   points, x   the points, in the order of x(point)
 *   series      [name, tint, point => value]; one without any value is left out
 *   length      of a point along x. With it the series are stacked blocks, and without it lines.
 *   areas       how many of the first series are not lines, but areas that lie on one another
 *   stepped     each value holds until the next, as it is given only when it changes
 *   slice       the length along x that each point stands for, if points have been thinned
 *   guides      [name, x] of upright lines
 *   lanes       names of rows for blocks that have no height; a series' value is then the index of a row
 *   range       () => the range of x; ticks(range, width) gives its labels
 *   limit       [name, value] of a line across the chart
 *   top         the least value that the scale reaches
 *   describe    point => words for the readout; `values: false` keeps the series' values out of it
 *   marked      () => the point to mark
 */
export class Chart {
    constructor(options) {
        Object.assign(this, {height: 130, top: 0, areas: 0, guides: [], values: true, bottom: 20}, {marked: () => null},
            options);
        this.series = this.series.filter(([, , value]) => this.points.some(point => known(value(point))));
        const highest = most(this.points, point => this.heightOf(point));
        // A limit far above the data would flatten it.
        this.drawsLimit = this.limit && this.limit[1] <= 8 * highest;
        const keys = this.series.map(([name, tint]) => legendKey(name, tint));
        if (this.limit) {
            const where = this.drawsLimit ? "" : ", far above";
            keys.push(legendKey(`${this.limit[0]} ${this.format(this.limit[1])}${where}`, "alarm"));
        }
        this.svg = shape("svg", {width: "100%", height: this.height, "aria-hidden": true});
        this.plot = withAttributes(make("div.plot", this.svg), {
            tabindex: 0, role: "application", "aria-roledescription": "chart",
            "aria-label": `${this.title}. The left and right arrows read out each point.`});
        this.readout = withAttributes(make("div.readout"), {"aria-live": "polite"});
        const caption = make("div.caption", !this.untitled && make("h3", this.title),
            this.note && make("span.quiet", this.note), ...keys);
        this.element = withAttributes(make("div.chart", caption, this.plot, this.readout), {"data-title": this.title});
        this.pointed = null;
        this.width = 0;
        new ResizeObserver(() => {
            this.width = this.plot.clientWidth - margin.left - margin.right;
            this.draw();
        }).observe(this.plot);
    }

    get floor() {
        return this.height - this.bottom;
    }

    endOf(point) {
        return this.x(point) + (this.length ? this.length(point) : 0);
    }

    heightOf(point) {
        if (this.length) return sum(this.series, ([, , value]) => value(point));
        return most([...this.series.keys()], at => this.levelOf(at)(point));
    }

    /** The function that gives the height of a series' line, which for an area is on top of those before it. */
    levelOf(at) {
        const [, , own] = this.series[at];
        if (at >= this.areas) return own;
        return point => maybe(own(point), () => sum(this.series.slice(0, at + 1), ([, , value]) => value(point)));
    }

    /** From close by, blocks that have been thinned lie far apart, though there were more between them. */
    slicesInView() {
        const [from, to] = this.range();
        if (!this.slice || this.slice / (to - from) * this.width < 3 * reach) return [];
        const beginOf = point => Math.floor(this.x(point) / this.slice) * this.slice;
        return this.points.filter(point => point.slice)
            .map(point => ({point, begin: beginOf(point), end: beginOf(point) + this.slice}))
            .filter(({begin, end}) => end > from && begin < to);
    }

    toPixel(x) {
        const [from, to] = this.range();
        return margin.left + (x - from) / (to - from) * this.width;
    }

    /** The x at a pointer's position, within the range. */
    atPointer(clientX) {
        const [from, to] = this.range();
        const part = (clientX - this.plot.getBoundingClientRect().left - margin.left) / this.width;
        return from + Math.min(1, Math.max(0, part)) * (to - from);
    }

    toY(value) {
        return this.floor - value / this.scale * (this.floor - margin.top);
    }

    /** The left and right of a point in pixels, cut to the plot. */
    extent(point) {
        const left = Math.min(Math.max(this.toPixel(this.x(point)), margin.left), margin.left + this.width - thinnest);
        return [left, Math.max(left + thinnest, Math.min(this.toPixel(this.endOf(point)), margin.left + this.width))];
    }

    inView(point) {
        const [from, to] = this.range();
        return this.endOf(point) >= from && this.x(point) <= to;
    }

    /** The block under the pointer; of thin ones close by, the tallest; else the nearest point. */
    find(clientX, clientY) {
        const at = this.toPixel(this.atPointer(clientX));
        const y = clientY - this.plot.getBoundingClientRect().top;
        const offLane = point => Math.round(Math.abs(this.toY(this.heightOf(point) + 0.5) - y) / this.laneHeight());
        let best = null;
        for (const point of this.points.filter(each => this.inView(each))) {
            const [left, right] = this.extent(point);
            const distance = Math.max(left - at, at - right, 0);
            const under = distance === 0 && right - left > reach;
            const rank = [this.lanes ? offLane(point) : 0, under ? 0 : 1,
                this.length ? Math.max(distance, reach) : distance, -this.heightOf(point), distance];
            const differs = best ? rank.findIndex((value, index) => value !== best.rank[index]) : -1;
            if (!best || rank[differs] < best.rank[differs]) best = {point, rank};
        }
        return best && best.point;
    }

    laneHeight() {
        return (this.floor - margin.top) / this.lanes.length;
    }

    pointAt(point) {
        if (point === this.pointed) return;
        this.pointed = point;
        this.drawMarks();
    }

    draw() {
        if (this.width <= 0) return;
        const visible = this.points.filter(point => this.inView(point));
        const slices = this.slicesInView();
        const lines = this.length ? [] : this.series.map((each, at) => linePoints(this, this.levelOf(at)));
        const highest = this.length ? most([...visible, ...slices.map(slice => slice.point)], p => this.heightOf(p))
            : most(lines, line => most(line, ([, value]) => value));
        this.scale = this.lanes ? this.lanes.length
            : 1.04 * (Math.max(highest, this.top, this.drawsLimit ? this.limit[1] : 0) || 1);
        const paths = this.length ? blockPaths(this, visible)
            : lines.map((line, at) => at < this.areas ? areaPath(this, line, lines[at - 1]) : linePath(this, line));
        const kind = at => this.length || at < this.areas ? "blocks" : "line";
        this.marks = shape("g", {});
        this.band = shape("rect", {class: "band", y: margin.top, height: this.floor - margin.top, width: 0});
        this.svg.textContent = "";
        const isEmpty = !slices.length && !paths.some(Boolean);
        this.svg.append(...isEmpty ? this.emptyAxes() : this.axes(), this.marks);
        if (slices.length) this.svg.append(shape("path", {class: "slices", d: slicePath(this, slices)}));
        this.svg.append(...this.series.map(([name, tint], at) => tinted(
            shape("path", {class: kind(at), d: paths[at], "data-series": name}), tint)));
        if (this.drawsLimit) this.svg.append(this.across(this.toY(this.limit[1]), "limit"));
        this.svg.append(this.band);
        if (this.pointed && !this.inView(this.pointed)) this.pointed = null;
        this.drawMarks();
    }

    across(y, name) {
        return shape("line", {class: name, x1: margin.left, x2: margin.left + this.width, y1: y, y2: y});
    }

    emptyAxes() {
        const words = this.note ? "None is kept for this range" : "None in this range";
        return [this.across(this.floor, "grid"), ...this.axisOfX(),
            shape("text", {class: "empty", x: margin.left + this.width / 2, y: this.floor / 2 + 6}, words)];
    }

    axes() {
        const rows = this.lanes ? this.lanes.map((name, index) => [index + 0.5, name])
            : valueTicks(this.scale, this.floor - margin.top, this.format).map(value => [value, this.format(value)]);
        const parts = rows.flatMap(([value, label]) => [this.across(this.toY(value), "grid"),
            shape("text", {class: "y", x: margin.left - 6, y: this.toY(value) + 4}, label)]);
        for (const [row, [name, at]] of this.guides.entries()) {
            const x = this.toPixel(at);
            const isLeft = x < margin.left + this.width / 2;
            parts.push(shape("line", {class: "guide", x1: x, x2: x, y1: margin.top, y2: this.floor}), shape("text",
                {class: isLeft ? "name" : "name end", x: x + (isLeft ? 4 : -4), y: this.floor - 6 - 15 * row}, name));
        }
        return [...parts, ...this.axisOfX()];
    }

    axisOfX() {
        const parts = [];
        for (const {at, label, below} of this.ticks(this.range(), this.width)) {
            const x = this.toPixel(at);
            parts.push(shape("line", {class: "tick", x1: x, x2: x, y1: this.floor, y2: this.floor + 4}));
            [label, below].filter(Boolean).forEach((text, row) => {
                const inside = Math.min(x, margin.left + this.width + margin.right - 3.7 * text.length);
                parts.push(shape("text", {class: "x", x: inside, y: this.floor + 16 + 14 * row}, text));
            });
        }
        return parts;
    }

    drawMarks() {
        if (!this.marks) return;
        this.marks.textContent = "";
        for (const [point, name] of [[this.marked(), "chosen"], [this.pointed, "pointed"]]) {
            if (!point || !this.inView(point)) continue;
            const [left, right] = this.extent(point);
            this.marks.append(shape("rect",
                {class: name, x: left - 3, width: right - left + 6, y: 1, height: this.floor}));
        }
        const point = this.pointed;
        const values = point && this.values
            ? this.series.map(([name, , value]) => maybe(value(point), each => `${name} ${this.format(each)}`)) : [];
        this.readout.textContent = point ? phrase([this.describe(point), phrase(values)], ": ") : "";
    }

    /** Shades the range that a drag has covered so far. */
    shade(from, to) {
        withAttributes(this.band, {x: this.toPixel(from), width: this.toPixel(to) - this.toPixel(from)});
    }
}

// The outlines of a chart's series, as SVG paths.
import {known} from "./format.js";

const pixel = value => value.toFixed(1);

/** A path for each series: blocks that are stacked, or that lie in lanes. */
export function blockPaths(chart, visible) {
    const paths = chart.series.map(() => "");
    for (const point of visible) {
        const [left, right] = chart.extent(point).map(pixel);
        // Even the shortest block is a pixel high.
        const stretch = Math.max(1, 1 / (chart.floor - chart.toY(chart.heightOf(point)) || 1));
        let below = 0;
        chart.series.forEach(([, , value], index) => {
            const amount = value(point);
            if (!known(amount)) return;
            const edges = chart.lanes ? [amount + 0.15, amount + 0.85] : [below, below += amount * stretch];
            const [bottom, top] = edges.map(edge => pixel(chart.toY(edge)));
            if (top !== bottom) paths[index] += `M${left} ${bottom}V${top}H${right}V${bottom}z`;
        });
    }
    return paths;
}

/** The [x, value] of a line within the chart's range, with the places where it crosses the edges. */
export function linePoints(chart, value) {
    const [from, to] = chart.range();
    const line = [];
    let before = null;
    for (const point of chart.points.filter(each => known(value(each)))) {
        const [x, y] = [chart.x(point), value(point)];
        for (const edge of [from, to].filter(each => before && before[0] < each && each < x)) {
            const part = chart.stepped ? 0 : (edge - before[0]) / (x - before[0]);
            line.push([edge, before[1] + (y - before[1]) * part, "edge"]);
        }
        if (chart.stepped && before && x > from && x <= to) line.push([x, before[1], "edge"]);
        if (x >= from && x <= to) line.push([x, y]);
        before = [x, y];
    }
    return line;
}

const placeOf = (chart, [x, value]) => `${pixel(chart.toPixel(x))} ${pixel(chart.toY(value))}`;
const joinedPoints = (chart, line) => line.map((point, index) => (index ? "L" : "M") + placeOf(chart, point)).join("");

export function linePath(chart, line) {
    const dots = line.length < chart.width / 12 ? line.filter(([, , edge]) => !edge) : [];
    return joinedPoints(chart, line) +
        dots.map(point => `M${placeOf(chart, point)}m-1.5 0a1.5 1.5 0 0 0 3 0a1.5 1.5 0 0 0-3 0`).join("");
}

/** What lies between a line and the one `below` it. A single point is given a width. */
export function areaPath(chart, line, below = line.map(([x]) => [x, 0])) {
    if (line.length !== 1) return joinedPoints(chart, [...line, ...below.slice().reverse()]);
    return `M${placeOf(chart, below[0])}h-3V${pixel(chart.toY(line[0][1]))}h6V${pixel(chart.toY(below[0][1]))}z`;
}

/** Pale blocks for the slices of time that thinned points stand for. Each is as tall as its point. */
export function slicePath(chart, slices) {
    const [from, to] = chart.range();
    return slices.map(({begin, end, point}) => {
        const [left, right] = [Math.max(begin, from), Math.min(end, to)].map(x => pixel(chart.toPixel(x)));
        return `M${left} ${chart.floor}V${pixel(chart.toY(chart.heightOf(point)))}H${right}V${chart.floor}z`;
    }).join("");
}

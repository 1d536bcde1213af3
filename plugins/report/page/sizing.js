// The curve of heap size against cost, and the size that is recommended.
import {curve} from "./details.js";
import {cellTable, make, section, withCode} from "./dom.js";
import {known, percent, size} from "./format.js";

function sizeCurve({sizes, max_stopped_percent: goal}) {
    const points = sizes.filter(each => known(each.stopped_percent));
    const x = point => Math.log2(point.heap_bytes);
    const guides = ["today", "recommended"].flatMap(name => points.filter(point => point[name])
        .map(point => [`${name}, ${size(point.heap_bytes)}`, x(point)]));
    return curve({
        title: "Heap size against cost", points, x, guides, format: percent, height: 240, limit: ["goal", goal],
        label: point => size(point.heap_bytes),
        describe: point => `${point.today ? "Measured" : "Predicted"} for a heap of ${size(point.heap_bytes)}`,
        series: [["stopped", "gc", point => point.stopped_percent], ["GC's CPU", "calm", point => point.gcu_percent]],
    });
}

export function sizingSection({sizing}) {
    const [headings, ...rows] = sizing.words.curve.map(row => row.cells);
    const sentence = text => text.startsWith("Recommended: ")
        ? make("p", make("b", "Recommended: "), make("code.remedy", text.slice("Recommended: ".length)))
        : make("p", ...withCode(text));
    return section("sizing", "How large a heap", ...sizing.words.verdict.map(sentence),
        headings && make("div.beside", sizeCurve(sizing), cellTable(headings, rows, [3])),
        sizing.words.evidence && make("p.quiet", sizing.words.evidence));
}

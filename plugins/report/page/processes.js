// The index of a run's processes, which lie in this page or in pages beside it.
import {link, make, table, withAttributes} from "./dom.js";
import {maybe, most, nameOf, phrase, share, span, whole} from "./format.js";

const isFatal = finding => finding.severity === "fatal";

function findingsText({findings, pauses}) {
    if (!findings.length) return make("span.quiet", pauses && pauses.count === 0 ? "no collection" : "none");
    return make("span.worse", phrase(findings.map(each => each.finding + (isFatal(each) ? " (fatal)" : ""))));
}

const stoppedTime = entry => entry.stopped_ms || (entry.pauses && entry.pauses.total_ms) || 0;
const gravity = ({findings}) => most(findings, each => isFatal(each) ? 2 : 1);

/** The runs in one log have its name, so they are numbered in the order of their starts. */
function nameAmong(rows, entry) {
    const namesakes = rows.filter(row => nameOf(row.entry) === nameOf(entry));
    const number = namesakes.filter(row => row.entry.id <= entry.id).length;
    return phrase([nameOf(entry), namesakes.length > 1 && `run ${number}`]);
}

/** A row is {entry, href, current}. Without an href, the process has no page. */
function processTable(rows, processes, note) {
    rows.sort((a, b) => gravity(b.entry) - gravity(a.entry) || stoppedTime(b.entry) - stoppedTime(a.entry));
    const list = table(rows, [
        ["Process", ({entry, href, current}) => !href ? nameAmong(rows, entry)
            : withAttributes(link(href, nameAmong(rows, entry)), {"aria-current": current ? "page" : "false"}), true],
        ["Findings", ({entry}) => make("div", findingsText(entry), entry.ending && make("div.quiet", entry.ending)),
            true],
        ["Stopped", ({entry}) => maybe(entry.pauses, () => share(stoppedTime(entry), entry.duration_ms))],
        ["Longest", ({entry}) => maybe(entry.longest_stop_ms, span)]]);
    rows.forEach(({current}, row) => list.tBodies[0].rows[row].classList.toggle("current", current));
    const some = rows.length < processes ? `, of which ${rows.length} are listed` : "";
    return make("section", make("h2", `${whole(processes)} processes in this run${some}`),
        note && make("p.quiet", note), make("div.index", list));
}

/** gctap adds an entry for each page to the end of all of them, once the run is over. */
function siblingPages() {
    const own = document.querySelector("script[data-gctap-entry]:not([data-file])");
    const entries = [...document.querySelectorAll("script[data-file]")];
    const rows = entries.map(script => ({
        entry: JSON.parse(script.textContent), current: own !== null && script.textContent === own.textContent,
        href: `./${script.dataset.file.split("/").map(encodeURIComponent).join("/")}`}));
    return rows.length > 0 && processTable(rows, Number(entries[0].dataset.files));
}

export function processIndex({processes, reports, others = []}, shown) {
    if (processes === 1) return siblingPages();
    const rows = reports.map((entry, index) => ({entry, href: `#process=${index + 1}`, current: entry === shown}));
    return processTable(rows.concat(others.map(entry => ({entry, current: false}))), processes,
        others.length > 0 && `This page has room for ${reports.length} reports. With -o, each process gets a page.`);
}

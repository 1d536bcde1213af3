// Draws what the page's address names: a process's report, or a comparison.
import {comparisonParts, sidesOf} from "./comparison.js";
import {detailSections, summarySection} from "./details.js";
import {link, make} from "./dom.js";
import {findingsSection, unavailableNote} from "./findings.js";
import {nameOf} from "./format.js";
import {collected, reportHeader} from "./header.js";
import {lostTimeSection} from "./lost_time.js";
import {processIndex} from "./processes.js";
import {residentSection} from "./resident.js";
import {sitesSection} from "./sites.js";
import {sizingSection} from "./sizing.js";
import {timelineSection} from "./timeline.js";
import {View} from "./view.js";

const data = JSON.parse(document.getElementById("data").textContent);
const compared = data.comparison ? sidesOf(data.comparison).flat() : [];
const reports = data.comparison ? compared.map(side => side.report) : data.reports;
let current = null;

function fill(selector, parts) {
    const element = document.querySelector(selector);
    element.textContent = "";
    element.append(...parts.filter(Boolean));
}

function showReport(report, number) {
    const view = new View(report, reports.length > 1 || data.comparison ? {process: number} : {});
    const timeline = (collected(report) || view.stops.length > 0 || report.findings.length > 0) &&
        timelineSection(report, view);
    document.title = `${nameOf(report)} - gctap`;
    fill("nav", [data.comparison
        ? make("p", link("#", "The comparison"), ` \u203a ${compared[number - 1].name}`) : processIndex(data, report)]);
    const [resident, sites] = [residentSection(report, view), sitesSection(report, view)];
    fill("main", [reportHeader(report, view), findingsSection(report, view, {timeline, resident, sites}),
        lostTimeSection(report), timeline, resident, sites, sizingSection(report), summarySection(report),
        detailSections(report, collected(report)), unavailableNote(report)]);
    return view;
}

function showComparison() {
    document.title = `${data.comparison.before} against ${data.comparison.after} - gctap`;
    fill("nav", []);
    fill("main", comparisonParts(data.comparison));
    return null;
}

function followAddress() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    const asked = Number(parameters.get("process"));
    const number = reports[asked - 1] ? asked : data.comparison ? 0 : 1;
    const isNew = !current || current.number !== number;
    if (isNew && current) scrollTo(0, 0);
    if (isNew) current = {number, view: number ? showReport(reports[number - 1], number) : showComparison()};
    if (!current.view) return;
    current.view.follow(parameters);
    const timeline = document.getElementById("timeline");
    if (isNew && timeline && (current.view.zoomed || current.view.chosen)) timeline.scrollIntoView();
}

addEventListener("hashchange", followAddress);
followAddress();

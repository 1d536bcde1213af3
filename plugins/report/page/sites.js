// The section on where memory is allocated: a flame graph for each profile, and its largest sites.
import {button, make, section, table} from "./dom.js";
import {heldFinding, holdersTable} from "./findings.js";
import {Flame} from "./flame.js";
import {frameText, phrase, share, size} from "./format.js";

const ownFrame = (stack = []) => stack.find(each => !each.builtin) || stack[0];

function siteText(site) {
    const frame = ownFrame(site.stack);
    const place = frame && frameText(frame);
    return site.class ? make("span", make("code", site.class), place && ` at ${place}`) : place || "(unknown)";
}

/** The element has a method showLine(profile, finding), which marks that finding's line in that graph. */
export function sitesSection(report, {clock}) {
    const profiles = [
        ["Allocated", report.allocated, () => "All that was allocated on the heap, estimated from samples."],
        ["Live", report.live, ({t_ms}) =>
            `Survivors of a collection that were not yet found dead at ${clock.brief(t_ms)}, estimated from samples.`],
        ["Native", report.native, () => "What malloc had handed out and not got back, estimated from samples."],
    ].filter(([, profile]) => profile);
    const holders = report.holders && !heldFinding(report) && holdersTable(report.holders, clock);
    if (!profiles.length) return holders && section("sites", "Who holds the memory", holders);
    const flame = new Flame();
    const about = make("p.quiet");
    const sites = make("div.sites");
    const choose = index => {
        const [, profile, describe] = profiles[index];
        tabs.forEach((tab, each) => tab.setAttribute("aria-pressed", each === index));
        about.textContent = phrase([describe(profile), "Callers are above; choose a box to zoom.", profile.pruned &&
            "The smallest branches are left out of the graph, and count in their callers."], " ");
        sites.textContent = "";
        sites.append(table(profile.sites, [["Largest sites", siteText, true], ["Bytes", site => size(site.bytes)],
            ["Share", site => share(site.bytes, profile.bytes)]]));
        flame.show(profile);
    };
    const tabs = profiles.map(([name, {bytes}], index) => button(`${name} ${size(bytes)}`, () => choose(index)));
    const indexOf = wanted => Math.max(0, profiles.findIndex(([name]) => name === wanted));
    choose(indexOf(heldFinding(report) ? "Live" : "Native"));
    const showLine = (profile, {stack}) => {
        flame.search.value = stack ? frameText(ownFrame(stack)) : "";
        choose(indexOf(profile));
    };
    return Object.assign(section("sites", "Where memory is allocated",
        make("div.controls", ...tabs, button("Show all", () => flame.zoom(flame.root)), flame.search),
        about, flame.matches, flame.graph, flame.readout, holders ? make("div.pair", sites, holders) : sites),
    {showLine});
}

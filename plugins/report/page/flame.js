// The flame graph of allocation sites: callers above, and what they called below, down to the allocated class.
import {onKeys} from "./controls.js";
import {button, make, section, table, withAttributes} from "./dom.js";
import {frameText, phrase, share, size, sum} from "./format.js";

const rowHeight = 22;
const narrowestBox = 3;  // pixels

/** A name that is too long for its box loses its package first. */
const fitted = (name, pixels) => 7 * name.length < pixels ? name : name.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z])/, "");

/** The nodes come parents first, each with its depth. */
function treeOf(profile) {
    const root = {name: "all", bytes: profile.bytes, depth: 0, children: []};
    const path = [root];
    for (const {depth, frame, bytes} of profile.nodes) {
        const parent = path[depth - 1];
        path[depth] = Object.assign({bytes, depth, parent, children: []}, profile.frames[frame]);
        parent.children.push(path[depth]);
    }
    const unlisted = root.bytes - sum(root.children, child => child.bytes);
    if (unlisted > 0) {
        const name = "(smaller sites)";
        root.children.push({name, bytes: unlisted, builtin: true, depth: 1, parent: root, children: []});
    }
    return root;
}

class Flame {
    constructor() {
        this.search = withAttributes(make("input"),
            {type: "search", placeholder: "Search functions and classes", "aria-label": "Search the flame graph"});
        this.matches = withAttributes(make("p"), {id: "matches", "aria-live": "polite"});
        this.boxes = make("div.boxes");
        this.graph = withAttributes(make("div.flame", this.boxes), {
            tabindex: 0, role: "application", "aria-roledescription": "flame graph",
            "aria-label": "Flame graph. The arrows move, Enter zooms in, and Escape shows all."});
        this.readout = withAttributes(make("div.readout"), {"aria-live": "polite"});
        this.nodes = new Map();  // by box
        this.search.addEventListener("input", () => this.draw());
        this.graph.addEventListener("pointerover", event => this.pointAt(this.nodes.get(event.target)));
        this.graph.addEventListener("click", event => this.zoom(this.nodes.get(event.target)));
        const sibling = by => this.pointed.parent && this.pointed.parent.children[
            this.pointed.parent.children.indexOf(this.pointed) + by];
        onKeys(this.graph, {
            ArrowUp: () => this.moveTo(this.pointed.parent), ArrowDown: () => this.moveTo(this.pointed.children[0]),
            ArrowLeft: () => this.moveTo(sibling(-1)), ArrowRight: () => this.moveTo(sibling(1)),
            Enter: () => this.zoom(this.pointed), Escape: () => this.zoom(this.root),
        });
        // The search box changes its width with the page, and unlike the graph keeps its height.
        let width = 0;
        new ResizeObserver(() => {
            if (width === this.graph.offsetWidth) return;
            width = this.graph.offsetWidth;
            this.draw();
        }).observe(this.search);
    }

    show(profile) {
        this.root = treeOf(profile);
        this.zoom(this.root);
    }

    zoom(node) {
        if (!node) return;
        this.zoomed = this.pointed = node;
        this.draw();
    }

    moveTo(node) {
        if (!node) return;
        if (![...this.nodes.values()].includes(node)) this.zoom(node);
        this.pointAt(node);
        this.boxes.querySelector(".pointed").scrollIntoView({block: "nearest"});
    }

    pointAt(node) {
        if (!node) return;
        this.pointed = node;
        this.nodes.forEach((each, box) => box.classList.toggle("pointed", each === node));
        this.readout.textContent = `${size(node.bytes)} (${share(node.bytes, this.root.bytes)}): ${node.name}`;
    }

    draw() {
        const pixels = this.graph.clientWidth;
        if (!pixels) return;
        const wanted = this.search.value.trim().toLowerCase();
        const isMatch = node => wanted !== "" && node !== this.root && node.name.toLowerCase().includes(wanted);
        const matched = node => isMatch(node) ? node.bytes : sum(node.children, matched);
        const least = narrowestBox / pixels;
        const drawn = document.createDocumentFragment();
        let deepest = 0;
        const box = (node, left, width, holdsMatch) => {
            const kind = isMatch(node) ? ".match" : node.class ? ".class" : node.builtin ? ".builtin" : "";
            const element = drawn.appendChild(make(`div${kind}${holdsMatch ? ".holds-match" : ""}`,
                width * pixels > 24 && fitted(node.name, width * pixels)));
            element.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${node.depth * rowHeight}px`;
            this.nodes.set(element, node);
            deepest = Math.max(deepest, node.depth);
        };
        const widthOf = node => node.bytes / this.zoomed.bytes;
        const branch = (node, left) => {
            box(node, left, widthOf(node),
                wanted !== "" && node.children.some(child => widthOf(child) < least && matched(child) > 0));
            for (const child of node.children.filter(each => widthOf(each) >= least)) {
                branch(child, left);
                left += widthOf(child);
            }
        };
        this.nodes.clear();
        for (let caller = this.zoomed.parent; caller; caller = caller.parent) box(caller, 0, 1, false);
        branch(this.zoomed, 0);
        this.boxes.textContent = "";
        this.boxes.append(drawn);
        this.boxes.style.height = `${(deepest + 1) * rowHeight}px`;
        const bytes = wanted && matched(this.root);
        this.matches.textContent =
            !wanted ? "" : bytes ? `Matches: ${size(bytes)} (${share(bytes, this.root.bytes)})` : "No match";
        this.pointAt(this.pointed);
    }
}

export function siteText(site) {
    const stack = site.stack || [];
    const frame = stack.find(each => !each.builtin) || stack[0];
    const place = frame && frameText(frame);
    return site.class ? make("span", make("code", site.class), place && ` at ${place}`) : place || "(unknown)";
}

export function flameSection(report, {clock}) {
    const profiles = [
        ["Allocated", report.allocated, () => "All that was allocated, estimated from samples."],
        ["Live", report.live, ({t_ms}) =>
            `What had survived a collection and was alive at ${clock.brief(t_ms)}, estimated from samples.`],
    ].filter(([, profile]) => profile);
    if (!profiles.length) return null;
    const flame = new Flame();
    const about = make("p.quiet");
    const sites = make("div.sites");
    const choose = index => {
        const [, profile, describe] = profiles[index];
        tabs.forEach((tab, each) => tab.setAttribute("aria-pressed", each === index));
        about.textContent = phrase([describe(profile), "Callers are above; choose a box to zoom.", profile.pruned &&
            "The smallest branches are left out of the graph and the search, and count in their callers."], " ");
        sites.textContent = "";
        sites.append(table(profile.sites, [["Largest sites", siteText, true], ["Bytes", site => size(site.bytes)],
            ["Share", site => share(site.bytes, profile.bytes)]]));
        flame.show(profile);
    };
    const tabs = profiles.map(([name, {bytes}], index) => button(`${name} ${size(bytes)}`, () => choose(index)));
    const leaks = report.findings.some(({finding}) => finding === "heap-growth" || finding === "out-of-memory");
    choose(leaks ? profiles.length - 1 : 0);
    return section("sites", "Where memory is allocated",
        make("div.controls", ...tabs, button("Show all", () => flame.zoom(flame.root)), flame.search),
        about, flame.matches, flame.graph, flame.readout, sites);
}

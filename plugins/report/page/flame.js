// The flame graph of allocation sites: callers above, and what they called below, down to the allocated class.
import {onKeys} from "./controls.js";
import {button, make, withAttributes} from "./dom.js";
import {share, size, sum} from "./format.js";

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

/** For each name: its bytes, with a recursive call counted once, and its widest box if it has any. */
function namesOf(root, profile) {
    const names = new Map();
    const callers = new Set();
    const visit = node => {
        const isOutermost = !callers.has(node.name);
        const entry = names.get(node.name) || {name: node.name, bytes: 0, widest: node};
        if (isOutermost) names.set(node.name, Object.assign(entry, {bytes: entry.bytes + node.bytes}));
        if (node.bytes > entry.widest.bytes) entry.widest = node;
        callers.add(node.name);
        node.children.forEach(visit);
        if (isOutermost) callers.delete(node.name);
    };
    root.children.forEach(visit);
    for (const total of profile.partly_drawn) names.set(total.name, Object.assign({}, names.get(total.name), total));
    return [...names.values()].sort((a, b) => b.bytes - a.bytes);
}

/** A frame may be pasted from a stack, with a module or a place that its box lacks. */
function matchingNames(names, typed) {
    const text = typed.trim().toLowerCase().replace(/^(at|in) (\S*\/(?=[^\s/]*\())?|, in its call of .*$/g, "");
    const having = wanted => wanted ? names.filter(({name}) => name.toLowerCase().includes(wanted)) : [];
    return [text, text.replace(/:\d+\)$/, ""), text.replace(/ ?\([^()]*\)$/, "")].map(having)
        .find(found => found.length > 0) || [];
}

export class Flame {
    constructor() {
        this.search = withAttributes(make("input"),
            {type: "search", placeholder: "Search functions and classes", "aria-label": "Search the flame graph"});
        this.matches = withAttributes(make("div"), {id: "matches", "aria-live": "polite"});
        this.boxes = make("div.boxes");
        this.graph = withAttributes(make("div.flame", this.boxes), {
            tabindex: 0, role: "application", "aria-roledescription": "flame graph",
            "aria-label": "Flame graph. The arrows move, Enter zooms in, and Escape shows all."});
        this.readout = withAttributes(make("div.readout"), {"aria-live": "polite"});
        this.nodes = new Map();  // by box
        this.search.addEventListener("input", () => this.find());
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
        this.names = namesOf(this.root, profile);
        this.pruned = profile.pruned;
        this.find();
    }

    /** Marks what the search box names, lists the largest of that, and scrolls to the widest box. */
    find() {
        const found = matchingNames(this.names, this.search.value);
        this.wanted = new Set(found.map(({name}) => name));
        this.zoom(this.root);
        this.matches.textContent = "";
        if (!this.search.value.trim()) return;
        const amount = bytes => `${size(bytes)} (${share(bytes, this.root.bytes)})`;
        const bytes = Math.max(this.matchedBytes(this.root), found.length && found[0].bytes);
        const atLeast = this.pruned && found.length > 1 ? "at least " : "";
        const line = ({name, bytes, widest}) => make("li", `${amount(bytes)} `, widest
            ? button(name, () => this.moveTo(widest, true)) : make("span", name, " is spread too thinly to be drawn"));
        this.matches.append(make("p", found.length ? `Matches: ${atLeast}${amount(bytes)}` : "No match"),
            make("ul", ...found.slice(0, 5).map(line)));
        const widest = found.find(each => each.widest);
        if (widest) this.moveTo(widest.widest);
    }

    matchedBytes(node) {
        return this.wanted.has(node.name) && node.parent ? node.bytes : sum(node.children, n => this.matchedBytes(n));
    }

    zoom(node) {
        if (!node) return;
        this.zoomed = this.pointed = node;
        this.draw();
    }

    /** Only the graph scrolls, so that the search box stays where it is. */
    moveTo(node, zooms) {
        if (!node) return;
        if (zooms || ![...this.nodes.values()].includes(node)) this.zoom(node);
        this.pointAt(node);
        const top = node.depth * rowHeight;
        const isHidden = top < this.graph.scrollTop || top + rowHeight > this.graph.scrollTop + this.graph.clientHeight;
        if (isHidden) this.graph.scrollTop = top - this.graph.clientHeight / 2;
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
        const isMatch = node => node !== this.root && this.wanted.has(node.name);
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
                this.wanted.size > 0 && node.children.some(each => widthOf(each) < least && this.matchedBytes(each)));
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
        this.pointAt(this.pointed);
    }
}

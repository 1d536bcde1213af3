// The timeline's buttons, its field for a time to go to, and the words for the range in view.
import {day} from "./clock.js";
import {button, make, withAttributes} from "./dom.js";
import {span} from "./format.js";
import {typedExamples, typedMoments} from "./moments.js";

/** Shows the typed time, or gives the reason why not. Of several days, it takes the nearest to what is in view. */
function goTo(text, view) {
    const {clock, whole: [first, last], range: [from, to]} = view;
    const typed = typedMoments(text, clock, view.whole);
    if (!typed) return `Type ${typedExamples(clock)}.`;
    if (!typed.moments.length) return "The clocks went forward past that time.";
    const near = view.zoomed ? (from + to) / 2 : first;
    const [at] = typed.moments.filter(each => each + typed.precision > first && each <= last)
        .sort((a, b) => Math.abs(a - near) - Math.abs(b - near));
    if (at === undefined) {
        return `That is outside the run, which is from ${view.whole.map(ms => clock.brief(ms)).join(" to ")}.`;
    }
    const beside = typed.precision < day ? 2 * typed.precision : 0;
    view.show([at - beside, at + typed.precision + beside], null);
    return "";
}

export function toolbar(view) {
    const buttons = [
        button("+", () => view.scale(0.5), "Zoom in"), button("\u2212", () => view.scale(2), "Zoom out"),
        button("\u2190", () => view.pan(-0.5), "Earlier"), button("\u2192", () => view.pan(0.5), "Later"),
        button("Whole run", () => view.reset())];
    const words = withAttributes(make("span"), {id: "range", "aria-live": "polite"});
    const field = withAttributes(make("input"), {
        id: "go", type: "text", enterkeyhint: "go", "aria-label": "Go to a time",
        title: `Type ${typedExamples(view.clock)}`, placeholder: view.clock.dated ? "Go to 16:18" : "Go to 90s"});
    field.addEventListener("keydown", event => {
        // The timeline's own keys, such as 0 and -, are part of a time here.
        event.stopPropagation();
        const refusal = event.key === "Enter" && goTo(field.value, view);
        if (refusal) words.textContent = refusal;
    });
    view.listeners.push(() => {
        const [from, to] = view.range;
        words.textContent = view.zoomed ? `${span(to - from)} from ${view.clock.brief(from)}` : "The whole run";
        // A disabled button would lose the keyboard's focus.
        buttons.slice(1).forEach(each => each.setAttribute("aria-disabled", !view.zoomed));
    });
    return make("div.toolbar", ...buttons, field, words);
}

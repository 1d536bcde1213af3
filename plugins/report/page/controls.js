// Lets a mouse, a finger and the keyboard read a chart, and zoom one whose x is time.

const shortestDrag = 8;  // pixels
const doubleTap = {ms: 400, pixels: 32};

const modified = event => event.ctrlKey || event.metaKey || event.altKey;

/** Calls the action that `actions` has for a key, in place of the browser's. */
export function onKeys(element, actions) {
    element.addEventListener("keydown", event => {
        const action = actions[(event.shiftKey && event.key.startsWith("Arrow") ? "Shift+" : "") + event.key];
        if (!action || modified(event)) return;
        event.preventDefault();
        action();
    });
}

/** `choose` is called with a point that is clicked, tapped, or reached by a key. */
export function makeReadable(chart, choose = () => {}) {
    const point = event => chart.pointAt(chart.find(event.clientX, event.clientY));
    chart.plot.addEventListener("pointermove", event => event.pointerType !== "touch" && point(event));
    chart.plot.addEventListener("pointerleave", event => event.pointerType !== "touch" && chart.pointAt(null));
    chart.plot.addEventListener("click", event => {
        if (chart.gestured) return;
        point(event);
        if (chart.pointed) choose(chart.pointed);
    });
    const go = target => {
        if (!target) return;
        choose(target);
        chart.pointAt(target);
    };
    const step = by => {
        const current = chart.pointed || chart.marked();
        if (current && chart.inView(current)) return go(chart.points[chart.points.indexOf(current) + by]);
        const visible = chart.points.filter(each => chart.inView(each));
        go(visible[by > 0 ? 0 : visible.length - 1]);
    };
    onKeys(chart.plot, {
        ArrowLeft: () => step(-1),
        ArrowRight: () => step(1),
        Home: () => go(chart.points[0]),
        End: () => go(chart.points[chart.points.length - 1]),
    });
}

/** A sideways drag zooms to what it covers, and two fingers pinch. Dragging up or down is left to the browser. */
function followDrags(chart, view) {
    const pointers = new Map();  // by id: where each went down, and where it is
    let startRange;
    const covered = ({down, now}) => [down, now].map(x => chart.atPointer(x)).sort((a, b) => a - b);
    const isDrag = ({down, now}) => Math.abs(now - down) >= shortestDrag;
    const pinch = ([a, b]) => {
        const left = chart.plot.getBoundingClientRect().left + chart.toPixel(view.range[0]);
        const middle = name => ((a[name] + b[name]) / 2 - left) / chart.width;
        const apart = name => Math.max(Math.abs(a[name] - b[name]), 2 * shortestDrag);
        const before = startRange[1] - startRange[0];
        const length = before * apart("down") / apart("now");
        const from = startRange[0] + middle("down") * before - middle("now") * length;
        view.preview([from, from + length]);
    };
    chart.plot.addEventListener("pointerdown", event => {
        if (event.button !== 0) return;
        chart.plot.setPointerCapture(event.pointerId);
        pointers.forEach(pointer => pointer.down = pointer.now);
        pointers.set(event.pointerId, {down: event.clientX, now: event.clientX});
        chart.gestured = pointers.size > 1;
        startRange = view.range;
    });
    chart.plot.addEventListener("pointermove", event => {
        const pointer = pointers.get(event.pointerId);
        if (!pointer) return;
        pointer.now = event.clientX;
        if (pointers.size > 1) pinch([...pointers.values()]);
        else if (isDrag(pointer)) chart.shade(...covered(pointer));
    });
    for (const type of ["pointerup", "pointercancel"]) {
        chart.plot.addEventListener(type, event => {
            const pointer = pointers.get(event.pointerId);
            if (!pointer) return;
            chart.shade(view.range[0], view.range[0]);
            const [from, to] = covered(pointer);
            if (pointers.size > 1) {
                view.show(view.range);
            } else if (type === "pointerup" && isDrag(pointer) && from < to) {
                chart.gestured = true;
                view.show([from, to]);
            }
            pointers.clear();
        });
    }
}

/** Not every browser sends dblclick for two taps. */
function onDoubleClick(chart, action) {
    let last = null;
    chart.plot.addEventListener("click", event => {
        const again = last && event.timeStamp - last.timeStamp < doubleTap.ms &&
            Math.abs(event.clientX - last.clientX) < doubleTap.pixels;
        last = again || chart.gestured ? null : event;
        if (again && !chart.gestured) action();
    });
    chart.plot.addEventListener("dblclick", action);
}

/** `choosesStops` is for the chart whose points are the view's stops. */
export function makeZoomable(chart, view, choosesStops) {
    view.listeners.push(() => chart.draw());
    makeReadable(chart, point => {
        const half = (view.range[1] - view.range[0]) / 2;
        const range = chart.inView(point) ? view.range : [chart.x(point) - half, chart.x(point) + half];
        view.show(range, choosesStops ? point : view.chosen);
    });
    followDrags(chart, view);
    onDoubleClick(chart, () => view.reset());
    onKeys(chart.plot, {
        Enter: () => {
            const point = chart.pointed || chart.marked();
            if (point && chart.length) view.show(view.around(chart.x(point), chart.length(point)));
            else view.scale(0.5, point && chart.x(point));
        },
    });
}

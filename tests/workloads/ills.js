// Has the problem that its first argument names. With a second argument, "control", it does like work without harm.
const faulty = process.argv.length === 3;
const order = id => ({id, lines: Array.from({length: 20}, (_, line) => ({line, price: id + 0.5}))});

async function turnOver(open, orders, burst) {
    const book = new Array(open);
    for (let id = 0; id < orders; id++) {
        book[id % open] = order(id);
        if (id % burst === 0) await new Promise(resume => setTimeout(resume, 1));
    }
}

async function listen() {
    const listeners = [];
    for (let id = 0; id < 120000; id++) {
        listeners[faulty ? id : id % 100] = order(id);
        if (id % 60 === 0) await new Promise(resume => setTimeout(resume, 1));
    }
}

async function relay() {
    const routes = Array.from({length: 10000}, (_, id) => order(id));
    const reused = Buffer.alloc(8 << 20);
    const recent = [];
    for (let id = 0; id < 600; id++) {
        recent[id % 4] = faulty ? Buffer.alloc(reused.length) : reused;
        await new Promise(resume => setTimeout(resume, 2));
    }
    return routes;
}

if (process.argv[2] === "heap-growth") listen();
if (process.argv[2] === "direct-memory") relay();
if (process.argv[2] === "gc-thrash") turnOver(faulty ? 44000 : 100, 100000, 200);
if (process.argv[2] === "premature-promotion") turnOver(faulty ? 4000 : 10, 1600000, 800);

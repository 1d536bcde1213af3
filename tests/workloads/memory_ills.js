// Has the problem that its first argument names. With a second argument, "control", it does like work without harm.
const faulty = process.argv.length === 3;
const rest = milliseconds => new Promise(resume => setTimeout(resume, milliseconds));

// The garbage outlives young collections, and V8 lets the old space grow to four times the live data.
async function overLimit() {
    const index = Buffer.alloc((faulty ? 170 : 1) << 20, 1);
    const book = new Array(faulty ? 50000 : 100);
    for (let id = 0; id < 400000; id++) {
        book[id % book.length] = Array.from({length: 20}, (_, line) => ({line, price: id + 0.5}));
        if (id % 150 === 0) await rest(1);
    }
    console.log(index.length);
}

// Each caption lies between two images, and so keeps malloc from giving their memory back.
async function retention() {
    const collect = () => rest(50).then(globalThis.gc).then(() => rest(50));
    // To free a large block makes malloc take blocks of that size from its arenas.
    Buffer.alloc(4 << 20, 1);
    await collect();
    const images = [];
    const captions = [];
    for (let number = 0; number < 300; number++) {
        images.push(Buffer.alloc(faulty ? 512 << 10 : 1, 1));
        captions.push(Buffer.alloc(60000, 1));
    }
    images.length = 0;
    await collect();
    await rest(4500);
    console.log(captions.length);
}

({"over-limit": overLimit, "malloc-retention": retention})[process.argv[2]]();

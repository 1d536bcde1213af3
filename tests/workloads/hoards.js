// Holds memory in each of the usual ways, in known amounts. Each line of input is a word and a count.
const {EventEmitter} = require('events');
const {Worker} = require('worker_threads');

class Session {
  constructor(number) {
    this.cart = new Array(120).fill(number);
  }
}

const sessions = new Map();
const byToken = {};
const bus = new EventEmitter().setMaxListeners(0);
const failed = new Promise(() => {});
const notes = new WeakMap();
let latest = null;

const adders = {
  sessions: () => sessions.set(`hunter2-${sessions.size}`, new Session(sessions.size)),
  tokens: number => { byToken[`hunter2_${number}`] = new Session(number); },
  listeners: number => {
    const request = new Session(number);
    bus.on('reload', function onReload() { return request; });
  },
  races: number => Promise.race([Promise.resolve(new Session(number)), failed]),
  notes: number => notes.set(sessions.get(`hunter2-${number}`), new Array(1000).fill(number)),
  links: number => {
    const previous = latest;
    latest = {payload: new Session(number), back: () => previous};
  },
};

console.log('ready', process.pid);
require('readline').createInterface({input: process.stdin}).on('line', async line => {
  const [what, count] = line.split(' ');
  if (what === 'worker') {
    const worker = new Worker(`globalThis.rows = Array.from({length: ${count}}, (_, id) => [id, id, id]);
      require('worker_threads').parentPort.on('message', () => {}).postMessage('full');`, {eval: true});
    await new Promise(done => worker.once('message', done));
    worker.unref();
  } else if (what === 'snapshot') {
    require('v8').writeHeapSnapshot(count);
  } else {
    for (let number = 0; number < Number(count); number++) adders[what](number);
  }
  console.log('ok', what);
});

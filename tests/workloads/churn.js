// Makes garbage, some of it long-lived. With --expose-gc, it does so between two marked calls of gc().
// usage: churn.js ROUNDS [WORKERS]
'use strict';
const {writeSync} = require('fs');
const {Worker, isMainThread, workerData} = require('worker_threads');

function churn(rounds, kept = 100000) {
  const recent = new Array(kept);
  for (let number = 0; number < rounds; number++) {
    recent[number % recent.length] = {number, lines: [{item: number}, {item: number + 1}], note: new Array(8)};
  }
}

function marked(work) {
  if (!global.gc) return work();
  global.gc();
  writeSync(1, `begin ${isMainThread ? 'main' : 'worker'}\n`);
  work();
  global.gc();
  writeSync(1, `end ${isMainThread ? 'main' : 'worker'}\n`);
}

module.exports = churn;
if (require.main === module) {
  const [rounds, workers = 0] = isMainThread ? process.argv.slice(2).map(Number) : [workerData];
  for (let count = 0; count < workers; count++) new Worker(__filename, {workerData: rounds});
  marked(() => churn(rounds));
}

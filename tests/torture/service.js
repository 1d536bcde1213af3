// Does what each line of its input says, as the Service workload does. usage: node --expose-gc service.js
'use strict';
const {execFileSync} = require('child_process');
const {Worker} = require('worker_threads');

const recent = [];
const verbs = {
  allocate(megabytes) {
    for (let made = 0; made < 1024 * megabytes; made++) recent[made % 2000] = new Array(122);
  },
  gc: () => global.gc(),
  spawn() {
    execFileSync(process.execPath, ['-p', '6 * 7'], {stdio: ['ignore', 'inherit', 'inherit']});
    return new Promise((resolve) => new Worker('new Array(1e6)', {eval: true}).on('exit', resolve));
  },
  exit: (status) => process.exit(status),
};

async function serve() {
  console.log('ready', String(process.pid));
  for await (const line of require('readline').createInterface({input: process.stdin})) {
    const [verb, number] = line.split(' ');
    await verbs[verb](Number(number));
    console.log('ok', verb);
  }
}

serve();

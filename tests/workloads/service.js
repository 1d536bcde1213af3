// Does what each line of its input says, as the Service workload does, and answers on descriptor 3, since V8 logs to
// stdout. It blocks between lines, so that no collection comes unasked.
const fs = require('fs');

const kept = [];
const recent = [];
const kilobyte = () => new Array(125).fill(0.5);
const verbs = {
  allocate: megabytes => { for (let made = 0; made < 1024 * megabytes; made++) recent[made % 16] = kilobyte(); },
  keep: kilobytes => { for (let made = 0; made < kilobytes; made++) kept.push(kilobyte()); },
};

fs.writeSync(3, `ready ${process.pid}\n`);
const line = Buffer.alloc(100);
for (let size; (size = fs.readSync(0, line)) > 0;) {
  const [verb, argument] = line.toString('utf8', 0, size).trim().split(' ');
  verbs[verb](Number(argument));
  fs.writeSync(3, `ok ${verb}\n`);
}
process.reallyExit(0);

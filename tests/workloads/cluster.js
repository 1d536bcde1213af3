// Works in a cluster of two, and prints the pid of every process.
'use strict';
const cluster = require('cluster');

if (cluster.isPrimary) {
  console.log([process, cluster.fork().process, cluster.fork().process].map((each) => each.pid).join(' '));
} else {
  require('./churn.js')(20000);
  cluster.worker.disconnect();
}

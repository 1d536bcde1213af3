// Allocates known amounts at four sites, and prints them as JSON. usage: node --expose-gc sites.js
'use strict';
const v8 = require('v8');

const ARRAY_OVERHEAD_BYTES = 48;
const kept = [];
const recent = [];
const bytes = {};

function count(site, arrays, length) {
  bytes[site] = arrays * (8 * length + ARRAY_OVERHEAD_BYTES);
}

function small(arrays, length) {
  for (let made = 0; made < arrays; made++) recent[0] = new Array(length);
}

function medium(arrays, length) {
  for (let made = 0; made < arrays; made++) recent[0] = new Array(length);
}

function huge(arrays, length) {
  for (let made = 0; made < arrays; made++) recent[0] = new Array(length);
}

function leak(arrays, length) {
  for (let made = 0; made < arrays; made++) kept.push(new Array(length));
}

function collect() {
  global.gc();
}

// Each phase is long beside the gap between two readings of the samples, in which one phase blurs into the next.
for (const [site, arrays, length] of [[small, 16e6, 20], [huge, 1500, 2e5], [medium, 4e5, 1000]]) {
  site(arrays, length);
  count(site.name, arrays, length);
}
collect();
const before = v8.getHeapStatistics().used_heap_size;
leak(6e4, 1000);
collect();
console.log(JSON.stringify({...bytes, leak: v8.getHeapStatistics().used_heap_size - before}));

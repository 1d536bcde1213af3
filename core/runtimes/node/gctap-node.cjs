// Node runs this before the program, in the main thread and in each worker.
'use strict';
try {
  delete require.cache[__filename];
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const pool = [...flags.matchAll(/--v8[-_]pool[-_]size[= ](\d+)/g)].pop();
  const helpers = pool ? Number(pool[1]) || Math.max(1, require('os').availableParallelism() - 1) : 4;
  process.dlopen({exports: {helpers}}, __dirname + '/node.so');
} catch {
  // The program runs untraced: on musl, or with --no-addons.
}

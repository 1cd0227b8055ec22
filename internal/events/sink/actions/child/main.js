// Answers Hotpath's calls. Each is a line of JSON on the standard input, and each reply one on the standard output.
const { Worker } = require('node:worker_threads');
const { describe, listAll, openPackage } = require('./package.js');
const { Runner } = require('./runner.js');

const maxMemory = 768 << 20;

// Destinations log events and keys, and the standard output is for replies.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = () => true;
for (const level of /** @type {const} */ (['error', 'warn', 'trace'])) console[level] = () => {};

// A signal to the whole process group must leave Hotpath its child for the last deliveries.
process.on('SIGINT', () => {});
process.on('SIGTERM', () => {});
process.on('unhandledRejection', () => {});
process.title = 'hotpath-actions';

// This has a thread of its own, so it also works while the main one is in an endless loop.
new Worker(
  `setInterval(() => {
    if (process.ppid !== ${process.ppid} || process.memoryUsage.rss() > ${maxMemory}) process.kill(process.pid, 'SIGKILL');
  }, 200)`,
  { eval: true },
).unref();

/** @type {Runner} */
let runner;

/** @type {Record<string, (input: any) => unknown>} */
const calls = {
  list: (input) => listAll(openPackage(input.package)),
  describe: (input) => describe(openPackage(input.package), input.name),
  start: (input) => {
    runner = new Runner(input);
    return runner.summary();
  },
  match: (input) => runner.match(input.events),
  run: (input) => runner.run(input),
  test: (input) => runner.testLogin(input),
  erase: (input) => runner.erase(input),
  refresh: (input) => runner.refresh(input),
};

/** @param {string} line */
async function answer(line) {
  const { id, call, input } = JSON.parse(line);
  try {
    write(JSON.stringify({ id, output: await calls[call](input) }) + '\n');
  } catch (error) {
    write(JSON.stringify({ id, error: String(/** @type {Error} */ (error)?.message ?? error).split('\n')[0] || 'failed' }) + '\n');
  }
}

let unfinished = '';
process.stdin.setEncoding('utf8');
process.stdin.on('data', (/** @type {string} */ chunk) => {
  const lines = chunk.split('\n');
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? '';
  lines.forEach(answer);
});
process.stdin.on('end', () => process.exit());

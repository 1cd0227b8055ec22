// Stands in for a newsroom: counts 435 races, each into a file in results/, and serves the page on a
// port of its own. Usage: node count.mjs [PORT]
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';

/** @param {string} name */
const here = (name) => new URL(name, import.meta.url);

const parties = { Harbour: '#2563eb', Meadow: '#16a34a', Summit: '#ea580c' };
const races = Array.from({ length: 435 }, (_, i) => ({
  id: i + 1,
  counted: 0,
  votes: Object.fromEntries(Object.keys(parties).map((party) => [party, 0])),
}));

/**
 * Renames the file into place, so that Hotpath never reads half of it.
 * @param {string | number} name
 * @param {object} document
 */
function publish(name, document) {
  writeFileSync(here('results/.next'), JSON.stringify({ version: new Date().toISOString(), ...document }));
  renameSync(here('results/.next'), here(`results/${name}.json`));
}

function publishTotals() {
  const total = (/** @type {string} */ party) => races.reduce((sum, race) => sum + race.votes[party], 0);
  publish('totals', {
    parties,
    races: races.length,
    counted: races.reduce((sum, race) => sum + race.counted, 0) / races.length,
    votes: Object.fromEntries(Object.keys(parties).map((party) => [party, total(party)])),
  });
}

function count() {
  for (const race of races.filter(({ counted }) => counted < 1 && Math.random() < 0.1)) {
    race.counted = Math.round(100 * race.counted + 2) / 100;
    for (const party in race.votes) race.votes[party] += Math.floor(2000 * Math.random());
    publish(race.id, race);
  }
  publishTotals();
}

mkdirSync(here('results'), { recursive: true });
for (const race of races) publish(race.id, race);
publishTotals();
setInterval(count, 1000);

const files = new Map([
  ['/', ['index.html', 'text/html']],
  ['/election.css', ['election.css', 'text/css']],
  ['/election.js', ['election.js', 'text/javascript']],
]);
const port = Number(process.argv[2] ?? 3000);
createServer(async (request, response) => {
  const [name, type] = files.get(String(request.url).split('?')[0]) ?? [];
  if (name) response.setHeader('Content-Type', `${type}; charset=utf-8`).end(await readFile(here(name)));
  else response.writeHead(404).end();
}).listen(port, '127.0.0.1', () => console.log(`Open http://127.0.0.1:${port}`));

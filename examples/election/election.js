// Shows the document `results` and twenty of the documents `race-{id}`, which all share one stream.
// Open the page with ?server=http://127.0.0.1:9090 to name another port.

/**
 * @typedef {{counted: number, votes: Record<string, number>}} Race
 * @typedef {Race & {parties: Record<string, string>, races: number}} Results
 * @typedef {import('../../internal/live/client/live.js').Status} Status
 */

// The page runs the server's script, so a link may choose only among servers on this machine.
const asked = URL.parse(new URLSearchParams(location.search).get('server') ?? '');
const server = asked && ['localhost', '127.0.0.1'].includes(asked.hostname) ? asked.origin : 'http://127.0.0.1:8080';

const percent = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * @param {string} title
 * @param {string} detail
 * @param {string} colour
 * @returns {HTMLLIElement}
 */
function item(title, detail, colour) {
  const li = document.createElement('li');
  li.appendChild(document.createElement('strong')).textContent = title;
  li.appendChild(document.createElement('small')).textContent = detail;
  li.style.setProperty('--colour', colour);
  return li;
}

const RACES_SHOWN = 20;

/** @type {Results | undefined} */
let results;
/**
 * The races that are on the page, by number. One that is not there has the words to show instead.
 * @type {Map<number, Race | string>}
 */
const races = new Map();
/**
 * The status of each document that is followed, by name.
 * @type {Map<string, Status>}
 */
const statuses = new Map();

/** @param {Results} latest */
function showResults(latest) {
  const isFirst = !results;
  results = latest;
  const cast = sum(Object.values(latest.votes));
  byId('counted').textContent = `${cast.toLocaleString('en')} votes, ${percent.format(latest.counted)} counted`;
  byId('parties').replaceChildren(...byVotes(latest).map(([party, votes]) => {
    const share = votes / (cast || 1);
    const li = item(party, `${votes.toLocaleString('en')} · ${percent.format(share)}`, latest.parties[party]);
    li.style.setProperty('--share', `${100 * share}%`);
    return li;
  }));
  if (isFirst) offerRaces(latest.races);
}

function withdrawResults() {
  byId('counted').textContent = 'The totals have been withdrawn.';
  byId('parties').replaceChildren();
}

/** @param {Race} race */
function byVotes({ votes }) {
  return Object.entries(votes).sort((a, b) => b[1] - a[1]);
}

function showRaces() {
  byId('races').replaceChildren(...[...races].map(([id, race]) => {
    const title = `Race ${id}`;
    if (typeof race === 'string') return item(title, race, 'gray');
    const [leader, most] = byVotes(race)[0];
    if (!most) return item(title, 'No votes yet', 'gray');
    return item(title, `${leader} · ${percent.format(race.counted)} in`, results?.parties[leader] ?? 'gray');
  }));
}

/** The page is only as live as the worst off of its documents. A withdrawn race says so itself. */
function showStatus() {
  const all = [...statuses.values()];
  const words = { offline: 'Offline', connecting: 'Reconnecting', poll: 'Updating every few seconds', stream: 'Live' };
  const [transport, connection] = Object.entries(words).find(([key]) => all.some((status) => status.transport === key)) ?? ['', 'Connecting'];
  const isStale = [...statuses].some(([name, { stale, removed }]) => stale && (!removed || name === 'results'));
  byId('status').textContent = isStale ? `${connection}; the count is delayed` : connection;
  byId('status').classList.toggle('live', transport === 'stream' && !isStale);
}

/** @type {typeof import('../../internal/live/client/live.js')} */
const { subscribe } = await import(`${server}/v1/live.js`).catch((error) => {
  byId('status').textContent = `Cannot reach Hotpath at ${server}; start it and reload`;
  throw error;
});

/**
 * @param {string} name
 * @param {(document: any) => void} onUpdate
 * @param {() => void} onRemove
 * @returns {() => void} stops following
 */
function follow(name, onUpdate, onRemove) {
  const onStatus = (/** @type {Status} */ status) => {
    statuses.set(name, status);
    showStatus();
  };
  const subscription = subscribe(name, onUpdate, { onStatus, onRemove });
  return () => {
    subscription.close();
    statuses.delete(name);
  };
}

/** @type {(() => void)[]} */
let followedRaces = [];

/**
 * @param {number} first
 * @param {number} last
 */
function followRaces(first, last) {
  for (const stop of followedRaces) stop();
  races.clear();
  for (let id = first; id <= last; id++) races.set(id, 'Waiting');
  followedRaces = [...races.keys()].map((id) => {
    const show = (/** @type {Race | string} */ race) => {
      races.set(id, race);
      showRaces();
    };
    return follow(`race-${id}`, show, () => show('Withdrawn'));
  });
  showRaces();
}

/** @param {number} count */
function offerRaces(count) {
  const choice = /** @type {HTMLSelectElement} */ (byId('choice'));
  const lastAfter = (/** @type {number} */ first) => Math.min(count, first + RACES_SHOWN - 1);
  for (let first = 1; first <= count; first += RACES_SHOWN) choice.add(new Option(`${first} to ${lastAfter(first)}`, String(first)));
  choice.addEventListener('change', () => followRaces(Number(choice.value), lastAfter(Number(choice.value))));
  followRaces(1, lastAfter(1));
}

follow('results', showResults, withdrawResults);

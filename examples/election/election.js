// Shows the document `results`. Open the page with ?server=https://localhost:8443 to name another port.

/**
 * @typedef {{name: string, counted: number, votes: Record<string, number>}} District
 * @typedef {{version: number, parties: Record<string, string>, districts: District[]}} Results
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

/** @param {Results} results */
function render({ parties, districts }) {
  const totals = Object.keys(parties)
    .map((party) => ({ party, votes: sum(districts.map((district) => district.votes[party])) }))
    .sort((a, b) => b.votes - a.votes);
  const cast = sum(totals.map(({ votes }) => votes));

  byId('counted').textContent = `${cast.toLocaleString('en')} votes, ${percent.format(sum(districts.map((d) => d.counted)) / districts.length)} counted`;
  byId('parties').replaceChildren(...totals.map(({ party, votes }) => {
    const share = votes / (cast || 1);
    const li = item(party, `${votes.toLocaleString('en')} · ${percent.format(share)}`, parties[party]);
    li.style.setProperty('--share', `${100 * share}%`);
    return li;
  }));
  byId('districts').replaceChildren(...districts.map(({ name, counted, votes }) => {
    const [leader, most] = Object.entries(votes).sort((a, b) => b[1] - a[1])[0];
    return most ? item(name, `${leader} · ${percent.format(counted)} in`, parties[leader]) : item(name, 'No votes yet', 'gray');
  }));
}

/** @param {import('../../internal/live/client/live.js').Status} status */
function showStatus({ transport, stale }) {
  const connection = { connecting: 'Reconnecting', stream: 'Live', poll: 'Updating every few seconds', offline: 'Offline' }[transport];
  byId('status').textContent = stale ? `${connection}; the count is delayed` : connection;
  byId('status').classList.toggle('live', transport === 'stream' && !stale);
}

try {
  /** @type {typeof import('../../internal/live/client/live.js')} */
  const { subscribe } = await import(`${server}/v1/live.js`);
  subscribe('results', render, { onStatus: showStatus });
} catch {
  byId('status').textContent = `Cannot reach Hotpath at ${server}; start it and reload`;
}

import { loadTurnedAway } from './api.js';
import { h, isBeingRead, refresh } from './dom.js';
import { eventList, rejectedRow, storedRow } from './eventlist.js';
import { age, count, counted, moment } from './format.js';
import { Search } from './search.js';
import { firstEventCard, sinksCard } from './sinks.js';
import { badge, card, noted, numbers, quiet, stateBadge, table, turnOn } from './widgets.js';

/** @import {Ingest, RefusedRequests, RejectedEvent, State} from './api.js' */

const types = ['track', 'identify', 'page', 'screen', 'group', 'alias'];

/** What the lists are of. It changes with the filter, and after an erasure. */
let listKey = '';
let search = new Search(new URLSearchParams());
/** Newest first. @type {RejectedEvent[]} */
let rejected = [];
/** @type {RefusedRequests[]} */
let refused = [];
let paused = false;

function filter() {
  const fields = [...new URLSearchParams(location.hash.replace(/^[^?]*/, ''))].map(([name, value]) => [name, value.trim()]);
  return new URLSearchParams(fields.filter(([, value]) => value !== ''));
}

/** @param {string} list */
const isHeld = (list) => paused || isBeingRead(list);

/** @param {State} state */
async function loadEvents({ ingest }) {
  if (!ingest) return;
  const wanted = filter();
  const key = `${wanted} ${ingest.last_erasure}`;
  const isNew = key !== listKey;
  if (isNew) {
    listKey = key;
    search.isAbandoned = true;
    search = new Search(wanted);
    rejected = [];
  }
  const [turnedAway] = await Promise.all([loadTurnedAway(wanted), search.poll(isHeld('stored'))]);
  if (key !== listKey) return;
  refused = turnedAway.refused;
  if (rejected.length === 0 || !isHeld('rejected')) rejected = turnedAway.rejected.toReversed();
}

/** @param {Event} event */
function applyFilter(event) {
  event.preventDefault();
  const fields = [...new FormData(/** @type {HTMLFormElement} */ (event.currentTarget))].map(([name, value]) => [name, String(value).trim()]);
  history.replaceState(null, '', `#events?${new URLSearchParams(fields.filter(([, value]) => value !== ''))}`);
  refresh();
}

/** @param {Ingest} ingest */
function filters({ sources }) {
  const now = filter();
  const choice = (/** @type {string} */ name, /** @type {string[]} */ options) =>
    h('select', { name }, h('option', { value: '' }, 'All'), ...[...new Set([...options, ...now.getAll(name)])].map((o) => h('option', { selected: o === now.get(name) }, o)));
  const field = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    h('input', { name, placeholder, type: 'search', value: now.get(name) ?? '', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' });
  return h(
    'form.filters',
    { role: 'search', input: applyFilter, submit: applyFilter },
    h('label', {}, 'Source', choice('source', sources)),
    h('label', {}, 'Type', choice('type', types)),
    h('label', {}, 'Name', field('name', 'Exact name')),
    h('label', {}, 'User', field('user', 'Exact id')),
  );
}

function togglePause() {
  paused = !paused;
  refresh();
}

/** @param {State} state */
function storedBadge(state) {
  if (search.error) return badge('unknown');
  if (search.filter.has('until')) return h('a', { href: '#events' }, 'Show the latest events');
  if (isHeld('stored')) return stateBadge(state, paused ? 'paused' : 'held', 'warn');
  return stateBadge(state, 'live', 'good');
}

function howFar() {
  if (search.filter.has('until')) return null;
  const covered = `Searched ${counted(search.until - search.after, 'event')}${search.reached ? `, back to ${moment(search.reached)}` : ''}`;
  if (search.isComplete) return search.until > 0 && h('div.actions', { id: 'searched' }, quiet(`${covered}. That is all that the spool keeps.`));
  if (search.isFull) return h('div.actions', { id: 'searched' }, quiet(`${covered}. The list is full; narrow the filter to go further.`));
  const further = h('button', { type: 'button', click: () => search.goFurther() }, search.isSearching ? 'Searching…' : 'Search further back');
  return h('div.actions', { id: 'searched' }, quiet(`${covered}.`), further);
}

function whyNoneStored() {
  if (search.filter.has('until')) return 'The spool of this node does not have that event. It has expired or been erased, or is on another node.';
  if (!search.isComplete) return 'Nothing matches so far.';
  return search.filter.size > 0 ? 'Nothing in the spool matches this filter.' : 'The spool has no events. They appear here as they arrive.';
}

function storedList() {
  const failure = search.error && h('p.empty', {}, `Events cannot be read: ${search.error.message}`);
  if (!search.hasStarted) return [failure];
  // In another spool, a link's number is that of another event.
  const received = search.filter.get('received');
  const rows = search.events.filter(({ event }) => !received || event.receivedAt === received).map(storedRow);
  return [failure, rows.length > 0 ? eventList('stored', listKey, rows) : h('p.empty', { id: 'stored' }, whyNoneStored()), howFar()];
}

function rejectedList() {
  if (rejected.length > 0) return eventList('rejected', listKey, rejected.map(rejectedRow));
  return h('p.empty', { id: 'rejected' }, search.filter.size > 0 ? 'Nothing recent matches this filter.' : 'Nothing has been rejected.');
}

/** @param {string} now */
function refusedTable(now) {
  if (refused.length === 0) return h('p.empty', {}, 'No request has been refused for its key, signature, size, origin or rate since the start.');
  const rows = refused.map((r) => [
    noted(h('code', {}, r.route), r.origin ? `last from ${r.origin}` : ''),
    noted(r.reason, `${r.status} ${r.code}`),
    r.source ?? quiet('unknown'),
    count(r.count),
    `${age(r.last, now)} ago`,
  ]);
  return h('div', { id: 'refused' }, table(['Route', ['Reason', 'wide'], 'Source', ...numbers('Requests', 'Last')], rows));
}

const settings = `ingest:
  sources:
    - {name: web, write_key: "\${WEB_KEY}"}
  sinks:
    - {name: archive, url: "file:///srv/events"}`;

/** @type {import('./main.js').Page} */
export const events = {
  title: 'Events',
  about: 'What is coming in, what was turned away, and how far each sink has got.',
  load: loadEvents,
  draw(state) {
    const { ingest, sinks, server } = state;
    if (!ingest || !sinks) return [turnOn('Ingest', settings, server)];
    const pause = h('button', { type: 'button', click: togglePause }, paused ? 'Resume' : 'Pause');
    const held = isHeld('rejected') && stateBadge(state, paused ? 'paused' : 'held', 'warn');
    return [
      firstEventCard(state),
      card('Stored', [storedBadge(state), pause], filters(ingest), ...storedList()),
      sinksCard(state, ingest, sinks),
      card('Rejected', [held, quiet('invalid events, under the same filter')], rejectedList()),
      card('Refused', [quiet('requests of which nothing was kept')], refusedTable(server.now)),
    ];
  },
};

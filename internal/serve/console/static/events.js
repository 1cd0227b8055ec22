import { h, isBeingRead, refresh } from './dom.js';
import { age, clock, count, size } from './format.js';
import { badge, card, fold, noted, numbers, quiet, table, turnOn } from './widgets.js';

/** @import {Backlog, Ingest, Recent, Sink} from './api.js' */
/** @typedef {{key: string, time: string, type: string, what: string, who: string, source: string, text: string}} Row */

const types = ['track', 'identify', 'page', 'screen', 'group', 'alias'];
const maxRows = 100;

// Rows outlast the server's short memory, so that a rare match stays on a busy node.
const seen = { filter: '', stored: /** @type {Row[]} */ ([]), rejected: /** @type {Row[]} */ ([]) };
let paused = false;

const filter = () => new URLSearchParams([...new URLSearchParams(location.hash.replace(/^[^?]*/, ''))].filter(([, value]) => value !== ''));

/** @param {unknown} value */
const text = (value) => (typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? ''));

/**
 * @param {Row[]} old newest first
 * @param {Row[]} fresh oldest first
 */
const merge = (old, fresh) => [...new Map([...fresh.toReversed(), ...old].map((row) => [row.key, row])).values()].slice(0, maxRows);

/** @param {string} list */
const isHeld = (list) => paused || isBeingRead(list);

/**
 * @param {Recent} recent
 * @param {string} matched the filter that they were asked for with
 */
function absorb({ stored, rejected }, matched) {
  const isNewFilter = seen.filter !== matched;
  if (isNewFilter) Object.assign(seen, { filter: matched, stored: [], rejected: [] });
  if (isNewFilter || !isHeld('stored')) {
    seen.stored = merge(seen.stored, stored.map(({ seq, event: e }) => ({
      key: text(seq) + e.receivedAt, time: e.receivedAt, type: e.type, source: e.sourceName,
      what: text(e.type === 'track' ? e.event : e.name), who: text(e.userId) || text(e.anonymousId), text: JSON.stringify(e, null, 2),
    })));
  }
  if (isNewFilter || !isHeld('rejected')) {
    seen.rejected = merge(seen.rejected, rejected.map(({ seq, rejected: r }) => ({
      key: text(seq) + r.receivedAt, time: r.receivedAt, type: '', source: r.sourceName, what: r.reason, who: '', text: `${r.reason}\n\n${r.body ?? ''}`,
    })));
  }
}

/** @param {Row} row */
const summary = (row) => [
  h('time', { datetime: row.time }, clock(row.time)),
  h('span.type', {}, row.type ? badge(row.type, row.type === 'track' ? 'cool' : '') : badge('rejected', 'bad')),
  h('span.what', {}, row.what),
  row.who !== '' && h('span.who', {}, row.who),
  h('span.source', {}, row.source),
];

/**
 * @param {'stored' | 'rejected'} id
 * @param {string} whenEmpty
 */
function list(id, whenEmpty) {
  if (seen[id].length === 0) return h('p.empty', { id }, seen.filter ? 'Nothing recent matches this filter.' : whenEmpty);
  return h('div.events', { id }, ...seen[id].map((row) => fold(id, row.key, summary(row), () => [h('pre', {}, row.text)])));
}

/** @param {Event} event */
function applyFilter(event) {
  event.preventDefault();
  const fields = [...new FormData(/** @type {HTMLFormElement} */ (event.currentTarget))].map(([name, value]) => [name, String(value)]);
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

/**
 * @param {Ingest} ingest
 * @param {Sink[]} sinks
 * @param {string} now
 */
function delivery({ spool, ack }, sinks, now) {
  const row = (/** @type {string} */ name, /** @type {string} */ note, /** @type {Backlog} */ b) => [
    noted(name, note),
    b.failing ? badge('failing', 'bad') : badge('ok', 'good'),
    noted(count(b.backlog_events), size(b.backlog_bytes)),
    b.oldest_waiting ? age(b.oldest_waiting, now) : '–',
    b.last_error ? noted(b.last_error, `${age(b.last_error_time, now)} ago`) : quiet('none'),
  ];
  const rows = sinks.flatMap((s) => [row(s.name, s.url, s), ...(s.replay ? [row(s.name, 'replay', s.replay)] : [])]);
  const note = `${size(spool.undelivered_bytes)} undelivered, of at most ${size(spool.max_bytes)}. A 200 waits for the ${ack}.`;
  return card('Sinks', [quiet(note)], table(['Sink', 'State', ...numbers('Backlog', 'Oldest'), ['Last error', 'wide']], rows));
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
  filter,
  draw({ ingest, sinks, recent, filter: matched, server }) {
    if (!ingest || !sinks || !recent) return [turnOn('Ingest', settings, server)];
    if (!(recent instanceof Error)) absorb(recent, matched);
    const held = badge(paused ? 'paused' : 'held', 'warn');
    return [
      card(
        'Stored',
        [isHeld('stored') ? held : badge('live', 'good'), h('button', { type: 'button', click: togglePause }, paused ? 'Resume' : 'Pause')],
        filters(ingest),
        recent instanceof Error ? h('p.empty', {}, `Events cannot be shown: ${recent.message}`) : list('stored', 'No events yet. They appear here as they arrive.'),
      ),
      delivery(ingest, sinks, server.now),
      card('Rejected', [isHeld('rejected') && held, quiet('with the reason, under the same filter')], list('rejected', 'Nothing has been rejected since the start.')),
    ];
  },
};

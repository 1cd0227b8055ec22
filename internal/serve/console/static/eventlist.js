// The rows of stored and rejected events.

import { h } from './dom.js';
import { moment, size } from './format.js';
import { badge, fold, quiet } from './widgets.js';

/** @import {Found, RejectedEvent} from './api.js' */
/** @import {Child} from './dom.js' */
/** @typedef {{key: string, time: string, label: Child, what: string, who: string, source: string, content: () => Child[]}} Row */

/** @param {unknown} value */
const text = (value) => (typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? ''));

/**
 * The clipboard API is missing on plain HTTP, which is how the admin listener is reached.
 * @param {Event} event
 */
function copy(event) {
  const button = /** @type {HTMLElement} */ (event.currentTarget);
  getSelection()?.selectAllChildren(/** @type {Element} */ (button.closest('details')?.querySelector('pre')));
  const isCopied = document.execCommand('copy');
  button.textContent = isCopied ? 'Copied' : 'Press Ctrl+C';
  if (isCopied) getSelection()?.removeAllRanges();
}

/**
 * @param {string} body
 * @param {Child[]} beside
 */
const copiable = (body, ...beside) => [h('div.actions', {}, h('button', { type: 'button', click: copy }, 'Copy'), ...beside), h('pre', {}, body)];

/**
 * @param {Found} found
 * @returns {Row}
 */
export const storedRow = ({ seq, event }) => ({
  key: String(seq),
  time: event.receivedAt,
  label: badge(event.type, event.type === 'track' ? 'cool' : ''),
  what: text(event.type === 'track' ? event.event : event.name),
  who: text(event.userId) || text(event.anonymousId),
  source: event.sourceName,
  content: () => copiable(JSON.stringify(event, null, 2), h('a', { href: `#events?after=${seq - 1}&until=${seq}&received=${event.receivedAt}` }, 'Link to this event')),
});

/** @param {RejectedEvent} seen */
function rejectedBody({ rejected, cut_from_bytes: whole }) {
  if (rejected.withheld_bytes) return [h('p.quiet', {}, `Privacy rules could not be applied to its ${size(rejected.withheld_bytes)}, so they were not kept.`)];
  return copiable(rejected.body ?? '', whole !== undefined && quiet(`Cut short: this is the first 2 KiB of ${size(whole)}. All of it is under rejected/ in the data folder.`));
}

/**
 * @param {RejectedEvent} seen
 * @returns {Row}
 */
export const rejectedRow = (seen) => ({
  key: `${seen.seq} ${seen.rejected.receivedAt}`,
  time: seen.rejected.receivedAt,
  label: badge('rejected', 'bad'),
  what: seen.name ? `${seen.name}: ${seen.rejected.reason}` : seen.rejected.reason,
  who: seen.user ?? '',
  source: seen.rejected.sourceName,
  content: () => [h('p', {}, seen.rejected.reason), ...rejectedBody(seen)],
});

/** @param {Row} row */
const summary = (row) => [
  h('time', { datetime: row.time }, moment(row.time)),
  h('span.type', {}, row.label),
  h('span.what', {}, row.what),
  h('span.who', {}, row.who),
  h('span.source', {}, row.source),
];

/** @param {Event} event */
function skipList(event) {
  const end = /** @type {HTMLElement} */ (/** @type {Element} */ (event.currentTarget).parentElement?.lastElementChild);
  end.focus();
}

/**
 * @param {string} id
 * @param {string} key a list with another key starts afresh, folded and at its top
 * @param {Row[]} rows
 */
export const eventList = (id, key, rows) =>
  h(
    'div.list',
    { 'data-key': key },
    h('button.skip', { type: 'button', click: skipList }, 'Skip the list'),
    h('div.events', { id }, ...rows.map((row) => fold(id, row.key, summary(row), row.content))),
    h('span.end', { tabindex: -1, 'aria-label': 'End of the list' }),
  );

// The rows of stored, rejected and set-aside events.

import { addressOf } from './address.js';
import { readEvent } from './api.js';
import { arrange, h, redraw, unchanged } from './dom.js';
import { moment, size } from './format.js';
import { badge, quiet, spelled } from './widgets.js';

/** @import {Found, RejectedEvent, SetAsideEvent, StoredEvent} from './api.js' */
/** @import {Child} from './dom.js' */
/** @typedef {{key: string, time: string, label: () => Child, what: string, who: string, source: string, content: () => Child[]}} Row */

/** @param {unknown} value */
const text = (value) => (typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? ''));

const jsonToken = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g;

/**
 * Adds only line breaks and spaces. Parsing would reorder keys such as "10" and "2", and change escapes.
 * @param {string} json
 */
function indented(json) {
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(depth)}`;
  return json.replace(jsonToken, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token === '}' || token === ']') return newLine() + token;
    return token === ':' ? ': ' : token;
  });
}

/**
 * The clipboard API is missing on plain HTTP, which is how the admin listener is reached. What is selected
 * only makes the command available: a browser would copy that as it shows it, and not as it is stored.
 * @param {HTMLElement} button
 * @param {string} stored
 */
function copy(button, stored) {
  const supply = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData('text/plain', stored);
    event.preventDefault();
  };
  getSelection()?.selectAllChildren(/** @type {Element} */ (button.closest('details')?.querySelector('pre')));
  document.addEventListener('copy', supply);
  button.textContent = document.execCommand('copy') ? 'Copied' : 'The browser would not copy';
  document.removeEventListener('copy', supply);
  getSelection()?.removeAllRanges();
  button.focus();
}

/**
 * @param {{shown: string, stored: string, label?: string}} body
 * @param {Child[]} beside
 */
function copiable({ shown, stored, label = 'Copy' }, ...beside) {
  const button = h('button', { type: 'button', click: (event) => copy(/** @type {HTMLElement} */ (event.currentTarget), stored) }, label);
  return [h('div.actions', {}, button, ...beside), h('pre', {}, shown)];
}

/** @param {StoredEvent} event */
const describe = (event) => ({
  what: text(event.type === 'track' ? event.event : event.name), who: text(event.userId) || text(event.anonymousId), source: event.sourceName,
});

/** @param {string} node is "" without peers */
const onNode = (node) => node !== '' && quiet(`On ${node}`);

/**
 * @param {Found} found
 * @param {string} node
 * @returns {Row}
 */
export const storedRow = ({ seq, line, event }, node) => ({
  key: `${node} ${seq} ${event.receivedAt}`,
  time: event.receivedAt,
  label: () => (event._blocked ? badge('blocked', 'warn') : badge(event.type, event.type === 'track' ? 'cool' : '')),
  ...describe(event),
  content() {
    const href = addressOf('events', { after: String(seq - 1), until: String(seq), received: event.receivedAt, node });
    return [
      event._blocked && h('p', {}, `Blocked: ${event._blocked.reason}`),
      ...copiable({ shown: indented(line), stored: line }, h('a', { href }, 'Link to this event'), onNode(node)),
    ];
  },
});

/**
 * @param {RejectedEvent} seen
 * @param {string} node
 */
function rejectedBody({ rejected, cut_from_bytes: whole, body_base64: bytes }, node) {
  if (rejected.withheld_bytes) return [h('p.quiet', {}, `Privacy rules or remove steps could not be applied to its ${size(rejected.withheld_bytes)}, so they were not kept.`)];
  const body = rejected.body ?? '';
  return copiable(
    { shown: body, stored: bytes ?? body, label: `Copy${whole ? ' this part' : ''}${bytes ? ' as base64' : ''}` },
    bytes !== undefined && quiet('It is not UTF-8, so no clipboard can hold it as it is.'),
    whole !== undefined && quiet(`Cut short: this is the first 2 KiB of ${size(whole)}. All of it is under rejected/ in the data folder.`),
    onNode(node),
  );
}

/**
 * @param {RejectedEvent} seen
 * @param {string} node
 * @returns {Row}
 */
export const rejectedRow = (seen, node) => ({
  key: `${node} ${seen.seq} ${seen.rejected.receivedAt}`,
  time: seen.rejected.receivedAt,
  label: () => badge('rejected', 'bad'),
  what: seen.name ? `${seen.name}: ${seen.rejected.reason}` : seen.rejected.reason,
  who: seen.user ?? '',
  source: seen.rejected.sourceName,
  content: () => [h('p', {}, seen.rejected.reason), ...rejectedBody(seen, node)],
});

/**
 * @param {SetAsideEvent} aside
 * @param {string} node
 * @returns {Row}
 */
export const setAsideRow = ({ file, time, reason, line }, node) => ({
  key: `${node} ${file}`,
  time,
  label: () => badge('set aside', 'warn'),
  ...describe(readEvent(line)),
  content: () => [h('p', {}, reason), ...copiable({ shown: indented(line), stored: line }, quiet(file), onNode(node))],
});

/**
 * @param {Row} a
 * @param {Row} b
 */
export const newestFirst = (a, b) => Date.parse(b.time) - Date.parse(a.time);

/** @param {Row} row */
const summary = (row) =>
  h(
    'summary',
    {},
    h('time', { datetime: row.time }, moment(row.time)),
    h('span.type', {}, row.label()),
    h('span.what', {}, spelled(row.what)),
    h('span.who', {}, spelled(row.who)),
    h('span.source', {}, row.source),
  );

/** @param {Event} event */
function skipList(event) {
  const end = /** @type {HTMLElement} */ (/** @type {Element} */ (event.currentTarget).parentElement?.lastElementChild);
  end.focus();
}

/**
 * The content, which may be large, is made when the row is first unfolded.
 * @param {Row} row
 */
function folded(row) {
  const details = h('details', { toggle }, summary(row));
  function toggle() {
    if (details.childElementCount === 1) details.append(h('div.content', {}, ...row.content()));
    redraw();
  }
  return details;
}

/** Each list's elements, by their rows' keys. @type {WeakMap<Element, Map<string, Element>>} */
const elements = new WeakMap();

/**
 * A row never changes, so each is made once, and a list that is on the page is changed in place.
 * @param {string} id
 * @param {string} key a list with another key starts afresh, folded and at its top
 * @param {Row[]} rows
 */
export function eventList(id, key, rows) {
  const present = document.getElementById(id);
  const list = present?.parentElement?.dataset.key === key && elements.has(present) ? present : h('div.events', { id });
  const old = elements.get(list);
  const byKey = new Map(rows.map((row) => [row.key, old?.get(row.key) ?? folded(row)]));
  elements.set(list, byKey);
  arrange(list, [...byKey.values()]);
  return h(
    'div.list',
    { 'data-key': key },
    h('button.skip', { type: 'button', click: skipList }, 'Skip the list'),
    list === present ? unchanged(list) : list,
    h('span.end', { tabindex: -1, 'aria-label': 'End of the list' }),
  );
}

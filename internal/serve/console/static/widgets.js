import { h, refresh } from './dom.js';
import { count } from './format.js';

/** @import {Child} from './dom.js' */
/** @typedef {'good' | 'warn' | 'bad' | 'accent' | 'cool' | ''} Tone */

/**
 * @param {string} text
 * @param {Tone} tone
 */
export const badge = (text, tone = '') => h(`span.badge.${tone}`, {}, text);

/**
 * A badge that says how something is now, which nobody knows while the server does not answer.
 * @param {import('./api.js').State} state
 * @param {string} text
 * @param {Tone} tone
 */
export const stateBadge = ({ isStale }, text, tone) => (isStale ? badge('unknown') : badge(text, tone));

/**
 * @param {string} title
 * @param {Child[]} beside
 * @param {Child[]} content
 */
export const card = (title, beside, ...content) =>
  h('section.card', { 'data-key': title }, h('div.heading', {}, h('h2', {}, title), ...beside), ...content);

/** @param {string} text */
export const quiet = (text) => h('span.quiet', {}, text);

/**
 * Shows the spaces at the ends of a name, which make it another name.
 * @param {string} name
 */
export const spelled = (name) => {
  const start = name.length - name.trimStart().length;
  const middle = name.trim();
  return '␣'.repeat(start) + middle + '␣'.repeat(name.length - start - middle.length);
};

/**
 * A sender's name for something, which takes two lines at most.
 * @param {string} name
 * @param {string} [href]
 */
export const named = (name, href) => h(`${href ? 'a' : 'span'}.name`, { href, title: name.length > 40 && name }, spelled(name));

/**
 * A table of the first rows, which says if there are more.
 * @template T
 * @param {Parameters<typeof table>[0]} columns
 * @param {T[]} all
 * @param {number} limit
 * @param {(item: T) => Child[]} row
 */
export const firstRows = (columns, all, limit, row) => [
  table(columns, all.slice(0, limit).map(row)),
  all.length > limit && h('p.quiet.cut', {}, `This shows ${count(limit)} of ${count(all.length)}. Use Find for the others.`),
];

/**
 * @param {Child} main
 * @param {string} note
 */
export const noted = (main, note) => h('div', {}, main, h('small', {}, note));

/** @param {[label: string, value: string, note: string][]} all */
export const figures = (...all) =>
  h('dl.figures', {}, ...all.map(([label, value, note]) => h('div', {}, h('dt', {}, label), h('dd', {}, value, h('small', {}, note)))));

/**
 * @param {(string | [label: string, kind: 'number' | 'wide'])[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const all = columns.map((column) => (typeof column === 'string' ? [column, ''] : column));
  const head = h('tr', {}, ...all.map(([label, kind]) => h(`th.${kind}`, { scope: 'col' }, label)));
  const body = rows.map((row) => h('tr', {}, ...all.map(([label, kind], i) => h(`td.${kind}`, { 'data-label': label }, row[i]))));
  return h('table', {}, h('thead', {}, head), h('tbody', {}, ...body));
}

/**
 * @param {string[]} labels
 * @returns {[string, 'number'][]}
 */
export const numbers = (...labels) => labels.map((label) => [label, 'number']);

/**
 * A row that unfolds. Its content, which may be large, is made only then.
 * @param {string} list the id of the element that holds it
 * @param {string} key
 * @param {Child[]} summary
 * @param {() => Child[]} content
 */
export function fold(list, key, summary, content) {
  const isOpen = document.querySelector(`#${CSS.escape(list)} [open][data-key="${CSS.escape(key)}"]`) !== null;
  return h('details', { 'data-key': key, toggle: refresh }, h('summary', {}, ...summary), ...(isOpen ? content() : []));
}

/**
 * What the page of a part that is not configured shows.
 * @param {string} part
 * @param {string} settings
 * @param {import('./api.js').Server} server
 */
export const turnOn = (part, settings, { parts }) =>
  card(
    `${part} is off`,
    [],
    h('p', {}, 'To turn it on, add this to ', h('code', {}, 'hotpath.yaml'), ' with your own values, and ', ['Fetch', 'Live'].includes(part) ? h('code', {}, 'hotpath reload') : 'restart', '.'),
    h('pre', {}, settings),
    parts.every((name) => name === 'ingest') &&
      h('p', {}, 'If the file has no ', h('code', {}, 'ingest:'), ' line, add that too. Ingest runs by default only while no other part is set.'),
    h('p.quiet', {}, h('code', {}, 'hotpath check'), ' tries the settings first. ', h('code', {}, 'hotpath demo'), ' shows every part at work.'),
  );

// Rejected events and refused requests, over all nodes.

import { h } from './dom.js';
import { eventList, newestFirst, rejectedRow } from './eventlist.js';
import { age, count, sum } from './format.js';
import { noted, numbers, quiet, table } from './widgets.js';

/** @import {Node, RefusedRequests, TurnedAway} from './api.js' */
/** @typedef {TurnedAway & {node: Node}} Answer */

/** @param {Answer[]} answers */
function whatIsLeftOut(answers) {
  const shown = sum(answers, (a) => a.rejected.length);
  const matches = sum(answers, (a) => a.matches);
  const unsearched = [...new Set(answers.flatMap((a) => a.unsearched_sources))];
  const notes = [
    shown < matches && `This shows ${count(shown)} of ${count(matches)}, the latest of each source. Narrow the filter for others.`,
    unsearched.length > 0 && `Older ones from ${unsearched.join(' and ')} were not searched: they are under rejected/ in the data folder.`,
  ].filter(Boolean);
  return notes.length > 0 && h('p.quiet', { id: 'rejected-cut' }, notes.join(' '));
}

/**
 * @param {Answer[]} answers
 * @param {string} listKey
 * @param {boolean} isFiltered
 */
export function rejectedList(answers, listKey, isFiltered) {
  const rows = answers.flatMap(({ rejected, node }) => rejected.toReversed().map((seen) => rejectedRow(seen, node.name))).sort(newestFirst);
  const none = h('p.empty', { id: 'rejected' }, isFiltered ? 'Nothing recent matches this filter.' : 'Nothing has been rejected.');
  return [rows.length > 0 ? eventList('rejected', listKey, rows) : none, whatIsLeftOut(answers)];
}

/**
 * @param {Answer[]} answers
 * @param {string} now
 */
export function refusedTable(answers, now) {
  /** @type {Map<string, RefusedRequests>} */
  const kinds = new Map();
  for (const r of answers.flatMap((a) => a.refused).sort((a, b) => Date.parse(b.last) - Date.parse(a.last))) {
    const key = JSON.stringify([r.route, r.code, r.source]);
    const later = kinds.get(key);
    kinds.set(key, later ? { ...later, count: later.count + r.count } : r);
  }
  if (kinds.size === 0) return h('p.empty', {}, 'No request has been refused for its key, signature, path, size, origin or rate since the start.');
  const rows = [...kinds.values()].map((r) => [
    noted(h('code', {}, r.route), r.origin ? `last from ${r.origin}` : ''),
    noted(r.reason, `${r.status} ${r.code}`),
    r.source ?? quiet('unknown'),
    count(r.count),
    `${age(r.last, now)} ago`,
  ]);
  return h('div', { id: 'refused' }, table(['Route', ['Reason', 'wide'], 'Source', ...numbers('Requests', 'Last')], rows));
}

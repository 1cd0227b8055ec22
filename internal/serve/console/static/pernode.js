// Fetch, Live and Carve over many nodes: what adds up, and then each node's own page.

import { h } from './dom.js';
import { count, counted, share, sum } from './format.js';
import { only } from './nodes.js';
import { card, numbers, quiet, table } from './widgets.js';

/** @import {Node, State} from './api.js' */
/** @import {Page} from './main.js' */

/**
 * Gathers the nodes' stores, documents or routes by name.
 * @template {{name: string}} T
 * @param {T[]} all
 * @param {(same: T[]) => string[]} figures
 */
const rows = (all, figures) =>
  [...new Set(all.map((one) => one.name))].map((name) => {
    const same = all.filter((one) => one.name === name);
    return [name, count(same.length), ...figures(same)];
  });

/** @type {Record<string, (nodes: Node[]) => Element>} */
const totals = {
  fetch: (nodes) =>
    table(['Store', ...numbers('Nodes', 'Batches', 'Deadlines missed', 'Keys', 'Cache hits', 'Errors')], rows(nodes.flatMap((n) => n.fetch?.stores ?? []), (same) => {
      const keys = sum(same, (s) => s.keys.total);
      const missed = sum(same, (s) => s.deadlines_missed);
      return [count(sum(same, (s) => s.batches)), count(missed), count(keys), share(sum(same, (s) => s.cache_hits), keys), count(sum(same, (s) => s.keys.error))];
    })),
  live: (nodes) =>
    table(['Document', ...numbers('Nodes', 'Viewers', 'In trouble')], rows(nodes.flatMap((n) => n.live?.documents ?? []), (same) => (
      [count(sum(same, (d) => d.viewers)), count(same.filter((d) => d.problem || d.troubled_count > 0).length)]))),
  carve: (nodes) =>
    table(['Route', ...numbers('Nodes', 'Compared', 'Match rate', 'Differed', 'Candidate answered')], rows(nodes.flatMap((n) => n.carve?.routes ?? []), (same) => {
      const compared = sum(same, ({ copies }) => copies.matched + copies.differed + copies.failed);
      return [count(compared), share(sum(same, (r) => r.copies.matched), compared), count(sum(same, (r) => r.copies.differed)), count(sum(same, (r) => r.requests.candidate))];
    })),
};

/**
 * @param {'fetch' | 'live' | 'carve'} part
 * @param {Page} page which draws one node
 * @returns {Page}
 */
export const perNode = (part, page) => ({
  ...page,
  part,
  needs: [part],
  draw(/** @type {State} */ state) {
    const nodes = state.nodes.filter((n) => n[part]);
    if (!state.isFleet || nodes.length === 0) return page.draw(state);
    return [
      card('All nodes', [quiet(`${counted(nodes.length, 'node')} with this part`)], totals[part](nodes)),
      ...nodes.map((n) => h('section.node', { 'data-key': n.name }, h('h2', {}, `Node ${n.name}`), ...page.draw(only(state, n)))),
    ];
  },
});

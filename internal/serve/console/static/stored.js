// The stored events that match a filter, over the spools of all nodes.

import { h, isBeingRead, redraw } from './dom.js';
import { eventList, newestFirst, storedRow } from './eventlist.js';
import { counted, moment, sum } from './format.js';
import { Search } from './search.js';
import { badge, quiet, stateBadge } from './widgets.js';

/** @import {Found, Node, State} from './api.js' */
/** @import {Row} from './eventlist.js' */

/** The rows of all nodes together. */
const maxRows = 5000;

/** @typedef {Row & {node: string, identity: string}} StoredRow */

/** @type {WeakMap<Found, StoredRow>} */
const rowsMade = new WeakMap();

/**
 * @param {Found} found
 * @param {Node} node
 */
function rowOf(found, { address, name }) {
  const { sourceName, receivedAt, messageId } = found.event;
  const row = rowsMade.get(found) ?? { ...storedRow(found, name), node: address, identity: `${sourceName} ${receivedAt} ${messageId}` };
  rowsMade.set(found, row);
  return row;
}

/**
 * An edge and a loader both have the events that passed them.
 * @param {StoredRow[]} rows
 */
function onceEach(rows) {
  const keeper = new Map(rows.map(({ identity, node }) => [identity, node]));
  return rows.filter(({ identity, node }) => keeper.get(identity) === node);
}

export class StoredEvents {
  /** By the node's address. @type {Map<string, {node: Node, search: Search}>} */
  #byNode = new Map();
  /** Set by a search further back, whose rows new events would push out. */
  isPinned = false;
  #hasPolled = false;

  /**
   * @param {string} key stands for the list
   * @param {URLSearchParams} filter
   */
  constructor(key, filter) {
    this.key = key;
    this.filter = filter;
    this.isLink = filter.has('until');
  }

  get #searches() {
    return [...this.#byNode.values()].map(({ search }) => search);
  }

  /**
   * @param {Node[]} nodes
   * @param {boolean} isPaused
   */
  poll(nodes, isPaused) {
    const linked = this.filter.get('node');
    const wanted = this.isLink ? nodes.filter((n) => (linked && n.name ? n.name === linked : n.address === '')) : nodes;
    const old = this.#byNode;
    this.#hasPolled = true;
    this.#byNode = new Map(wanted.map((node) => [node.address, { node, search: old.get(node.address)?.search ?? new Search(node, this.filter) }]));
    for (const search of this.#searches) {
      search.maxRows = maxRows / wanted.length;
      search.poll(isPaused || this.isPinned || isBeingRead('stored'));
    }
  }

  abandon() {
    for (const search of this.#searches) search.isAbandoned = true;
  }

  goFurther() {
    this.isPinned = true;
    for (const search of this.#searches) if (!search.isFull) search.goFurther();
    redraw();
  }

  /**
   * @param {State} state
   * @param {boolean} isPaused
   */
  badge(state, isPaused) {
    if (this.#searches.some((s) => s.error)) return badge('unknown');
    if (this.isLink) return h('a', { href: '#events' }, 'Show the latest events');
    if (isPaused || this.isPinned) return stateBadge(state, 'paused', 'warn');
    return isBeingRead('stored') ? stateBadge(state, 'held', 'warn') : stateBadge(state, 'live', 'good');
  }

  #rows() {
    // In another spool, a link's number is that of another event.
    const received = this.filter.get('received');
    const rows = [...this.#byNode.values()].flatMap(({ node, search }) =>
      search.events.filter(({ event }) => !received || event.receivedAt === received).map((found) => rowOf(found, node)));
    return this.#byNode.size > 1 ? onceEach(rows).sort(newestFirst) : rows;
  }

  /** @param {() => void} goFurther */
  #howFar(goFurther) {
    const all = this.#searches;
    const unfinished = all.filter((s) => !s.isComplete);
    const searched = sum(all, (s) => s.until - s.after);
    const times = (unfinished.length > 0 ? unfinished : all).flatMap((s) => (s.reached ? [Date.parse(s.reached)] : []));
    // Only back to the latest of the unfinished searches has every node been searched.
    const reached = times.length > 0 && new Date(unfinished.length > 0 ? Math.max(...times) : Math.min(...times)).toISOString();
    const covered = `Searched ${counted(searched, 'event')}${reached ? `, back to ${moment(reached)}` : ''}`;
    const line = (/** @type {string} */ text, /** @type {Element[]} */ ...more) => h('div.actions', { id: 'searched' }, quiet(text), ...more);
    if (unfinished.length === 0) return all.some((s) => s.until > 0) && line(`${covered}. That is all that the ${all.length > 1 ? 'spools keep' : 'spool keeps'}.`);
    if (unfinished.every((s) => s.isFull)) return line(`${covered}. The list is full; narrow the filter to go further.`);
    return line(`${covered}.`, h('button', { type: 'button', click: goFurther }, all.some((s) => s.isSearching) ? 'Searching…' : 'Search further back'));
  }

  #whyNone() {
    if (this.isLink) return 'The spool does not have that event. It has expired or been erased, or is on a node that is not here.';
    if (this.#searches.some((s) => !s.isComplete)) return 'Nothing matches so far.';
    return this.filter.size > 0 ? 'Nothing in the spool matches this filter.' : 'The spool has no events. They appear here as they arrive.';
  }

  /** @param {() => void} goFurther must not depend on this list, since a button keeps its first listener */
  draw(goFurther) {
    const failures = [...this.#byNode.values()].map(({ node, search }) => (
      search.error && h('p.empty', {}, `Events cannot be read${node.name && ` on ${node.name}`}: ${search.error.message}`)));
    const rows = this.#rows();
    if (rows.length === 0 && (!this.#hasPolled || this.#searches.some((s) => !s.hasStarted))) return failures;
    return [...failures, rows.length > 0 ? eventList('stored', this.key, rows) : h('p.empty', { id: 'stored' }, this.#whyNone()), !this.isLink && this.#howFar(goFurther)];
  }
}

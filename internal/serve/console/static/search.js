// Keeps one node's stored events that match a filter: a stretch of its spool that grows forwards with each
// poll, and backwards on request.

import { searchSpool } from './api.js';
import { redraw } from './dom.js';

/** @import {Found, Node, SearchResult} from './api.js' */

/** How many requests one search backwards makes before it asks whether to go on. */
const maxRounds = 40;
/** How many it takes to fetch what arrived while the list was held. */
const maxCatchUpRounds = 5;
const rowsPerSearch = 200;
const usualRows = 500;

export class Search {
  /** Newest first. @type {Found[]} */
  events = [];
  /** Every match numbered above `after`, up to `until`, is among the events. */
  after = 0;
  until = 0;
  /** When the oldest event that was looked at came. @type {string | undefined} */
  reached;
  isComplete = false;
  hasStarted = false;
  isSearching = false;
  /** Set once another search has taken this one's place. */
  isAbandoned = false;
  /** @type {Error | undefined} */
  error;
  /** Its share of the list. */
  maxRows = usualRows;
  #limit = usualRows;
  #wasHeld = false;
  #isHeld = false;
  #isPolling = false;

  /**
   * @param {Node} node
   * @param {URLSearchParams} filter with `until`, the search stays in the past
   */
  constructor(node, filter) {
    this.node = node;
    this.filter = filter;
  }

  /**
   * Fetches what has arrived. While the list is held, that waits in the spool.
   * @param {boolean} isHeld
   */
  async poll(isHeld) {
    this.#isHeld = isHeld;
    if (this.#isPolling) return;
    this.#isPolling = true;
    try {
      if (!this.hasStarted) await this.#start();
      else if (isHeld) this.#wasHeld = true;
      else if (!this.filter.has('until')) await this.#catchUp();
      this.error = undefined;
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.#isPolling = false;
    redraw();
  }

  /** Keeps what is on show, even from a poll that is under way, and searches further back. */
  goFurther() {
    this.#isHeld = true;
    this.#searchBack();
  }

  /** It goes on until it has a page of matches, or has had its rounds. */
  async #searchBack() {
    if (this.isSearching) return;
    this.isSearching = true;
    try {
      let matches = 0;
      for (let round = 0; round < maxRounds && matches < rowsPerSearch && !this.isComplete && !this.isAbandoned; round++) {
        redraw();
        const until = this.after;
        const result = await this.#ask({ until });
        if (this.after !== until) continue; // A poll has moved the stretch meanwhile.
        matches += result.stored.length;
        this.#limit += result.stored.length;
        this.#endAt(result);
        this.#add(result.stored);
      }
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.isSearching = false;
    redraw();
  }

  get isFull() {
    return this.events.length + rowsPerSearch > this.maxRows && this.events.length > 0;
  }

  async #start() {
    const result = await this.#ask({});
    this.hasStarted = true;
    this.until = result.until;
    this.#endAt(result);
    this.#add(result.stored);
    if (result.stored.length < rowsPerSearch) this.#searchBack();
  }

  async #catchUp() {
    const after = this.until;
    let result = await this.#ask({ after });
    const { until, stored } = result;
    if (until < after) {
      // The server has another spool now.
      this.hasStarted = false;
      this.events = [];
      return;
    }
    if (this.#wasHeld) {
      for (let round = 1; round < maxCatchUpRounds && !result.complete; round++) {
        result = await this.#ask({ after, until: result.after });
        stored.push(...result.stored);
      }
      this.#limit = Math.max(this.#limit, stored.length + usualRows);
      this.#wasHeld = false;
    }
    if (this.#isHeld) {
      this.#wasHeld = true;
      return;
    }
    if (!result.complete) {
      // More came than was fetched. Going further back reaches the rest, and the list shows no false neighbours.
      this.#endAt(result);
      if (stored.length >= rowsPerSearch) this.events = [];
    }
    this.until = Math.max(this.until, until);
    this.#add(stored);
  }

  /** @param {{after?: number, until?: number}} range */
  #ask(range) {
    const query = new URLSearchParams(this.filter);
    for (const [name, value] of Object.entries(range)) query.set(name, String(value));
    return searchSpool(this.node, query);
  }

  /** @param {SearchResult} result */
  #endAt({ after, reached, complete }) {
    this.after = after;
    this.reached = reached ?? this.reached;
    this.isComplete = complete;
  }

  /** @param {Found[]} found */
  #add(found) {
    const bySeq = new Map([...this.events, ...found].map((one) => [one.seq, one]));
    this.events = [...bySeq.values()].sort((a, b) => b.seq - a.seq);
    const [dropped] = this.events.splice(Math.min(this.#limit, this.maxRows));
    if (dropped && dropped.seq > this.after) {
      this.after = dropped.seq;
      this.reached = this.events.at(-1)?.event.receivedAt;
      this.isComplete = false;
    }
  }
}

import { fitInOneRequest, GATHER_MS, Refusal, request, textOf } from './request.js';
import { MAX_BACKOFF_MS, sleep, Watchdog } from './watchdog.js';
/** @import {Label} from './display.js' */
/** @import {Subscription} from './subscription.js' */

/** @typedef {{label: Label, stale: boolean, document: () => any}} Polled */

const POLL_SILENCE_MS = 10000;

/** The polls of subscriptions that have the same server, interval and token, as one request. */
export class Poller {
  /** @type {Set<Poller>} */
  static all = new Set();

  /** @type {Set<Subscription>} */
  members = new Set();
  closing = new AbortController();
  /** Aborted to poll again now. */
  pause = new AbortController();

  /** @param {Subscription} subscription */
  static withRoomFor(subscription) {
    const hasRoom = (/** @type {Poller} */ { members }) => {
      const [other] = members;
      const isAlike = other.root === subscription.root && other.interval === subscription.interval && other.tokens === subscription.tokens;
      return isAlike && !other.pollsAlone && !subscription.pollsAlone && fitInOneRequest([...members, subscription]);
    };
    return [...Poller.all].find(hasRoom) ?? new Poller(subscription);
  }

  /** @param {Subscription} first */
  constructor({ root, interval, tokens }) {
    this.root = root;
    this.interval = interval;
    this.tokens = tokens;
    Poller.all.add(this);
    this.run();
  }

  /** @param {Subscription} subscription */
  add(subscription) {
    subscription.poller = this;
    this.members.add(subscription);
    this.pause.abort();
  }

  /** @param {Subscription} subscription */
  remove(subscription) {
    subscription.poller = undefined;
    this.members.delete(subscription);
    if (this.members.size > 0) return;
    Poller.all.delete(this);
    this.closing.abort();
    this.pause.abort();
  }

  async run() {
    const { signal } = this.closing;
    await sleep(GATHER_MS, signal);
    for (let refusals = 0; !signal.aborted; ) {
      this.pause = new AbortController();
      const isRefused = await this.poll();
      refusals = isRefused ? refusals + 1 : 0;
      const slower = Math.min(MAX_BACKOFF_MS, this.interval * 2 ** (refusals - 1));
      await sleep(Math.max(this.interval, slower) * (0.8 + 0.4 * Math.random()), this.pause.signal);
      if (this.pause.signal.aborted) await sleep(GATHER_MS, signal);
    }
  }

  /** @returns {Promise<boolean>} whether the server refused every name, or the token */
  async poll() {
    const members = [...this.members];
    const watchdog = new Watchdog(this.closing.signal, POLL_SILENCE_MS);
    let token;
    /** @type {unknown[]} For each member, a Polled or what went wrong. */
    let results;
    try {
      token = await this.tokens?.get(watchdog.signal);
      results = members.length === 1 ? [await pollOne(members[0], token, watchdog)] : await pollMany(members, token, watchdog);
    } catch (error) {
      results = members.map(() => (error instanceof Error ? error : new Error(String(error))));
    } finally {
      watchdog.end();
    }
    members.forEach((member, i) => {
      const result = results[i];
      if (member.poller !== this) return;
      if (result instanceof Error) member.pollFailed(result);
      else member.pollWorked(/** @type {Polled} */ (result));
    });
    const statuses = results.map((result) => (result instanceof Refusal ? result.status : 0));
    const isRefused = statuses.every((status) => status >= 400 && status < 500);
    if (isRefused || statuses.includes(401)) this.tokens?.discard(token);
    return isRefused;
  }
}

/**
 * With no-cache the browser sends If-None-Match itself, which needs no preflight.
 * @param {Subscription} subscription
 * @param {string | undefined} token
 * @param {Watchdog} watchdog
 * @returns {Promise<Polled>}
 */
async function pollOne({ root, name, parse }, token, watchdog) {
  const response = await request(`${root}live/${encodeURIComponent(name)}`, 'no-cache', [token], watchdog.signal);
  const text = await textOf(response, watchdog);
  const { headers } = response;
  const label = {
    id: headers.get('ETag')?.match(/[0-9a-f]{24}/)?.[0] ?? text,
    version: headers.get('Hotpath-Version'),
    replaces: headers.get('Hotpath-Replaces'),
    readAt: Number(headers.get('Hotpath-Read-At')),
  };
  return { label, stale: headers.get('Hotpath-Stale') === 'true', document: () => parse(text) };
}

/**
 * The names are sorted, so that pages with the same ones share a CDN's copy.
 * @param {Subscription[]} subscriptions
 * @param {string | undefined} token
 * @param {Watchdog} watchdog
 * @returns {Promise<(Polled | Refusal)[]>}
 */
async function pollMany(subscriptions, token, watchdog) {
  const query = [...new Set(subscriptions.map(({ query }) => query))].sort().join('').slice(1);
  const response = await request(`${subscriptions[0].root}live?${query}`, 'no-cache', [token], watchdog.signal);
  /** @type {{documents: any[]}} */
  const { documents } = JSON.parse(await textOf(response, watchdog));
  const byName = new Map(documents.map((item) => [item.name, item]));
  return subscriptions.map(({ name }) => {
    const { status, error, id, version, replaces, read_at: readAt, stale, document } = byName.get(name);
    if (error) return new Refusal(status, error.code, error.message);
    return { label: { id, version, replaces, readAt }, stale, document: () => structuredClone(document) };
  });
}

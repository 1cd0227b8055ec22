import { applyPatch } from './patch.js';
import { Refusal, request } from './request.js';
import { Tokens } from './tokens.js';
import { MAX_BACKOFF_MS, sleep, Watchdog } from './watchdog.js';
/** @import {Options, Status} from './live.js' */
/** @import {Stream} from './stream.js' */

/** @typedef {{id: string, version?: string | null, replaces?: string | null}} Label */

const POLL_TIMEOUT_MS = 30000;

/** One call of subscribe: what its page has been shown, and its polling. */
export class Subscription {
  closed = false;
  /** @type {Status} */
  status = { transport: 'connecting', stale: false };
  /** @type {Stream | undefined} */
  stream;
  /** @type {AbortController | undefined} */
  polling;
  /**
   * What the stream's patches apply to. On a node that lags, it is older than what is shown.
   * @type {{id: string, document: any} | undefined}
   */
  base;
  /** @type {Label | undefined} */
  shown;

  /**
   * @param {string} name
   * @param {(document: any) => void} onUpdate
   * @param {Options} options
   */
  constructor(name, onUpdate, options) {
    const root = options.server === undefined ? import.meta.url : `${String(options.server).replace(/\/$/, '')}/v1/`;
    this.root = new URL('.', new URL(root, globalThis.location?.href)).href;
    this.name = name;
    this.query = `&name=${encodeURIComponent(name)}`;
    this.onUpdate = onUpdate;
    this.options = options;
    this.parse = options.parse ?? JSON.parse;
    this.tokens = options.token && Tokens.from(options.token);
  }

  close() {
    this.closed = true;
    this.stopPolling();
    this.stream?.remove(this);
  }

  /**
   * Takes a snapshot or a patch from the stream.
   * @param {Record<string, string>} event
   * @param {string} text
   */
  receive({ event, id, version, replaces }, text) {
    const before = this.base;
    this.base = undefined; // If this fails half way, the next stream starts with a snapshot.
    if (event === 'patch' && !before) throw new Error('the patch has no base');
    let value;
    try {
      value = this.parse(text);
    } catch (error) {
      this.fail(error); // A parser of the page's own must not end the stream for the others.
      return;
    }
    const document = event === 'patch' ? applyPatch(before?.document, value) : value;
    this.base = { id, document };
    this.show({ id, version, replaces }, () => structuredClone(document));
  }

  startPolling() {
    if (this.polling || this.closed) return;
    this.polling = new AbortController();
    this.pollUntil(this.polling.signal);
  }

  stopPolling() {
    this.polling?.abort();
    this.polling = undefined;
  }

  /** @param {AbortSignal} signal */
  async pollUntil(signal) {
    const interval = this.options.pollInterval ?? 2000;
    for (let refusals = 0; !signal.aborted; ) {
      const isRefused = await this.poll(signal);
      refusals = isRefused ? refusals + 1 : 0;
      const slower = Math.min(MAX_BACKOFF_MS, interval * 2 ** (refusals - 1));
      await sleep(Math.max(interval, slower) * (0.8 + 0.4 * Math.random()), signal);
    }
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} whether the server refused the name or the token
   */
  async poll(signal) {
    const watchdog = new Watchdog(signal, POLL_TIMEOUT_MS);
    let token;
    try {
      token = await this.tokens?.get(watchdog.signal);
      // With no-cache the browser sends If-None-Match itself, which needs no preflight.
      const response = await request(`${this.root}live/${encodeURIComponent(this.name)}`, 'no-cache', [token], watchdog.signal);
      const text = await response.text();
      if (signal.aborted) return false;
      const { headers } = response;
      const id = headers.get('ETag')?.match(/[0-9a-f]{24}/)?.[0] ?? text;
      this.show({ id, version: headers.get('Hotpath-Version'), replaces: headers.get('Hotpath-Replaces') }, () => this.parse(text));
      // A stream that resumed from an older base would not resend it if the document went back to it.
      if (id !== this.base?.id) this.base = undefined;
      this.report({ transport: 'poll', stale: headers.get('Hotpath-Stale') === 'true' });
      this.stream?.readmit(this);
      return false;
    } catch (error) {
      if (signal.aborted) return false;
      const isRefused = error instanceof Refusal && error.status < 500;
      if (isRefused) this.tokens?.discard(token);
      // A token that has just run out is no failure: the next poll brings a new one.
      const hasJustExpired = isRefused && error.code === 'token_expired' && this.status.transport === 'poll';
      this.report({ transport: hasJustExpired ? 'connecting' : 'offline' });
      if (!hasJustExpired) this.fail(error);
      return isRefused;
    } finally {
      watchdog.end();
    }
  }

  /**
   * Passes a document on, unless the page already has it or a newer one.
   * @param {Label} label
   * @param {() => any} document
   */
  show(label, document) {
    if (this.shown && !follows(label, this.shown)) return;
    const value = document();
    this.shown = label;
    this.tell(this.onUpdate, value);
  }

  /** @param {Partial<Status>} change */
  report(change) {
    const status = { ...this.status, ...change };
    if (status.transport === this.status.transport && status.stale === this.status.stale) return;
    this.status = status;
    this.tell(this.options.onStatus, { ...status });
  }

  /** @param {unknown} error */
  fail(error) {
    this.tell(this.options.onError, error);
  }

  /**
   * Calls the page back. What it throws is reported as uncaught, and does not end the subscription.
   * @template T
   * @param {((value: T) => void) | undefined} callback
   * @param {T} value
   */
  tell(callback, value) {
    queueMicrotask(() => this.closed || callback?.(value));
  }
}

/**
 * Says whether a version may take the place of the one that is shown.
 * @param {Label} next
 * @param {Label} shown
 */
function follows(next, shown) {
  if (next.id === shown.id) return false;
  if (!next.version || !shown.version || rank(next.version) >= rank(shown.version)) return true;
  // A lower one does only after a reset that the page has not been through.
  if (!next.replaces || rank(shown.version) > rank(next.replaces)) return false;
  return next.replaces !== shown.replaces || shown.version === next.replaces;
}

/** @param {string} version A decimal with up to nine places. */
function rank(version) {
  const [whole, fraction = ''] = version.split('.');
  return BigInt(whole + fraction.padEnd(9, '0'));
}

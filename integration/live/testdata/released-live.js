// Hotpath's browser client.
//
//   import { subscribe } from 'https://live.example.com/v1/live.js';
//   const live = subscribe('results', (results) => render(results));
//
// It reads the event stream with fetch, because EventSource hides heartbeats and so cannot tell a
// dead connection from a quiet one.

/**
 * @typedef {object} Status
 * @property {'connecting' | 'stream' | 'poll' | 'offline'} transport How updates arrive now.
 * @property {boolean} stale The server cannot refresh the document from its source.
 */

/**
 * @typedef {object} Options
 * @property {(status: Status) => void} [onStatus] Called whenever the status changes.
 * @property {(error: unknown) => void} [onError] Told of failures; the client carries on by itself.
 * @property {string | URL} [server] Where Hotpath is. The default is where this module came from.
 * @property {boolean} [stream] With false, it only polls.
 * @property {number} [pollInterval] Milliseconds between polls; 2000 by default.
 * @property {(text: string) => any} [parse] Takes the place of JSON.parse.
 */

/** @typedef {{op: string, path: string, value?: any}} Operation */

const FIRST_BYTE_MS = 5000; // A proxy that buffers the stream never sends one.
const POLL_TIMEOUT_MS = 30000;
const MAX_BACKOFF_MS = 30000;

/**
 * Follows a document until close is called. Each document that onUpdate gets is its own copy.
 * @param {string} name
 * @param {(document: any) => void} onUpdate
 * @param {Options} [options]
 * @returns {{close: () => void}}
 */
export function subscribe(name, onUpdate, options = {}) {
  const subscription = new Subscription(name, onUpdate, options);
  subscription.run();
  return { close: () => subscription.closing.abort() };
}

/**
 * Applies add, remove and replace operations in place, and returns the document.
 * @param {any} document
 * @param {Operation[]} operations
 * @returns {any}
 */
export function applyPatch(document, operations) {
  const root = { '': document };
  for (const { op, path, value } of operations) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = /** @type {string} */ (keys.pop());
    /** @type {any} */
    let parent = root;
    for (const key of keys) parent = Object.hasOwn(parent, key) ? parent[key] : undefined;
    if (op !== 'add' && !Object.hasOwn(parent, last)) throw new Error(`the patch has no base at ${path}`);
    if (Array.isArray(parent)) {
      parent.splice(Number(last), op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
    } else if (op === 'remove') {
      delete parent[last];
    } else {
      // Not an assignment, which for the key __proto__ would set the prototype.
      Object.defineProperty(parent, last, { value, enumerable: true, writable: true, configurable: true });
    }
  }
  return root[''];
}

class Subscription {
  closing = new AbortController();
  /** @type {Status} */
  status = { transport: 'connecting', stale: false };
  /**
   * What the stream's patches apply to. On a node that lags, it is older than what is shown.
   * @type {{id: string, document: any} | undefined}
   */
  base;
  /** @type {{id: string, rank: bigint | undefined} | undefined} */
  shown;

  /**
   * @param {string} name
   * @param {(document: any) => void} onUpdate
   * @param {Options} options
   */
  constructor(name, onUpdate, options) {
    const root = options.server === undefined ? import.meta.url : `${String(options.server).replace(/\/$/, '')}/v1/`;
    this.url = new URL(`live/${encodeURIComponent(name)}`, new URL(root, globalThis.location?.href)).href;
    this.onUpdate = onUpdate;
    this.options = options;
    this.parse = options.parse ?? JSON.parse;
  }

  async run() {
    if (this.options.stream === false) return this.pollFor(Infinity);
    for (let failures = 0; !this.closing.signal.aborted; ) {
      const { worked, retry } = await this.stream();
      if (worked) {
        // Not even a poll until then, or a whole audience would hit the next server at once.
        failures = 0;
        this.report({ transport: 'connecting' });
        await this.sleep(retry);
      } else {
        const backoff = Math.min(MAX_BACKOFF_MS, 1000 * 2 ** failures++) * (0.5 + Math.random());
        await this.pollFor(Math.max(retry, backoff));
      }
    }
  }

  /**
   * Reads one stream to its end.
   * @returns {Promise<{worked: boolean, retry: number}>}
   */
  async stream() {
    const outcome = { worked: false, retry: 0 };
    const watchdog = new Watchdog(this.closing.signal, FIRST_BYTE_MS);
    try {
      // In the query, as the Last-Event-ID header would cost a preflight.
      const resume = this.base ? `&last_event_id=${this.base.id}` : '';
      const response = await request(`${this.url}/events?patch=1${resume}`, 'no-store', watchdog.signal);
      for await (const event of events(response, watchdog)) {
        if (event.retry) outcome.retry = Number(event.retry);
        if (event.heartbeat) {
          outcome.worked = true;
          watchdog.feed(2 * Number(event.heartbeat) + FIRST_BYTE_MS);
          this.report({ transport: 'stream', stale: false });
        }
        this.receive(event);
      }
    } catch (error) {
      this.tell(this.options.onError, error);
    } finally {
      watchdog.end();
    }
    return outcome;
  }

  /** @param {Record<string, string>} event */
  receive({ event, id, version, data }) {
    if (event === 'status') this.report({ stale: JSON.parse(data).stale });
    if (event !== 'snapshot' && event !== 'patch') return;
    const before = this.base;
    this.base = undefined; // If this fails half way, the next stream starts with a snapshot.
    const document = event === 'patch' ? applyPatch(before?.document, this.parse(data)) : this.parse(data);
    this.base = { id, document };
    this.show(id, version, () => structuredClone(document));
  }

  /** @param {number} milliseconds */
  async pollFor(milliseconds) {
    const interval = this.options.pollInterval ?? 2000;
    for (const end = performance.now() + milliseconds; performance.now() < end && !this.closing.signal.aborted; ) {
      await this.poll();
      await this.sleep(Math.min(interval * (0.8 + 0.4 * Math.random()), end - performance.now()));
    }
  }

  async poll() {
    const watchdog = new Watchdog(this.closing.signal, POLL_TIMEOUT_MS);
    try {
      // With no-cache the browser sends If-None-Match itself, which needs no preflight.
      const response = await request(this.url, 'no-cache', watchdog.signal);
      const text = await response.text();
      const { headers } = response;
      const id = headers.get('ETag')?.match(/[0-9a-f]{24}/)?.[0] ?? text;
      this.show(id, headers.get('Hotpath-Version'), () => this.parse(text));
      // A stream that resumed from an older base would not resend it if the document went back to it.
      if (id !== this.base?.id) this.base = undefined;
      this.report({ transport: 'poll', stale: headers.get('Hotpath-Stale') === 'true' });
    } catch (error) {
      this.report({ transport: 'offline' });
      this.tell(this.options.onError, error);
    } finally {
      watchdog.end();
    }
  }

  /**
   * Passes a document on, unless the page already has it or a newer one.
   * @param {string} id
   * @param {string | null | undefined} version A decimal with up to nine places.
   * @param {() => any} document
   */
  show(id, version, document) {
    const [whole, fraction = ''] = version?.split('.') ?? [];
    const rank = whole ? BigInt(whole + fraction.padEnd(9, '0')) : undefined;
    if (id === this.shown?.id || (rank !== undefined && rank < (this.shown?.rank ?? rank))) return;
    const value = document();
    this.shown = { id, rank };
    this.tell(this.onUpdate, value);
  }

  /** @param {Partial<Status>} change */
  report(change) {
    const status = { ...this.status, ...change };
    if (status.transport === this.status.transport && status.stale === this.status.stale) return;
    this.status = status;
    this.tell(this.options.onStatus, { ...status });
  }

  /**
   * Calls the page back. What it throws is reported as uncaught, and does not end the subscription.
   * @template T
   * @param {((value: T) => void) | undefined} callback
   * @param {T} value
   */
  tell(callback, value) {
    queueMicrotask(() => this.closing.signal.aborted || callback?.(value));
  }

  /** @param {number} milliseconds */
  async sleep(milliseconds) {
    const { signal } = new Watchdog(this.closing.signal, milliseconds);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  }
}

/** An abort signal that fires when its parent does, or when it has not been fed for too long. */
class Watchdog {
  #controller = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  signal = this.#controller.signal;

  /**
   * @param {AbortSignal} parent
   * @param {number} patience in milliseconds
   */
  constructor(parent, patience) {
    this.patience = patience;
    parent.addEventListener('abort', () => this.end(), { signal: this.signal });
    if (parent.aborted) this.end();
    else this.feed();
  }

  feed(patience = this.patience) {
    this.patience = patience;
    clearTimeout(this.#timer);
    if (!this.signal.aborted) this.#timer = setTimeout(() => this.end(new Error('the server went silent')), patience);
  }

  /** @param {Error} [reason] */
  end(reason) {
    clearTimeout(this.#timer);
    this.#controller.abort(reason);
  }
}

/**
 * @param {string} url
 * @param {RequestCache} cache
 * @param {AbortSignal} signal
 * @returns {Promise<Response>}
 */
async function request(url, cache, signal) {
  const response = await fetch(url, { cache, signal });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => undefined);
  throw new Error(refusal?.error?.message ?? `the server answered ${response.status}`);
}

/**
 * Yields the fields of each event, and feeds the watchdog on every byte.
 * @param {Response} response
 * @param {Watchdog} watchdog
 * @returns {AsyncGenerator<Record<string, string>>}
 */
async function* events(response, watchdog) {
  const reader = /** @type {ReadableStream} */ (response.body).getReader();
  const decoder = new TextDecoder();
  /** @type {Record<string, string>} */
  let event = {};
  let unfinished = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    watchdog.feed();
    const lines = decoder.decode(chunk.value, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = /** @type {string} */ (lines.pop());
    for (const line of lines) {
      const colon = line.indexOf(': ');
      if (colon > 0) event[line.slice(0, colon)] = line.slice(colon + 2);
      if (line === '') {
        yield event;
        event = {};
      }
    }
  }
}

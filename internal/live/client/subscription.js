import { Display } from './display.js';
import { applyPatch } from './patch.js';
import { Poller } from './poller.js';
import { Refusal } from './request.js';
import { Tokens } from './tokens.js';
/** @import {Label} from './display.js' */
/** @import {Options, Status} from './live.js' */
/** @import {Polled} from './poller.js' */
/** @import {Stream} from './stream.js' */

/** One call of subscribe. It passes what a stream or a poll brings to its display, and tells the page. */
export class Subscription {
  closed = false;
  /** @type {Status} */
  status = { transport: 'connecting', stale: false, removed: false };
  /** What the server last said. */
  isStale = false;
  /** @type {Stream | undefined} */
  stream;
  /** @type {Poller | undefined} */
  poller;
  /**
   * What the stream's patches apply to. On a node that lags, it is older than what is shown.
   * @type {{label: Label, document: any} | undefined}
   */
  base;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  timer;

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
    this.options = options;
    this.interval = options.pollInterval ?? 2000;
    this.parse = options.parse ?? JSON.parse;
    /** A parser of the page's own needs the document's text, which only a poll of one gives. */
    this.pollsAlone = options.parse !== undefined;
    this.tokens = options.token && Tokens.from(options.token);
    this.display = new Display((document) => this.tell(onUpdate, document), () => this.tell(options.onRemove, undefined));
  }

  close() {
    this.closed = true;
    clearTimeout(this.timer);
    this.stopPolling();
    this.stream?.remove(this);
  }

  /**
   * Takes a snapshot or a patch from the stream.
   * @param {Record<string, string>} event
   * @param {string} text
   */
  receive({ event, id, version, replaces, read_at: readAt }, text) {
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
    try {
      const document = event === 'patch' ? applyPatch(before?.document, value) : value;
      this.base = { label: { id, version, replaces, readAt: Number(readAt) }, document };
    } catch (error) {
      this.display.release(); // It may hold the document that is now half patched.
      throw error;
    }
    this.offerBase();
    this.report(this.status.transport);
  }

  /**
   * Takes a status from the stream.
   * @param {{stale: boolean, no_version?: boolean, missing?: boolean}} status
   */
  receiveStatus({ stale, no_version: hasNoVersion, missing }) {
    if (missing) {
      this.lose(false);
      this.fail(new Refusal(404, 'unknown_document', `the source has no document ${this.name}`));
    } else if (!hasNoVersion) {
      this.offerBase(); // A stream that resumes sends no version that the client has.
    }
    this.confirm('stream', stale);
  }

  offerBase() {
    const { base } = this;
    if (base) this.display.offer(base.label, () => structuredClone(base.document));
  }

  /** @param {boolean} isWithdrawn */
  lose(isWithdrawn) {
    this.base = undefined;
    this.isStale = true;
    this.display.lose(isWithdrawn);
  }

  startPolling() {
    if (!this.poller && !this.closed) Poller.withRoomFor(this).add(this);
  }

  stopPolling() {
    this.poller?.remove(this);
  }

  /** @param {Polled} polled */
  pollWorked({ label, stale, document }) {
    // A stream that resumed from an older base would not resend it if the document went back to it.
    if (label.id !== this.base?.label.id) this.base = undefined;
    try {
      this.display.offer(label, document);
      this.confirm('poll', stale);
    } catch (error) {
      this.report('offline');
      this.fail(error);
      return;
    }
    this.stream?.readmit(this);
  }

  /** @param {Error} error */
  pollFailed(error) {
    const code = error instanceof Refusal ? error.code : undefined;
    if (code === 'too_large' && !this.pollsAlone) {
      this.stopPolling();
      this.pollsAlone = true;
      this.startPolling();
    } else if (code === 'token_expired' && this.status.transport === 'poll') {
      this.report('connecting'); // That is no failure: the next poll brings a new token.
    } else if (code === 'withdrawn' || code === 'unknown_document') {
      this.lose(code === 'withdrawn');
      this.confirm('poll', true);
      this.fail(error);
    } else {
      this.report('offline');
      this.fail(error);
    }
  }

  /**
   * Notes that the server stands by what it last gave.
   * @param {'stream' | 'poll'} transport
   * @param {boolean} isStale
   */
  confirm(transport, isStale) {
    this.isStale = isStale;
    this.display.settle(isStale);
    this.report(transport);
  }

  /** @param {Status['transport']} transport */
  report(transport) {
    const { dueIn, isRemoved } = this.display;
    // A stream says nothing while nothing changes, so there a timer does what the next poll would.
    clearTimeout(this.timer);
    const canSettle = transport === 'stream' && dueIn !== undefined && !(isRemoved && this.isStale);
    if (canSettle && !this.closed) this.timer = setTimeout(() => this.confirm('stream', this.isStale), dueIn);

    const before = this.status;
    this.status = { transport, stale: this.isStale || dueIn !== undefined, removed: isRemoved };
    if (JSON.stringify(this.status) !== JSON.stringify(before)) this.tell(this.options.onStatus, { ...this.status });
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

import { events, fitInOneRequest, GATHER_MS, MAX_QUERY, queryLength, Refusal, request } from './request.js';
import { MAX_BACKOFF_MS, sleep, Watchdog } from './watchdog.js';
/** @import {Subscription} from './subscription.js' */

const FIRST_BYTE_MS = 5000; // A proxy that buffers the stream never sends one.
const LATE_MS = 2000; // How late a second heartbeat may be before the stream counts as dead.

/** The event stream that subscriptions to one server share. It opens anew when they change. */
export class Stream {
  /** @type {Set<Stream>} */
  static all = new Set();

  /** @type {Set<Subscription>} */
  members = new Set();
  /**
   * Those that the open stream does not carry, because it was refused their name or token.
   * @type {Set<Subscription>}
   */
  refused = new Set();
  closing = new AbortController();
  /**
   * Aborted to open the stream anew.
   * @type {AbortController | undefined}
   */
  attempt;
  readmitAfter = 0;
  /** True from a failure to open until it opens. All members poll meanwhile. */
  isFailing = false;

  /** @param {Subscription} subscription */
  static withRoomFor(subscription) {
    const hasRoom = (/** @type {Stream} */ { root, members }) => root === subscription.root && fitInOneRequest([...members, subscription]);
    return [...Stream.all].find(hasRoom) ?? new Stream(subscription.root);
  }

  /** @param {string} root */
  constructor(root) {
    this.root = root;
    Stream.all.add(this);
    this.run();
  }

  /** @param {Subscription} subscription */
  add(subscription) {
    subscription.stream = this;
    this.members.add(subscription);
    if (this.isFailing) subscription.startPolling();
    else this.attempt?.abort();
  }

  /** @param {Subscription} subscription */
  remove(subscription) {
    if (!this.members.delete(subscription)) return;
    const wasCarried = !this.refused.delete(subscription);
    if (this.members.size === 0) {
      Stream.all.delete(this);
      this.closing.abort();
    }
    if (wasCarried || this.members.size === 0) this.attempt?.abort();
  }

  /**
   * Gives one that was refused another try, now that a poll has worked.
   * @param {Subscription} subscription
   */
  readmit(subscription) {
    if (!this.refused.has(subscription) || performance.now() < this.readmitAfter) return;
    this.readmitAfter = performance.now() + MAX_BACKOFF_MS;
    this.attempt?.abort();
  }

  async run() {
    const { signal } = this.closing;
    await sleep(GATHER_MS, signal);
    for (let failures = 0; !signal.aborted; ) {
      const attempt = new AbortController();
      this.attempt = attempt;
      const { worked, retry } = await this.read(attempt.signal);
      if (attempt.signal.aborted) {
        await sleep(GATHER_MS, signal);
      } else if (worked) {
        // Not even a poll until then, or a whole audience would hit the next server at once.
        failures = 0;
        this.reportLost();
        await sleep(retry, attempt.signal);
      } else {
        this.isFailing = true;
        this.reportLost();
        for (const member of this.members) member.startPolling();
        const backoff = Math.min(MAX_BACKOFF_MS, 1000 * 2 ** failures++) * (0.5 + Math.random());
        await sleep(Math.max(retry, backoff), signal);
      }
    }
  }

  reportLost() {
    for (const member of this.members) if (!member.poller) member.report('connecting');
  }

  /**
   * Reads one stream to its end.
   * @param {AbortSignal} signal
   * @returns {Promise<{worked: boolean, retry: number}>}
   */
  async read(signal) {
    const outcome = { worked: false, retry: 0 };
    const members = [...this.members];
    /** @type {Map<string, Subscription[]>} */
    const byName = new Map();
    for (const member of members) byName.set(member.name, [...(byName.get(member.name) ?? []), member]);
    this.refused.clear();

    const tokens = await Promise.all(members.map((member) => member.tokens?.get(signal).catch((error) => member.fail(error))));
    const discardTokens = () => members.forEach((member, i) => member.tokens?.discard(tokens[i]));
    // A poll that ended from here on could change a base that the stream has been told of.
    const wasPolling = members.filter((member) => member.poller);
    const bases = new Map(members.map((member) => [member, member.base]));
    const watchdog = new Watchdog(signal, FIRST_BYTE_MS);
    try {
      const response = await request(`${this.root}live-events?patch=1${resumeQuery(byName)}`, 'no-store', tokens, watchdog.signal);
      for await (const event of events(response, watchdog)) {
        if (event.retry) outcome.retry = Number(event.retry);
        if (event.heartbeat) watchdog.feed(2 * Number(event.heartbeat) + LATE_MS);
        if (event.heartbeat && !outcome.worked) {
          outcome.worked = true;
          this.isFailing = false;
          for (const member of wasPolling) {
            member.stopPolling();
            member.base = bases.get(member);
          }
          // Those that came while it was failing did not open it anew.
          if (this.members.size > members.filter((member) => !member.closed).length) this.attempt?.abort();
        }
        if (event.event === 'reconnect') {
          if (JSON.parse(event.data).reason === 'expired') discardTokens();
          break;
        }
        if (event.data) this.dispatch(event, byName);
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) discardTokens();
      // After a refusal each one polls, and so hears the reason for its own name.
      if (!signal.aborted && !(error instanceof Refusal)) members.forEach((member) => member.fail(error));
    } finally {
      watchdog.end();
    }
    return outcome;
  }

  /**
   * @param {Record<string, string>} event
   * @param {Map<string, Subscription[]>} byName
   */
  dispatch(event, byName) {
    if (event.event === 'snapshot' || event.event === 'patch') {
      // The document is cut out as text, for the subscription's own parser.
      const [head, name] = /** @type {string[]} */ (event.data.match(/^\{"name":"([^"]+)","\w+":/));
      for (const member of byName.get(name) ?? []) member.receive(event, event.data.slice(head.length, -1));
      return;
    }
    const { name, ...status } = JSON.parse(event.data);
    for (const member of byName.get(name) ?? []) {
      if (event.event === 'refused') {
        this.refused.add(member);
        member.startPolling();
      } else if (event.event === 'status') {
        member.receiveStatus(status);
      } else if (event.event === 'removed') {
        member.lose(true); // A status follows.
      }
    }
  }
}

/**
 * Names each document and, while there is room, the version that all its subscriptions have. That
 * goes in the query, as a header would cost a preflight.
 * @param {Map<string, Subscription[]>} byName
 */
function resumeQuery(byName) {
  const groups = [...byName.values()];
  let room = MAX_QUERY - queryLength(groups.map(([first]) => first));
  return groups.map(([first, ...others]) => {
    const id = first.base?.label.id;
    if (!id || id.length >= room || others.some((other) => other.base?.label.id !== id)) return first.query;
    room -= id.length + 1;
    return `${first.query}:${id}`;
  }).join('');
}

/** @import {Watchdog} from './watchdog.js' */

export const GATHER_MS = 20; // Subscriptions that are made within this time share their first request.
export const MAX_QUERY = 7000; // Proxies take a request line of 8 KB.
const MAX_NAMES = 500; // in one request, by the server's rule

/** @param {{query: string}[]} subscriptions */
export function queryLength(subscriptions) {
  return subscriptions.reduce((sum, { query }) => sum + query.length, 0);
}

/** @param {{query: string}[]} subscriptions */
export function fitInOneRequest(subscriptions) {
  return subscriptions.length <= MAX_NAMES && queryLength(subscriptions) <= MAX_QUERY;
}

/** An answer other than a success. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string | undefined} code
   * @param {string} message
   */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/**
 * Tokens go in a header, which the logs of proxies leave out.
 * @param {string} url
 * @param {RequestCache} cache
 * @param {(string | void)[]} tokens
 * @param {AbortSignal} signal
 * @returns {Promise<Response>}
 */
export async function request(url, cache, tokens, signal) {
  const bearer = [...new Set(tokens)].filter(Boolean).join(',');
  const response = await fetch(url, { cache, signal, headers: bearer ? { Authorization: `Bearer ${bearer}` } : {} });
  if (response.ok) return response;
  const reply = await response.json().catch(() => undefined);
  throw new Refusal(response.status, reply?.error?.code, reply?.error?.message ?? `the server answered ${response.status}`);
}

/**
 * Yields a body as it comes, and feeds the watchdog on every byte.
 * @param {Response} response
 * @param {Watchdog} watchdog
 * @returns {AsyncGenerator<string>}
 */
async function* pieces(response, watchdog) {
  const reader = /** @type {ReadableStream} */ (response.body).getReader();
  const decoder = new TextDecoder();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    watchdog.feed();
    yield decoder.decode(chunk.value, { stream: true });
  }
}

/**
 * @param {Response} response
 * @param {Watchdog} watchdog
 */
export async function textOf(response, watchdog) {
  let text = '';
  for await (const piece of pieces(response, watchdog)) text += piece;
  return text;
}

/**
 * Yields the fields of each event.
 * @param {Response} response
 * @param {Watchdog} watchdog
 * @returns {AsyncGenerator<Record<string, string>>}
 */
export async function* events(response, watchdog) {
  /** @type {Record<string, string>} */
  let event = {};
  let unfinished = '';
  for await (const piece of pieces(response, watchdog)) {
    const lines = piece.split('\n');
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

/** @import {Watchdog} from './watchdog.js' */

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
 * Yields the fields of each event, and feeds the watchdog on every byte.
 * @param {Response} response
 * @param {Watchdog} watchdog
 * @returns {AsyncGenerator<Record<string, string>>}
 */
export async function* events(response, watchdog) {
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

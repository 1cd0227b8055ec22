import { aborted, Watchdog } from './watchdog.js';
/** @import {TokenSource} from './live.js' */

const TOKEN_TIMEOUT_MS = 5000;

/** The current token of one function, for all the subscriptions that were given that function. */
export class Tokens {
  /** @type {WeakMap<TokenSource, Tokens>} */
  static #all = new WeakMap();
  /** @type {string | undefined} */
  #current;
  /** @type {Promise<string> | undefined} */
  #fetching;

  /** @param {TokenSource} source */
  static from(source) {
    const tokens = Tokens.#all.get(source) ?? new Tokens(source);
    Tokens.#all.set(source, tokens);
    return tokens;
  }

  /** @param {TokenSource} source */
  constructor(source) {
    this.source = source;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<string>}
   */
  async get(signal) {
    if (this.#current) return this.#current;
    const fetching = (this.#fetching ??= this.#fetch());
    // A function that hangs must not hold up the stream's other documents.
    const watchdog = new Watchdog(signal, TOKEN_TIMEOUT_MS);
    const tooLate = aborted(watchdog.signal).then(() => Promise.reject(new Error('the token function did not return in time')));
    try {
      return await Promise.race([fetching, tooLate]);
    } finally {
      watchdog.end();
      if (this.#fetching === fetching && !signal.aborted) this.#fetching = undefined;
    }
  }

  async #fetch() {
    const token = String(await this.source()).trim();
    // Or an error page that was taken for a token would spoil the header for all the others.
    if (!/^[\w-]+\.[\w-]+\.[\w-]+$/.test(token)) throw new Error('the token function did not return a JWT');
    this.#current = token;
    return token;
  }

  /** @param {string | void} token One that the server no longer takes. */
  discard(token) {
    if (token && token === this.#current) this.#current = this.#fetching = undefined;
  }
}

import { redraw } from './dom.js';

/**
 * Keeps the last answer to one question, and asks again in the background.
 * @template T
 */
export class Loader {
  /** @type {T | undefined} */
  value;
  /** @type {Error | undefined} */
  error;
  #key = '';
  #isAsking = false;
  #answeredAt = -Infinity;
  #turn = 0;
  #everyMS;

  /** @param {number} everyMS the least time from an answer to the next request */
  constructor(everyMS = 0) {
    this.#everyMS = everyMS;
  }

  /**
   * @param {string} key stands for the question. The answer to another is forgotten at once.
   * @param {() => Promise<T>} ask
   */
  async load(key, ask) {
    if (key !== this.#key) {
      [this.#key, this.value, this.error] = [key, undefined, undefined];
    } else if (this.#isAsking || (!this.error && performance.now() - this.#answeredAt < this.#everyMS)) {
      return;
    }
    const turn = ++this.#turn;
    this.#isAsking = true;
    const [outcome] = await Promise.allSettled([ask()]);
    if (turn !== this.#turn) return;
    this.#isAsking = false;
    this.#answeredAt = performance.now();
    [this.value, this.error] = outcome.status === 'fulfilled' ? [outcome.value, undefined] : [this.value, outcome.reason];
    redraw();
  }
}

export const MAX_BACKOFF_MS = 30000;

/** An abort signal that fires when its parent does, or when it has not been fed for too long. */
export class Watchdog {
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

/** @param {AbortSignal} signal */
export async function aborted(signal) {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
}

/**
 * @param {number} milliseconds
 * @param {AbortSignal} signal ends it early
 */
export function sleep(milliseconds, signal) {
  return aborted(new Watchdog(signal, milliseconds).signal);
}

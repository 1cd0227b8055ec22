/**
 * @typedef {object} Label What the server says of a version.
 * @property {string} id
 * @property {string | null} [version] The document's version_field.
 * @property {string | null} [replaces] The version that a reset gave up.
 * @property {number} readAt When the read that gave it began; 0 or NaN if that is not known.
 */

/** How long a server must go on giving an older version, or none, before that is more than a lag. */
const LAG_MS = 10000;

/**
 * What one page is shown of one document. Nodes read at different moments, so a step back is held
 * until it has lasted, and is forgotten if the server catches up meanwhile.
 */
export class Display {
  isRemoved = false;
  /** @type {Label | undefined} */
  #shown;
  /** @type {{since: number, wait: number, take: () => void} | undefined} */
  #held;

  /**
   * @param {(document: any) => void} onUpdate
   * @param {() => void} onRemove
   */
  constructor(onUpdate, onRemove) {
    this.onUpdate = onUpdate;
    this.onRemove = onRemove;
  }

  /** Milliseconds until what is held may be taken, or undefined if the page has what the server gives. */
  get dueIn() {
    return this.#held && this.#held.since + this.#held.wait - performance.now();
  }

  /**
   * Takes the version that the server gives now.
   * @param {Label} label
   * @param {() => any} document
   */
  offer(label, document) {
    const shown = this.#shown;
    const take = () => {
      const value = document();
      this.#shown = label;
      this.isRemoved = false;
      this.onUpdate(value);
    };
    if (shown && label.id !== shown.id && !follows(label, shown)) {
      this.#hold(LAG_MS, take);
    } else if (this.isRemoved) {
      this.#hold(0, take);
    } else if (label.id === shown?.id) {
      this.#held = undefined;
      this.#shown = { ...label, readAt: Math.max(label.readAt, shown.readAt) };
    } else {
      this.#held = undefined;
      take();
    }
  }

  /** @param {boolean} isWithdrawn Otherwise the server has just not found it, as with one that is new. */
  lose(isWithdrawn) {
    const remove = () => {
      this.#held = undefined;
      if (!this.isRemoved) this.onRemove();
      this.isRemoved = true;
    };
    if (isWithdrawn || this.isRemoved) remove();
    else if (this.#shown) this.#hold(LAG_MS, remove);
  }

  /**
   * Takes what is held, if it is due. It is called only while the server is known to give it still.
   * @param {boolean} isStale A node that has yet to withdraw a document must not bring it back.
   */
  settle(isStale) {
    const held = this.#held;
    if (!held || Number(this.dueIn) > 0 || (this.isRemoved && isStale)) return;
    this.#held = undefined;
    held.take();
  }

  /** Forgets what is held, as its document can no longer be relied on. */
  release() {
    this.#held = undefined;
  }

  /**
   * @param {number} wait
   * @param {() => void} take
   */
  #hold(wait, take) {
    this.#held = { since: this.#held?.since ?? performance.now(), wait, take };
  }
}

/**
 * Says whether a version is no older than the one that is shown.
 * @param {Label} next
 * @param {Label} shown
 */
function follows(next, shown) {
  if (!next.version || !shown.version || next.version === shown.version) return !next.readAt || !(next.readAt < shown.readAt);
  if (rank(next.version) > rank(shown.version)) return true;
  // A lower one does only after a reset that the page has not been through.
  if (!next.replaces || rank(shown.version) > rank(next.replaces)) return false;
  return next.replaces !== shown.replaces || shown.version === next.replaces;
}

/** @param {string} version A decimal with up to nine places. */
function rank(version) {
  const [whole, fraction = ''] = version.split('.');
  return BigInt(whole + fraction.padEnd(9, '0'));
}

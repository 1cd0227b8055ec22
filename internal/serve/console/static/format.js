// Figures, as people read them.

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const brief = (n) => short.format(Number(n.toFixed(2)));

/**
 * @param {number} n
 * @param {string} one
 * @param {string} many
 */
export const counted = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/**
 * Only all is 100%, and only none is 0%.
 * @param {number} part
 * @param {number} total
 */
export function share(part, total) {
  if (total === 0) return '–';
  const tenths = Math.floor((1000 * part) / total);
  return tenths === 0 && part > 0 ? '<0.1%' : `${tenths / 10}%`;
}

/** @param {number | null} ms */
export function latency(ms) {
  if (ms === null) return '–';
  return ms >= 1000 ? `${brief(ms / 1000)} s` : `${brief(ms)} ms`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(Math.max(seconds, 0))} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/**
 * @param {string} from
 * @param {string} to
 */
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

/**
 * @param {string} time
 * @param {string} now
 */
export const age = (time, now) => duration(secondsBetween(time, now));

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString('en-GB');

const withDateAndZone = new Intl.DateTimeFormat('en-GB', {
  day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit', second: '2-digit', timeZoneName: 'short',
});

/** @param {string} time */
export const moment = (time) => withDateAndZone.format(new Date(time));

const dayAndMonth = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

/** @param {string} time */
export const day = (time) => dayAndMonth.format(new Date(time));

/**
 * @template T
 * @param {T[]} all
 * @param {(item: T) => number} value
 */
export const sum = (all, value) => all.reduce((total, item) => total + value(item), 0);

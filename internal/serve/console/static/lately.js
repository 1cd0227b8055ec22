// The parts count from their start. This tells what their counts have done in the last minute, as far
// as the page has seen it.

import { secondsBetween } from './format.js';

/** @import {Server} from './api.js' */
/** @typedef {{time: string, part: number, whole: number}} Sample */

export const recentSeconds = 60;

/** @type {Map<string, Sample[]>} */
const samples = new Map();

/**
 * Returns how much two counts have grown, the first of which is a part of the second.
 * @param {Server} server
 * @param {string} name of the pair
 * @param {number} part
 * @param {number} whole
 */
export function lately({ started, now }, name, part, whole) {
  // A sample with more than there is now is from before a reset.
  const isUsable = (/** @type {Sample} */ s) =>
    secondsBetween(started, s.time) >= 0 && secondsBetween(s.time, now) <= recentSeconds && s.part <= part && s.whole <= whole;
  const kept = [...(samples.get(name) ?? []).filter((s) => s.time !== now && isUsable(s)), { time: now, part, whole }];
  samples.set(name, kept);
  const first = secondsBetween(started, now) <= recentSeconds ? { part: 0, whole: 0 } : kept[0];
  return { part: part - first.part, whole: whole - first.whole };
}

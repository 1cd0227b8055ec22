// Charts of the catalog's counts by day.

import { ceiling } from './chart.js';
import { h } from './dom.js';
import { brief, count, day, sum } from './format.js';

/** @import {Counts} from './api.js' */

const dayMS = 86_400_000;

/**
 * The last dates in UTC, oldest first.
 * @param {string} now
 * @param {number} length
 */
export const lastDates = (now, length) => Array.from({ length }, (_, i) => new Date(Date.parse(now) - (length - 1 - i) * dayMS).toISOString().slice(0, 10));

/**
 * @param {Counts} days
 * @param {string[]} dates
 */
export const totalOver = (days, dates) => sum(dates, (date) => days[date] ?? 0);

/**
 * Each day is one wide and up to 100 high. Today is paler, since it is not over.
 * @param {number[]} values
 * @param {number} top
 */
function bars(values, top) {
  const shapes = values.map((value, i) => (value > 0 ? `M${i + 0.12} 100V${(100 - Math.max(4, (100 * value) / top)).toFixed(1)}h0.76V100Z` : ''));
  return [h('path.bars', { d: shapes.slice(0, -1).join('') }), h('path.bars.today', { d: shapes.at(-1) })];
}

/**
 * @param {Counts} days
 * @param {string[]} dates
 */
export function smallChart(days, dates) {
  const values = dates.map((date) => days[date] ?? 0);
  const top = Math.max(...values, 1);
  const label = `By day: at most ${count(top)}, and ${count(values.at(-1) ?? 0)} today`;
  return h('svg.spark.accent', { viewBox: `0 0 ${dates.length} 100`, preserveAspectRatio: 'none', role: 'img' }, h('title', {}, label), ...bars(values, top));
}

/**
 * @param {Counts} days
 * @param {string[]} dates
 */
export function largeChart(days, dates) {
  const values = dates.map((date) => days[date] ?? 0);
  const top = ceiling(Math.max(...values, 2));
  const width = dates.length;
  const tips = dates.map((date, x) => h('rect', { x, width: 1, height: 100 }, h('title', {}, `${day(date)}: ${count(values[x])}`)));
  return h(
    'div.plot.accent',
    { role: 'img', 'aria-label': `Events by day since ${day(dates[0])}, on a scale up to ${count(top)}` },
    h('div.y', {}, ...[top, top / 2, 0].map((tick) => h('span', {}, brief(tick)))),
    h('svg', { viewBox: `0 0 ${width} 100`, preserveAspectRatio: 'none' }, h('path.rules', { d: `M0 0H${width}M0 50H${width}M0 100H${width}` }), ...bars(values, top), ...tips),
    h('div.x', {}, h('span', {}, day(dates[0])), h('span', {}, 'today')),
  );
}

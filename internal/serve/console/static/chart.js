import { h } from './dom.js';
import { brief, clock, duration, latency, secondsBetween } from './format.js';

/** @import {Server, Traffic} from './api.js' */
/** @import {Tone} from './widgets.js' */
/** @typedef {{name: string, tone: Tone, value(t: Traffic): number | null}} Series */

/**
 * The least round number that is not below n, and whose half is round too.
 * @param {number} n
 */
export function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= n) ?? 10);
}

/**
 * Draws the history on a square of 100 by 100, which the style sheet stretches.
 * @param {Server} server
 * @param {string} title
 * @param {(value: number) => string} format
 * @param {number} least top of the scale, so that a trickle does not look like a storm
 * @param {Series[]} series
 */
function chart({ points, last_minute: lastMinute }, title, format, least, ...series) {
  const end = points.at(-1)?.time ?? '';
  const span = Math.max(60, points.length > 0 ? secondsBetween(points[0].time, end) : 0);
  const top = ceiling(Math.max(...points.flatMap((p) => series.map((s) => s.value(p) ?? 0)), least));
  const xs = points.map((p) => 100 - (100 * secondsBetween(p.time, end)) / span);
  const show = (/** @type {Series} */ s, /** @type {Traffic} */ t) => {
    const value = s.value(t);
    return value === null ? '–' : format(value);
  };

  const lines = series.map((s) => {
    const values = points.map(s.value);
    // A line breaks where there were no requests to time, and a lone value is a dot.
    const steps = values.map((value, i) => {
      const at = `${xs[i].toFixed(2)} ${(100 - (100 * (value ?? 0)) / top).toFixed(2)}`;
      return value === null ? '' : (values[i - 1] ?? null) === null ? `M${at}h0` : `L${at}`;
    });
    const d = steps.join('');
    return h(`g.${s.tone}`, { opacity: values.some(Boolean) ? 1 : 0.3 }, series.length === 1 && d !== '' && h('path.area', { d: `${d}V100H${xs[0]}Z` }), h('path', { d }));
  });
  const tips = points.map((p, i) => {
    const width = (100 * p.seconds) / span;
    const tip = h('title', {}, `${clock(p.time)}: ${series.map((s) => `${show(s, p)} ${s.name}`).join(', ')}`);
    return h('rect', { x: xs[i] - width / 2, width, height: 100 }, tip);
  });
  const readings = series.map((s) => h(`span.reading.${s.tone}`, {}, series.length > 1 && h('span.dot'), show(s, lastMinute), h('small', {}, s.name)));
  const label = `${title} over the last ${duration(span)}, on a scale up to ${format(top)}`;

  return h(
    'section.card.chart',
    {},
    h('h2', {}, title),
    h('p.readings', { title: 'Over the last minute' }, ...readings),
    h(
      'div.plot',
      { role: 'img', 'aria-label': label },
      h('div.y', {}, ...[format(top), format(top / 2), '0'].map((tick) => h('span', {}, tick))),
      h('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' }, h('path.rules', { d: 'M0 0H100M0 50H100M0 100H100' }), ...lines, ...tips),
      h('div.x', {}, h('span', {}, `${span < 120 ? duration(Math.round(span)) : `${brief(Math.round(span / 30) / 2)} min`} ago`), h('span', {}, 'now')),
    ),
  );
}

/**
 * @param {'requests' | 'client_errors' | 'server_errors'} field
 * @returns {(t: Traffic) => number}
 */
export const rate = (field) => (t) => (t.seconds > 0 ? t[field] / t.seconds : 0);

/** @param {Server} server */
export const trafficCharts = (server) =>
  h(
    'div.columns',
    {},
    chart(server, 'Requests', brief, 1, { name: 'a second', tone: 'accent', value: rate('requests') }),
    chart(
      server,
      'Errors a second',
      brief,
      4,
      { name: '4xx', tone: 'warn', value: rate('client_errors') },
      { name: '5xx', tone: 'bad', value: rate('server_errors') },
    ),
    chart(server, 'Latency', latency, 1, { name: 'p50', tone: 'cool', value: (t) => t.p50_ms }, { name: 'p99', tone: 'accent', value: (t) => t.p99_ms }),
  );

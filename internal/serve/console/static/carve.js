import { align } from './align.js';
import { h, isBeingRead } from './dom.js';
import { age, clock, count, counted, latency, share } from './format.js';
import { badge, card, figures, fold, numbers, quiet, table, turnOn } from './widgets.js';

/** @import {CarvedRoute, Example, Message} from './api.js' */

/** @type {Record<string, import('./widgets.js').Tone>} */
const tones = { shadow: 'cool', rollout: 'accent', live: 'good', tripped: 'bad', recovering: 'warn' };

/** The examples on show, by route. @type {Map<string, Example[]>} */
const shown = new Map();

/**
 * @param {string} first
 * @param {Message} message
 */
const lines = (first, { headers, body, truncated }) => [
  first,
  ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
  ...(body ? ['', ...body.split(/\r?\n/)] : []),
  ...(truncated ? ['(cut short)'] : []),
];

/** @param {Example} example */
function comparison({ request, monolith, candidate }) {
  const pairs = align(lines(`Status ${monolith.status}`, monolith), lines(`Status ${candidate.status}`, candidate));
  const cells = pairs.flatMap(({ left, right }) => [
    h('div', {}, left && left !== right ? h('mark.cool', {}, left) : left),
    h('div', {}, right && left !== right ? h('mark.accent', {}, right) : right),
  ]);
  return [
    h('pre', {}, lines(`${request.method} ${request.url}`, request).join('\n')),
    h('div.replies', {}, h('h3', {}, 'Monolith'), h('h3', {}, 'Candidate'), ...cells),
  ];
}

/**
 * The list holds still while it is being read.
 * @param {CarvedRoute} route
 */
function examples({ name, examples: latest }) {
  const id = `examples-${name}`;
  if (!isBeingRead(id)) shown.set(name, latest);
  const rows = (shown.get(name) ?? latest).map((e) => {
    const summary = [
      h('time', { datetime: e.time }, clock(e.time)),
      h('code.what', {}, `${e.request.method} ${e.request.url}`),
      quiet(counted(e.differences.length, 'difference')),
    ];
    return fold(id, e.time, summary, () => comparison(e));
  });
  return rows.length > 0 && h('section.stack', {}, h('h3', {}, 'Replies that differed'), h('div', { id }, ...rows));
}

/**
 * @param {CarvedRoute} route
 * @param {string} now
 */
function routeCard(route, now) {
  const { copies, requests, paths, noise, last_failure: failure } = route;
  const compared = copies.matched + copies.differed + copies.failed;
  const side = (/** @type {string} */ label, /** @type {CarvedRoute['latency']['monolith']} */ l) => [
    label, ...[l.p50_ms, l.p90_ms, l.p99_ms, l.max_ms].map((ms) => latency(l.count > 0 ? ms : null)),
  ];
  const code = (/** @type {string} */ text) => h('code', {}, text);
  return card(
    route.name,
    [badge(route.state, tones[route.state]), quiet(`${route.match} → ${route.to}`)],
    figures(
      ['Match rate', share(copies.matched, compared), `of ${counted(compared, 'copy', 'copies')} compared`],
      ['Differed', count(copies.differed), `${count(copies.failed)} failed, ${count(copies.dropped + copies.skipped + copies.denied)} not compared`],
      ['Monolith answered', count(requests.monolith), `${route.shadow}% are copied`],
      ['Candidate answered', count(requests.candidate), `set to ${route.percent}%`],
      ['Fell back', count(requests.fallback), `${count(requests.failed)} got no answer`],
    ),
    table(['Latency', ...numbers('p50', 'p90', 'p99', 'Slowest')], [side('Monolith', route.latency.monolith), side('Candidate', route.latency.candidate)]),
    paths.length > 0 &&
      table(['Where they differ', 'Monolith', 'Candidate', ...numbers('Replies')], paths.map((p) => [code(p.path), code(p.monolith), code(p.candidate), count(p.count)])),
    noise.length > 0 && h('p', {}, quiet('Ignored, since the monolith differs from itself there: '), code(noise.join(', '))),
    failure && h('p', {}, quiet(`Last failure, ${age(failure.time, now)} ago: `), failure.error),
    examples(route),
  );
}

const settings = `carve:
  listen: 127.0.0.1:8000
  monolith: http://127.0.0.1:3000
  routes:
    - {name: price, match: GET /price, to: "http://127.0.0.1:4000/price", shadow: 100}`;

/** @type {import('./main.js').Page} */
export const carve = {
  title: 'Carve',
  about: 'Each replacement, compared with the monolith on real traffic.',
  draw({ carve, server }) {
    if (!carve) return [turnOn('Carve', settings, server)];
    if (carve.routes.length === 0) return [card('No routes', [], h('p', {}, `Everything goes to ${carve.monolith}. Add carve.routes to compare a replacement.`))];
    return carve.routes.map((route) => routeCard(route, server.now));
  },
};

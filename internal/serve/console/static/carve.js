import { h, isBeingRead } from './dom.js';
import { comparison } from './example.js';
import { age, count, counted, latency, moment, share } from './format.js';
import { problemOf, tones } from './health.js';
import { badge, card, figures, fold, noted, numbers, quiet, stateBadge, table, turnOn } from './widgets.js';

/** @import {BackEnd, CarvedRoute, Example, State} from './api.js' */

/** @type {Record<string, import('./widgets.js').Tone>} */
const stateTones = { shadow: 'cool', rollout: 'accent', live: 'good', tripped: 'bad', recovering: 'warn' };

/** The examples on show, by the id of their list. @type {Map<string, Example[]>} */
const shown = new Map();

/**
 * The list holds still while it is being read.
 * @param {CarvedRoute} route
 * @param {State} state
 */
function examples({ name, examples: latest }, { address }) {
  const id = `examples-${name}@${address}`;
  if (!isBeingRead(id)) shown.set(id, latest);
  const rows = (shown.get(id) ?? latest).map((e) => {
    const summary = [
      h('time', { datetime: e.time }, moment(e.time)),
      h('code.what', {}, `${e.request.method} ${e.request.url}`),
      quiet(counted(e.differences.length, 'difference')),
    ];
    return fold(id, e.time, summary, () => comparison(e));
  });
  return rows.length > 0 && h('section.stack', {}, h('h3', {}, 'Replies that differed'), h('div', { id }, ...rows));
}

/** @type {Record<BackEnd['state'], import('./widgets.js').Tone>} */
const backEndTones = { unknown: '', up: 'good', down: 'bad' };
const recentMS = 60_000;

/**
 * @param {BackEnd[]} all
 * @param {State} state
 */
function backEnds(all, state) {
  const rows = all.map(({ url, cause, last_failure: failure, ...server }) => {
    const isFailing = server.state === 'up' && failure && Date.parse(state.server.now) - Date.parse(failure.time) < recentMS;
    const status = isFailing ? stateBadge(state, 'up, with errors', 'warn') : stateBadge(state, server.state, backEndTones[server.state]);
    const lastFailure = failure ? noted(failure.error, `${age(failure.time, state.server.now)} ago`) : quiet('none');
    return [h('code', {}, url), cause ? noted(status, cause) : status, count(server.waiting), count(server.requests), count(server.failures), lastFailure];
  });
  return rows.length > 0 && table(['Server', 'State', ...numbers('Waiting', 'Requests', 'Failed'), 'Last failure'], rows);
}

/**
 * A route's state is how far it has been rolled out, which says nothing of how its candidate does.
 * @param {CarvedRoute} route
 * @param {State} state
 */
function routeBadges(route, state) {
  const problem = problemOf(state, '^Carve(Failing|Differing|CandidateDown)', route.name);
  if (!problem || state.isStale) return [stateBadge(state, route.state, stateTones[route.state])];
  return [badge(route.state), badge(problem.check === 'CarveDiffering' ? 'differing' : 'failing', tones[problem.level])];
}

/**
 * @param {CarvedRoute} route
 * @param {State} state
 */
function routeCard(route, state) {
  const { now } = state.server;
  const { copies, requests, paths, noise, last_failure: failure } = route;
  const compared = copies.matched + copies.differed + copies.failed;
  const notCompared = copies.dropped + copies.skipped + copies.denied;
  const side = (/** @type {string} */ label, /** @type {CarvedRoute['latency']['monolith']} */ l) => [
    label, ...[l.p50_ms, l.p90_ms, l.p99_ms, l.max_ms].map((ms) => latency(l.count > 0 ? ms : null)), count(l.timeouts), count(l.failures),
  ];
  const code = (/** @type {string} */ text) => h('code', {}, text);
  return card(
    route.name,
    [...routeBadges(route, state), quiet(`${route.match} → ${route.to}`)],
    h('p.quiet.since', {}, `Counted since ${moment(route.since)}, ${age(route.since, now)} ago.`),
    figures(
      ['Match rate', share(copies.matched, compared), `of ${counted(compared, 'copy', 'copies')} compared`],
      ['Differed', count(copies.differed), `${count(copies.failed)} failed, ${count(notCompared)} not compared`],
      ['Monolith answered', count(requests.monolith), `${count(compared + copies.in_flight)} copied; shadow is set to ${route.shadow}%`],
      ['Candidate answered', count(requests.candidate), `set to ${route.percent}%`],
      ['Fell back', count(requests.fallback), 'to the monolith, after a failure'],
      ['Failed', count(requests.failed), 'got a 5xx or no reply, from either side'],
    ),
    table(['Latency', ...numbers('p50', 'p90', 'p99', 'Slowest', 'Timed out', 'Failed')], [side('Monolith', route.latency.monolith), side('Candidate', route.latency.candidate)]),
    backEnds(route.back_ends, state),
    paths.length > 0 &&
      table(['Where they differ', 'Monolith', 'Candidate', ...numbers('Replies')], paths.map((p) => [code(p.path), code(p.monolith), code(p.candidate), count(p.count)])),
    noise.length > 0 && h('p', {}, quiet('Ignored, since the monolith differs from itself there: '), code(noise.join(', '))),
    failure && h('p', {}, quiet(`Last failure, ${age(failure.time, now)} ago: `), failure.error),
    examples(route, state),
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
  draw(state) {
    const { carve, server } = state;
    if (!carve) return [turnOn('Carve', settings, server)];
    const advice = carve.routes.length === 0 && h('p', {}, 'It gets every request. Add carve.routes to compare a replacement.');
    return [card('The monolith', [], backEnds(carve.back_ends, state), advice), ...carve.routes.map((route) => routeCard(route, state))];
  },
};

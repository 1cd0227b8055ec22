import { trafficCharts } from './chart.js';
import { h } from './dom.js';
import { age, count, counted, latency, share, size } from './format.js';
import { problemOf, tones } from './health.js';
import { card, figures, numbers, quiet, stateBadge, table, turnOn } from './widgets.js';

/** @import {State, Store, StoreLatency} from './api.js' */

/**
 * They are all 0 until something has been timed, and a read that fails is not.
 * @param {StoreLatency} l
 */
const quantiles = (l) => [l.p50_ms, l.p95_ms, l.p99_ms].map((ms) => latency(l.p99_ms > 0 ? ms : null));

/**
 * @param {Store} s
 * @param {State} state
 */
function storeBadge(s, state) {
  const problem = problemOf(state, '^Fetch', s.name);
  if (problem) return stateBadge(state, s.health === 'down' ? 'down' : problem.level, tones[problem.level]);
  return s.health === 'up' ? stateBadge(state, 'up', 'good') : stateBadge(state, 'not read yet', '');
}

/**
 * @param {Store} s
 * @param {State} state
 */
const store = (s, state) =>
  card(
    s.name,
    [storeBadge(s, state), quiet(s.url)],
    figures(
      ['Batches', count(s.batches), `${count(s.refused)} refused`],
      ['Deadlines missed', count(s.deadlines_missed), `${share(s.deadlines_missed, s.batches)} of batches`],
      ['Hedges', count(s.hedges), `${count(s.hedges_won)} won; sent after ${latency(s.hedge_delay_ms)}`],
      ['Cache hits', share(s.cache_hits, s.keys.total), `${count(s.cache_hits)} of ${counted(s.keys.total, 'key')}`],
      ['Cached', size(s.cache_bytes), `of at most ${size(s.max_cache_bytes)}`],
      ['Reads in flight', count(s.reads_in_flight), `${count(s.reads_queued)} queued; ${size(s.memory_bytes)} held`],
    ),
    table(['Latency of the last 512', ...numbers('p50', 'p95', 'p99')], [
      ['Whole batches', ...quantiles(s.batch_latency)],
      ['Reads of the store', ...quantiles(s.read_latency)],
    ]),
    table(['Results', ...numbers('OK', 'Stale', 'Missing', 'Timed out', 'Too large', 'Error', 'Invalid key')], [
      ['Keys since the start', ...[s.keys.ok, s.stale, s.keys.missing, s.keys.timeout, s.keys.too_large, s.keys.error, s.keys.invalid].map(count)],
    ]),
    s.channel ? h('p', {}, quiet('Purges from other nodes: '), s.channel.listening ? 'heard' : `not heard; ${s.channel.message}`) : null,
    s.last_error ? h('p', {}, quiet(`Last error, ${age(s.last_error_at, state.server.now)} ago: `), s.last_error) : null,
  );

const settings = `fetch:
  tokens: ["\${FETCH_TOKEN}"]
  stores:
    - {name: articles, url: "s3://bucket/prefix"}`;

/** @type {import('./main.js').Page} */
export const fetchPage = {
  title: 'Fetch',
  about: 'Many objects in one call, answered by the deadline.',
  route: 'fetch',
  draw: (state) => (state.fetch ? [trafficCharts(state.server), ...state.fetch.stores.map((s) => store(s, state))] : [turnOn('Fetch', settings, state.server)]),
};

import { rate, trafficCharts } from './chart.js';
import { h } from './dom.js';
import { age, brief, count, counted, latency, share, sum } from './format.js';
import { tones } from './health.js';
import { firstEventCard } from './sinks.js';
import { badge, card, figures, noted, numbers, quiet, stateBadge, table } from './widgets.js';

/** @import {Mounts, Server, State} from './api.js' */

/** @param {State} state */
function parts({ nodes, server }) {
  const sinks = nodes.flatMap((n) => n.sinks ?? []);
  const waiting = sum(nodes, (n) => Math.max(0, ...(n.sinks ?? []).map((s) => s.backlog_events)));
  const stores = nodes.flatMap((n) => n.fetch?.stores ?? []);
  const documents = Math.max(...nodes.map((n) => sum(n.live?.documents ?? [], (d) => d.pattern?.loaded ?? 1)));
  const copies = nodes.flatMap((n) => n.carve?.routes.map((r) => r.copies) ?? []);
  const compared = sum(copies, (c) => c.matched + c.differed + c.failed);
  const all = [
    ['ingest', 'Events', count(waiting), `on their way to ${counted(new Set(sinks.map((s) => s.name)).size, 'sink')}`],
    ['fetch', 'Fetch', share(sum(stores, (s) => s.cache_hits), sum(stores, (s) => s.keys.total)), 'of keys from the cache'],
    ['live', 'Live', count(sum(nodes, (n) => n.live?.viewers ?? 0)), `watching ${counted(documents, 'document')}`],
    ['carve', 'Carve', share(sum(copies, (c) => c.matched), compared), `of ${counted(compared, 'reply', 'replies')} matched`],
  ];
  const tiles = all.map(([part, title, ...summary]) => {
    const isOn = server.parts.includes(part);
    const [figure, note] = isOn ? summary : ['Off', 'see how to turn it on'];
    const href = isOn && part === 'ingest' ? '#pipeline' : `#${title.toLowerCase()}`;
    return h(`a.card.${isOn ? '' : 'off'}`, { href }, h('span.quiet', {}, title), h('span.reading', {}, figure), h('small', {}, note));
  });
  return h('div.tiles', {}, ...tiles);
}

/** @param {State} state */
function nodesCard(state) {
  const answering = state.nodes.map(({ name, address, node, server, health }) => [
    noted(name, [node?.host, address === '' && 'serves this page'].filter(Boolean).join(', ')),
    stateBadge(state, health.level, health.level === 'ok' ? 'good' : tones[health.level]),
    server.parts.join(', '),
    node?.version ?? '–',
    brief(rate('requests')(server.last_minute)),
    age(server.started, server.now),
  ]);
  const silent = state.missing.map(({ name }) => [name, stateBadge(state, 'no answer', 'bad'), '–', '–', '–', '–']);
  return card('Nodes', [quiet('latency on this page is that of the slowest')], table(['Node', 'Health', 'Parts', 'Version', ...numbers('Requests/s', 'Up')], [...answering, ...silent]));
}

/** @param {Server} server */
function routes(server) {
  const rows = Object.entries(server.routes).map(([name, t]) => [
    name, brief(rate('requests')(t)), count(t.client_errors), count(t.server_errors), latency(t.p50_ms), latency(t.p99_ms),
  ]);
  return card(
    'Routes',
    [quiet('in the last minute')],
    rows.length > 0 ? table(['Route', ...numbers('Requests/s', '4xx', '5xx', 'p50', 'p99')], rows) : h('p.empty', {}, 'No requests have come.'),
  );
}

/**
 * @param {Mounts} mounts
 * @param {string} node
 */
const mounted = ({ patterns, access, pool }, node) =>
  card(
    node ? `Mounted handlers on ${node}` : 'Mounted handlers',
    [badge(access)],
    h('pre', {}, patterns.join('\n')),
    figures(
      ['CPU slots at work', count(pool.busy), `of ${count(pool.slots)}`],
      ['Jobs queued', count(pool.queued), 'now'],
      ['Jobs done', count(pool.jobs.done), `${count(pool.jobs.failed)} failed, ${count(pool.jobs.cancelled)} cancelled`],
      ['Jobs refused', count(pool.jobs.busy + pool.jobs.too_late), 'for lack of room or time'],
    ),
  );

/** @type {import('./main.js').Page} */
export const overview = {
  title: 'Overview',
  about: 'All requests. Figures are for the last minute, and charts go back five.',
  needs: ['ingest', 'sinks', 'fetch', 'live', 'carve', 'mounts'],
  draw: (state) => [
    firstEventCard(state),
    trafficCharts(state.server),
    parts(state),
    state.isFleet && nodesCard(state),
    routes(state.server),
    ...state.nodes.map(({ mounts, name }) => mounts && mounted(mounts, name)),
  ],
};

import { rate, trafficCharts } from './chart.js';
import { h } from './dom.js';
import { brief, count, counted, latency, share, sum } from './format.js';
import { firstEventCard } from './sinks.js';
import { badge, card, figures, numbers, quiet, table } from './widgets.js';

/** @import {Mounts, Server, State} from './api.js' */

/** @param {State} state */
function parts({ sinks, fetch, live, carve }) {
  const copies = carve?.routes.map((r) => r.copies) ?? [];
  const compared = sum(copies, (c) => c.matched + c.differed + c.failed);
  /** @type {[title: string, summary: [figure: string, note: string] | undefined][]} */
  const all = [
    ['Events', sinks && [count(Math.max(...sinks.map((s) => s.backlog_events))), `on their way to ${counted(sinks.length, 'sink')}`]],
    ['Fetch', fetch && [share(sum(fetch.stores, (s) => s.cache_hits), sum(fetch.stores, (s) => s.keys.total)), 'of keys from the cache']],
    ['Live', live && [count(live.viewers), `watching ${counted(sum(live.documents, (d) => d.pattern?.loaded ?? 1), 'document')}`]],
    ['Carve', carve && [share(sum(copies, (c) => c.matched), compared), `of ${counted(compared, 'reply', 'replies')} matched`]],
  ];
  const tiles = all.map(([title, summary]) => {
    const [figure, note] = summary ?? ['Off', 'see how to turn it on'];
    return h('a.card', { href: `#${title.toLowerCase()}` }, h('span.quiet', {}, title), h('span.reading', {}, figure), h('small', {}, note));
  });
  return h('div.tiles', {}, ...tiles);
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

/** @param {Mounts} mounts */
const mounted = ({ patterns, access, pool }) =>
  card(
    'Mounted handlers',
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
  about: 'All requests to this node. Figures are for the last minute, and charts go back five.',
  draw: (state) => [firstEventCard(state), trafficCharts(state.server), parts(state), routes(state.server), state.mounts && mounted(state.mounts)],
};

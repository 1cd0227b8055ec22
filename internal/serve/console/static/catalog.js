import { addressOf, allOr, choice, field, filterForm, parameters } from './address.js';
import { loadCatalog } from './api.js';
import { largeChart, lastDates, smallChart, totalOver } from './days.js';
import { h } from './dom.js';
import { changesCard, examples, pageOfEvent, planCard, titleOf, violationsOf, violationsTable } from './drift.js';
import { age, count, counted, day, share, sum } from './format.js';
import { Loader } from './loader.js';
import { firstEventCard, ingestIsOff } from './sinks.js';
import { badge, card, figures, firstRows, named, numbers, quiet } from './widgets.js';

/** @import {Catalog, CatalogEvent, Property, State} from './api.js' */

/** Each answer copies every node's catalog, so it is asked for less often than the rest. @type {Loader<Catalog>} */
const loader = new Loader(10_000);

/** @type {[value: string, text: string][]} */
const periods = [['', 'Last 30 days'], ['7', 'Last 7 days'], ['90', 'Last 90 days']];
/** @type {[hours: string, text: string][]} */
const changePeriods = [['', 'In the last day'], ['1', 'In the last hour'], ['168', 'In the last week']];

/**
 * The option that the address has, or else the first.
 * @param {string} name
 * @param {[string, string][]} options
 */
const chosen = (name, options) => options.find(([value]) => value === parameters().get(name)) ?? options[0];

/** @param {State} state */
const datesOf = ({ server }) => lastDates(server.now, Number(chosen('days', periods)[0] || 30));

/** The event whose own page is on show, if any. */
function openEvent() {
  const now = parameters();
  const type = now.get('type');
  return type ? { source: now.get('source') ?? '', type, name: now.get('name') ?? '' } : undefined;
}

/** @param {State} state */
function load({ server, nodes }) {
  if (!server.parts.includes('ingest')) return;
  const hours = Number(chosen('hours', changePeriods)[0] || 24);
  const since = new Date(Date.parse(server.now) - hours * 3_600_000).toISOString();
  const hasEvents = nodes.some((n) => n.ingest?.stored_events);
  loader.load(JSON.stringify([openEvent(), hours, hasEvents]), () => loadCatalog({ ...openEvent(), changes_since: since }));
}

/** @param {(string | undefined)[]} texts */
function isFound(...texts) {
  const wanted = parameters().get('find')?.trim().toLowerCase() ?? '';
  return texts.some((text) => text?.toLowerCase().includes(wanted));
}

/**
 * @param {string} source
 * @param {CatalogEvent[]} events
 * @param {State} state
 */
function sourceCard(source, events, state) {
  const dates = datesOf(state);
  const counts = events.map((e) => ({ ...e, count: totalOver(e.days, dates) })).filter((e) => e.count > 0).sort((a, b) => b.count - a.count);
  const rows = firstRows(['Event', 'Type', ['By day', 'wide'], ...numbers('Events', 'Last seen', '')], counts, 100, (e) => [
    named(titleOf(e), e.other ? undefined : pageOfEvent(e)),
    badge(e.type, e.type === 'track' ? 'cool' : ''),
    smallChart(e.days, dates),
    count(e.count),
    `${age(e.last_seen, state.server.now)} ago`,
    examples({ source, type: e.type, name: e.name }, titleOf(e)),
  ]);
  const summary = `${counted(sum(counts, (e) => e.count), 'event')} under ${counted(counts.length, 'name')}`;
  return counts.length > 0 && card(`Source ${source}`, [quiet(summary)], h('div.stack.names', {}, ...rows));
}

/**
 * @param {Catalog} all
 * @param {State} state
 */
function allEvents({ events, changes }, state) {
  const source = parameters().get('source');
  const isWanted = (/** @type {{source: string}} */ one) => (source ?? one.source) === one.source;
  const found = events.filter((e) => isWanted(e) && isFound(titleOf(e)));
  const cards = [...new Set(found.map((e) => e.source))].map((name) => sourceCard(name, found.filter((e) => e.source === name), state)).filter(Boolean);
  return [
    changesCard(changes.filter((c) => isWanted(c) && isFound(titleOf(c), c.path)), chosen('hours', changePeriods)[1].toLowerCase(), state.server.now),
    ...(cards.length > 0 ? cards : [card('Events', [], h('p.empty', {}, events.length > 0 ? 'No event of this period matches.' : 'No event has been stored yet.'))]),
    planCard(state, source, violationsOf(state).filter((v) => isWanted(v) && isFound(v.event, v.field)), events),
  ];
}

/**
 * @param {CatalogEvent} event
 * @param {Property} property
 * @param {string} now
 */
function propertyRow({ source, type, name, read }, { path, types, first_seen: first, last_seen: last }, now) {
  const byCount = Object.entries(types).sort(([, a], [, b]) => b - a);
  const values = sum(byCount, ([, n]) => n);
  const isMixed = byCount.filter(([one]) => one !== 'null').length > 1;
  const badges = byCount.map(([one, n], i) => {
    const label = badge(byCount.length > 1 ? `${one} ${share(n, values)}` : one, isMixed && i > 0 && one !== 'null' ? 'warn' : '');
    return byCount.length > 1 ? h('a', { href: addressOf('events', { source, type, name, property: path, property_type: one }) }, label) : label;
  });
  // One event may have many items of an array, and many keys that stand as *.
  const presence = path.includes('*') ? counted(values, 'value') : share(Math.min(values, read), read);
  return [h('code', {}, named(path)), h('span.types', {}, ...badges), presence, day(first), `${age(last, now)} ago`, examples({ source, type, name, property: path }, path)];
}

/**
 * @param {CatalogEvent} event
 * @param {Catalog} all
 * @param {State} state
 */
function oneEvent(event, { events, changes }, state) {
  const { source, type, name, days } = event;
  const { now } = state.server;
  const dates = datesOf(state);
  const properties = event.properties.filter((p) => isFound(p.path));
  const own = changes.filter((c) => c.source === source && c.type === type && c.name === name);
  const violations = violationsOf(state).filter((v) => v.source === source && v.event === titleOf(event));
  const rows = firstRows(['Property', ['Types', 'wide'], ...numbers('Present', 'First seen', 'Last seen', '')], properties, 200, (p) => propertyRow(event, p, now));
  return [
    h(
      'section.card',
      { 'data-key': 'event' },
      h('div.heading', {}, h('h2', {}, named(titleOf(event))), badge(type, type === 'track' ? 'cool' : ''), quiet(`from ${source}`), examples({ source, type, name }, titleOf(event))),
      figures(
        ['Events', count(totalOver(days, dates)), `in ${dates.length} days`],
        ['Today', count(totalOver(days, dates.slice(-1))), 'since midnight in UTC'],
        ['First seen', day(event.first_seen), `${age(event.first_seen, now)} ago`],
        ['Last seen', `${age(event.last_seen, now)} ago`, day(event.last_seen)],
      ),
      largeChart(days, dates),
    ),
    card(
      'Properties',
      [quiet(event.sampled ? `read from ${count(event.read)} of ${counted(event.count, 'event')}` : `of ${counted(event.count, 'event')}`)],
      ...(properties.length > 0 ? rows : [h('p.empty', {}, event.properties.length > 0 ? 'No property matches.' : 'It has had no properties or traits.')]),
    ),
    own.length > 0 && changesCard(own, chosen('hours', changePeriods)[1].toLowerCase(), now),
    violations.length > 0 && card('Violations of the plan', [quiet('since the start')], ...violationsTable(violations, events)),
  ];
}

/**
 * What the page's own list of missing nodes does not tell.
 * @param {State} state
 */
function gaps({ missing }) {
  const unheard = loader.value?.nodes.filter((n) => n.error && !missing.some((m) => m.name === n.name)) ?? [];
  return [
    loader.error && h('p.empty', {}, `The catalog cannot be read${loader.value ? ', so this is out of date' : ''}: ${loader.error.message}`),
    ...unheard.map(({ name, error }) => h('p.empty', {}, `These counts leave out ${name}, which did not give its catalog: ${error?.message}`)),
  ];
}

/** @param {State} state */
function content(state) {
  const all = loader.value;
  const wanted = openEvent();
  if (!all) return [!loader.error && h('p.empty', {}, 'Reading the catalog…')];
  if (!wanted) return allEvents(all, state);
  const event = all.events.find((e) => !e.other && e.source === wanted.source && e.type === wanted.type && e.name === wanted.name);
  return event ? oneEvent(event, all, state) : [h('p.empty', {}, 'The catalog has had no such event in 90 days.')];
}

/** @type {import('./main.js').Page} */
export const catalog = {
  title: 'Catalog',
  about: 'Which events exist, what they carry, and what has changed.',
  part: 'ingest',
  needs: ['ingest', 'pipeline'],
  load,
  draw(state) {
    if (!state.server.parts.includes('ingest')) return [ingestIsOff(state)];
    const isOne = openEvent() !== undefined;
    const sources = new Set([...state.nodes.flatMap((n) => n.ingest?.sources ?? []), ...(loader.value?.events.map((e) => e.source) ?? [])]);
    return [
      firstEventCard(state),
      isOne && h('p', { 'data-key': 'back' }, h('a', { href: '#catalog' }, '← All events')),
      filterForm(
        field('Find', 'find', isOne ? 'A property' : 'A name'),
        !isOne && choice('Source', 'source', allOr([...sources])),
        choice('Counts', 'days', periods),
        choice('Changes', 'hours', changePeriods),
      ),
      ...gaps(state),
      ...content(state),
    ];
  },
};

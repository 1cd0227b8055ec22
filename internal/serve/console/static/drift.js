// How events depart from what they were, and from their plan.

import { addressOf } from './address.js';
import { h } from './dom.js';
import { age, count, counted, sum } from './format.js';
import { badge, card, firstRows, named, noted, numbers, quiet, spelled } from './widgets.js';

/** @import {CatalogEvent, Change, EventName, State, Violation} from './api.js' */
/** @import {Tone} from './widgets.js' */

/** @param {EventName & {other?: boolean}} event */
export const titleOf = ({ name, type, other }) => (other ? '(other names)' : name || type);

/** @param {EventName} event */
export const pageOfEvent = ({ source, type, name }) => addressOf('catalog', { source, type, name });

/**
 * @param {Record<string, string | undefined>} filter
 * @param {string} of says what they are, for someone who hears the link alone
 */
export const examples = (filter, of) => h('a.examples', { href: addressOf('events', filter), 'aria-label': `Examples of ${of}` }, 'Examples');

/** @type {Record<Change['change'], {label: string, tone: Tone, detail: (c: Change) => string}>} */
const kinds = {
  type: { label: 'new type', tone: 'warn', detail: (c) => `${c.from} → ${c.to}` },
  stopped: { label: 'stopped', tone: 'bad', detail: () => '' },
  similar: { label: 'respelled', tone: 'accent', detail: (c) => `like “${spelled(c.like ?? '')}”` },
  new: { label: 'new', tone: 'cool', detail: () => '' },
};

/**
 * @param {Change[]} changes
 * @param {string} period
 * @param {string} now
 */
export function changesCard(changes, period, now) {
  const about = (/** @type {Change} */ c) => JSON.stringify([c.source, c.type, c.name, c.path]);
  const respelled = new Set(changes.filter((c) => c.change === 'similar').map(about));
  const order = Object.keys(kinds);
  const shown = changes.filter((c) => c.change !== 'new' || !respelled.has(about(c))).sort((a, b) => order.indexOf(a.change) - order.indexOf(b.change));
  const content = firstRows(['Event', 'Change', ['Detail', 'wide'], ...numbers('When', '')], shown, 15, (c) => {
    const { source, type, name, path } = c;
    const { label, tone, detail } = kinds[c.change];
    return [
      noted(named(titleOf(c), pageOfEvent(c)), source),
      badge(label, tone),
      h('span.name', {}, path && h('code', {}, `${spelled(path)} `), detail(c)),
      `${age(c.at, now)} ago`,
      examples({ source, type, name, property: path, property_type: c.to }, titleOf(c)),
    ];
  });
  return card('What changed', [quiet(period)], ...(shown.length > 0 ? content : [h('p.empty', {}, 'No event or property is new, has stopped or has another type.')]));
}

/**
 * The violations of all nodes, the most frequent first.
 * @param {State} state
 */
export function violationsOf({ nodes }) {
  /** @type {Map<string, Violation>} */
  const all = new Map();
  for (const v of nodes.flatMap((n) => n.pipeline?.violations ?? [])) {
    const key = JSON.stringify([v.source, v.event, v.field, v.type]);
    all.set(key, { ...v, count: v.count + (all.get(key)?.count ?? 0) });
  }
  return [...all.values()].sort((a, b) => b.count - a.count);
}

/**
 * @param {Violation[]} violations
 * @param {CatalogEvent[]} events
 */
export const violationsTable = (violations, events) =>
  firstRows(['Event', 'Violation', ['Field', 'wide'], ...numbers('Events', '')], violations, 25, (v) => {
    // Beyond their limit, violations are counted together under "(other)".
    const known = events.find((e) => e.source === v.source && titleOf(e) === v.event);
    const hasField = v.type !== 'Unplanned Event' && v.field !== '(other)';
    const which = known ? { type: known.type, name: known.name } : { name: v.event === '(other)' ? undefined : v.event };
    return [
      noted(named(v.event, known && pageOfEvent(known)), v.source),
      badge(v.type.toLowerCase(), v.type.startsWith('Unplanned') ? '' : 'warn'),
      hasField && h('code', {}, named(v.field)),
      count(v.count),
      examples({ source: v.source, ...which, violation: hasField ? v.field : undefined }, `this violation in ${v.event}`),
    ];
  });

/**
 * @param {State} state
 * @param {string | null} source the only one that is wanted
 * @param {Violation[]} violations
 * @param {CatalogEvent[]} events
 */
export function planCard({ nodes }, source, violations, events) {
  const pipelines = nodes.flatMap((n) => n.pipeline ?? []);
  const sources = pipelines.flatMap((p) => p.sources).filter((s) => (source ?? s.name) === s.name);
  const blocked = [...new Set(sources.map((s) => s.name))].flatMap((name) => {
    const total = sum(sources, (s) => (s.name === name ? (s.events.blocked ?? 0) : 0));
    const link = examples({ source: name, blocked: 'true' }, `blocked events from ${name}`);
    return total > 0 ? [h('p.actions', {}, badge('blocked', 'warn'), `${counted(total, 'event')} from ${name}, kept from the usual sinks`, link)] : [];
  });
  const hasPlan = pipelines.some((p) => p.steps.some((s) => s.action === 'plan' && (source ?? s.source) === s.source));
  const none = hasPlan ? ['No violation has been counted.'] : ['There is no plan. ', h('code', {}, 'hotpath plan init'), ' writes one from this catalog.'];
  return card('Tracking plan', [quiet('since the start')], ...(violations.length > 0 ? violationsTable(violations, events) : [h('p.empty', {}, ...none)]), ...blocked);
}

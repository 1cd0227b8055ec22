// Shows what the nodes have found to be wrong, and which of them did not answer.

import { h } from './dom.js';
import { clock, secondsBetween } from './format.js';

/** @import {Finding, Health, State} from './api.js' */
/** @import {Tone} from './widgets.js' */
/** @typedef {{tone: Tone, text: string}} Line */

/** @type {Record<Finding['level'], Tone>} */
export const tones = { failing: 'bad', warning: 'warn', note: 'cool' };

/** @param {Finding} finding */
export function pageOf({ part, check }) {
  if (part !== 'ingest') return ['server', 'mounts'].includes(part) ? 'overview' : part;
  if (/^(Catalog|Property|Plan)/.test(check)) return 'catalog';
  return /^(EventsRejected|EventsRefused|RateLimited|Erasures|SpoolRefusing)$|Key/.test(check) ? 'events' : 'pipeline';
}

/**
 * The worst problem of a store or a route, if it has one.
 * @param {State} state
 * @param {string} checkPattern
 * @param {string} subject
 */
export const problemOf = ({ health }, checkPattern, subject) =>
  health.findings.find((f) => f.level !== 'note' && f.subject === subject && new RegExp(checkPattern).test(f.check));

/** When each node was first seen to have started. @type {Map<string, string>} */
const firstStarts = new Map();
const restartNewsSeconds = 300;

/** @param {State} state */
export function noteStarts({ nodes }) {
  for (const { address, server } of nodes) if (!firstStarts.has(address)) firstStarts.set(address, server.started);
}

/**
 * Every page tells of a restart that happened under it, since its counts have begun again.
 * @param {State} state
 * @returns {Line[]}
 */
const restarts = ({ nodes, isFleet }) =>
  nodes
    .filter(({ address, server }) => firstStarts.get(address) !== server.started && secondsBetween(server.started, server.now) < restartNewsSeconds)
    .map(({ name, server }) => ({ tone: 'cool', text: `${isFleet ? name : 'Hotpath'} restarted at ${clock(server.started)}, while this page was open.` }));

/**
 * @param {State} state
 * @returns {Line[]}
 */
const gaps = ({ missing, isWaiting }) =>
  isWaiting
    ? [{ tone: 'cool', text: 'The other nodes have not answered yet, so this page has only this one.' }]
    : missing.map(({ name, why }) => ({ tone: 'bad', text: `${name} did not answer, so this page leaves it out: ${why}` }));

/**
 * @param {Health} health which has no problem
 * @returns {Line}
 */
function verdict({ findings }) {
  if (findings.some((f) => f.check === 'SinkBehind')) return { tone: 'cool', text: 'No problem so far, but a sink is behind.' };
  const isAllTried = !findings.some((f) => f.check.endsWith('Untried'));
  return isAllTried ? { tone: 'good', text: 'Everything is healthy.' } : { tone: 'cool', text: 'No problem so far, but not everything has been tried.' };
}

/** @param {string} text which has its commands in backticks */
const withCode = (text) => text.split(/`((?:hotpath |ingest:)[^`]*)`/).map((part, i) => (i % 2 === 0 ? part : h('code', {}, part)));

/**
 * Overview has every finding, and another page its own.
 * @param {State} state
 * @param {string} page
 */
export function healthList(state, page) {
  const { health, isStale } = state;
  const unheard = gaps(state);
  const findings = health.findings.filter((f) => page === 'overview' || pageOf(f) === page).map((f) => ({ tone: tones[f.level], text: f.message }));
  const lines = [...unheard, ...findings, ...restarts(state)];
  if (page === 'overview' && health.level === 'ok' && !isStale && unheard.length === 0) lines.unshift(verdict(health));
  const items = lines.map(({ tone, text }) => h(`li.${tone}`, {}, h('span.dot'), h('span', {}, ...withCode(text))));
  return items.length > 0 && h('ul.health', { 'aria-label': 'Health' }, ...items);
}

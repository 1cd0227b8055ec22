// Shows what the server has found to be wrong. Nothing is judged here.

import { h } from './dom.js';

/** @import {Finding, Health, State} from './api.js' */
/** @import {Tone} from './widgets.js' */

/** @type {Record<Finding['level'], Tone>} */
export const tones = { failing: 'bad', warning: 'warn', note: 'cool' };

/** @type {Record<string, string>} */
const pageOfPart = { server: 'overview', mounts: 'overview', ingest: 'events' };

/** @param {Finding} finding */
export const pageOf = ({ part }) => pageOfPart[part] ?? part;

/**
 * The worst problem of a store or a route, if it has one.
 * @param {State} state
 * @param {string} checkPattern
 * @param {string} subject
 */
export const problemOf = ({ health }, checkPattern, subject) =>
  health.findings.find((f) => f.level !== 'note' && f.subject === subject && new RegExp(checkPattern).test(f.check));

/**
 * @param {Health} health which has no problem
 * @returns {{tone: Tone, text: string}}
 */
function verdict({ findings }) {
  const isAllTried = !findings.some((f) => f.check.endsWith('Untried'));
  return isAllTried ? { tone: 'good', text: 'Everything is healthy.' } : { tone: 'cool', text: 'No problem so far, but not everything has been tried.' };
}

/**
 * Overview has every finding, and another page its own.
 * @param {State} state
 * @param {string} page
 */
export function healthList({ health, isStale }, page) {
  const lines = health.findings.filter((f) => page === 'overview' || pageOf(f) === page).map((f) => ({ tone: tones[f.level], text: f.message }));
  if (page === 'overview' && health.level === 'ok' && !isStale) lines.unshift(verdict(health));
  const items = lines.map(({ tone, text }) => h(`li.${tone}`, {}, h('span.dot'), h('span', {}, text)));
  return items.length > 0 && h('ul.health', { 'aria-label': 'Health' }, ...items);
}

import { h } from './dom.js';
import { age, brief, count, duration, size } from './format.js';
import { card, figures, quiet, stateBadge, table, turnOn } from './widgets.js';

/** @import {Live, LiveDocument, State} from './api.js' */

/**
 * @param {LiveDocument} d
 * @param {State} state
 */
function documentBadge({ current, problem, pattern, withdrawn, troubled }, state) {
  const hasFailing = troubled.some((trouble) => trouble.state === 'no_version');
  if (withdrawn && !pattern) return stateBadge(state, 'withdrawn', 'warn');
  if (current && hasFailing) return stateBadge(state, 'some failing', 'bad');
  if (current) return problem ? stateBadge(state, 'stale', 'warn') : stateBadge(state, 'current', 'good');
  return pattern && !problem && !hasFailing ? stateBadge(state, 'none loaded', 'cool') : stateBadge(state, 'no version', 'bad');
}

/** @type {Record<string, string>} */
const whatViewersGet = { stale: 'a stale version', withdrawn: '404: withdrawn', no_version: '503: no version' };

/**
 * @param {LiveDocument} d
 * @param {string} now
 */
function troubleList({ troubled, troubled_count: total }, now) {
  if (total === 0) return [];
  const rows = troubled.map(({ document, state, since, message }) => [document, whatViewersGet[state], age(since, now), message]);
  return [
    table(['Document', 'Viewers get', 'For', ['Cause', 'wide']], rows),
    total > troubled.length ? h('p.quiet', {}, `These are the first ${count(troubled.length)} of ${count(total)}.`) : null,
  ];
}

/**
 * @param {LiveDocument} d
 * @param {Live} all
 * @param {State} state
 */
function documentCard(d, all, state) {
  const { now } = state.server;
  const { name, source, every_seconds: every, viewers, current, pattern } = d;
  /** @type {[string, string, string]} */
  const versionOrCount = pattern
    ? ['Loaded', count(pattern.loaded), `documents, of which ${count(pattern.stale)} stale; ${count(d.withdrawn)} withdrawn`]
    : ['Version', current ? (current.version ?? current.id.slice(0, 8)) : '–', current?.version ? 'from version_field' : 'a hash of its content'];
  return card(
    name,
    [documentBadge(d, state), quiet(d.private ? `${source}, private` : source)],
    figures(
      ['Viewers', count(viewers), pattern ? 'once for each document watched' : `of ${count(all.viewers)} on this node`],
      ['Age', current ? duration(current.age_seconds) : '–', 'since it last changed'],
      ['Last good read', current ? `${age(current.confirmed_at, now)} ago` : '–', `tried every ${every < 120 ? `${brief(every)} s` : duration(every)}`],
      versionOrCount,
      ['Size', current ? size(current.bytes) : '–', pattern ? 'of the latest to change' : 'before compression'],
    ),
    ...troubleList(d, now),
  );
}

const settings = `live:
  documents:
    - {name: results, url: "file:///srv/results.json"}`;

/** @type {import('./main.js').Page} */
export const live = {
  title: 'Live',
  about: 'Documents that are read once, however many watch.',
  draw(state) {
    const { live, server } = state;
    return live?.documents.map((d) => documentCard(d, live, state)) ?? [turnOn('Live', settings, server)];
  },
};

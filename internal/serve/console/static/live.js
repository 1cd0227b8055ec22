import { age, brief, count, duration, size } from './format.js';
import { badge, card, figures, quiet, turnOn } from './widgets.js';

/** @import {Live, LiveDocument} from './api.js' */

/** @param {LiveDocument} d */
function stateBadge({ current, problem, pattern }) {
  if (current) return problem ? badge('stale', 'warn') : badge('current', 'good');
  return pattern && !problem ? badge('none loaded', 'cool') : badge('no version', 'bad');
}

/**
 * @param {LiveDocument} d
 * @param {Live} all
 * @param {string} now
 */
function documentCard(d, all, now) {
  const { name, source, every_seconds: every, viewers, current, pattern } = d;
  /** @type {[string, string, string]} */
  const versionOrCount = pattern
    ? ['Loaded', count(pattern.loaded), `documents, of which ${count(pattern.stale)} stale`]
    : ['Version', current ? (current.version ?? current.id.slice(0, 8)) : '–', current?.version ? 'from version_field' : 'a hash of its content'];
  return card(
    name,
    [stateBadge(d), quiet(d.private ? `${source}, private` : source)],
    figures(
      ['Viewers', count(viewers), pattern ? 'once for each document watched' : `of ${count(all.viewers)} on this node`],
      ['Age', current ? duration(current.age_seconds) : '–', 'since it last changed'],
      ['Last good read', current ? `${age(current.confirmed_at, now)} ago` : '–', `tried every ${every < 120 ? `${brief(every)} s` : duration(every)}`],
      versionOrCount,
      ['Size', current ? size(current.bytes) : '–', pattern ? 'of the latest to change' : 'before compression'],
    ),
  );
}

const settings = `live:
  documents:
    - {name: results, url: "file:///srv/results.json"}`;

/** @type {import('./main.js').Page} */
export const live = {
  title: 'Live',
  about: 'Documents that are read once, however many watch.',
  draw: ({ live, server }) => live?.documents.map((d) => documentCard(d, live, server.now)) ?? [turnOn('Live', settings, server)],
};

import { age, brief, count, duration, size } from './format.js';
import { badge, card, figures, quiet, turnOn } from './widgets.js';

/** @import {Live, LiveDocument} from './api.js' */

/**
 * @param {LiveDocument} d
 * @param {Live} all
 * @param {string} now
 */
function documentCard({ name, source, every_seconds: every, viewers, current, problem }, all, now) {
  const state = current ? (problem ? badge('stale', 'warn') : badge('current', 'good')) : badge('no version', 'bad');
  return card(
    name,
    [state, quiet(source)],
    figures(
      ['Viewers', count(viewers), `of ${count(all.viewers)} on this node`],
      ['Age', current ? duration(current.age_seconds) : '–', 'since it last changed'],
      ['Last good read', current ? `${age(current.confirmed_at, now)} ago` : '–', `tried every ${every < 120 ? `${brief(every)} s` : duration(every)}`],
      ['Version', current ? (current.version ?? current.id.slice(0, 8)) : '–', current?.version ? 'from version_field' : 'a hash of its content'],
      ['Size', current ? size(current.bytes) : '–', 'before compression'],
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

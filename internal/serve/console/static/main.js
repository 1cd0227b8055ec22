// Polls the server and draws the page that the address names, such as #events?type=track.

import { load } from './api.js';
import { carve } from './carve.js';
import { find, h, update } from './dom.js';
import { events } from './events.js';
import { fetchPage } from './fetch.js';
import { age } from './format.js';
import { findProblems, healthList } from './health.js';
import { live } from './live.js';
import { overview } from './overview.js';

/** @import {State} from './api.js' */
/** @import {Child} from './dom.js' */
/**
 * @typedef {object} Page
 * @property {string} title
 * @property {string} about
 * @property {string} [route] whose traffic it charts, if not all
 * @property {() => URLSearchParams} [filter] for the events that it shows
 * @property {(state: State) => Child[]} draw
 */

const pollMS = 2000;

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({ overview, events, fetch: fetchPage, live, carve }));

function current() {
  const name = location.hash.slice(1).split('?')[0];
  return pages.has(name) ? name : 'overview';
}

/** @param {{page: string, tone: string}[]} problems */
function drawNavigation(problems) {
  const links = [...pages].map(([name, { title }]) => {
    const worst = problems.find((p) => p.page === name);
    const dot = worst && h(`span.dot.${worst.tone}`, { role: 'img', 'aria-label': 'needs attention' });
    return h('a', { href: `#${name}`, 'aria-current': name === current() && 'page' }, title, dot);
  });
  update(find('nav'), ...links);
}

/**
 * @param {string} name
 * @param {Page} page
 * @param {State | undefined} state the page's last answer, if it has had one
 * @param {Error} [error] why that is out of date
 */
function draw(name, page, state, error) {
  const heading = h('hgroup', {}, h('h1', {}, page.title), h('p.quiet', {}, page.about));
  document.title = `${page.title} · Hotpath`;
  update(find('#connection'), error && `Hotpath is not answering (${error.message}). What you see is out of date; trying again.`);
  update(find('#uptime'), state && !error && `Up ${age(state.server.started, state.server.now)}`);
  if (!state) {
    update(find('main'), heading, h('p.empty', {}, 'This page fills in once Hotpath answers.'));
    return;
  }
  const problems = findProblems(state);
  const shown = problems.filter((p) => name === 'overview' || p.page === name);
  const allWell = name === 'overview' && problems.length === 0 && !error;
  drawNavigation(problems);
  update(find('main'), heading, healthList(allWell ? [{ tone: 'good', text: 'Everything is healthy.' }] : shown), ...page.draw(state));
}

let timer = 0;
let latest = 0;
/** The last answer for the page on show. @type {State | undefined} */
let known;
/** Draws the page again from its last answer, which works while the server is away too. @type {(() => void) | undefined} */
let redraw;

// A tab that nobody can see asks the server nothing.
async function poll() {
  const turn = ++latest;
  window.clearTimeout(timer);
  if (document.hidden) return;
  const name = current();
  const page = /** @type {Page} */ (pages.get(name));
  const state = await load(page.route ?? '', page.filter?.()).catch((/** @type {Error} */ error) => error);
  if (turn !== latest) return;
  timer = window.setTimeout(poll, pollMS);
  const error = state instanceof Error ? state : undefined;
  if (!(state instanceof Error)) known = state;
  redraw = () => draw(name, page, known, error);
  redraw();
}

window.addEventListener('hashchange', () => {
  redraw = known = undefined;
  update(find('main'));
  drawNavigation([]);
  poll();
});
window.addEventListener('refresh', () => {
  redraw?.();
  poll();
});
document.addEventListener('visibilitychange', poll);
drawNavigation([]);
poll();

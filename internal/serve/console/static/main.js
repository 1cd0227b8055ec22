// Polls the server and draws the page that the address names, such as #events?type=track.

import { load, SignedOut } from './api.js';
import { carve } from './carve.js';
import { find, h, update } from './dom.js';
import { events } from './events.js';
import { fetchPage } from './fetch.js';
import { age } from './format.js';
import { healthList, pageOf, tones } from './health.js';
import { live } from './live.js';
import { overview } from './overview.js';

/** @import {State} from './api.js' */
/** @import {Child} from './dom.js' */
/**
 * @typedef {object} Page
 * @property {string} title
 * @property {string} about
 * @property {string} [route] whose traffic it charts, if not all
 * @property {(state: State) => Promise<void>} [load] fetches what only this page shows
 * @property {(state: State) => Child[]} draw
 */

const pollMS = 2000;
/** After this long without an answer, the page stops vouching for what it shows. */
const hungMS = 3000;

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({ overview, events, fetch: fetchPage, live, carve }));

function current() {
  const name = location.hash.slice(1).split('?')[0];
  return pages.has(name) ? name : 'overview';
}

/** The last answer for the page on show. @type {State | undefined} */
let known;
/** Why that answer is out of date. @type {Error | undefined} */
let trouble;
let timer = 0;
let latest = 0;

function drawNavigation() {
  const problems = known?.health.findings.filter((f) => f.level !== 'note') ?? [];
  const links = [...pages].map(([name, { title }]) => {
    const worst = problems.find((f) => pageOf(f) === name);
    const dot = worst && h(`span.dot.${tones[worst.level]}`, { role: 'img', 'aria-label': 'needs attention' });
    return h('a', { href: `#${name}`, 'aria-current': name === current() && 'page' }, title, dot);
  });
  update(find('nav'), ...links);
}

function connectionNotice() {
  if (trouble instanceof SignedOut) {
    return ['The admin token has changed, so what you see is out of date. ', h('button', { type: 'button', click: () => location.reload() }, 'Sign in again')];
  }
  return [trouble && `Hotpath is not answering (${trouble.message}). What you see is out of date; trying again.`];
}

function draw() {
  const name = current();
  const page = /** @type {Page} */ (pages.get(name));
  const heading = h('hgroup', {}, h('h1', {}, page.title), h('p.quiet', {}, page.about));
  document.title = `${page.title} · Hotpath`;
  drawNavigation();
  update(find('#connection'), ...connectionNotice());
  update(find('#uptime'), known && !trouble && `Up ${age(known.server.started, known.server.now)}`);
  if (!known) {
    update(find('main'), heading, h('p.empty', {}, 'This page fills in once Hotpath answers.'));
    return;
  }
  const state = { ...known, isStale: trouble !== undefined };
  update(find('main'), heading, healthList(state, name), ...page.draw(state));
}

// A tab that nobody can see asks the server nothing.
async function poll() {
  const turn = ++latest;
  window.clearTimeout(timer);
  if (document.hidden) return;
  const page = /** @type {Page} */ (pages.get(current()));
  const watchdog = window.setTimeout(() => {
    if (turn !== latest || trouble) return;
    trouble = new Error(`no reply for ${hungMS / 1000} s`);
    draw();
  }, hungMS);
  try {
    const state = await load(page.route ?? '');
    await page.load?.(state);
    if (turn !== latest) return;
    known = state;
    trouble = undefined;
  } catch (error) {
    if (turn !== latest) return;
    trouble = /** @type {Error} */ (error);
  } finally {
    window.clearTimeout(watchdog);
  }
  timer = window.setTimeout(poll, pollMS);
  draw();
}

function refresh() {
  draw();
  poll();
}

window.addEventListener('hashchange', () => {
  known = undefined;
  refresh();
});
window.addEventListener('refresh', refresh);
window.addEventListener('redraw', draw);
document.addEventListener('visibilitychange', poll);
refresh();

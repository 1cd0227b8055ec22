// Polls the server and draws the page that the address names.

import { leaveSecretAddress, pageName } from './address.js';
import { SignedOut } from './api.js';
import { carve } from './carve.js';
import { catalog } from './catalog.js';
import { find, h, update } from './dom.js';
import { events } from './events.js';
import { fetchPage } from './fetch.js';
import { age, counted } from './format.js';
import { healthList, noteStarts, pageOf, tones } from './health.js';
import { live } from './live.js';
import { loadState } from './nodes.js';
import { overview } from './overview.js';
import { perNode } from './pernode.js';
import { pipeline } from './pipeline.js';

/** @import {State} from './api.js' */
/** @import {Child} from './dom.js' */
/**
 * @typedef {object} Page
 * @property {string} title
 * @property {string} about
 * @property {string} [part] without which it has no tab
 * @property {string[]} [needs] the routes under /api/ whose answers it shows
 * @property {string} [route] whose traffic it charts, if not all
 * @property {(state: State) => void} [load] starts to fetch what only this page shows, and has it drawn
 * @property {(state: State) => Child[]} draw
 */

const pollMS = 2000;
/** After this long without an answer, the page stops vouching for what it shows. */
const hungMS = 3000;
const tickMS = 500;

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({
  overview, events, catalog, pipeline, fetch: perNode('fetch', fetchPage), live: perNode('live', live), carve: perNode('carve', carve),
}));

const current = () => (pages.has(pageName()) ? pageName() : 'overview');

/** Gives the last answers for the page on show. @type {(() => State) | undefined} */
let known;
/** Why they are out of date. @type {Error | undefined} */
let trouble;
/** The parts that run, which outlast a change of page. @type {string[]} */
let parts = [];
let timer = 0;
let latest = 0;

/** @param {State} [state] */
function drawNavigation(state) {
  if (state) parts = state.isWaiting ? [...new Set([...parts, ...state.server.parts])] : state.server.parts;
  const problems = state?.health.findings.filter((f) => f.level !== 'note') ?? [];
  const tabs = [...pages].filter(([, { part }]) => !part || parts.includes(part));
  const links = tabs.map(([name, { title }]) => {
    const worst = problems.find((f) => pageOf(f) === name);
    const dot = worst && h(`span.dot.${tones[worst.level]}`, { role: 'img', 'aria-label': 'needs attention' });
    return h('a', { href: `#${name}`, 'data-key': name, 'aria-current': name === current() && 'page' }, title, dot);
  });
  update(find('nav'), ...links);
}

function connectionNotice() {
  if (trouble instanceof SignedOut) {
    return ['The admin token has changed, so what you see is out of date. ', h('button', { type: 'button', click: () => location.reload() }, 'Sign in again')];
  }
  return [trouble && `Hotpath is not answering (${trouble.message}). What you see is out of date; trying again.`];
}

/** @param {State} state */
function coverage({ isFleet, isWaiting, nodes, missing, server }) {
  if (!isFleet) return `Up ${age(server.started, server.now)}`;
  if (isWaiting) return 'Asking the nodes…';
  return missing.length > 0 ? `${nodes.length} of ${nodes.length + missing.length} nodes` : counted(nodes.length, 'node');
}

function draw() {
  const name = current();
  const page = /** @type {Page} */ (pages.get(name));
  const heading = h('hgroup', {}, h('h1', {}, page.title), h('p.quiet', {}, page.about));
  const state = known && { ...known(), isStale: trouble !== undefined };
  document.title = `${page.title} · Hotpath`;
  drawNavigation(state);
  update(find('#connection'), ...connectionNotice());
  update(find('#uptime'), state && !trouble && coverage(state));
  if (!state) {
    update(find('main'), heading, h('p.empty', {}, 'This page fills in once Hotpath answers.'));
    return;
  }
  noteStarts(state);
  update(find('main'), heading, healthList(state, name), ...page.draw(state));
}

/**
 * Counts ticks and not time, so that a browser which was busy or asleep does not blame the server.
 * @param {() => void} onHang
 */
function startWatchdog(onHang) {
  let ticks = 0;
  const ticker = window.setInterval(() => ++ticks === hungMS / tickMS && onHang(), tickMS);
  return () => window.clearInterval(ticker);
}

// A tab that nobody can see asks the server nothing.
async function poll() {
  const turn = ++latest;
  window.clearTimeout(timer);
  if (document.hidden) return;
  const page = /** @type {Page} */ (pages.get(current()));
  const stopWatchdog = startWatchdog(() => {
    if (turn !== latest || trouble) return;
    trouble = new Error(`no reply for ${hungMS / 1000} s`);
    draw();
  });
  try {
    const query = new URLSearchParams({ route: page.route ?? '', with: ['health', 'node', ...(page.needs ?? [])].join() });
    const answers = await loadState(String(query), stopWatchdog);
    if (turn !== latest) return;
    known = answers;
    trouble = undefined;
  } catch (error) {
    if (turn !== latest) return;
    trouble = /** @type {Error} */ (error);
  } finally {
    stopWatchdog();
  }
  timer = window.setTimeout(poll, pollMS);
  if (known && !trouble) page.load?.(known());
  draw();
}

function refresh() {
  draw();
  poll();
}

function changePage() {
  // The link that was followed is about to go, and the keyboard must not start again from the top.
  if (find('main').contains(document.activeElement)) find('main').focus();
  window.scrollTo(0, 0);
  known = undefined;
  refresh();
}

if (!leaveSecretAddress()) {
  window.addEventListener('hashchange', changePage);
  window.addEventListener('refresh', refresh);
  window.addEventListener('redraw', draw);
  document.addEventListener('visibilitychange', poll);
  refresh();
}

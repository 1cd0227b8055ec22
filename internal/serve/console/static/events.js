import { allOr, choice, field, filterForm, parameters, setParameters } from './address.js';
import { loadCatalog, loadTurnedAway } from './api.js';
import { h, isBeingRead, refresh } from './dom.js';
import { Loader } from './loader.js';
import { firstEventCard, ingestIsOff } from './sinks.js';
import { StoredEvents } from './stored.js';
import { refusedTable, rejectedList } from './turnedaway.js';
import { card, quiet, stateBadge } from './widgets.js';

/** @import {Catalog, State} from './api.js' */
/** @import {Answer} from './turnedaway.js' */

const types = ['track', 'identify', 'page', 'screen', 'group', 'alias'];
const maxSuggestions = 300;

/** @type {StoredEvents | undefined} */
let stored;
/** @type {Loader<Answer[]>} */
const turnedAway = new Loader();
/** The answers whose rejected events are on show. @type {Answer[] | undefined} */
let rejected;
/** @type {Loader<Catalog>} */
const catalog = new Loader(30_000);
let paused = false;

/** The catalog's names that go with the chosen source and type, the most frequent first. */
function knownNames() {
  const chosen = parameters();
  const fits = (catalog.value?.events ?? []).filter((e) => e.name && (chosen.get('source') ?? e.source) === e.source && (chosen.get('type') ?? e.type) === e.type);
  return [...new Set(fits.sort((a, b) => b.count - a.count).map((e) => e.name))];
}

/**
 * Spaces around a value may have been pasted with it, or be part of it. A name that the catalog has is
 * taken as it is, and anything else stands for each of its spellings.
 */
function filter() {
  const query = parameters();
  for (const name of ['name', 'user']) {
    const typed = query.get(name);
    const known = name === 'name' ? knownNames() : [];
    if (typed === null || known.includes(typed)) continue;
    const spellings = new Set([typed.trim(), ...known.filter((one) => one.trim() === typed.trim()).sort()]);
    for (const other of spellings) if (other !== '' && other !== typed) query.append(name, other);
  }
  return query;
}

/** @param {State} state */
function load(state) {
  const nodes = state.nodes.filter((n) => n.ingest);
  if (nodes.length === 0) return;
  catalog.load('names', () => loadCatalog({}));
  const wanted = filter();
  // An erasure starts the lists afresh, since they may show the user.
  const [lastErasure] = nodes.map((n) => n.ingest?.last_erasure ?? '').sort().reverse();
  const key = `${wanted} ${lastErasure}`;
  if (key !== stored?.key) {
    stored?.abandon();
    stored = new StoredEvents(key, wanted);
    rejected = undefined;
  }
  // A link names its node, and the names come with the other nodes' answers.
  if (!(stored.isLink && state.isWaiting)) stored.poll(nodes, paused);
  turnedAway.load(key, () => Promise.all(nodes.map(async (node) => ({ ...(await loadTurnedAway(node, wanted)), node }))));
}

/** The filters that only a link from the catalog sets. */
function narrowings() {
  const now = parameters();
  const property = [now.get('property'), now.get('property_type')].filter(Boolean).join(' as ');
  /** @type {[text: string | false, names: string[]][]} */
  const all = [
    [property !== '' && `Has ${property}`, ['property', 'property_type']],
    [now.has('violation') && `Violates the plan at ${now.get('violation')}`, ['violation']],
    [now.has('blocked') && 'Blocked', ['blocked']],
  ];
  const chips = all.flatMap(([text, names]) => {
    const remove = () => {
      document.querySelector('input')?.focus();
      setParameters(Object.fromEntries(names.map((name) => [name, undefined])));
    };
    return text ? [h('button.chip', { type: 'button', 'data-key': names[0], 'aria-label': `Remove the filter: ${text}`, click: remove }, h('span', {}, text), '×')] : [];
  });
  return chips.length > 0 && h('div.actions', { 'data-key': 'narrowings' }, ...chips);
}

/** @param {State} state */
function filters({ nodes }) {
  const sources = new Set([...nodes.flatMap((n) => n.ingest?.sources ?? []), ...(catalog.value?.events.map((e) => e.source) ?? [])]);
  const typed = parameters().get('name')?.trim().toLowerCase() ?? '';
  return filterForm(
    choice('Source', 'source', allOr([...sources])),
    choice('Type', 'type', allOr(types)),
    field('Name', 'name', 'Exact', knownNames().filter((name) => name.toLowerCase().includes(typed)).slice(0, maxSuggestions)),
    field('User', 'user', 'Exact id'),
  );
}

function togglePause() {
  paused = !paused && !stored?.isPinned;
  if (stored) stored.isPinned = false;
  refresh();
}

/** @param {State} state */
function turnedAwayCards(state) {
  const isHeld = paused || isBeingRead('rejected');
  if (!isHeld || !rejected?.some((a) => a.rejected.length > 0)) rejected = turnedAway.value;
  const failure = () => turnedAway.error && h('p.empty', {}, `This list is out of date: ${turnedAway.error.message}`);
  const held = isHeld && stateBadge(state, paused ? 'paused' : 'held', 'warn');
  return [
    card('Rejected', [held, quiet('invalid events, under the same filter')], failure(), ...(rejected && stored ? rejectedList(rejected, stored.key, stored.filter.size > 0) : [])),
    card('Refused', [quiet('requests of which nothing was kept')], failure(), turnedAway.value && refusedTable(turnedAway.value, state.server.now)),
  ];
}

/** @type {import('./main.js').Page} */
export const events = {
  title: 'Events',
  about: 'What is coming in, and what was turned away.',
  part: 'ingest',
  needs: ['ingest'],
  load,
  draw(state) {
    if (!state.server.parts.includes('ingest')) return [ingestIsOff(state)];
    const pause = h('button', { type: 'button', click: togglePause }, paused || stored?.isPinned ? 'Resume' : 'Pause');
    return [
      firstEventCard(state),
      card('Stored', [stored?.badge(state, paused), pause], filters(state), narrowings(), ...(stored?.draw(() => stored?.goFurther()) ?? [])),
      ...turnedAwayCards(state),
    ];
  },
};

import { parameters, setParameters } from './address.js';
import { loadSetAside } from './api.js';
import { h, isBeingRead } from './dom.js';
import { eventList, newestFirst, setAsideRow } from './eventlist.js';
import { flow } from './flow.js';
import { age, count, counted, sum } from './format.js';
import { Loader } from './loader.js';
import { firstEventCard, ingestIsOff, sinksCard } from './sinks.js';
import { card, noted, numbers, quiet, table } from './widgets.js';

/** @import {Node, State} from './api.js' */
/** @import {Row} from './eventlist.js' */

/** @type {Loader<{rows: Row[], total: number}>} */
const setAside = new Loader();

/**
 * @param {State} state
 * @param {string} sink
 */
const nodesWith = ({ nodes }, sink) => nodes.filter((n) => n.sinks?.some((s) => s.name === sink));

/** @param {State} state */
function load(state) {
  const sink = parameters().get('sink');
  if (!sink) return;
  const nodes = nodesWith(state, sink);
  setAside.load(JSON.stringify([sink, nodes.map((n) => n.ingest?.last_erasure)]), async () => {
    if (setAside.value && isBeingRead('set-aside')) return setAside.value;
    const answers = await Promise.all(nodes.map((node) => loadSetAside(node, sink)));
    const rows = answers.flatMap(({ events }, i) => events.map((event) => setAsideRow(event, nodes[i].name)));
    return { rows: rows.sort(newestFirst), total: sum(answers, (a) => a.total) };
  });
}

/**
 * @param {Node[]} nodes
 * @param {string} sink
 */
function lastErrors(nodes, sink) {
  const errors = nodes.flatMap((node) => {
    const status = node.sinks?.find((s) => s.name === sink);
    return [...(status?.errors ?? []), ...(status?.replay?.errors ?? [])].map((error) => ({ ...error, node }));
  });
  errors.sort((a, b) => Date.parse(b.last) - Date.parse(a.last));
  const rows = errors.map(({ message, count: times, last, node }) => [noted(message, node.name), count(times), `${age(last, node.server.now)} ago`]);
  return rows.length > 0 ? table(['Error', ...numbers('Attempts', 'Last')], rows) : h('p.quiet', {}, 'No attempt has failed since the start.');
}

/** @param {string} sink */
function setAsideList(sink) {
  const { value, error } = setAside;
  if (error) return [h('p.quiet', {}, `They cannot be read: ${error.message}`)];
  if (!value) return [];
  if (value.total === 0) return [h('p.quiet', {}, 'There are none.')];
  return [
    eventList('set-aside', sink, value.rows),
    value.rows.length < value.total && h('p.quiet.cut', {}, `This shows the last ${count(value.rows.length)} of ${count(value.total)}. All are under set-aside/ in the data folder.`),
  ];
}

function closeSink() {
  /** @type {HTMLElement | null} */ (document.querySelector('.flow [aria-expanded=true]'))?.focus();
  setParameters({ sink: undefined });
}

/** @param {State} state */
function openedSink(state) {
  const sink = parameters().get('sink') ?? '';
  const nodes = nodesWith(state, sink);
  return nodes.length > 0 && h(
    'section.card',
    { id: 'sink', 'data-key': `sink ${sink}`, tabindex: -1 },
    h('div.heading', {}, h('h2', {}, `Sink ${sink}`), h('button', { type: 'button', click: closeSink }, 'Close')),
    h('section.stack', { id: 'errors' }, h('h3', {}, 'Last errors'), lastErrors(nodes, sink)),
    h('section.stack', {}, h('h3', {}, 'Set-aside events'), ...setAsideList(sink)),
  );
}

/**
 * Edges and loaders have different stages, and so get a picture each.
 * @param {State} state
 */
function pictures(state) {
  /** @type {Map<string, Node[]>} */
  const alike = new Map();
  for (const node of state.nodes.filter((n) => n.pipeline)) {
    const stages = [node.pipeline?.sources, node.inputs, node.pipeline?.steps, node.sinks].map((all) => all?.map((stage) => stage.name) ?? []);
    const key = JSON.stringify(stages);
    alike.set(key, [...(alike.get(key) ?? []), node]);
  }
  const hasInputs = (/** @type {Node[]} */ [first]) => Number(Boolean(first.inputs?.length));
  return [...alike.values()].sort((a, b) => hasInputs(a) - hasInputs(b)).map((nodes) => {
    const title = alike.size > 1 ? `On ${nodes.map((n) => n.name).join(', ')}` : 'From sources to sinks';
    const note = `${state.isFleet ? `${counted(nodes.length, 'node')}; ` : ''}rates are of the last 30 seconds, and counts since the start`;
    return card(title, [quiet(note)], flow(nodes, state));
  });
}

/** @type {import('./main.js').Page} */
export const pipeline = {
  title: 'Pipeline',
  about: 'The way that events take, and what becomes of them. Open a sink for its errors and set-aside events.',
  part: 'ingest',
  needs: ['ingest', 'sinks', 'inputs', 'pipeline'],
  load,
  draw: (state) => (state.server.parts.includes('ingest') ? [firstEventCard(state), ...pictures(state), openedSink(state), sinksCard(state)] : [ingestIsOff(state)]),
};

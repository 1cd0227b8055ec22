// The picture of the way that events take. It is made of lists, which the style sheet joins with lines.

import { addressOf, parameters, setParameters } from './address.js';
import { h } from './dom.js';
import { brief, count, size, sum } from './format.js';
import { meterOf, pathOfStep } from './meter.js';
import { conditionOf } from './sinks.js';
import { stateBadge } from './widgets.js';

/** @import {Input, Node, Sink, State, Step} from './api.js' */
/** @import {Child} from './dom.js' */
/** @import {Meter} from './meter.js' */
/** @import {Tone} from './widgets.js' */

/** What can become of an event, in the order in which it is told. @type {Record<string, [text: string, tone: Tone]>} */
const outcomes = {
  stored: ['stored', ''],
  delivered: ['delivered', ''],
  waiting: ['waiting', ''],
  lag: ['behind', ''],
  changed: ['changed', ''],
  duplicate: ['repeated', ''],
  erased: ['of erased users', ''],
  discarded: ['discarded', 'cool'],
  filter: ['withheld by its filter', 'cool'],
  consent: ['withheld for consent', 'cool'],
  opt_out: ['withheld as opted out', 'cool'],
  subscription: ['withheld as unsubscribed', 'cool'],
  blocked: ['blocked', 'warn'],
  failed: ['failed', 'warn'],
  set_aside: ['set aside', 'warn'],
  given_up: ['given up', 'warn'],
  rejected: ['rejected', 'bad'],
  lost: ['lost', 'bad'],
};

/**
 * @param {Meter} meter
 * @param {string} path
 * @param {Record<string, string>} links by outcome
 */
function tally(meter, path, links = {}) {
  const items = Object.entries(outcomes).flatMap(([outcome, [text, tone]]) => {
    const total = meter.total(`${path} ${outcome}`);
    const content = [h('b', {}, count(total)), ` ${text}`];
    return total > 0 ? [h(`${links[outcome] ? 'a' : 'span'}.${tone}`, { 'data-key': outcome, href: links[outcome] }, ...content)] : [];
  });
  return h('p.tally', {}, ...(items.length > 0 ? items : ['nothing yet']));
}

/**
 * @param {number | null} rate
 * @param {Tone} tone
 */
const way = (rate, tone = 'accent') => h(`span.way.${rate ? tone : 'idle'}`, {}, h('span', {}, rate === null ? '…' : `${brief(rate)}/s`));

/**
 * @param {Child} title
 * @param {Child} beside
 */
const titled = (title, beside) => h('div.title', {}, h('h3', {}, title), beside);

/** @param {string} name */
const linksOfSource = (name) => ({ rejected: addressOf('events', { source: name }), blocked: addressOf('events', { source: name, blocked: 'true' }) });

/**
 * @param {string} name
 * @param {Meter} meter
 */
function source(name, meter) {
  const title = h('a', { href: addressOf('catalog', { source: name }) }, name);
  return h('li', { 'data-key': `source ${name}` }, h('div.stage', {}, titled(title, null), tally(meter, `source ${name}`, linksOfSource(name))), way(meter.rate(`source ${name} received`)));
}

/** The worst first. @type {[string, Tone][]} */
const inputStates = [['failing', 'bad'], ['paused', 'warn'], ['joining', 'cool'], ['reading', 'good']];

/**
 * @param {Input} first
 * @param {Node[]} nodes
 * @param {Meter} meter
 * @param {State} state
 */
function input({ name, url, state: own }, nodes, meter, state) {
  const states = nodes.flatMap((n) => n.inputs ?? []).filter((i) => i.name === name).map((i) => i.state);
  const [text, tone] = inputStates.find(([one]) => states.includes(one)) ?? [own, ''];
  const path = `input ${name}`;
  const read = h('p.tally', {}, h('span', {}, h('b', {}, count(meter.total(`${path} received`))), ' read'));
  const hasMore = ['lag', 'rejected', 'lost'].some((outcome) => meter.total(`${path} ${outcome}`) > 0);
  const asSource = meter.total(`source ${name} received`) > 0 && tally(meter, `source ${name}`, linksOfSource(name));
  const stage = h('div.stage', {}, titled(name, stateBadge(state, text, tone)), h('small', {}, url), read, hasMore && tally(meter, path), asSource);
  return h('li', { 'data-key': path }, stage, way(meter.rate(`${path} received`)));
}

/**
 * @param {Step[]} steps
 * @param {string} owner
 * @param {Meter} meter
 */
const stepList = (steps, owner, meter) =>
  h('ol.steps', {}, ...steps.map((step) => {
    const about = [!step.name.startsWith(step.action) && step.action, step.source && `${step.source} only`].filter(Boolean).join(', ');
    const links = { blocked: addressOf('events', { source: step.source, blocked: 'true' }) };
    return h('li', {}, h('span', {}, step.name, ' ', h('small', {}, about)), tally(meter, pathOfStep(step, owner), links));
  }));

/** @param {Event} event */
function openSink(event) {
  const { name } = /** @type {HTMLButtonElement} */ (event.currentTarget);
  setParameters({ sink: parameters().get('sink') === name ? undefined : name });
  document.getElementById('sink')?.focus();
}

/**
 * @param {Sink} first
 * @param {Node[]} nodes
 * @param {Meter} meter
 * @param {State} state
 */
function sink({ name, url }, nodes, meter, state) {
  const path = `sink ${name}`;
  const { text, tone } = conditionOf(nodes, name);
  const steps = nodes[0].pipeline?.sinks.find((s) => s.name === name)?.steps ?? [];
  const opener = h('button', { type: 'button', name, 'aria-expanded': String(parameters().get('sink') === name), 'aria-controls': 'sink', click: openSink }, name);
  const stage = h('div.stage.opens', {}, titled(opener, stateBadge(state, text, tone)), h('small', {}, url), tally(meter, path), steps.length > 0 && stepList(steps, path, meter));
  return h('li', { 'data-key': path }, way(meter.rate(`${path} offered`), tone === 'bad' ? 'bad' : 'accent'), stage);
}

/**
 * @param {Node[]} nodes which have the same stages
 * @param {State} state
 */
export function flow(nodes, state) {
  const meter = meterOf(nodes);
  const [{ pipeline, inputs = [], sinks = [] }] = nodes;
  const steps = pipeline?.steps ?? [];
  // An input is also the source of its own name.
  const sources = pipeline?.sources.filter((s) => !inputs.some((i) => i.name === s.name)) ?? [];
  const undelivered = sum(nodes, (n) => n.ingest?.spool.undelivered_bytes ?? 0);
  return h(
    'div.flow',
    {},
    h('ul.sources', { 'aria-label': 'Sources' }, ...sources.map((s) => source(s.name, meter)), ...inputs.map((i) => input(i, nodes, meter, state))),
    h(
      'div.middle',
      {},
      h('div.stage', { 'data-key': 'steps' }, titled('Steps', null), steps.length > 0 ? stepList(steps, '', meter) : h('p.tally', {}, 'none')),
      way(meter.rate('spool stored')),
      h('div.stage', { 'data-key': 'spool' }, titled('Spool', null), h('p.tally', {}, h('span', {}, h('b', {}, size(undelivered)), ' undelivered'))),
    ),
    h('ul.sinks', { 'aria-label': 'Sinks' }, ...sinks.map((s) => sink(s, nodes, meter, state))),
  );
}

// Turns the nodes' counts into totals and rates. A count is named by a path, such as "sink lake delivered".

import { secondsBetween, sum } from './format.js';

/** @import {Counts, Node, Step} from './api.js' */
/** @typedef {{time: string, started: string, counts: Map<string, number>}} Reading */

const windowSeconds = 30;
const leastSeconds = 1;

/** By the node's address, oldest first. @type {Map<string, Reading[]>} */
const history = new Map();

/**
 * @param {Step} step
 * @param {string} owner is a sink's path, or "" before the spool
 */
export const pathOfStep = ({ source, name }, owner) => `${owner} step ${source ?? ''}/${name}`;

/** @param {Node} node */
function countsOf({ pipeline, sinks = [], inputs = [], ingest }) {
  const counts = new Map([['spool stored', ingest?.stored_events ?? 0]]);
  const add = (/** @type {string} */ path, /** @type {Counts} */ more) => {
    for (const [name, n] of Object.entries(more)) counts.set(`${path} ${name}`, n);
  };
  for (const { name, events } of pipeline?.sources ?? []) add(`source ${name}`, { ...events, received: sum(Object.values(events), Number) });
  for (const step of pipeline?.steps ?? []) add(pathOfStep(step, ''), step.events);
  for (const { name, events, withheld, steps } of pipeline?.sinks ?? []) {
    add(`sink ${name}`, { ...events, ...withheld });
    for (const step of steps) add(pathOfStep(step, `sink ${name}`), step.events);
  }
  for (const { name, backlog_events: waiting } of sinks) {
    // An archive delivers once a minute, so the way to a sink carries what it has taken and what waits for it.
    const settled = sum(['delivered', 'set_aside', 'given_up'], (outcome) => counts.get(`sink ${name} ${outcome}`) ?? 0);
    add(`sink ${name}`, { waiting, offered: settled + waiting });
  }
  for (const i of inputs) add(`input ${i.name}`, { received: i.read_records, rejected: i.rejected_records, lost: i.lost_records, lag: i.lag_records });
  return counts;
}

/**
 * Returns the node's readings of the last half minute, with this one.
 * @param {Node} node
 */
function record(node) {
  const { now: time, started } = node.server;
  const readings = (history.get(node.address) ?? []).filter((r) => r.started === started && secondsBetween(r.time, time) <= windowSeconds);
  if (readings.at(-1)?.time !== time) readings.push({ time, started, counts: countsOf(node) });
  history.set(node.address, readings);
  return { first: readings[0], last: readings[readings.length - 1] };
}

/** @typedef {ReturnType<typeof meterOf>} Meter */

/** @param {Node[]} nodes */
export function meterOf(nodes) {
  const spans = nodes.map(record).map((span) => ({ ...span, seconds: secondsBetween(span.first.time, span.last.time) }));
  return {
    total: (/** @type {string} */ path) => sum(spans, ({ last }) => last.counts.get(path) ?? 0),
    /** It is null until every node has been read twice. */
    rate: (/** @type {string} */ path) =>
      spans.some(({ seconds }) => seconds < leastSeconds)
        ? null
        : sum(spans, ({ first, last, seconds }) => Math.max(0, (last.counts.get(path) ?? 0) - (first.counts.get(path) ?? 0)) / seconds),
  };
}

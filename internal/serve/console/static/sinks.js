// How far each sink has got, and how to send the first event.

import { h } from './dom.js';
import { age, count, size, sum } from './format.js';
import { tones } from './health.js';
import { card, noted, numbers, quiet, stateBadge, table, turnOn } from './widgets.js';

/** @import {Backlog, Ingest, Node, State} from './api.js' */

/**
 * The finding that says how a sink is, on the node where it is worst.
 * @param {Node[]} nodes
 * @param {string} sink
 */
export function conditionOf(nodes, sink) {
  const all = nodes.flatMap((n) => n.health.findings).filter((f) => f.subject === sink && f.state);
  const worst = all.find((f) => f.level === 'failing') ?? all.find((f) => f.level === 'warning') ?? all[0];
  return worst?.state ? { text: worst.state, tone: tones[worst.level] } : { text: 'ok', tone: /** @type {const} */ ('good') };
}

/** @param {State} state */
export function sinksCard(state) {
  const nodes = state.nodes.filter((n) => n.ingest);
  const rows = nodes.flatMap((node) => {
    const { now } = node.server;
    const figures = (/** @type {Backlog} */ b) => [
      noted(`${b.unchecked_events ? 'up to ' : ''}${count(b.backlog_events)}`, size(b.backlog_bytes)),
      b.oldest_waiting ? age(b.oldest_waiting, now) : '–',
      b.last_error ? noted(b.last_error, `${age(b.last_error_time, now)} ago`) : quiet('none'),
    ];
    return (node.sinks ?? []).flatMap(({ replay, ...sink }) => {
      const { text, tone } = conditionOf([node], sink.name);
      const title = node.name ? `${sink.name} on ${node.name}` : sink.name;
      const own = [noted(title, `${sink.url}${sink.removed ? ', removed' : ''}${sink.changing ? ', changing' : ''}`), stateBadge(state, text, tone), ...figures(sink)];
      if (!replay) return [own];
      return [own, [noted(title, 'replay'), replay.failing ? stateBadge(state, 'failing', 'warn') : stateBadge(state, 'running', 'cool'), ...figures(replay)]];
    });
  });
  const spools = nodes.flatMap((n) => n.ingest?.spool ?? []);
  const acks = [...new Set(nodes.map((n) => n.ingest?.ack))].join(' or the ');
  const note = `${size(sum(spools, (s) => s.undelivered_bytes))} undelivered, of at most ${size(sum(spools, (s) => s.max_bytes))}. A 200 waits for the ${acks}.`;
  return card('Sinks', [quiet(note)], table(['Sink', 'State', ...numbers('Backlog', 'Oldest'), ['Last error', 'wide']], rows));
}

const settings = `ingest:
  sources:
    - {name: web, write_key: "\${WEB_KEY}"}
  sinks:
    - {name: archive, url: "file:///srv/events"}`;

/** @param {State} state */
export const ingestIsOff = ({ server }) => turnOn('Ingest', settings, server);

/**
 * The server knows its address only as its own machine reaches it.
 * @param {string} url
 */
function asSeenFromHere(url) {
  const address = new URL(url);
  const isLocal = (/** @type {string} */ host) => ['localhost', '127.0.0.1', '[::1]'].includes(host);
  if (isLocal(address.hostname) && !isLocal(location.hostname)) address.hostname = location.hostname;
  return address.origin;
}

/** @param {Ingest} ingest */
function keyAdvice({ any_key: anyKey, sources, problem }) {
  if (problem) return `It would be refused now: ${problem}`;
  if (anyKey) return 'No sources are configured, so any write key is taken.';
  return `Set WRITE_KEY to the key of ${sources.join(' or ')}.`;
}

/**
 * Shown until any node has stored an event.
 * @param {State} state
 */
export function firstEventCard({ ingest, server, nodes, isWaiting }) {
  if (!ingest || isWaiting || nodes.some((n) => n.ingest?.stored_events)) return null;
  const key = ingest.any_key ? 'any-key' : '$WRITE_KEY';
  const origin = asSeenFromHere(server.url);
  return card(
    'Send a first event',
    [quiet(keyAdvice(ingest))],
    h('pre', { id: 'first-event' }, `curl ${origin}/v1/track -u "${key}:" -d '{"userId":"u1","event":"Signed Up"}'`),
    h('p.quiet', {}, 'Or give a Segment SDK ', h('code', {}, origin), ' as its host.'),
  );
}

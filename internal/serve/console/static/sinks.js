// Where events go, and how to send the first.

import { h } from './dom.js';
import { age, count, size } from './format.js';
import { tones } from './health.js';
import { card, noted, numbers, quiet, stateBadge, table } from './widgets.js';

/** @import {Backlog, Ingest, Sink, State} from './api.js' */

/**
 * @param {State} state
 * @param {Ingest} ingest
 * @param {Sink[]} sinks
 */
export function sinksCard(state, { spool, ack }, sinks) {
  const { now } = state.server;
  const figures = (/** @type {Backlog} */ b) => [
    noted(count(b.backlog_events), size(b.backlog_bytes)),
    b.oldest_waiting ? age(b.oldest_waiting, now) : '–',
    b.last_error ? noted(b.last_error, `${age(b.last_error_time, now)} ago`) : quiet('none'),
  ];
  const rows = sinks.flatMap(({ replay, ...sink }) => {
    const worst = state.health.findings.find((f) => f.subject === sink.name && f.state);
    const condition = worst?.state ? stateBadge(state, worst.state, tones[worst.level]) : stateBadge(state, 'ok', 'good');
    const where = `${sink.url}${sink.removed ? ', removed' : ''}${sink.changing ? ', changing' : ''}`;
    const own = [noted(sink.name, where), condition, ...figures(sink)];
    if (!replay) return [own];
    return [own, [noted(sink.name, 'replay'), replay.failing ? stateBadge(state, 'failing', 'warn') : stateBadge(state, 'running', 'cool'), ...figures(replay)]];
  });
  const note = `${size(spool.undelivered_bytes)} undelivered, of at most ${size(spool.max_bytes)}. A 200 waits for the ${ack}.`;
  return card('Sinks', [quiet(note)], table(['Sink', 'State', ...numbers('Backlog', 'Oldest'), ['Last error', 'wide']], rows));
}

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
 * Shown until the node has stored an event.
 * @param {State} state
 */
export function firstEventCard({ ingest, server }) {
  if (!ingest || ingest.stored_events > 0) return null;
  const key = ingest.any_key ? 'any-key' : '$WRITE_KEY';
  const origin = asSeenFromHere(server.url);
  return card(
    'Send a first event',
    [quiet(keyAdvice(ingest))],
    h('pre', { id: 'first-event' }, `curl ${origin}/v1/track -u "${key}:" -d '{"userId":"u1","event":"Signed Up"}'`),
    h('p.quiet', {}, 'Or give a Segment SDK ', h('code', {}, origin), ' as its host.'),
  );
}

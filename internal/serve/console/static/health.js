// Says what is wrong, in sentences.

import { h } from './dom.js';
import { age, count, counted, secondsBetween, share, size, sum } from './format.js';
import { lately, recentSeconds } from './lately.js';

/** @import {State} from './api.js' */
/** @typedef {{page: string, tone: 'warn' | 'bad', text: string}} Problem */
/** @typedef {(tone: Problem['tone'], text: string) => void} Report */

const lateSeconds = 15 * 60;
// An archive holds events back on purpose, for up to an hour, to make larger files.
const lateArchiveSeconds = 65 * 60;
const nearlyFull = 0.8;
// These shares are those of the alert rules.
const tooManyFailed = 0.05;
const tooManyDiffered = 0.01;

/** @type {Record<string, (state: State, report: Report) => void>} */
const checks = {
  overview({ server }, report) {
    for (const [name, t] of Object.entries(server.routes)) {
      if (t.server_errors > 0) {
        report(t.server_errors >= t.requests / 100 ? 'bad' : 'warn', `${count(t.server_errors)} of ${counted(t.requests, 'request')} to “${name}” failed with a 5xx in the last minute.`);
      }
    }
  },

  events({ ingest, sinks = [], server: { now, routes } }, report) {
    if (!ingest) return;
    const { spool } = ingest;
    if (ingest.problem) report('bad', `Events are being refused: ${ingest.problem}`);
    else if (spool.undelivered_bytes >= nearlyFull * spool.max_bytes) {
      report('warn', `The spool is ${share(spool.undelivered_bytes, spool.max_bytes)} full. At ${size(spool.max_bytes)}, events are refused.`);
    }
    const intake = ['ingest_event', 'ingest_batch', 'ingest_pixel'].flatMap((name) => routes[name] ?? []);
    const [refused, sent] = [sum(intake, (t) => t.client_errors), sum(intake, (t) => t.requests)];
    if (refused > tooManyFailed * sent) {
      report('warn', `${count(refused)} of ${counted(sent, 'request')} with events got a 4xx in the last minute, and SDKs drop those. If they are not under Rejected, check the senders' write keys.`);
    }
    if (spool.damaged > 0) report('bad', `${counted(spool.damaged, 'damaged stretch', 'damaged stretches')} of the spool had to be set aside; see spool/damaged in the data folder.`);
    for (const sink of sinks) {
      const waiting = `${counted(sink.backlog_events, 'event')} waiting`;
      if (sink.failing) report('bad', `The sink “${sink.name}” is failing, with ${waiting}: ${sink.last_error}`);
      else if (sink.oldest_waiting && secondsBetween(sink.oldest_waiting, now) > (/^(file|s3):/.test(sink.url) ? lateArchiveSeconds : lateSeconds)) {
        report('warn', `The sink “${sink.name}” is ${age(sink.oldest_waiting, now)} behind, with ${waiting}.`);
      }
      if (sink.replay?.failing) report('warn', `The replay to “${sink.name}” is failing: ${sink.replay.last_error}`);
    }
  },

  fetch({ fetch, server }, report) {
    const { now } = server;
    for (const store of fetch?.stores ?? []) {
      if (store.down) report('bad', `The store “${store.name}” is down: ${store.last_error}`);
      else if (store.last_error && secondsBetween(store.last_error_at, now) < recentSeconds) {
        report('warn', `A read of the store “${store.name}” failed ${age(store.last_error_at, now)} ago: ${store.last_error}`);
      }
      const { part: missed, whole: batches } = lately(server, `fetch ${store.name}`, store.deadlines_missed, store.batches);
      // A batch is counted as it starts, which may be a sample before it is late.
      if (missed > tooManyFailed * batches) report('warn', `${count(missed)} of the last ${counted(Math.max(batches, missed), 'batch', 'batches')} from the store “${store.name}” missed the deadline.`);
      if (store.hedging_paused) report('warn', `The store “${store.name}” has asked for fewer requests, so slow reads are not being hedged.`);
    }
  },

  live({ live, server: { now } }, report) {
    if (!live) return;
    if (live.viewers >= live.max_viewers) report('bad', `New viewers are being turned away: live.max_viewers is ${count(live.max_viewers)}.`);
    for (const { name, current, problem, pattern, channel } of live.documents) {
      if (channel && !channel.listening) report('warn', `Updates of “${name}” wait for the next read, as its channel cannot be heard: ${channel.message}`);
      if (pattern) {
        if (problem) report(current ? 'warn' : 'bad', `“${problem.document}” has had no good read for ${age(problem.since, now)}: ${problem.message}`);
      } else if (!current) report('bad', `The document “${name}” has no version to serve yet: ${problem?.message ?? 'its first read has not ended'}`);
      else if (problem) report('warn', `The document “${name}” has been stale for ${age(problem.since, now)}, and viewers have its last good version: ${problem.message}`);
    }
  },

  carve({ carve, server }, report) {
    const { now } = server;
    for (const { name, state, percent, copies, last_failure: failure } of carve?.routes ?? []) {
      // Replies that differ are what shadowing is for, and no problem until users get them.
      const { part: differed, whole: compared } = lately(server, `carve ${name}`, copies.differed, copies.differed + copies.matched);
      if (percent > 0 && differed > tooManyDiffered * compared) {
        report('warn', `The candidate for “${name}” is set to answer ${percent}% of users, and differed from the monolith in ${count(differed)} of the last ${counted(compared, 'copy', 'copies')}.`);
      }
      if (state === 'tripped' || state === 'recovering') {
        report('bad', `The candidate for “${name}” kept failing, so the monolith is answering in its place${failure ? `: ${failure.error}` : '.'}`);
      } else if (failure && secondsBetween(failure.time, now) < recentSeconds) {
        report('warn', `The candidate for “${name}” failed ${age(failure.time, now)} ago: ${failure.error}`);
      }
    }
  },
};

/**
 * Lists what is wrong, the worst first.
 * @param {State} state
 */
export function findProblems(state) {
  /** @type {Problem[]} */
  const found = [];
  for (const [page, check] of Object.entries(checks)) check(state, (tone, text) => found.push({ page, tone, text }));
  return found.sort((a, b) => Number(b.tone === 'bad') - Number(a.tone === 'bad'));
}

/** @param {{tone: string, text: string}[]} lines */
export const healthList = (lines) =>
  lines.length > 0 && h('ul.health', { 'aria-label': 'Health' }, ...lines.map(({ tone, text }) => h(`li.${tone}`, {}, h('span.dot'), h('span', {}, text))));

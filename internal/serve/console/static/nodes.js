// Asks every node how it is, and adds up the answers. A node without peers is a fleet of one.

import { loadNode, loadPeers } from './api.js';
import { redraw } from './dom.js';
import { sum } from './format.js';

/** @import {Finding, Health, Missing, Node, Server, State, Traffic} from './api.js' */

/** A peer that hangs takes five seconds to be given up on. The page does not wait that long for it. */
const peersPatienceMS = 1000;
const peersLifeMS = 15_000;
/** A finding that more nodes than this have is told once. */
const maxRepeats = 3;

/** The other nodes' last answers. @type {{query: string, time: number, ownName: string, nodes: Node[], missing: Missing[]} | undefined} */
let peers;
/** @type {{query: string, done: Promise<void>} | undefined} */
let asking;

/** @param {string} query */
async function askPeers(query) {
  const answer = await loadPeers(query).catch((/** @type {Error} */ error) => (
    { ownName: peers?.ownName ?? 'this node', nodes: [], missing: [{ name: 'The other nodes', why: error.message }] }));
  if (asking?.query !== query) return;
  peers = { query, time: performance.now(), ...answer };
  asking = undefined;
  redraw();
}

/**
 * @param {string} query says what the page needs
 * @param {() => void} onAnswer is called once this node has answered
 * @returns {Promise<() => State>} which gives the latest that is known of the others too
 */
export async function loadState(query, onAnswer) {
  const own = await loadNode(query);
  onAnswer();
  if (!own.node?.has_peers) return () => ({ ...own, nodes: [own], missing: [], isFleet: false, isWaiting: false });
  // What they said before the tab was hidden is too old to show.
  if (peers && (peers.query !== query || performance.now() - peers.time > peersLifeMS)) peers = undefined;
  if (asking?.query !== query) asking = { query, done: askPeers(query) };
  if (!peers) await Promise.race([asking.done, new Promise((resolve) => setTimeout(resolve, peersPatienceMS))]);
  return () => {
    const others = peers?.query === query ? peers : undefined;
    const nodes = [{ ...own, name: peers?.ownName ?? 'this node' }, ...(others?.nodes ?? [])].sort((a, b) => a.name.localeCompare(b.name));
    return { ...own, server: allTraffic(own.server, nodes), health: allHealth(nodes), nodes, missing: others?.missing ?? [], isFleet: true, isWaiting: !others };
  };
}

/** @type {Record<Finding['level'] | 'ok', number>} */
const severity = { ok: 0, note: 0, warning: 1, failing: 2 };

/**
 * @param {Node[]} nodes
 * @returns {Health}
 */
function allHealth(nodes) {
  /** @type {Map<string, [node: string, finding: Finding][]>} */
  const alike = new Map();
  for (const { name, health } of nodes) {
    for (const f of health.findings) {
      const key = JSON.stringify([f.check, f.subject, f.level]);
      alike.set(key, [...(alike.get(key) ?? []), [name, f]]);
    }
  }
  const findings = [...alike.values()].flatMap((same) => {
    const each = same.map(([name, f]) => ({ ...f, message: `${name}: ${f.message}` }));
    const others = [...new Set(same.map(([name]) => name))].slice(1);
    return others.length < maxRepeats ? each : [{ ...each[0], message: `${each[0].message} Likewise on ${others.join(', ')}.` }];
  });
  const [level] = nodes.map((n) => n.health.level).sort((a, b) => severity[b] - severity[a]);
  return { level, findings: findings.sort((a, b) => severity[b.level] - severity[a.level]) };
}

/**
 * Rates add up. Quantiles do not, so they are those of the slowest node.
 * @param {(Traffic | undefined)[]} ofEach
 * @returns {Traffic}
 */
function together(ofEach) {
  const all = ofEach.flatMap((t) => (t?.seconds ? [t] : []));
  const seconds = Math.max(0, ...all.map((t) => t.seconds));
  const total = (/** @type {'requests' | 'client_errors' | 'server_errors'} */ field) => sum(all, (t) => t[field]);
  const slowest = (/** @type {'p50_ms' | 'p99_ms'} */ field) => (all.some((t) => t[field] !== null) ? Math.max(...all.map((t) => t[field] ?? 0)) : null);
  return {
    seconds, requests: total('requests'), client_errors: total('client_errors'), server_errors: total('server_errors'), p50_ms: slowest('p50_ms'), p99_ms: slowest('p99_ms'),
  };
}

/**
 * @param {Server} own
 * @param {Node[]} nodes
 * @returns {Server}
 */
function allTraffic(own, nodes) {
  const servers = nodes.map((n) => n.server);
  const [longest] = servers.map((s) => s.points).sort((a, b) => b.length - a.length);
  const routes = [...new Set(servers.flatMap((s) => Object.keys(s.routes)))].sort();
  return {
    ...own,
    parts: [...new Set(servers.flatMap((s) => s.parts))],
    // Points are lined up from the latest, since the nodes' clocks may differ.
    points: longest.map(({ time }, i) => ({ time, ...together(servers.map((s) => s.points.at(i - longest.length))) })),
    last_minute: together(servers.map((s) => s.last_minute)),
    routes: Object.fromEntries(routes.map((route) => [route, together(servers.map((s) => s.routes[route]))])),
  };
}

/**
 * The state as if that node were the only one.
 * @param {State} state
 * @param {Node} node
 * @returns {State}
 */
export const only = ({ isStale }, node) => ({ ...node, nodes: [node], missing: [], isFleet: false, isWaiting: false, isStale });

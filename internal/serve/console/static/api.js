// The admin API. The types have the fields that the pages use.

/**
 * @typedef {{seconds: number, requests: number, client_errors: number, server_errors: number, p50_ms: number | null, p99_ms: number | null}} Traffic
 * @typedef {Traffic & {time: string}} Point
 * @typedef {{parts: string[], url: string, started: string, now: string, points: Point[], last_minute: Traffic, routes: Record<string, Traffic>}} Server
 *
 * @typedef {{part: string, check: string, subject?: string, level: 'note' | 'warning' | 'failing', message: string, state?: string}} Finding
 * @typedef {{level: 'ok' | 'warning' | 'failing', findings: Finding[]}} Health
 *
 * @typedef {{
 *   ack: string, sources: string[], any_key?: boolean, problem?: string, stored_events: number, last_erasure?: string, spool: {undelivered_bytes: number, max_bytes: number},
 * }} Ingest
 * @typedef {{message: string, count: number, last: string}} PastError
 * @typedef {{
 *   backlog_events: number, unchecked_events?: number, backlog_bytes: number, oldest_waiting?: string, failing: boolean, last_error?: string, last_error_time: string,
 *   errors?: PastError[],
 * }} Backlog
 * @typedef {Backlog & {name: string, url: string, removed?: boolean, changing?: boolean, replay?: Backlog}} Sink
 * @typedef {{receivedAt: string, sourceName: string, type: string, _blocked?: {reason: string}} & Record<string, unknown>} StoredEvent
 * @typedef {{receivedAt: string, sourceName: string, reason: string, body?: string, withheld_bytes?: number}} Rejection
 * @typedef {{seq: number, line: string, event: StoredEvent}} Found
 * @typedef {{stored: Found[], after: number, until: number, reached?: string, complete: boolean}} SearchResult
 * @typedef {{seq: number, rejected: Rejection, name?: string, user?: string, cut_from_bytes?: number, body_base64?: string}} RejectedEvent
 * @typedef {{route: string, status: number, code: string, source?: string, count: number, last: string, reason: string, origin?: string}} RefusedRequests
 * @typedef {{rejected: RejectedEvent[], matches: number, unsearched_sources: string[], refused: RefusedRequests[]}} TurnedAway
 * @typedef {{file: string, time: string, reason: string, line: string}} SetAsideEvent
 * @typedef {{events: SetAsideEvent[], total: number}} SetAside
 * @typedef {{name: string, url: string, group: string, state: string, lag_records: number, read_records: number, rejected_records: number, lost_records: number}} Input
 *
 * @typedef {Record<string, number>} Counts
 * @typedef {{name: string, action: string, source?: string, events: Counts}} Step
 * @typedef {{source: string, event: string, field: string, type: string, count: number}} Violation
 * @typedef {{
 *   now: string, sources: {name: string, events: Counts}[], steps: Step[], sinks: {name: string, steps: Step[], events: Counts, withheld: Counts}[], violations: Violation[],
 * }} Pipeline
 *
 * @typedef {{first_seen: string, last_seen: string}} Seen
 * @typedef {Seen & {path: string, types: Counts}} Property
 * @typedef {{source: string, type: string, name: string}} EventName
 * @typedef {Seen & EventName & {other?: boolean, count: number, days: Counts, read: number, sampled: boolean, properties: Property[]}} CatalogEvent
 * @typedef {EventName & {change: 'type' | 'stopped' | 'new' | 'similar', path?: string, at: string, from?: string, to?: string, like?: string}} Change
 * @typedef {{name: string, self?: boolean, error?: {code: string, message: string}}} Asked
 * @typedef {{events: CatalogEvent[], changes: Change[], nodes: Asked[]}} Catalog
 *
 * @typedef {{p50_ms: number, p95_ms: number, p99_ms: number}} StoreLatency
 * @typedef {{
 *   name: string, url: string, health: 'unknown' | 'up' | 'down', last_error?: string, last_error_at: string, hedging_paused: boolean,
 *   batch_latency: StoreLatency, read_latency: StoreLatency, keys: Record<'total' | 'ok' | 'missing' | 'timeout' | 'too_large' | 'error' | 'invalid', number>,
 *   channel?: {listening: boolean, message?: string},
 * } & Record<
 *   'batches' | 'refused' | 'deadlines_missed' | 'cache_hits' | 'stale' | 'reads' | 'hedges' | 'hedges_won' | 'retries' | 'hedge_delay_ms' |
 *   'reads_in_flight' | 'reads_queued' | 'memory_bytes' | 'cache_bytes' | 'max_cache_bytes', number
 * >} Store
 *
 * @typedef {{
 *   name: string, source: string, every_seconds: number, viewers: number, problem: {document: string, message: string, since: string} | null,
 *   withdrawn: number, troubled_count: number, troubled: {document: string, state: string, message: string, since: string}[],
 *   private: boolean, pattern?: {loaded: number, stale: number}, channel?: {listening: boolean, message?: string},
 *   current: {id: string, version?: string, bytes: number, age_seconds: number, confirmed_at: string} | null,
 * }} LiveDocument
 * @typedef {{viewers: number, max_viewers: number, documents: LiveDocument[]}} Live
 *
 * @typedef {{headers: Record<string, string>, body: string, truncated: boolean}} Message
 * @typedef {{path: string, monolith: string, candidate: string}} Difference
 * @typedef {Message & {status: number}} Reply
 * @typedef {{time: string, request: Message & {method: string, url: string}, monolith: Reply, candidate: Reply, differences: Difference[]}} Example
 * @typedef {{time: string, error: string} | null} LastFailure
 * @typedef {{url: string, state: 'unknown' | 'up' | 'down', cause?: string, waiting: number, requests: number, failures: number, last_failure: LastFailure}} BackEnd
 * @typedef {{
 *   name: string, match: string, to: string, percent: number, shadow: number, state: string, since: string, noise: string[], examples: Example[],
 *   requests: Record<'monolith' | 'candidate' | 'fallback' | 'failed', number>,
 *   copies: Record<'matched' | 'differed' | 'failed' | 'dropped' | 'skipped' | 'denied' | 'in_flight', number>,
 *   latency: Record<'monolith' | 'candidate', Record<'count' | 'timeouts' | 'failures' | 'p50_ms' | 'p90_ms' | 'p99_ms' | 'max_ms', number>>,
 *   paths: (Difference & {count: number})[], back_ends: BackEnd[], last_failure: LastFailure,
 * }} CarvedRoute
 *
 * @typedef {{patterns: string[], access: string, pool: {slots: number, busy: number, queued: number, jobs: Record<string, number>}}} Mounts
 *
 * A node's address is "" for the one that serves the page, and its name is "" without peers.
 * @typedef {{
 *   address: string, name: string, server: Server, health: Health, node?: {host: string, version: string, has_peers: boolean}, ingest?: Ingest, sinks?: Sink[],
 *   inputs?: Input[], pipeline?: Pipeline, fetch?: {stores: Store[]}, live?: Live, carve?: {monolith: string, back_ends: BackEnd[], routes: CarvedRoute[]}, mounts?: Mounts,
 * }} Node
 * @typedef {{name: string, why: string}} Missing
 *
 * A State is this node, but for its server and health, which are of all nodes that answered.
 * @typedef {Node & {nodes: Node[], missing: Missing[], isFleet: boolean, isWaiting: boolean, isStale?: boolean}} State
 */

const timeoutMS = 10_000;

/** The server no longer takes the token that the browser has. */
export class SignedOut extends Error {}

/** @param {string} path */
async function get(path) {
  // With this header a 401 has no challenge, so the browser does not prompt at every poll.
  const headers = { 'X-Requested-With': 'console' };
  const response = await fetch(`api/${path}`, { cache: 'no-store', headers, signal: AbortSignal.timeout(timeoutMS) });
  if (response.status === 401) throw new SignedOut();
  const text = await response.text();
  if (response.ok) return JSON.parse(text);
  const isOurs = response.headers.get('Content-Type')?.startsWith('application/json');
  throw new Error(isOurs ? JSON.parse(text).error.message : `the answer was ${response.status}`);
}

const { rawJSON } = /** @type {JSON & {rawJSON(text: string): object}} */ (JSON);

/**
 * Keeps a number as it was written, for JSON.stringify to give back. A double would round a long id.
 * @param {string} _
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
const keepDigits = (_, value, context) => (typeof value === 'number' && context ? rawJSON(context.source) : value);

/**
 * @param {string} line
 * @returns {StoredEvent}
 */
export const readEvent = (line) => JSON.parse(line, keepDigits);

/**
 * @param {Node} node
 * @param {string} path
 */
const getFrom = ({ address }, path) => get(address === '' ? path : `fleet/nodes/${encodeURIComponent(address)}/${path}`);

/**
 * @param {Node} node
 * @param {URLSearchParams} query
 * @returns {Promise<SearchResult>}
 */
export async function searchSpool(node, query) {
  const result = await getFrom(node, `ingest/search?as=line&${query}`);
  return { ...result, stored: result.stored.map((/** @type {Found} */ found) => ({ ...found, event: readEvent(found.line) })) };
}

/**
 * @param {Node} node
 * @param {URLSearchParams} filter
 * @returns {Promise<TurnedAway>}
 */
export const loadTurnedAway = (node, filter) => getFrom(node, `ingest/rejected?${filter}`);

/**
 * @param {Node} node
 * @param {string} sink
 * @returns {Promise<SetAside>}
 */
export const loadSetAside = (node, sink) => getFrom(node, `sinks/${encodeURIComponent(sink)}/set-aside`);

/**
 * The events of all nodes. Only one that is named has its properties.
 * @param {Partial<EventName> & {changes_since?: string}} query
 * @returns {Promise<Catalog>}
 */
export const loadCatalog = (query) => get(`fleet/catalog/summary?${new URLSearchParams(query)}`);

/** @typedef {Server & {answers?: Partial<Node>}} Snapshot */

/**
 * @param {Snapshot} snapshot
 * @param {string} address
 */
const nodeOf = ({ answers, ...server }, address) => /** @type {Node} */ ({ ...answers, server, address, name: address });

/** @param {string} query */
export const loadNode = async (query) => nodeOf(await get(`console?${query}`), '');

/**
 * @param {string} query
 * @returns {Promise<{ownName: string, nodes: Node[], missing: Missing[]}>}
 */
export async function loadPeers(query) {
  /** @type {{nodes: (Asked & {reply?: Snapshot})[]}} */
  const { nodes } = await get(`fleet/all/console?${query}`);
  const others = nodes.filter((n) => !n.self);
  return {
    ownName: nodes.find((n) => n.self)?.name ?? 'this node',
    nodes: others.flatMap(({ name, reply }) => (reply?.answers ? [nodeOf(reply, name)] : [])),
    missing: others.filter((n) => !n.reply?.answers).map(({ name, error }) => ({ name, why: error?.message ?? 'it runs an older release' })),
  };
}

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
 * @typedef {{backlog_events: number, backlog_bytes: number, oldest_waiting?: string, failing: boolean, last_error?: string, last_error_time: string}} Backlog
 * @typedef {Backlog & {name: string, url: string, removed?: boolean, changing?: boolean, replay?: Backlog}} Sink
 * @typedef {{receivedAt: string, sourceName: string, type: string} & Record<string, unknown>} StoredEvent
 * @typedef {{receivedAt: string, sourceName: string, reason: string, body?: string, withheld_bytes?: number}} Rejection
 * @typedef {{seq: number, event: StoredEvent}} Found
 * @typedef {{stored: Found[], after: number, until: number, reached?: string, complete: boolean}} SearchResult
 * @typedef {{seq: number, rejected: Rejection, name?: string, user?: string, cut_from_bytes?: number}} RejectedEvent
 * @typedef {{route: string, status: number, code: string, source?: string, count: number, last: string, reason: string, origin?: string}} RefusedRequests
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
 * @typedef {{
 *   name: string, match: string, to: string, percent: number, shadow: number, state: string, since: string, noise: string[], examples: Example[],
 *   requests: Record<'monolith' | 'candidate' | 'fallback' | 'failed', number>,
 *   copies: Record<'matched' | 'differed' | 'failed' | 'dropped' | 'skipped' | 'denied' | 'in_flight', number>,
 *   latency: Record<'monolith' | 'candidate', Record<'count' | 'timeouts' | 'p50_ms' | 'p90_ms' | 'p99_ms' | 'max_ms', number>>,
 *   paths: (Difference & {count: number})[], last_failure: {time: string, error: string} | null,
 * }} CarvedRoute
 *
 * @typedef {{patterns: string[], access: string, pool: {slots: number, busy: number, queued: number, jobs: Record<string, number>}}} Mounts
 *
 * @typedef {{
 *   server: Server, health: Health, ingest?: Ingest, sinks?: Sink[], fetch?: {stores: Store[]}, live?: Live,
 *   carve?: {monolith: string, routes: CarvedRoute[]}, mounts?: Mounts, isStale?: boolean,
 * }} State
 */

const timeoutMS = 10_000;

/** The server no longer takes the token that the browser has. */
export class SignedOut extends Error {}

/**
 * @param {string} path
 * @param {(key: string, value: unknown) => unknown} [reviver]
 */
async function get(path, reviver) {
  // A relative URL would inherit the user and password of the page's own, which fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  // With this header a 401 has no challenge, so the browser does not prompt at every poll.
  const headers = { 'X-Requested-With': 'console' };
  const response = await fetch(url, { cache: 'no-store', headers, signal: AbortSignal.timeout(timeoutMS) });
  if (response.status === 401) throw new SignedOut();
  const text = await response.text();
  if (response.ok) return JSON.parse(text, reviver);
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
 * @param {URLSearchParams} query
 * @returns {Promise<SearchResult>}
 */
export async function searchSpool(query) {
  const result = await get(`ingest/search?${query}`, keepDigits);
  const plain = (/** @type {unknown} */ kept) => Number(JSON.stringify(kept));
  const stored = result.stored.map((/** @type {Found} */ { seq, event }) => ({ seq: plain(seq), event }));
  return { ...result, stored, after: plain(result.after), until: plain(result.until) };
}

/**
 * @param {URLSearchParams} filter
 * @returns {Promise<{rejected: RejectedEvent[], refused: RefusedRequests[]}>}
 */
export const loadTurnedAway = (filter) => get(`ingest/rejected?${filter}`);

/**
 * Asks every running part how it is.
 * @param {string} route whose history is wanted, or "" for all
 * @returns {Promise<State>}
 */
export async function load(route) {
  /** @type {Server} */
  const server = await get(`console?route=${route}`);
  const names = ['health', ...server.parts, ...(server.parts.includes('ingest') ? ['sinks'] : [])];
  const answers = await Promise.all(names.map(async (name) => [name, await get(name)]));
  return { server, ...Object.fromEntries(answers) };
}

// The admin API. The types have the fields that the pages use.

/**
 * @typedef {{seconds: number, requests: number, client_errors: number, server_errors: number, p50_ms: number | null, p99_ms: number | null}} Traffic
 * @typedef {Traffic & {time: string}} Point
 * @typedef {{parts: string[], started: string, now: string, points: Point[], last_minute: Traffic, routes: Record<string, Traffic>}} Server
 *
 * @typedef {{ack: string, sources: string[], problem?: string, spool: {bytes: number, undelivered_bytes: number, max_bytes: number, damaged: number}}} Ingest
 * @typedef {{backlog_events: number, backlog_bytes: number, oldest_waiting?: string, failing: boolean, last_error?: string, last_error_time: string}} Backlog
 * @typedef {Backlog & {name: string, url: string, replay?: Backlog}} Sink
 * @typedef {{receivedAt: string, sourceName: string, type: string} & Record<string, unknown>} StoredEvent
 * @typedef {{receivedAt: string, sourceName: string, reason: string, body?: string}} Rejection
 * @typedef {{stored: {seq: unknown, event: StoredEvent}[], rejected: {seq: unknown, rejected: Rejection}[]}} Recent
 *
 * @typedef {{p50_ms: number, p95_ms: number, p99_ms: number}} StoreLatency
 * @typedef {{
 *   name: string, url: string, down: boolean, last_error?: string, last_error_at: string, hedging_paused: boolean,
 *   batch_latency: StoreLatency, read_latency: StoreLatency, keys: Record<'total' | 'ok' | 'missing' | 'timeout' | 'too_large' | 'error', number>,
 * } & Record<
 *   'batches' | 'refused' | 'deadlines_missed' | 'cache_hits' | 'stale' | 'reads' | 'hedges' | 'hedges_won' | 'retries' | 'hedge_delay_ms' |
 *   'reads_in_flight' | 'reads_queued' | 'memory_bytes' | 'cache_bytes' | 'max_cache_bytes', number
 * >} Store
 *
 * @typedef {{
 *   name: string, source: string, every_seconds: number, viewers: number, problem: {document: string, message: string, since: string} | null,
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
 *   name: string, match: string, to: string, percent: number, shadow: number, state: string, noise: string[], examples: Example[],
 *   requests: Record<'monolith' | 'candidate' | 'fallback' | 'failed', number>,
 *   copies: Record<'matched' | 'differed' | 'failed' | 'dropped' | 'skipped' | 'denied', number>,
 *   latency: Record<'monolith' | 'candidate', Record<'count' | 'p50_ms' | 'p90_ms' | 'p99_ms' | 'max_ms', number>>,
 *   paths: (Difference & {count: number})[], last_failure: {time: string, error: string} | null,
 * }} CarvedRoute
 *
 * @typedef {{patterns: string[], access: string, pool: {slots: number, busy: number, queued: number, jobs: Record<string, number>}}} Mounts
 *
 * @typedef {{
 *   server: Server, ingest?: Ingest, sinks?: Sink[], fetch?: {stores: Store[]}, live?: Live,
 *   carve?: {monolith: string, routes: CarvedRoute[]}, mounts?: Mounts, recent?: Recent | Error, filter: string,
 * }} State
 */

const timeoutMS = 10_000;

/**
 * @param {string} path
 * @param {(key: string, value: unknown) => unknown} [reviver]
 */
async function get(path, reviver) {
  // A relative URL would inherit the user and password of the page's own, which fetch refuses.
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), { cache: 'no-store', signal: AbortSignal.timeout(timeoutMS) });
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
 * Asks every running part how it is.
 * @param {string} route whose history is wanted, or "" for all
 * @param {URLSearchParams} [filter] asks for the recent events that match it, too
 * @returns {Promise<State>}
 */
export async function load(route, filter) {
  /** @type {Server} */
  const server = await get(`console?route=${route}`);
  const hasIngest = server.parts.includes('ingest');
  const names = hasIngest ? [...server.parts, 'sinks'] : server.parts;
  const parts = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await get(name)])));
  // A spool that cannot be read is when the rest matters most.
  const recent = hasIngest && filter ? await get(`ingest/recent?${filter}`, keepDigits).catch((error) => error) : undefined;
  return { server, recent, filter: String(filter ?? ''), ...parts };
}

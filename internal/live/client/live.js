// Hotpath's browser client.
//
//   import { subscribe } from 'https://live.example.com/v1/live.js';
//   const live = subscribe('results', (results) => render(results));
//
// All of a page's subscriptions share one event stream, and poll together while the stream does
// not carry them. The stream is read with fetch, because EventSource hides heartbeats and so cannot tell
// a dead connection from a quiet one.

import { Stream } from './stream.js';
import { Subscription } from './subscription.js';
export { applyPatch } from './patch.js';

/**
 * @typedef {object} Status
 * @property {'connecting' | 'stream' | 'poll' | 'offline'} transport How updates arrive now.
 * @property {boolean} stale What the page has may be out of date: the server has no version, cannot
 *   refresh it, finds it past its max_age, or gives an older one.
 * @property {boolean} removed The document has been withdrawn.
 */

/** @typedef {() => string | Promise<string>} TokenSource */

/**
 * @typedef {object} Options
 * @property {(status: Status) => void} [onStatus] Called whenever the status changes.
 * @property {() => void} [onRemove] Called when the document is withdrawn. It may come back.
 * @property {(error: unknown) => void} [onError] Told of failures; the client carries on by itself.
 * @property {TokenSource} [token] Fetches a token for a private document, and again when that ends.
 * @property {string | URL} [server] Where Hotpath is. The default is where this module came from.
 * @property {boolean} [stream] With false, it only polls.
 * @property {number} [pollInterval] Milliseconds between polls; 2000 by default.
 * @property {(text: string) => any} [parse] Takes the place of JSON.parse.
 */

/**
 * Follows a document until close is called. Each document that onUpdate gets is its own copy.
 * @param {string} name
 * @param {(document: any) => void} onUpdate
 * @param {Options} [options]
 * @returns {{close: () => void}}
 */
export function subscribe(name, onUpdate, options = {}) {
  const subscription = new Subscription(name, onUpdate, options);
  if (options.stream === false) subscription.startPolling();
  else Stream.withRoomFor(subscription).add(subscription);
  return { close: () => subscription.close() };
}

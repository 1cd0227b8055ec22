// Watches the destinations' requests, and keeps them from going anywhere but where they may.
const { AsyncLocalStorage } = require('node:async_hooks');
const net = require('node:net');

/**
 * What one call has sent and been answered. Actions often turn an outage into an error of their own, or into none.
 * @typedef {object} Trace
 * @property {number} requests
 * @property {number} [status] of the last answer, and 0 from a request until its answer
 * @property {any} [response] the last
 * @property {any[]} [multiStatus] the responses that were a 207
 * @property {string} [fault] why the last request got no answer
 * @property {boolean} [abandoned]
 * @property {{method: string, url: string, headers: Record<string, string>, body: string}[]} shown
 */

/** @type {AsyncLocalStorage<Trace>} */
const traces = new AsyncLocalStorage();
/** @type {URL | undefined} */
let endpoint;
let isPreview = false;

/** Has every request go to one origin or, in a preview, nowhere. @param {string} origin @param {boolean} preview */
function confine(origin, preview) {
  endpoint = origin ? new URL(origin) : undefined;
  isPreview = preview;
  if (!endpoint && !preview) return;
  // Some destinations bring clients of their own, and every client ends here.
  const allowed = preview ? '' : `${endpoint?.hostname.replace(/[[\]]/g, '')} ${endpoint?.port || (endpoint?.protocol === 'https:' ? 443 : 80)}`;
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (/** @type {any[]} */ ...args) {
    const [first, second] = args.flat();
    const { host, port } = typeof first === 'object' ? first : { host: second, port: first };
    if (`${host} ${port}` === allowed) return connect.apply(this, /** @type {any} */ (args));
    const refusal = new Error(`the destination opens a connection of its own, which ${preview ? 'a preview' : '`endpoint`'} does not allow`);
    process.nextTick(() => this.destroy(Object.assign(refusal, { code: 'ECONNREFUSED' })));
    return Object.assign(this, { connecting: true });
  };
}

/** Wraps the fetch that Segment's request client uses. It must be called before that is loaded. @param {any} nodeFetch */
function intercept(nodeFetch) {
  nodeFetch.default = async (/** @type {any} */ input, /** @type {any} */ options) => {
    const trace = traces.getStore() ?? { requests: 0, shown: [] };
    if (trace.abandoned) throw new Error('the call has been given up');
    let request = new nodeFetch.Request(input, options);
    Object.assign(trace, { requests: trace.requests + 1, status: 0, response: undefined, fault: undefined });
    if (isPreview) {
      trace.shown.push({ method: request.method, url: request.url, headers: Object.fromEntries(request.headers), body: await request.text() });
      trace.status = 200;
      return new nodeFetch.Response('{"code":200}', { url: request.url, headers: { 'content-type': 'application/json' } });
    }
    if (endpoint) {
      const url = new URL(request.url);
      const { method, headers, body, signal } = request;
      headers.set('host', url.host);
      request = new nodeFetch.Request(endpoint.origin + url.pathname + url.search, { method, headers, body, signal });
    }
    try {
      trace.response = await nodeFetch(request);
    } catch (error) {
      const { code, type } = /** @type {any} */ (error); // Its message has the URL, which may have a key.
      trace.fault = code ?? type;
      throw error;
    }
    const { response } = trace;
    trace.status = response.status;
    if (response.status === 207) (trace.multiStatus ??= []).push(response);
    return response;
  };
}

/**
 * Runs a call of a destination's code, for so long at most.
 * @param {number} timeout in milliseconds
 * @param {() => Promise<any>} call
 * @returns {Promise<{trace: Trace, value?: any, error?: any}>}
 */
function traced(timeout, call) {
  /** @type {Trace} */
  const trace = { requests: 0, shown: [] };
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      Object.assign(trace, { abandoned: true, status: 0, fault: "the sink's `timeout` has passed" });
      resolve({ trace, error: new Error('no answer') });
    }, timeout);
    traces
      .run(trace, async () => call())
      .then(
        (value) => resolve({ trace, value }),
        (error) => resolve({ trace, error: error ?? new Error('the action failed') }),
      )
      .finally(() => clearTimeout(timer));
  });
}

module.exports = { confine, intercept, traced };

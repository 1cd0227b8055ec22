// Decides what a call's end means for its events.

/**
 * @typedef {object} Verdict
 * @property {string} [outage] why nothing can be said against the events that have no refusal
 * @property {boolean} [unauthorized]
 * @property {string} [retryAfter] the header
 * @property {string} [refusal] why the call was refused, for one of its events at least
 * @property {({refusal?: string, outage?: string} | null)[]} [each] null for an event that has gone through
 */

/** @param {number} status */
const isOutage = (status) => [401, 403, 407, 408, 423, 429].includes(status) || status >= 500 || (status >= 300 && status < 400);

// These reach us from a client that a destination brings, or from a body that is cut short.
const networkFault = /^(ECONN[A-Z]+|E(HOST|NET)(UNREACH|DOWN)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE|EPROTO|ERR_STREAM_PREMATURE_CLOSE|ERR_(TLS|SSL)_\w+|\w*CERT\w*)$/;

// Some vendors answer a wrong key with 400.
const wrongKey = /invalid (oauth )?(api[ _]?key|access token)/i;

/**
 * @param {{trace: import('./network.js').Trace, value?: any, error?: any}} end
 * @param {unknown[]} events
 * @param {boolean} isBatch says that the value has a status for each event
 * @returns {Verdict}
 */
function verdictOn({ trace, value, error }, events, isBatch) {
  if (trace.status === 0) return { outage: `no answer: ${trace.fault ?? 'it took too long'}` };
  const status = trace.status ?? 200;
  const content = String(trace.response?.content ?? '').slice(0, 4000);
  const answered = `the destination answered ${status}: ${content}`;
  const retryAfter = trace.response?.headers.get('retry-after') ?? undefined;
  const isWrongKey = status === 400 && wrongKey.test(content) && !wrongKey.test(JSON.stringify(events));
  const each = isBatch && !error ? eachOf(value, events.length, trace) : undefined;

  if (isOutage(status) || isWrongKey) {
    // Of an action that makes several requests, the earlier ones may have gone through.
    const isPartial = trace.requests > 1 && each?.some((outcome) => outcome?.outage);
    return { outage: answered, unauthorized: status === 401 || isWrongKey, retryAfter, each: isPartial ? each : undefined };
  }
  if (error) {
    const ownStatus = Number(error.status ?? error.response?.status ?? error.$metadata?.httpStatusCode);
    const reason = status >= 400 ? answered : String(error.message);
    if (isOutage(ownStatus) || networkFault.test(error.code) || error.retriable === true) return { outage: reason, unauthorized: ownStatus === 401, retryAfter };
    return { refusal: reason };
  }
  // If the action does not say which of the events the vendor has refused, any of them may be at fault.
  const namesRefused = isBatch && value.some((/** @type {any} */ own) => own?.errorreporter === 'DESTINATION') && each?.includes(null);
  if (status >= 400 && !namesRefused && (trace.requests === 1 || each?.every((outcome) => outcome?.refusal))) return { refusal: answered };
  if (trace.requests > 1 && droppedIn(trace).length > 0) return { refusal: '207: ' + JSON.stringify(droppedIn(trace)[0]) };
  return { each, retryAfter };
}

/**
 * Customer.io names the events that it has dropped in a 207, which its actions take for a success.
 * @param {import('./network.js').Trace} trace
 * @returns {{batch_index: number}[]}
 */
function droppedIn(trace) {
  return (trace.multiStatus ?? []).flatMap((response) => response.data?.errors ?? []).filter((error) => error?.batch_index !== undefined);
}

/** @param {any[]} statuses @param {number} events @param {import('./network.js').Trace} trace */
function eachOf(statuses, events, trace) {
  const dropped = droppedIn(trace);
  let sent = 0;
  return Array.from({ length: events }, (_, place) => {
    const { status = 500, errormessage, body } = statuses[place] ?? {};
    if (status >= 300) {
      const reason = `${status}: ${errormessage ?? JSON.stringify(body)}`.slice(0, 4000);
      return isOutage(status) ? { outage: reason } : { refusal: reason };
    }
    const index = sent++;
    const named = dropped.find((error) => error.batch_index === index);
    return named ? { refusal: '207: ' + JSON.stringify(named) } : null;
  });
}

module.exports = { verdictOn };

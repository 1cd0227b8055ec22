// Checks a sink's subscriptions, and completes their mappings.

/**
 * @typedef {{action: string, subscribe?: string, mapping?: Record<string, any>}} Given
 * @typedef {{action: string, subscribe: string, query: unknown, mapping: Record<string, any>, batchEvents: number, batchBytes: number}} Subscription
 * @typedef {(message: string, ...path: (string | number)[]) => void} Report
 */

// For an action that names no limit of its own. Few APIs take less.
const defaultBatchEvents = 100;
const defaultBatchBytes = 1_000_000;

const idField = /^(insert_?id|event_?id|message_?id|client_dedup_id|uuid)$/i;
const timeField = /^(time|timestamp|event_?time|occurred_?at)$/i;

/**
 * Without an id a retry would count twice, and without a time a backlog would get the wrong date.
 * @param {string} name @param {import('./package.js').Action} action @param {string} idSuffix
 */
function safeguards(name, action, idSuffix) {
  /** @type {Record<string, unknown>} */
  const mapping = {};
  for (const [key, field] of Object.entries(action.fields ?? {})) {
    // A field that is required, or is for a deletion, names something other than this event.
    if (field.default !== undefined || field.required || /delete/i.test(name)) continue;
    if (idField.test(key) && field.type === 'string') {
      mapping[key] = idSuffix ? { '@template': '{{{messageId}}}' + idSuffix } : { '@path': '$.messageId' };
    } else if (timeField.test(key) && ['string', 'datetime'].includes(field.type)) {
      mapping[key] = { '@path': '$.timestamp' };
    }
  }
  return mapping;
}

/**
 * @param {import('./package.js').Package} pkg
 * @param {import('./package.js').Definition} definition
 * @param {Given[]} all
 * @param {boolean} arePresets
 * @param {Report} report
 * @returns {Subscription[]}
 */
function prepare(pkg, definition, all, arePresets, report) {
  return all.flatMap((given, index) => {
    /** @type {Report} */
    const fail = (message, ...path) => void (arePresets || report(message, 'subscriptions', index, ...path));
    if (!Object.hasOwn(definition.actions, given.action)) {
      fail('must be one of ' + Object.keys(definition.actions).join(', '), 'action');
      return [];
    }
    const action = definition.actions[given.action];
    const fields = action.fields ?? {};
    const subscribe = given.subscribe || action.defaultSubscription || '';
    const query = pkg.fql.parseFql(subscribe);
    // The parser takes a query that breaks off, and then matches nothing.
    const fault = query.error?.message ?? (/([=<>]|\band|\bor)\s*$/.test(subscribe) && 'it ends too soon');
    if (fault) fail(`must be a query such as type = "track" and event = "Signed Up": ${fault}`, 'subscribe');

    // Two of the team's subscriptions may send one event twice, and the vendor must not drop the second.
    const isRepeated = !arePresets && all.slice(0, index).some((earlier) => earlier.action === given.action);
    const mapping = {
      ...pkg.core.defaultValues(fields),
      ...safeguards(given.action, action, isRepeated ? `-${index}` : ''),
      ...(action.syncMode && { __segment_internal_sync_mode: action.syncMode.default }),
      ...given.mapping,
    };
    if (fields.enable_batching && action.performBatch && (arePresets || given.mapping?.enable_batching === undefined)) mapping.enable_batching = true;
    for (const key of Object.keys(given.mapping ?? {})) {
      const isKnown = Object.hasOwn(fields, key) || /^(__segment_internal|enable_batching$|batch_size$)|nMappingSave$/.test(key);
      if (!isKnown) fail(`is no field of ${given.action}; its fields are ${Object.keys(fields).join(', ')}`, 'mapping', key);
    }
    for (const [key, field] of Object.entries(fields)) {
      if (field.required === true && mapping[key] === undefined) fail(`needs ${key}: ${field.description}`, 'mapping');
    }
    try {
      pkg.core.transform(mapping, {});
    } catch (error) {
      fail(/** @type {Error} */ (error).message.replace(/\s+/g, ' '), 'mapping');
    }

    const batches = action.performBatch && mapping.enable_batching !== false;
    const batchEvents = batches ? Math.max(1, Math.floor(Number(mapping.batch_size)) || defaultBatchEvents) : 0;
    return [{ action: given.action, subscribe, query, mapping, batchEvents, batchBytes: Math.floor(Number(mapping.batch_bytes)) || defaultBatchBytes }];
  });
}

module.exports = { prepare };

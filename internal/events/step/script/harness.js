// This runs in the engine before the user's script. Its value is the functions that engine.go calls.
(() => {
  const { parse, stringify } = JSON;
  const { isArray } = Array;
  const handlerNames = { track: 'onTrack', identify: 'onIdentify', page: 'onPage', screen: 'onScreen', group: 'onGroup', alias: 'onAlias' };

  /** @param {string} name */
  const errorClass = (name) => class extends Error { name = name; };
  const DropEvent = errorClass('DropEvent');
  // What a script logs may be what privacy hides, so it goes nowhere.
  const log = () => {};

  /** @type {Record<string, Function | undefined>} */
  let handlers = {};
  /**
   * What a promise has come to. It is a function that returns or throws.
   * @type {() => unknown}
   */
  let settled;

  Object.assign(globalThis, {
    DropEvent,
    EventNotSupported: errorClass('EventNotSupported'),
    InvalidEventPayload: errorClass('InvalidEventPayload'),
    ValidationError: errorClass('ValidationError'),
    RetryError: errorClass('RetryError'),
    log,
    console: { log, debug: log, info: log, warn: log, error: log },
    /** @param {typeof handlers} found */
    __handlers: (found) => { handlers = found; },
  });

  /** @param {unknown} promise */
  function watch(promise) {
    settled = () => { throw new RangeError('a promise never settles'); };
    Promise.resolve(promise).then(
      (value) => { settled = () => value; },
      (error) => { settled = () => { throw error; }; },
    );
  }

  /**
   * Returns the resulting events, one to a line, or null if they are yet to come.
   * @param {() => unknown} produce
   */
  function outcome(produce) {
    let result;
    try {
      result = produce();
    } catch (error) {
      if (error instanceof DropEvent) return '';
      throw error;
    }
    if (result instanceof Promise) {
      watch(result);
      return null;
    }
    /** @param {unknown} event */
    const line = (event) => (event === undefined || event === null ? '' : `${stringify(event)}\n`);
    return isArray(result) ? result.map(line).join('') : line(result);
  }

  /** @param {{sourceName: string, messageId: string}} event */
  const metadata = (event) => ({ sourceId: event.sourceName, sourceName: event.sourceName, messageId: event.messageId });

  /** @param {string} text */
  function transform(text) {
    /** @type {{type: keyof handlerNames}} */
    const event = parse(text);
    if (handlers.transformEvent) return handlers.transformEvent(event, metadata);
    const handler = handlers[handlerNames[event.type]];
    return handler ? handler(event, {}) : event;
  }

  return {
    watch,
    loaded: () => {
      settled();
      return Object.values(handlers).some(Boolean);
    },
    /** @param {string} text */
    start: (text) => outcome(() => transform(text)),
    finish: () => outcome(settled),
  };
})();

// Runs one destination under one sink's settings. It keeps nothing between calls: Hotpath does the planning.
const { confine, traced } = require('./network.js');
const { definitionOf, loginOf, openPackage, presetsOf, variablesOf } = require('./package.js');
const { prepare } = require('./subscriptions.js');
const { verdictOn } = require('./verdict.js');

/**
 * @typedef {{access_token?: string, refresh_token?: string}} Tokens
 * @typedef {object} Start
 * @property {string} package
 * @property {string} name
 * @property {Record<string, unknown>} [settings]
 * @property {import('./subscriptions.js').Given[]} [subscriptions]
 * @property {Record<string, string>} [env]
 * @property {{client_id?: string, client_secret?: string}} client
 * @property {string} endpoint
 * @property {boolean} preview
 * @property {number} timeout
 */

// With this, Mixpanel's trackEvent says which events of a batch were refused. Otherwise the rest would be sent again.
// Its trackPurchase would name the wrong ones, since it makes several records of an event.
const featuresOf = (/** @type {string} */ action) => ({ 'mixpanel-multistatus': action === 'trackEvent' });

// Some actions take for granted that they can report to Segment's monitoring.
const statsClient = { incr() {}, histogram() {}, observe() {}, set() {} };

const consentEvent = 'Segment Consent Preference Updated';

class Runner {
  /** @param {Start} start */
  constructor(start) {
    this.start = start;
    /** @type {{path: (string | number)[], message: string}[]} */
    this.mistakes = [];
    /** @type {import('./subscriptions.js').Report} */
    const report = (message, ...path) => void this.mistakes.push({ path, message });

    confine(start.endpoint, start.preview);
    this.pkg = openPackage(start.package);
    if (start.client.client_id) this.shareClient();
    Object.assign(process.env, start.env);
    this.definition = definitionOf(this.pkg, start.name);
    // The name begins the key of a schema, which must be a URI.
    this.destination = new this.pkg.core.Destination({ ...this.definition, name: 'destination' });
    // It would keep every response for good.
    for (const action of Object.values(this.destination.actions)) action.removeAllListeners('response');

    this.settings = this.checkSettings(report);
    const all = start.subscriptions ?? presetsOf(this.definition);
    if (all.length === 0) report(`is required, since there are no presets; \`hotpath destinations ${start.name}\` shows the actions`, 'subscriptions');
    this.subscriptions = prepare(this.pkg, this.definition, all, !start.subscriptions, report);
  }

  // Some destinations look for the OAuth client in variables.
  shareClient() {
    const { name, client } = this.start;
    for (const variable of this.pkg.names.includes(name) ? variablesOf(this.pkg, name) : []) {
      if (variable.endsWith('CLIENT_ID')) process.env[variable] = client.client_id;
      if (variable.endsWith('CLIENT_SECRET')) process.env[variable] = client.client_secret;
    }
  }

  /** @param {import('./subscriptions.js').Report} report */
  checkSettings(report) {
    const fields = this.definition.authentication?.fields ?? {};
    const settings = { ...this.pkg.core.defaultValues(fields), ...this.start.settings };
    for (const key of Object.keys(settings)) {
      if (!Object.hasOwn(fields, key)) report(`unknown setting; those of ${this.start.name} are ${Object.keys(fields).join(', ') || 'none'}`, 'settings', key);
      else if (settings[key] === '' && fields[key].required === true) report('is empty', 'settings', key);
    }
    try {
      this.destination.validateSettings(settings);
    } catch (error) {
      report(/** @type {Error} */ (error).message, 'settings');
    }
    return settings;
  }

  summary() {
    const fields = Object.entries(this.definition.authentication?.fields ?? {});
    return {
      title: this.definition.name,
      mistakes: this.mistakes,
      passwords: fields.filter(([, field]) => field.type === 'password').map(([key]) => key),
      oauth: loginOf(this.definition),
      tests: Boolean(this.definition.authentication?.testAuthentication),
      erases: Boolean(this.definition.onDelete),
      subscriptions: this.subscriptions.map(({ action, batchEvents, batchBytes }) => ({ action, batchEvents, batchBytes })),
    };
  }

  /** Returns each event's subscriptions. Only events that have the same key may share a batch. @param {any[]} events */
  match(events) {
    return events.map((event) =>
      this.subscriptions.flatMap((s, subscription) => {
        if (event.event === consentEvent && !s.subscribe.includes(consentEvent)) return [];
        try {
          if (!this.pkg.fql.validate(s.query, event)) return [];
          const keyed = (s.mapping.batch_keys ?? []).map((/** @type {string} */ field) => this.pkg.core.transform({ value: s.mapping[field] ?? '' }, event));
          return [{ subscription, key: JSON.stringify(keyed), isUpdate: event.type === 'identify' || event.type === 'group' }];
        } catch {
          return []; // A query cannot hold for a value of the wrong type.
        }
      }),
    );
  }

  /** @param {{subscription: number, events: any[], tokens: Tokens}} input */
  async run({ subscription, events, tokens }) {
    const { action, mapping, batchEvents } = this.subscriptions[subscription];
    const auth = this.pkg.core.getAuthData({ oauth: tokens });
    const shared = { mapping, settings: this.settings, auth, features: featuresOf(action), statsContext: { statsClient, tags: [] } };
    const isBatch = batchEvents > 0;
    return this.judge(events, isBatch, () =>
      isBatch ? this.destination.executeBatch(action, { ...shared, events }) : this.destination.executeAction(action, { ...shared, event: events[0] }),
    );
  }

  /** @param {{tokens: Tokens}} input */
  testLogin({ tokens }) {
    return this.judge([], false, () => this.destination.testAuthentication({ ...this.settings, oauth: tokens }));
  }

  /** @param {{events: unknown[], tokens: Tokens}} input */
  erase({ events, tokens }) {
    // The package would refresh a token by itself, and Hotpath would never learn the new one.
    const destination = Object.create(this.destination, { authentication: { value: undefined } });
    return this.judge(events, false, () => destination.onDelete(events[0], { ...this.settings, oauth: tokens }));
  }

  /** @param {{tokens: Tokens}} input */
  async refresh({ tokens }) {
    const { client_id: clientId, client_secret: clientSecret } = this.start.client;
    const auth = { ...this.pkg.core.getAuthData({ oauth: tokens }), clientId, clientSecret };
    const end = await traced(this.start.timeout, () => this.destination.refreshAccessToken(this.settings, auth));
    return { ...verdictOn(end, [], false), tokens: { access_token: end.value?.accessToken, refresh_token: end.value?.refreshToken } };
  }

  /** @param {unknown[]} events @param {boolean} isBatch @param {() => Promise<any>} call */
  async judge(events, isBatch, call) {
    const end = await traced(this.start.timeout, call);
    return { ...verdictOn(end, events, isBatch), requests: end.trace.requests, shown: end.trace.shown };
  }
}

module.exports = { Runner };

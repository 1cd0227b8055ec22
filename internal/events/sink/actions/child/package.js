// Loads destinations from Segment's package, and describes them.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { intercept } = require('./network.js');

/**
 * @typedef {{label?: string, description?: string, type: string, required?: unknown, default?: any, choices?: any[]}} Field
 * @typedef {object} Action
 * @property {string} [description]
 * @property {string} [defaultSubscription]
 * @property {Record<string, Field>} [fields]
 * @property {Function} [performBatch]
 * @property {{default: string}} [syncMode]
 * @typedef {object} Definition
 * @property {string} name
 * @property {Record<string, Action>} actions
 * @property {{scheme: string, fields?: Record<string, Field>, testAuthentication?: Function, refreshAccessToken?: Function}} [authentication]
 * @property {{type: string, partnerAction: string, subscribe: string, mapping?: Record<string, unknown>}[]} [presets]
 * @property {Function} [onDelete]
 * @typedef {{root: string, names: string[], core: any, fql: any}} Package
 */

/** @param {string} folder @returns {Package} */
function openPackage(folder) {
  const root = path.join(fs.realpathSync(folder), 'dist', 'destinations');
  const fromCore = createRequire(createRequire(root + path.sep).resolve('@segment/actions-core'));
  intercept(createRequire(fromCore.resolve('cross-fetch'))('node-fetch'));
  const names = fs.readdirSync(root).filter((name) => fs.existsSync(path.join(root, name, 'index.js')));
  return { root, names, core: fromCore('@segment/actions-core'), fql: fromCore('@segment/destination-subscriptions') };
}

/** @param {Package} pkg @param {string} name @returns {Definition} */
function definitionOf(pkg, name) {
  if (!pkg.names.includes(name)) throw new Error(`there is no destination called ${name}; \`hotpath destinations\` lists them`);
  return createRequire(pkg.root + path.sep)('./' + name).default;
}

/** Other presets are for Segment's own events, or name an action that runs in a browser. @param {Definition} definition */
function presetsOf(definition) {
  return (definition.presets ?? [])
    .filter((preset) => preset.type === 'automatic' && preset.partnerAction in definition.actions)
    .map((preset) => ({ action: preset.partnerAction, subscribe: preset.subscribe.trim().replace(/\s*\n\s*/g, ' '), mapping: preset.mapping }));
}

/** @param {Package} pkg @param {string} name */
function sourceOf(pkg, name) {
  const folder = path.join(pkg.root, name);
  const files = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.js') && !/test/.test(file));
  return files.map((file) => fs.readFileSync(path.join(folder, file), 'utf8')).join('\n');
}

/** The variables that Segment sets for a destination on its own servers. @param {Package} pkg @param {string} name */
function variablesOf(pkg, name) {
  const names = [...sourceOf(pkg, name).matchAll(/process\.env\.(\w+_(?:ID|KEY\w*|SECRET|TOKEN))\b/g)].map((match) => match[1]);
  return [...new Set(names)];
}

/** Says why a destination cannot work outside Segment, or returns ''. @param {Package} pkg @param {string} name @param {Definition} definition */
function obstacleTo(pkg, name, definition) {
  if (name.startsWith('engage-') || /_ROLE_ADDRESS|lib\/AWS|_PARTNER_(API_KEY|SECRET)/.test(sourceOf(pkg, name))) {
    return "needs Segment's own services";
  }
  const isForAudiences = (/** @type {Action} */ action) =>
    Object.values(action.fields ?? {}).some((field) => field.required && /personas|audience_key/.test(JSON.stringify(field.default ?? '')));
  const actions = Object.values(definition.actions);
  return /audiences|cohorts/.test(name) || (actions.length > 0 && actions.every(isForAudiences)) ? "needs Segment's audiences" : '';
}

/** @param {Definition} definition */
function loginOf({ authentication }) {
  if (!authentication?.scheme.startsWith('oauth')) return '';
  if (!authentication.refreshAccessToken) return 'access_token';
  // Some get their tokens with what is in their settings.
  return /auth\??\.refreshToken/.test(String(authentication.refreshAccessToken)) ? 'refresh_token' : 'settings';
}

/** @param {Record<string, Field>} [fields] */
function describeFields(fields = {}) {
  return Object.entries(fields).map(([name, field]) => ({
    name,
    type: field.type,
    required: field.required === true,
    default: field.default,
    choices: field.choices?.map((choice) => choice.value ?? choice),
    description: field.description ?? '',
  }));
}

/** @param {Package} pkg @param {string} name */
function describe(pkg, name) {
  const definition = definitionOf(pkg, name);
  return {
    name,
    title: definition.name,
    obstacle: obstacleTo(pkg, name, definition),
    oauth: loginOf(definition),
    erases: Boolean(definition.onDelete),
    variables: variablesOf(pkg, name).filter((variable) => !/CLIENT_(ID|SECRET)$/.test(variable) || loginOf(definition) !== 'refresh_token'),
    settings: describeFields(definition.authentication?.fields),
    presets: presetsOf(definition).map(({ action, subscribe }) => ({ action, subscribe })),
    actions: Object.entries(definition.actions).map(([actionName, action]) => ({
      name: actionName,
      description: action.description ?? '',
      subscribe: action.defaultSubscription?.trim().replace(/\s*\n\s*/g, ' ') ?? '',
      batches: Boolean(action.performBatch),
      fields: describeFields(action.fields),
    })),
  };
}

/** @param {Package} pkg */
function listAll(pkg) {
  return pkg.names.map((name) => {
    try {
      return describe(pkg, name);
    } catch (error) {
      return { name, obstacle: 'does not load: ' + /** @type {Error} */ (error).message.split('\n')[0] };
    }
  });
}

module.exports = { openPackage, definitionOf, presetsOf, variablesOf, loginOf, describe, listAll };

// The page's address, such as #events?type=track, and the forms that change it.

import { h, refresh } from './dom.js';

export const pageName = () => location.hash.slice(1).split('?')[0];

/** @param {Iterable<[string, string | undefined]>} all */
const given = (all) => new URLSearchParams([...all].flatMap(([name, value]) => (value ? [[name, value]] : [])));

/** Those that are empty are left out. */
export const parameters = () => given(new URLSearchParams(location.hash.replace(/^[^?]*/, '')));

/**
 * @param {string} page
 * @param {Record<string, string | undefined>} values
 */
export const addressOf = (page, values) => `#${page}?${given(Object.entries(values))}`.replace(/\?$/, '');

/**
 * Changes some parameters, and keeps the page and its focus.
 * @param {Record<string, string | undefined>} values
 */
export function setParameters(values) {
  history.replaceState(null, '', addressOf(pageName(), { ...Object.fromEntries(parameters()), ...values }));
  refresh();
}

/**
 * Each field is the parameter of its name.
 * @param {import('./dom.js').Child[]} fields
 */
export const filterForm = (...fields) =>
  h('form.filters', { role: 'search', submit: (event) => event.preventDefault() }, ...fields);

/** @param {Event} event */
function applyField(event) {
  const { name, value } = /** @type {HTMLInputElement} */ (event.target);
  setParameters({ [name]: value });
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[value: string, text: string][]} options of which the first is the default, and has the value ""
 */
export function choice(label, name, options) {
  const chosen = parameters().get(name) ?? '';
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return h('label', {}, label, h('select', { name, input: applyField }, ...all.map(([value, text]) => h('option', { value, selected: value === chosen }, text))));
}

/**
 * @param {string[]} values
 * @returns {[string, string][]}
 */
export const allOr = (values) => [['', 'All'], ...values.map((value) => /** @type {[string, string]} */ ([value, value]))];

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 * @param {string[]} [suggestions]
 */
export function field(label, name, placeholder, suggestions) {
  const list = suggestions && `${name}-suggestions`;
  const value = parameters().get(name) ?? '';
  return h(
    'label',
    {},
    label,
    h('input', { name, placeholder, list, value, input: applyField, type: 'search', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' }),
    suggestions && h('datalist', { id: list }, ...suggestions.map((one) => h('option', { value: one }))),
  );
}

/** Every link on the page would repeat a password in its address. The browser keeps it for the next request. */
export function leaveSecretAddress() {
  const { username, password, search } = new URL(document.baseURI);
  const hasSecret = Boolean(username || password || search);
  if (hasSecret) location.replace(location.origin + location.pathname + location.hash);
  return hasSecret;
}

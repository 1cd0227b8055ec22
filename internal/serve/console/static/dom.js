// The only module that makes or changes nodes. A string always becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

const svgTags = new Set(['svg', 'g', 'path', 'rect', 'title']);

/**
 * Spells out control characters and the marks that reorder text, with JSON's escapes.
 * @param {string} text
 */
const visible = (text) =>
  text.replace(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

const rightToLeft = '\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}';
const rightToLeftWords = new RegExp(`([${rightToLeft}](?:[${rightToLeft}\\d ,'_-]*[${rightToLeft}])?)`, 'u');

/**
 * Words that run from right to left are isolated. Otherwise they take the quotes, dots and numbers around them along.
 * @param {string} text
 */
const textNodes = (text) =>
  visible(text).split(rightToLeftWords).map((part, i) => (i % 2 === 0 ? new Text(part) : Object.assign(document.createElement('bdi'), { textContent: part })));

/** @param {Child[]} children */
const nodes = (children) => children.flatMap((child) => (typeof child === 'string' ? textNodes(child) : child || []));

/**
 * Makes an element. An attribute that is a function listens for the event of that name, and must
 * not depend on when it was made, since update keeps the first.
 * @param {string} selector a tag and its classes, such as "p.quiet"
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {Element}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.').filter(Boolean);
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {WeakSet<Node>} */
const standIns = new WeakSet();

/**
 * Stands for an element that is on the page, which update is to leave as it is.
 * @param {Element} element
 */
export function unchanged(element) {
  const standIn = h(element.localName, { 'data-key': element.getAttribute('data-key') ?? undefined });
  standIns.add(standIn);
  return standIn;
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute('data-key') : ''}`;

/**
 * Gives parent these children, by changing the ones that it has. That keeps the focus, the selection,
 * what is typed and what is unfolded. A child that may move among its like needs a data-key.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = identity(node);
    if (!spare.get(key)?.push(node)) spare.set(key, [node]);
  }
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    if (old) imitate(old, fresh);
    return old ?? fresh;
  });
  arrange(parent, wanted);
}

/**
 * Gives parent these very nodes, and moves as few as it can.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function arrange(parent, wanted) {
  const stays = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!stays.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function imitate(old, fresh) {
  if (standIns.has(fresh) || old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  update(old, ...fresh.childNodes);
}

/** @param {string} selector of an element in index.html */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * Reports whether a list is scrolled, or has a row that is unfolded or has the keyboard. It should then hold still.
 * @param {string} id
 */
export function isBeingRead(id) {
  const list = document.getElementById(id);
  return list !== null && (list.scrollTop > 0 || list.querySelector('[open], :focus-visible') !== null);
}

/** Has the page drawn again from what it has. */
export const redraw = () => window.dispatchEvent(new Event('redraw'));

/** Has the page loaded and drawn now, after a control has changed what it should show. */
export const refresh = () => window.dispatchEvent(new Event('refresh'));

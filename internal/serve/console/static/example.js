// One request whose replies differed: its differences, and the lines around them.

import { align } from './align.js';
import { h } from './dom.js';
import { table } from './widgets.js';

/** @import {Example, Message} from './api.js' */
/** @typedef {import('./align.js').Pair & {isMarked: boolean}} Row */

const contextLines = 3;
/** Of two long lines that differ, this much of their common start is shown. */
const contextCharacters = 100;

/**
 * @param {string} first
 * @param {Message} message
 */
const lines = (first, { headers, body }) => [
  first,
  ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
  ...(body ? ['', ...body.split(/\r?\n/)] : []),
];

/**
 * The server has made the bodies equal wherever a difference does not count. Of the headers, which it
 * shows as they came, only those that it has named count.
 * @param {Example} example
 * @returns {Row[]}
 */
function rowsOf({ monolith, candidate, differences }) {
  const counts = (/** @type {string} */ path) => differences.some((d) => d.path === path);
  const names = [...new Set([...Object.keys(monolith.headers), ...Object.keys(candidate.headers)])].sort();
  const headers = names.map((name) => {
    const [left, right] = [monolith, candidate].map(({ headers }) => (Object.hasOwn(headers, name) ? `${name}: ${headers[name]}` : undefined));
    return { left, right, isMarked: counts(`header.${name}`) };
  });
  const [left, right] = [monolith, candidate].map(({ body }) => ['', ...body.split(/\r?\n/)]);
  return [
    { left: `Status ${monolith.status}`, right: `Status ${candidate.status}`, isMarked: counts('status') },
    ...headers,
    ...align(left, right).map((pair) => ({ ...pair, isMarked: pair.left !== pair.right })),
  ];
}

/** @param {Row} row */
function fromTheDifference(row) {
  const { left, right } = row;
  if (!left || !right || left === right) return row;
  let same = 0;
  while (left[same] === right[same]) same++;
  const skip = same - contextCharacters;
  return skip > contextCharacters ? { ...row, left: `…${left.slice(skip)}`, right: `…${right.slice(skip)}` } : row;
}

/** @param {Row} row */
const cells = ({ left, right, isMarked }) => [
  h('div', {}, left && isMarked ? h('mark.cool', {}, left) : left),
  h('div', {}, right && isMarked ? h('mark.accent', {}, right) : right),
];

/**
 * Folds each long run of equal lines into one.
 * @param {Row[]} pairs
 */
function aroundDifferences(pairs) {
  const isNear = pairs.map((_, i) => pairs.slice(Math.max(0, i - contextLines), i + contextLines + 1).some((row) => row.isMarked));
  const shown = [];
  for (let i = 0; i < pairs.length; ) {
    const next = isNear.indexOf(true, i);
    const hidden = (next < 0 ? pairs.length : next) - i;
    if (hidden > 1) shown.push(h('p.omitted', {}, '⋯ equal lines'));
    else shown.push(...cells(fromTheDifference(pairs[i])));
    i += Math.max(hidden, 1);
  }
  return shown;
}

/** @param {Example} example */
export function comparison(example) {
  const { request, monolith, candidate, differences } = example;
  const pairs = rowsOf(example);
  const code = (/** @type {string} */ text) => h('code', {}, text);
  const sideBySide = (/** @type {Element[]} */ content) => h('div.replies', {}, h('h3', {}, 'Monolith'), h('h3', {}, 'Candidate'), ...content);
  const isCut = monolith.truncated || candidate.truncated;
  return [
    h('pre', {}, [...lines(`${request.method} ${request.url}`, request), ...(request.truncated ? ['(cut short)'] : [])].join('\n')),
    h('div.differences', {}, table(['Difference', 'Monolith', 'Candidate'], differences.map((d) => [code(d.path), code(d.monolith), code(d.candidate)]))),
    sideBySide(aroundDifferences(pairs)),
    h('p.quiet', {}, 'Bodies are shown as they were compared: without ignored fields, with masks applied, and with unordered lists lined up.'),
    isCut && h('p.quiet', {}, 'These replies are too long to keep whole. The lines around their differences are kept, up to 16 KiB.'),
    h('details', {}, h('summary', {}, isCut ? 'All lines that were kept' : 'All lines'), sideBySide(pairs.flatMap(cells))),
  ];
}

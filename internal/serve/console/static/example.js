// One request whose replies differed: its differences, and the lines around them.

import { align } from './align.js';
import { h } from './dom.js';
import { table } from './widgets.js';

/** @import {Pair} from './align.js' */
/** @import {Example, Message} from './api.js' */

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

/** @param {Pair} pair */
function fromTheDifference({ left, right }) {
  if (!left || !right || left === right) return { left, right };
  let same = 0;
  while (left[same] === right[same]) same++;
  const skip = same - contextCharacters;
  return skip > contextCharacters ? { left: `…${left.slice(skip)}`, right: `…${right.slice(skip)}` } : { left, right };
}

/** @param {Pair} pair */
const cells = ({ left, right }) => [
  h('div', {}, left && left !== right ? h('mark.cool', {}, left) : left),
  h('div', {}, right && left !== right ? h('mark.accent', {}, right) : right),
];

/**
 * Folds each long run of equal lines into one.
 * @param {Pair[]} pairs
 */
function aroundDifferences(pairs) {
  const isNear = pairs.map((_, i) => pairs.slice(Math.max(0, i - contextLines), i + contextLines + 1).some(({ left, right }) => left !== right));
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
export function comparison({ request, monolith, candidate, differences }) {
  const pairs = align(lines(`Status ${monolith.status}`, monolith), lines(`Status ${candidate.status}`, candidate));
  const code = (/** @type {string} */ text) => h('code', {}, text);
  const sideBySide = (/** @type {Element[]} */ content) => h('div.replies', {}, h('h3', {}, 'Monolith'), h('h3', {}, 'Candidate'), ...content);
  const isCut = monolith.truncated || candidate.truncated;
  return [
    h('pre', {}, [...lines(`${request.method} ${request.url}`, request), ...(request.truncated ? ['(cut short)'] : [])].join('\n')),
    h('div.differences', {}, table(['Difference', 'Monolith', 'Candidate'], differences.map((d) => [code(d.path), code(d.monolith), code(d.candidate)]))),
    sideBySide(aroundDifferences(pairs)),
    isCut && h('p.quiet', {}, 'These replies are too long to keep whole. The lines around their differences are kept, up to 16 KiB.'),
    h('details', {}, h('summary', {}, isCut ? 'All lines that were kept' : 'All lines'), sideBySide(pairs.flatMap(cells))),
  ];
}

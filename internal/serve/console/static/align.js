// Lines up two texts for reading side by side.

/** @typedef {{left?: string, right?: string}} Pair */

// Texts that would need a larger table are paired line by line.
const maxCells = 4_000_000;

/**
 * Pairs equal lines by their longest common subsequence, and the lines between them in order.
 * @param {string[]} left
 * @param {string[]} right
 * @returns {Pair[]}
 */
export function align(left, right) {
  if (left.length * right.length > maxCells) return zip(left, right);
  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      common[i][j] = left[i] === right[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const pairs = [];
  let [leftDone, rightDone] = [0, 0];
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    if (left[i] === right[j]) {
      pairs.push(...zip(left.slice(leftDone, i), right.slice(rightDone, j)), { left: left[i++], right: right[j++] });
      [leftDone, rightDone] = [i, j];
    } else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return [...pairs, ...zip(left.slice(leftDone), right.slice(rightDone))];
}

/**
 * @param {string[]} left
 * @param {string[]} right
 */
const zip = (left, right) => Array.from({ length: Math.max(left.length, right.length) }, (_, i) => ({ left: left[i], right: right[i] }));

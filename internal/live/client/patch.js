/** @typedef {{op: string, path: string, value?: any}} Operation */

/**
 * Applies add, remove and replace operations in place, and returns the document.
 * @param {any} document
 * @param {Operation[]} operations
 * @returns {any}
 */
export function applyPatch(document, operations) {
  const root = { '': document };
  for (const { op, path, value } of operations) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = /** @type {string} */ (keys.pop());
    /** @type {any} */
    let parent = root;
    for (const key of keys) parent = Object.hasOwn(parent, key) ? parent[key] : undefined;
    if (op !== 'add' && !Object.hasOwn(parent, last)) throw new Error(`the patch has no base at ${path}`);
    if (Array.isArray(parent)) {
      parent.splice(Number(last), op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
    } else if (op === 'remove') {
      delete parent[last];
    } else {
      // Not an assignment, which for the key __proto__ would set the prototype.
      Object.defineProperty(parent, last, { value, enumerable: true, writable: true, configurable: true });
    }
  }
  return root[''];
}

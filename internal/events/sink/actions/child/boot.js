// Node gets this file on its command line, and the others in a variable, so nothing is written to a disk.
/** @type {Record<string, string>} */
const sources = JSON.parse(process.env.HOTPATH_SOURCES ?? '{}');
/** @type {Record<string, {exports: unknown}>} */
const modules = {};

/** @param {string} name @returns {unknown} */
function load(name) {
  if (!(name in sources)) return require(name);
  if (!(name in modules)) {
    modules[name] = { exports: {} };
    new Function('require', 'module', sources[name])(load, modules[name]);
  }
  return modules[name].exports;
}

delete process.env.HOTPATH_SOURCES;
load('./main.js');

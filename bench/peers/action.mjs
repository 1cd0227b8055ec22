// Calls Mixpanel's trackEvent action with the events of an archive, in batches.
//
//   node action.mjs PACKAGE RECEIVER LANES BATCH FILE...
import fs from 'node:fs';
import { createRequire } from 'node:module';
import zlib from 'node:zlib';

const [folder, receiver, lanes, size, ...files] = process.argv.slice(2);
const load = createRequire(fs.realpathSync(folder) + '/');
const nodeFetch = load('node-fetch');
nodeFetch.default = (/** @type {any} */ request) => nodeFetch(receiver + '/import', { method: request.method, headers: request.headers, body: request.body });
const { Destination, defaultValues } = load('@segment/actions-core');
const definition = load('./dist/destinations/mixpanel').default;

const destination = new Destination({ ...definition, name: 'mixpanel' });
destination.actions.trackEvent.removeAllListeners('response');
const call = {
  mapping: defaultValues(definition.actions.trackEvent.fields),
  settings: { projectToken: 'token', apiSecret: 'secret' },
  features: { 'mixpanel-multistatus': true },
};
const lines = files.flatMap((file) => zlib.gunzipSync(fs.readFileSync(file)).toString().trimEnd().split('\n'));

let next = 0;
async function lane() {
  while (next < lines.length) {
    const events = lines.slice(next, (next += Number(size))).map((line) => JSON.parse(line));
    await destination.executeBatch('trackEvent', { ...call, events });
  }
}

await Promise.all(Array.from({ length: Number(lanes) }, lane));
process.exit();

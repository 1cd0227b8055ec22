// Usage: HOTPATH_URL=... FETCH_TOKEN=... node caller.mjs STORE KEY...
import { brotliDecompressSync, unzipSync } from 'node:zlib';

/**
 * Returns an object's bytes, with any Content-Encoding undone.
 * @param {Record<string, string>} result
 */
function unpack(result) {
  const body = 'body' in result ? Buffer.from(result.body) : Buffer.from(result.body_base64, 'base64');
  const encoding = (result.content_encoding ?? 'identity').toLowerCase();
  if (encoding === 'identity') return body;
  if (encoding === 'br') return brotliDecompressSync(body);
  if (['gzip', 'x-gzip', 'deflate'].includes(encoding)) return unzipSync(body);
  throw new Error(`${result.key} is packed with ${encoding}`);
}

/**
 * Yields each key as it is settled: with its body, with an error, or with neither if it does not exist.
 * A refusal or a cut stream throws.
 * @param {string} store
 * @param {string[]} keys
 * @returns {AsyncGenerator<{key: string, body?: Buffer, error?: string}>}
 */
async function* fetchObjects(store, keys, timeoutMs = 1200) {
  const reply = await fetch(`${process.env.HOTPATH_URL}/v1/fetch/${store}`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${process.env.FETCH_TOKEN}`, Accept: 'application/x-ndjson' },
    body: JSON.stringify({ keys, timeout_ms: timeoutMs }),
    signal: AbortSignal.timeout(timeoutMs + 1000),
  });
  if (!reply.ok || !reply.body) throw new Error(`fetch: ${reply.status} ${await reply.text()}`);
  const text = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk, rest = ''; !(chunk = await text.read()).done; ) {
    const lines = chunk.value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const r of lines.map((line) => JSON.parse(line))) {
      if (r.done) return;
      if (r.status === 'ok') yield { key: r.key, body: unpack(r) };
      else if (r.status === 'missing') yield { key: r.key };
      else yield { key: r.key, error: r.error ?? r.status };
    }
  }
  throw new Error('fetch: the stream was cut');
}

for await (const { key, body, error } of fetchObjects(process.argv[2], process.argv.slice(3))) {
  if (body) console.log(key, body.length);
  else console.error(`${key}: ${error ?? 'missing'}`);
  if (error) process.exitCode = 1;
}

// The fastest durable ingest that plain Node gives: it stamps each event, appends it to a file, and
// answers when one fdatasync has covered all requests that were waiting. It checks no key, drops no
// duplicate and delivers nothing.
//
// usage: node ingest.mjs PORT [CERT_FILE KEY_FILE]    (with a certificate it speaks HTTP/2)
import { appendFile, fdatasync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';

const file = openSync('log.jsonl', 'a');

/** @typedef {import('node:http').ServerResponse | import('node:http2').Http2ServerResponse} Reply */
/** @typedef {{text: string, replies: Reply[]}} Group */
/** @type {Group} */
let next = { text: '', replies: [] };
let committing = false;

function commitNext() {
  const { text, replies } = next;
  committing = replies.length > 0;
  if (!committing) return;
  next = { text: '', replies: [] };
  appendFile(file, text, (notWritten) => {
    fdatasync(file, (notSynced) => {
      for (const reply of replies) {
        reply.writeHead(notWritten ?? notSynced ? 503 : 200, { 'Content-Type': 'application/json', 'Content-Length': 16 });
        reply.end('{"success":true}');
      }
      commitNext();
    });
  });
}

/**
 * @param {import('node:stream').Readable} request
 * @param {Reply} reply
 */
function take(request, reply) {
  /** @type {Buffer[]} */
  const body = [];
  request.on('data', (piece) => body.push(piece));
  request.on('end', () => {
    const parsed = JSON.parse(Buffer.concat(body).toString());
    const now = new Date().toISOString();
    for (const event of parsed.batch ?? [parsed]) {
      event.receivedAt = now;
      next.text += `${JSON.stringify(event)}\n`;
    }
    next.replies.push(reply);
    if (!committing) {
      committing = true;
      setImmediate(commitNext);
    }
  });
}

const [port, certFile, keyFile] = process.argv.slice(2);
const server = certFile ? createSecureServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, take) : createServer(take);
server.listen({ host: '127.0.0.1', port: Number(port), backlog: 4096 });

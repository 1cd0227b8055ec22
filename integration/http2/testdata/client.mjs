// Uploads a batch and downloads a document at once, on one connection, and prints what came back.
//
// usage: node client.mjs URL CERT_FILE BATCH_FILE DOCUMENT_PATH
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { text } from 'node:stream/consumers';

const [url, certFile, batchFile, documentPath] = process.argv.slice(2);
const session = connect(url, { ca: readFileSync(certFile), maxSessionMemory: 100 });
const upload = session.request({ ':method': 'POST', ':path': '/v1/batch' }).end(readFileSync(batchFile));
const download = session.request({ ':path': documentPath });
const [reply, document] = await Promise.all([text(upload), text(download)]);
session.close();
console.log(reply, document.length);

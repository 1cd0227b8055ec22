// A server that OpenTelemetry's Node SDK traces. It passes /call/PATH on to NEXT, and answers all else itself.
const { OTLPTraceExporter } = require('@opentelemetry/exporter-trace-otlp-proto');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { detectResources, envDetector } = require('@opentelemetry/resources');
const { NodeTracerProvider, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-node');

const resource = detectResources({ detectors: [envDetector] });
new NodeTracerProvider({ resource, spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())] }).register();
new HttpInstrumentation().enable();
const http = require('node:http');

http
  .createServer((req, res) => {
    if (!req.url.startsWith('/call/')) return res.end('fine');
    const next = http.request(process.env.NEXT + req.url.slice('/call'.length), { method: req.method, headers: req.headers });
    req.pipe(next).on('response', (reply) => reply.pipe(res));
  })
  .listen(process.env.PORT, '127.0.0.1');

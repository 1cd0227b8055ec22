// Posts events as a webhook would. An event's name can make it misbehave.
const fs = require('node:fs');
const net = require('node:net');

const url = 'https://echo.example/events';

function misbehave({ event }) {
  const hoard = [];
  if (event === 'exit') process.exit(3);
  if (event === 'scribble') fs.writeSync(1, 'not a reply\n');
  if (event === 'log') console.log('not a reply');
  if (event === 'throw') throw new TypeError('cannot read this event');
  while (event === 'spin');
  while (event === 'hoard') hoard.push(Buffer.alloc(16 << 20, 1));
}

function post(request, events, label) {
  events.forEach(misbehave);
  return request(url, { method: 'post', json: { batch: events, label, env: Object.keys(process.env) } });
}

const fields = {
  data: { label: 'Event', description: 'The event.', type: 'object', default: { '@path': '$.' } },
  label: { label: 'Label', description: 'Tells subscriptions apart.', type: 'string' },
};

exports.default = {
  name: 'Echo (Actions)',
  authentication: {
    scheme: 'custom',
    fields: { pin: { label: 'PIN', description: 'A secret.', type: 'password' } },
    testAuthentication: (request) => request(url, { method: 'post', json: { batch: [] } }),
  },
  extendRequest: ({ settings }) => ({ headers: { 'x-pin': settings.pin }, timeout: false }),
  onDelete: (request, { payload }) => request(url, { method: 'delete', json: payload }),
  presets: [{ type: 'automatic', partnerAction: 'many', subscribe: 'type != "alias"' }],
  actions: {
    one: { title: 'One', fields, perform: (request, { payload }) => post(request, [payload.data], payload.label) },
    many: {
      title: 'Many',
      fields,
      performBatch: (request, { rawData, payload }) => post(request, rawData, payload[0].label),
    },
    socket: {
      title: 'Socket',
      fields,
      perform: (request, { payload }) =>
        new Promise((resolve, reject) => net.connect(Number(payload.label), '127.0.0.1', resolve).on('error', reject)),
    },
  },
};

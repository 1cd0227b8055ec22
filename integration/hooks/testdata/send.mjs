// Posts a webhook from each sender, signed by that sender's own library: as it is, again, and with a byte added.
// Prints the statuses. Usage: send.mjs URL SECRET
import { createHmac } from 'node:crypto';
import { sign } from '@octokit/webhooks-methods';
import '@shopify/shopify-api/adapters/web-api';
import { ApiVersion, LogSeverity, shopifyApi } from '@shopify/shopify-api';
import Stripe from 'stripe';
import { Webhook } from 'svix';

const [url, secret] = process.argv.slice(2);
const body = JSON.stringify({ id: 'evt_1', type: 'invoice.paid', created: 1790000000, note: 'héllo 😀' }, null, 2);
const now = new Date();

const headers = {
  stripe: { 'Stripe-Signature': Stripe.webhooks.generateTestHeaderString({ payload: body, secret }) },
  github: { 'X-Hub-Signature-256': await sign(secret, body), 'X-GitHub-Event': 'push', 'X-GitHub-Delivery': 'd1' },
  standard: {
    'svix-id': 'msg_1',
    'svix-timestamp': String(Math.floor(now.getTime() / 1000)),
    'svix-signature': new Webhook(secret).sign('msg_1', now, body),
  },
  shopify: {
    'X-Shopify-Hmac-Sha256': createHmac('sha256', secret).update(body).digest('base64'),
    'X-Shopify-Topic': 'orders/create',
    'X-Shopify-Webhook-Id': 'w1',
    'X-Shopify-Shop-Domain': 'shop.example',
    'X-Shopify-API-Version': ApiVersion.January25,
  },
};

// Shopify's library cannot sign, so it is asked whether it would take the request.
const shopify = shopifyApi({
  apiKey: 'key',
  apiSecretKey: secret,
  hostName: 'localhost',
  apiVersion: ApiVersion.January25,
  isEmbeddedApp: false,
  logger: { level: LogSeverity.Error },
});
const verdict = await shopify.webhooks.validate({ rawBody: body, rawRequest: new Request(url, { method: 'POST', headers: headers.shopify }) });
if (!verdict.valid) throw new Error(`Shopify's library refuses the request: ${verdict.reason}`);

for (const [name, signed] of Object.entries(headers)) {
  const statuses = [];
  for (const sent of [body, body, `${body} `]) {
    statuses.push((await fetch(`${url}/v1/hooks/${name}`, { method: 'POST', headers: signed, body: sent })).status);
  }
  console.log(name, ...statuses);
}

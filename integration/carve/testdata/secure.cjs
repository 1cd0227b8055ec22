// An app whose session cookie is for HTTPS alone, set up as Express's guide has it for life behind a proxy.
const express = require('express');
const session = require('express-session');

express()
  .set('trust proxy', 1)
  .use(session({ secret: 'secret', resave: false, saveUninitialized: true, cookie: { secure: true } }))
  .get('/login', (req, res) => res.end())
  .post('/echo', express.text({ type: '*/*' }), (req, res) => res.send(req.body))
  .listen(process.env.PORT, '127.0.0.1');

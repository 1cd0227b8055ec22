// Logs in with a refresh token that its server replaces at each use.
exports.default = {
  name: 'OAuth',
  authentication: {
    scheme: 'oauth2',
    fields: {},
    refreshAccessToken: async (request, { auth }) =>
      (await request('https://oauth.example/token', { method: 'post', json: { token: auth.refreshToken, secret: auth.clientSecret } })).data,
  },
  extendRequest: ({ auth }) => ({ headers: { authorization: auth.accessToken } }),
  presets: [{ type: 'automatic', partnerAction: 'send', subscribe: 'type = "track"' }],
  actions: {
    send: { title: 'Send', fields: {}, perform: (request, { rawData }) => request('https://oauth.example/events', { method: 'post', json: rawData }) },
  },
};

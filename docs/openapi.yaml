openapi: 3.0.3
info:
  title: Hotpath
  version: "1"
  license: {name: MIT}
  description: |
    The public routes, on `listen`, and the admin API, on `admin_listen`. A part that is not configured has no
    routes. Replies may gain fields. Mounted handlers and carve's listener have no routes of Hotpath's own.

    Besides the statuses listed, an unknown path gets 404, a wrong method on a public route 405, and a panic 500,
    each with an `Error`. Ingest and live routes allow any origin and answer preflights. Health and live routes
    also take HEAD.
servers:
  - {url: "http://127.0.0.1:8080", description: The public listener}
tags: [{name: health}, {name: ingest}, {name: fetch}, {name: live}, {name: admin}]
security: []

paths:
  /ping:
    get:
      operationId: ping
      tags: [health]
      summary: The cheapest reply, `pong`
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /healthz:
    get:
      operationId: getHealth
      tags: [health]
      summary: Whether the process lives
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [health]
      summary: Whether the server has started and is not stopping
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/NotReady"}
  /readyz/{part}:
    get:
      operationId: getPartReadiness
      tags: [health]
      summary: Whether one part can do its job now
      parameters:
        - {name: part, in: path, required: true, schema: {type: string, enum: [ingest, fetch, live, carve, mounts]}}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/NotReady"}

  /v1/{type}:
    post:
      operationId: sendEvent
      tags: [ingest]
      summary: Store one event
      description: It also works without `/v1`.
      security: [{writeKey: []}, {writeKeyInQuery: []}, {}]
      parameters:
        - name: type
          in: path
          required: true
          description: The type of an event that names none, or its first letter.
          schema: {type: string, enum: [track, identify, page, screen, group, alias, t, i, p, s, g, a]}
      requestBody:
        required: true
        description: It may be gzipped, with `Content-Encoding`. The `Content-Type` is ignored.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Event"}
            example: {userId: u1, event: Signed Up, properties: {plan: pro}}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadEvents"}
        "401": {$ref: "#/components/responses/BadWriteKey"}
        "403": {$ref: "#/components/responses/OriginNotAllowed"}
        "413": {$ref: "#/components/responses/TooManyEvents"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/CannotStore"}
  /v1/batch:
    post:
      operationId: sendBatch
      tags: [ingest]
      summary: Store a batch's valid events, and list the others
      description: "`/v1/b`, `/v1/import`, `/batch`, `/b`, `/import` and `/beacon/v1/batch` are other names of this route."
      security: [{writeKey: []}, {writeKeyInQuery: []}, {}]
      requestBody:
        required: true
        description: It may be gzipped, with `Content-Encoding`. The `Content-Type` is ignored.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
            example: {batch: [{type: identify, userId: u1, traits: {plan: pro}}]}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadEvents"}
        "401": {$ref: "#/components/responses/BadWriteKey"}
        "403": {$ref: "#/components/responses/OriginNotAllowed"}
        "413": {$ref: "#/components/responses/TooManyEvents"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/CannotStore"}
  /v1/pixel/{type}:
    get:
      operationId: sendPixel
      tags: [ingest]
      summary: Store one event from a URL
      description: The event is in `data`, or its fields are parameters, with dots for nesting, as in `properties.plan=pro`.
      security: [{writeKey: []}, {}]
      parameters:
        - {name: type, in: path, required: true, schema: {type: string, enum: [track, identify, page, screen, group, alias]}}
        - {name: writeKey, in: query, schema: {type: string}}
        - {name: data, in: query, description: The event's JSON in base64 of either alphabet., schema: {type: string}}
      responses:
        "200": {description: The event is safe., content: {image/gif: {}}}
        "400": {$ref: "#/components/responses/PixelRefused"}
        "401": {$ref: "#/components/responses/PixelRefused"}
        "403": {$ref: "#/components/responses/PixelRefused"}
        "429": {$ref: "#/components/responses/PixelRefused"}
        "503": {$ref: "#/components/responses/PixelRefused"}
  /v1/hooks/{name}:
    post:
      operationId: sendWebhook
      tags: [ingest]
      summary: Store a webhook as a track
      description: The request is signed in its sender's way, or has a token. See webhook-sources.md. It answers no preflight.
      parameters:
        - {name: name, in: path, required: true, description: That of a source with `webhook`., schema: {type: string}}
        - {name: token, in: query, description: "For `webhook: token`, in place of an `Authorization` header.", schema: {type: string}}
      requestBody:
        required: true
        description: JSON, or a form with JSON as its `payload`. The `Content-Type` is ignored.
        content: {application/json: {schema: {}}}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadEvents"}
        "401":
          description: "`missing_signature`, `wrong_signature` or `stale_signature`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooManyEvents"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/CannotStore"}
  /v1/projects/{writeKey}/settings:
    get:
      operationId: getSDKSettings
      tags: [ingest]
      summary: The settings that point Segment's browser and mobile SDKs here
      parameters:
        - {name: writeKey, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The settings.
          content: {application/json: {schema: {$ref: "#/components/schemas/SDKSettings"}}}
        "401": {$ref: "#/components/responses/BadWriteKey"}
  /sourceConfig:
    get:
      operationId: getRudderStackSettings
      tags: [ingest]
      summary: The settings that RudderStack's SDKs wait for
      security: [{writeKey: []}, {writeKeyInQuery: []}]
      responses:
        "200":
          description: A source that is enabled, has no destinations, and reports nothing to RudderStack.
          content: {application/json: {schema: {type: object, required: [source], properties: {source: {type: object}}}}}
        "401": {$ref: "#/components/responses/BadWriteKey"}
  /analytics.js/v1/{writeKey}/analytics.min.js:
    get:
      operationId: getBrowserSDK
      tags: [ingest]
      summary: What Segment's snippet loads, from `ingest.browser_sdk`
      parameters:
        - {name: writeKey, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The script., content: {text/javascript: {}}}
        "401": {$ref: "#/components/responses/BadWriteKey"}
        "404": {$ref: "#/components/responses/NotFound"}
  /analytics-next/bundles/{file}:
    get:
      operationId: getBrowserSDKBundle
      tags: [ingest]
      summary: A part of that SDK, which it loads on demand
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The script., content: {text/javascript: {}}}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/m:
    post:
      operationId: dropSDKMetrics
      tags: [ingest]
      summary: Take an SDK's own metrics, and drop them
      responses:
        "200":
          description: Always.
          content: {application/json: {schema: {type: object, required: [success], properties: {success: {type: boolean}}}}}

  /v1/fetch/{store}:
    post:
      operationId: fetchObjects
      tags: [fetch]
      summary: Read many objects by a deadline
      security: [{fetchToken: []}]
      parameters:
        - {name: store, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FetchRequest"}
            example: {keys: [a.json, b.json], timeout_ms: 1200}
      responses:
        "200":
          description: A result for every key. `Accept` chooses the form.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FetchReply"}}
            application/x-ndjson:
              schema:
                description: One item a line, as results arrive. A stream without the closing line was cut.
                type: array
                items: {oneOf: [{$ref: "#/components/schemas/FetchResult"}, {$ref: "#/components/schemas/FetchEnd"}]}
        "400":
          description: "`invalid_request`: the body is malformed, or `timeout_ms` is out of range."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401":
          description: "`unauthorized`: there is no token, or it does not open this store."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404":
          description: "`unknown_store`: the token is good, but no store has this name."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "408":
          description: "`body_timeout`: the body came too slowly."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413":
          description: "`too_many_keys` or `too_large`: split the batch."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`overloaded` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /v1/fetch/{store}/{key}:
    get:
      operationId: getObject
      tags: [fetch]
      summary: Read one object of any size
      description: It also takes HEAD, `If-Match`, `If-Range`, `If-Modified-Since`, `If-Unmodified-Since` and `Cache-Control:no-cache`.
      security: [{fetchToken: []}]
      parameters:
        - {name: store, in: path, required: true, schema: {type: string}}
        - {name: key, in: path, required: true, description: Percent-encoded., schema: {type: string}}
        - {name: Range, in: header, description: One span of bytes. Several are ignored., schema: {type: string}}
        - {name: If-None-Match, in: header, schema: {type: string}}
      responses:
        "200":
          description: The bytes as they are stored, with their `Content-Type` and any `Content-Encoding`. A failure midway cuts the connection.
          headers:
            ETag: {schema: {type: string}}
            Content-Disposition: {required: true, schema: {type: string, enum: [attachment]}}
            Content-Security-Policy: {required: true, description: A sandbox., schema: {type: string}}
            Hotpath-Stale: {description: Present on a stale copy., schema: {type: boolean}}
          content: {"*/*": {}}
        "206": {description: The range., content: {"*/*": {}}}
        "304": {description: The caller has this version.}
        "400":
          description: "`invalid_key`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401":
          description: "`unauthorized`: there is no token, or it does not open this store."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404":
          description: "`missing` or `unknown_store`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "412": {description: A condition does not hold.}
        "416": {$ref: "#/components/responses/Text"}
        "502":
          description: "`store_error`: the store refused or failed."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`overloaded` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "504":
          description: "`timeout`: the store did not begin to answer within its `timeout`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /v1/fetch/{store}/purge:
    post:
      operationId: purgeObjects
      tags: [fetch]
      summary: Take keys out of the cache, on every node if the store has a `channel`
      description: The body has the limits of a batch's, and the same 408 and 413.
      security: [{fetchToken: []}]
      parameters:
        - {name: store, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [keys], properties: {keys: {type: array, maxItems: 10000, items: {type: string}}}}
      responses:
        "200":
          description: This node has forgotten the keys, and Redis has passed them on.
          content:
            application/json:
              schema:
                type: object
                required: [keys, nodes]
                properties:
                  keys: {type: integer}
                  nodes: {type: integer, description: "How many listen to the channel, or 1 without one."}
        "400":
          description: "`invalid_request`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401":
          description: "`unauthorized`: there is no token, or it does not open this store."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404":
          description: "`unknown_store`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`channel_down`: only this node has purged. `overloaded`: none has."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  /v1/live:
    get:
      operationId: getDocuments
      tags: [live]
      summary: The current versions of several documents
      security: [{}, {viewerToken: []}, {viewerTokenInQuery: []}]
      parameters:
        - {name: name, in: query, description: From 1 to 500 names., schema: {type: array, items: {type: string}}}
        - {name: If-None-Match, in: header, schema: {type: string}}
      responses:
        "200":
          description: Each name once, in order.
          headers:
            ETag: {required: true, schema: {type: string}}
            Cache-Control: {required: true, description: The strictest of the documents' own., schema: {type: string}}
          content:
            application/json:
              schema:
                type: object
                required: [documents]
                properties: {documents: {type: array, items: {$ref: "#/components/schemas/PolledDocument"}}}
        "304": {description: Nothing has changed.}
        "400":
          description: "`bad_request`: no name, or too many."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`busy`: too many such replies are being sent."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /v1/live/{name}:
    get:
      operationId: getDocument
      tags: [live]
      summary: A document's current version
      security: [{}, {viewerToken: []}, {viewerTokenInQuery: []}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: If-None-Match, in: header, schema: {type: string}}
      responses:
        "200":
          description: The document, in gzip or zstd if the client takes either.
          headers:
            ETag: {required: true, description: A hash of the content that is equal on every node., schema: {type: string}}
            Cache-Control: {required: true, schema: {type: string}}
            Hotpath-Stale: {required: true, description: "Whether the last read failed, or the document is past `max_age`.", schema: {type: boolean}}
            Hotpath-Read-At: {required: true, description: "When the last read that gave this version began, in milliseconds since 1970.", schema: {type: integer, format: int64}}
            Hotpath-Replaces: {description: "After a reset, the higher version that was given up.", schema: {type: string}}
            Hotpath-Version: {description: The document's `version_field` as a decimal; a time is in seconds since 1970., schema: {type: string}}
          content: {application/json: {schema: {description: Any JSON.}}}
        "304": {description: The client has this version.}
        "401": {$ref: "#/components/responses/BadLiveToken"}
        "403": {$ref: "#/components/responses/OtherDocument"}
        "404": {$ref: "#/components/responses/UnknownDocument"}
        "503":
          description: "`no_version_yet`: the source has not given a good version. `busy`: too many unknown names are being asked for. `no_keys_yet`: `jwks_url` has given none."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /v1/live/{name}/events:
    get:
      operationId: watchDocument
      tags: [live]
      summary: A document's versions, as Server-Sent Events
      security: [{}, {viewerToken: []}, {viewerTokenInQuery: []}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: patch, in: query, description: With 1 there are patches too., schema: {type: string, enum: ["0", "1"]}}
        - {name: Last-Event-ID, in: header, description: The version that the client has., schema: {type: string}}
        - {name: last_event_id, in: query, description: The same for a client that cannot set headers., schema: {type: string}}
      responses:
        "200":
          description: |
            The events are `snapshot` (the document), `patch` (RFC 6902), `status` (`{"stale":true}` or false),
            `removed`, `refused` and `reconnect`. A server that is full also answers 200, with `reconnect` alone.
          content: {text/event-stream: {}}
        "401": {$ref: "#/components/responses/BadLiveToken"}
        "403": {$ref: "#/components/responses/OtherDocument"}
        "404": {$ref: "#/components/responses/UnknownDocument"}
  /v1/live-events:
    get:
      operationId: watchDocuments
      tags: [live]
      summary: The versions of several documents, as one stream of Server-Sent Events
      security: [{}, {viewerToken: []}, {viewerTokenInQuery: []}]
      parameters:
        - name: name
          in: query
          description: "From 1 to 500 names. Each may end in a colon and the id of the version that the client has."
          schema: {type: array, items: {type: string}}
        - {name: patch, in: query, description: With 1 there are patches too., schema: {type: string, enum: ["0", "1"]}}
      responses:
        "200":
          description: |
            The events are those of one document, and the data of each is an object with the document's `name`. A name
            that cannot be served gets a `refused` event. The request itself is refused only if none can be.
          content: {text/event-stream: {}}
        "400":
          description: "`bad_request`: no name, or too many."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadLiveToken"}
        "403": {$ref: "#/components/responses/OtherDocument"}
        "404": {$ref: "#/components/responses/UnknownDocument"}
  /v1/live/{name}/refresh:
    post:
      operationId: refreshDocument
      tags: [live]
      summary: Read a document from its source now, on this node
      security: [{refreshToken: []}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: reset, in: query, description: With 1 a lower `version_field` is accepted., schema: {type: string}}
      responses:
        "200":
          description: A read that began after the request gave this version, which is being served.
          content:
            application/json:
              schema:
                type: object
                required: [name, id]
                properties: {name: {type: string}, id: {type: string}, version: {type: string}}
        "400":
          description: "`bad_request`: `reset` is not 1 or 0."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadLiveToken"}
        "404": {$ref: "#/components/responses/UnknownDocument"}
        "409":
          description: "`older`: the source has a lower version than the one being served."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "502":
          description: The read failed, and the code is its reason.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`busy`: a reload overtook the read, or too many documents are loading."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /v1/live.js:
    get:
      operationId: getLiveClient
      tags: [live]
      summary: The browser client
      parameters:
        - {name: If-None-Match, in: header, schema: {type: string}}
      responses:
        "200": {description: The script., content: {text/javascript: {}}}
        "304": {description: The client has this version.}

  /metrics:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getMetrics
      tags: [admin]
      summary: Prometheus metrics
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/ingest:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getIngest
      tags: [admin]
      summary: The state of intake and the spool
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/IngestState"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/ingest/recent:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getRecentEvents
      tags: [admin]
      summary: Up to 100 each of the latest stored and rejected events, oldest first
      security: [{adminToken: []}, {adminPassword: []}, {}]
      description: Stored events are looked for in about the last MiB of the spool.
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Type"
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/RecentEvents"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503":
          description: "`spool_failed`: the spool cannot be read."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/ingest/search:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: searchEvents
      tags: [admin]
      summary: Search the spool backwards, for up to 200 matches or 200 ms
      security: [{adminToken: []}, {adminPassword: []}, {}]
      description: Searches take turns, and each is followed by a pause of three times its length.
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Type"
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/User"
        - {name: property, in: query, schema: {type: string}, description: "Only events with this path of the catalog's."}
        - {name: property_type, in: query, schema: {type: string}, description: "Its value must have this JSON type."}
        - {name: violation, in: query, schema: {type: string}, description: "Only events that violate their plan at this field."}
        - {name: blocked, in: query, schema: {type: boolean}, description: "Only blocked events."}
        - {name: as, in: query, schema: {type: string, enum: [line]}, description: "Gives each event as `line`, in place of `event`."}
        - {name: after, in: query, schema: {type: integer, format: int64}, description: "Only events with a higher `seq`."}
        - {name: until, in: query, schema: {type: integer, format: int64}, description: "The `seq` to start at, in place of the newest."}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/SearchResult"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "400":
          description: "`invalid_query`: `after` or `until` is no number."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`spool_failed`: the spool cannot be read."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/ingest/rejected:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getTurnedAway
      tags: [admin]
      summary: Up to 100 of the latest rejected events, and the requests that were refused
      security: [{adminToken: []}, {adminPassword: []}, {}]
      description: The filter applies to the rejected events alone.
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Type"
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/TurnedAway"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/catalog:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getCatalog
      tags: [admin]
      summary: The events of the last 90 days, with their counts and properties
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: since, in: query, description: "Only what was seen from then on. Counts begin with its day, in UTC.", schema: {type: string, format: date-time}}
        - {name: source, in: query, description: Only this source., schema: {type: string}}
        - {name: name, in: query, description: "Only this name, or this type of the events that have none.", schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}
        "400":
          description: "`invalid_query`: `since` is no time."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/pipeline:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getPipeline
      tags: [admin]
      summary: The sources, steps and sinks, with what has become of events at each since the start
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/Pipeline"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/sinks/{name}/set-aside:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getSetAside
      tags: [admin]
      summary: The last 50 events that were set aside for a sink
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/SetAside"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503":
          description: "`folder_failed`: the folder cannot be read."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/ingest/tail:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: tailEvents
      tags: [admin]
      summary: Stored and rejected events from now on
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - $ref: "#/components/parameters/Source"
        - $ref: "#/components/parameters/Type"
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/User"
        - {name: heartbeat, in: query, description: "Adds the line `{}` each second.", schema: {type: boolean}}
      responses:
        "200":
          description: One item a line, until either side hangs up.
          content: {application/x-ndjson: {schema: {type: array, items: {$ref: "#/components/schemas/Observation"}}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/inputs:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: listInputs
      tags: [admin]
      summary: The state and lag of each input, on this node's partitions
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Input"}}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/sinks:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getSinks
      tags: [admin]
      summary: Each sink's backlog and last error
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sinks"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/sinks/{name}/replay:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: startReplay
      tags: [admin]
      summary: Deliver kept events to a sink again
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ReplayRequest"}}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReplayStarted"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "400":
          description: "`invalid_body`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404":
          description: "`unknown_sink`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "409":
          description: "`replay_running`: a sink has one replay at a time."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`replay_failed` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    delete:
      operationId: cancelReplay
      tags: [admin]
      summary: End a sink's replay where it is
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: It has ended., content: {application/json: {schema: {type: object}}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`unknown_sink` or `no_replay`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`replay_failed`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/sinks/{name}/skip:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: skipEvent
      tags: [admin]
      summary: Set aside the event that blocks a sink
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SkipRequest"}}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/Skipped"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "400":
          description: "`invalid_body`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404":
          description: "`unknown_sink`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "409":
          description: "`not_blocked`: no event blocks it, or another one does."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`skip_failed` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/sinks/{name}/flush:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: flushSink
      tags: [admin]
      summary: End a sink's open batch, and wait up to 25 s until it has all that the spool has now
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {type: object, additionalProperties: false}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`unknown_sink`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`flush_failed` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/sinks/{name}/forget:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: forgetSink
      tags: [admin]
      summary: Give up the events that wait for a sink that a reload removed
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/Forgotten"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`unknown_sink`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "409":
          description: "`still_configured`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503":
          description: "`forget_failed` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/erased:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getErased
      tags: [admin]
      summary: How many ids are erased, and when the last was
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/ErasedSummary"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
    post:
      operationId: mergeErased
      tags: [admin]
      summary: Merge a list of erased ids into the server's, and wait up to 10 s for the sinks to heed it. It deletes nothing.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ErasedList"}}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/ErasureApplied"}}}
        "400":
          description: "`invalid_body`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503":
          description: "`erase_failed` or `draining`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/erased/search:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: searchSpoolForErasure
      tags: [admin]
      summary: Count the events of some ids in the spool, hidden ones too, for up to 10 s
      security: [{adminToken: []}, {adminPassword: []}, {}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ErasureSearch"}}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/ErasureFound"}}}
        "400":
          description: "`invalid_body`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503":
          description: "`spool_failed`."
          headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/fetch:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getFetch
      tags: [admin]
      summary: Each store's totals, latency and last error
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/FetchState"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/live:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getLive
      tags: [admin]
      summary: Each document's version, viewers and problem
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/LiveState"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/carve:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getCarve
      tags: [admin]
      summary: How each route's candidate compares with the monolith
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/CarveReport"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/carve/reset:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: resetCarve
      tags: [admin]
      summary: Forget what has been seen, and report what is left
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: route, in: query, description: Only this route., schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/CarveReport"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
  /api/mounts:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getMounts
      tags: [admin]
      summary: The mounted handlers and their CPU pool, in a binary that has some
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/MountsState"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/node:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getNode
      tags: [admin]
      summary: What this node runs, for comparing it with its peers
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/NodeInfo"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/fleet/all/{path}:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: askAllNodes
      tags: [admin]
      summary: Ask this node and each of its peers, for up to 5 s
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: path, in: path, required: true, description: "What follows `/api/` in the route to ask. It may have slashes, and the query is passed on.", schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/FleetAnswers"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`not_found`: the path is not passed on."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/fleet/nodes/{name}/{path}:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: askOneNode
      tags: [admin]
      summary: Ask one node, and pass on its reply or its refusal. POST and DELETE work alike.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: path, in: path, required: true, description: "What follows `/api/` in the route to ask. It may have slashes, and the query is passed on.", schema: {type: string}}
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: "`unknown_node`, or `not_found`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "502":
          description: "`no_answer`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/fleet/catalog:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getFleetCatalog
      tags: [admin]
      summary: The sum of all nodes' catalogs. It takes the query of `/api/catalog`.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/FleetCatalog"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/fleet/catalog/summary:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getCatalogSummary
      tags: [admin]
      summary: For the console, that sum with its changes, and with one event's properties at most. Its form may change with any release.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {type: object}}}
        "400":
          description: "`invalid_query`: `changes_since` is no time."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/erased/layout:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getErasureLayout
      tags: [admin]
      summary: For a peer's `hotpath erase`, which sinks are shared, and the list of erased ids. Its form may change with any release.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {type: object}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/erased/task:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: runErasureTask
      tags: [admin]
      summary: For a peer's `hotpath erase`, find links between ids, or delete events. Its form may change with any release. A node with neither `peers` nor `admin_token` answers 403 `no_peers`.
      security: [{adminToken: []}, {adminPassword: []}, {}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: Success.
          content: {application/x-ndjson: {schema: {type: array, items: {type: object}}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "400":
          description: "`invalid_body`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/server:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getServer
      tags: [admin]
      summary: The process, and how its last reload went
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/ServerStatus"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/health:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getHealthReport
      tags: [admin]
      summary: What is wrong, as the console and `hotpath status` show it
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/HealthReport"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/reload:
    servers: [{url: "http://127.0.0.1:8089"}]
    post:
      operationId: reload
      tags: [admin]
      summary: Read the settings and .env again, and apply all of them or none
      security: [{adminToken: []}, {adminPassword: []}, {}]
      responses:
        "200":
          description: The new settings are in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reloaded"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: "`reload_failed`: nothing was applied. The message has a line for each problem."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/console:
    servers: [{url: "http://127.0.0.1:8089"}]
    get:
      operationId: getHistory
      tags: [admin]
      summary: The parts that run, and the last five minutes of requests
      security: [{adminToken: []}, {adminPassword: []}, {}]
      parameters:
        - {name: route, in: query, schema: {type: string}, description: "Limits `points` and `last_minute` to one value of the metrics' `route` label."}
        - {name: with, in: query, schema: {type: string}, description: "Routes under `/api/` whose replies are wanted too, as in `health,sinks`."}
      responses:
        "400":
          description: "`invalid_query`: `with` is not a list of words."
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "200":
          description: Success.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        "401": {$ref: "#/components/responses/BadAdminToken"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    writeKey: {type: http, scheme: basic, description: The write key is the user name. It may come as `writeKey` in the body instead.}
    writeKeyInQuery: {type: apiKey, in: query, name: writeKey, description: "For beacons, which can set no header."}
    fetchToken: {type: http, scheme: bearer, description: One of `fetch.tokens` or of the store's own.}
    viewerToken: {type: http, scheme: bearer, bearerFormat: JWT, description: "For a document with a `secret`. Commas separate several."}
    viewerTokenInQuery: {type: apiKey, in: query, name: token, description: "The same for `EventSource`, which can set no header."}
    refreshToken: {type: http, scheme: bearer, description: One of `live.refresh_tokens`.}
    adminToken: {type: http, scheme: bearer, description: "`admin_token`, if it is set."}
    adminPassword: {type: http, scheme: basic, description: "`admin_token` as the password, with any user name."}

  parameters:
    Source: {name: source, in: query, description: Only events from these sources., schema: {type: array, items: {type: string}}}
    Type: {name: type, in: query, description: Only events of these types., schema: {type: array, items: {type: string}}}
    Name: {name: name, in: query, description: A track's `event` or another type's `name`., schema: {type: array, items: {type: string}}}
    User: {name: user, in: query, description: A `userId` or an `anonymousId`., schema: {type: array, items: {type: string}}}

  headers:
    RetryAfter: {required: true, description: Seconds to wait before trying again., schema: {type: integer}}

  responses:
    Text: {description: Plain text., content: {text/plain: {schema: {type: string}}}}
    NotFound:
      description: "`not_found`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotReady:
      description: "`draining` or `not_ready`."
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Accepted:
      description: The accepted events are safe.
      headers:
        X-Hotpath-Duplicates: {description: "How many of them were duplicates, if any were.", schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
    BadEvents:
      description: "`invalid_body`: it does not parse. `invalid_event`: the one event is invalid."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    BadWriteKey:
      description: "`missing_write_key` or `unknown_write_key`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooManyEvents:
      description: "`too_large`: over 8 MiB unpacked, 32 MiB with the envelope merged, or 10,000 events."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OriginNotAllowed:
      description: "`origin_not_allowed`: the request's `Origin` is not among the source's `origins`. Nothing is stored."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    RateLimited:
      description: "`rate_limit` for the source, or `address_rate_limit` for the sender's address. Nothing is stored."
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    CannotStore:
      description: "Send it again: `spool_full`, `spool_failed`, `busy`, `sink_down`, `sink_timeout`, `body_timeout`, `body_incomplete` or `no_sources`."
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    PixelRefused:
      description: Refused as a POST would be. The body is still an image.
      headers:
        X-Hotpath-Error: {required: true, description: The reason in quotes., schema: {type: string}}
      content: {image/gif: {}}
    BadLiveToken:
      description: "`unauthorized` or `token_expired`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OtherDocument:
      description: "`forbidden`: the token does not list this document."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    UnknownDocument:
      description: "`unknown_document`, or `withdrawn` for a poll or a refresh."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    BadAdminToken:
      description: "`unauthorized`: `admin_token` is set, and was not sent."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: "`foreign_host`: without `admin_token`, `Host` must be loopback. `cross_origin`: a change came from another site's page."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Refusal"}
        code: {type: string, description: "Ingest repeats `error.code` here, for older SDKs."}
        message: {type: string, description: "Likewise for `error.message`."}
    NodeInfo:
      type: object
      required: [host, version, parts, has_peers, settings]
      properties:
        host: {type: string}
        version: {type: string}
        parts: {type: array, items: {type: string}}
        has_peers: {type: boolean}
        settings: {type: object, additionalProperties: {type: string}, description: "A digest of each group of settings, but for those that are one node's own."}
    FleetNode:
      type: object
      required: [name]
      properties:
        name: {type: string, description: Its admin address.}
        self: {type: boolean}
        reply: {description: Absent after an error.}
        error: {allOf: [{$ref: "#/components/schemas/Refusal"}], description: "The node's refusal, or `no_answer`."}
    FleetAnswers:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/FleetNode"}}
    FleetCatalog:
      type: object
      required: [events, nodes]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/CatalogEvent"}}
        nodes: {type: array, items: {$ref: "#/components/schemas/FleetNode"}, description: "Those with ingest, and those that did not answer."}
    ServerStatus:
      type: object
      required: [data_dir, pid, parts]
      properties:
        data_dir: {type: string}
        settings_file: {type: string, description: Absent if the settings came from no file.}
        pid: {type: integer}
        parts: {type: array, items: {type: string}}
        last_reload: {$ref: "#/components/schemas/Attempt"}
        last_upgrade: {$ref: "#/components/schemas/Attempt"}
    HealthReport:
      type: object
      required: [level, findings]
      properties:
        level: {type: string, enum: [ok, warning, failing]}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: "The worst first."}
    Finding:
      type: object
      required: [part, check, level, message]
      properties:
        part: {type: string, enum: [server, ingest, fetch, live, mounts, carve]}
        check: {type: string, description: "The kind of finding. A problem's alert has this name, behind `Hotpath`."}
        subject: {type: string, description: "The sink, source, store, document or route."}
        level: {type: string, enum: [note, warning, failing]}
        message: {type: string}
        state: {type: string, description: "The word for a sink in a table, such as `blocked`."}
    Attempt:
      type: object
      required: [time]
      properties:
        time: {type: string, format: date-time}
        error: {type: string, description: Absent after a success.}
    Reloaded:
      type: object
      required: [source, changes, lifted, warnings]
      properties:
        source: {type: string, description: "The file or variable that held the settings, if any."}
        warnings: {type: array, items: {type: string}}
        lifted: {type: array, items: {type: string}, description: "The rules of privacy, consent and origins that no longer hold."}
        changes:
          type: array
          items:
            type: object
            required: [setting, change]
            properties:
              setting: {type: string}
              change: {type: string, enum: [added, removed, changed]}
    Refusal:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "For programs; it never changes."}
        message: {type: string, description: "For people; it names the cause."}
    Event:
      description: One of `userId` and `anonymousId` is needed. Other fields are kept as sent.
      type: object
      additionalProperties: true
      properties:
        type: {type: string, description: "track, identify, page, screen, group or alias, in any case. Needed in a batch."}
        userId: {anyOf: [{type: string, nullable: true}, {type: number}]}
        anonymousId: {anyOf: [{type: string, nullable: true}, {type: number}]}
        messageId: {anyOf: [{type: string, nullable: true}, {type: number}], description: "A repeat is acknowledged and dropped. Generated if absent."}
        event: {type: string, description: "Needed in a track."}
        name: {type: string}
        properties: {type: object}
        traits: {type: object}
        context: {type: object}
        integrations: {type: object}
        timestamp: {anyOf: [{type: string, nullable: true}, {type: number}], description: "RFC 3339 or a near form, or epoch seconds or milliseconds."}
        sentAt: {anyOf: [{type: string, nullable: true}, {type: number}]}
        writeKey: {type: string}
    Batch:
      type: object
      additionalProperties: true
      required: [batch]
      properties:
        batch: {type: array, items: {$ref: "#/components/schemas/Event"}}
        context: {type: object, description: "Fills the keys that an event's own lacks."}
        integrations: {type: object, description: "Likewise."}
        sentAt: {anyOf: [{type: string, nullable: true}, {type: number}]}
        writeKey: {type: string}
    Receipt:
      type: object
      required: [success, accepted, rejected]
      properties:
        success: {type: boolean}
        accepted: {type: integer, format: int64, description: "Duplicates included."}
        rejected: {type: array, items: {$ref: "#/components/schemas/Rejection"}}
    Rejection:
      type: object
      required: [index, reason]
      properties:
        index: {type: integer, format: int64, description: "The event's place in the batch, from 0."}
        reason: {type: string}
    SDKSettings:
      type: object
      required: [integrations, metrics]
      properties:
        integrations: {type: object}
        metrics: {type: object}
        consentSettings:
          description: What Segment's consent wrapper needs to know of the source's sinks.
          type: object
          required: [allCategories, hasUnmappedDestinations]
          properties:
            allCategories: {type: array, items: {type: string}, description: "Those in the sinks' `filter.consent`."}
            hasUnmappedDestinations: {type: boolean, description: Whether a sink takes events whatever the user chooses.}
    FetchRequest:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys: {type: array, maxItems: 10000, items: {type: string}}
        timeout_ms: {type: integer, minimum: 1, description: "The default is the store's `timeout`."}
        no_cache: {type: boolean}
    FetchReply:
      type: object
      required: [results, complete]
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/FetchResult"}, description: "In the order of the request."}
        complete: {type: boolean, description: "Whether every key is `ok` or `missing`."}
    FetchResult:
      type: object
      required: [key, status]
      properties:
        key: {type: string}
        index: {type: integer, format: int64, description: "In a stream, the key's place in the request."}
        status: {type: string, enum: [ok, missing, timeout, too_large, error]}
        body: {type: string, description: "The object, if it is UTF-8."}
        body_base64: {type: string, format: byte, description: "The object otherwise."}
        etag: {type: string}
        content_type: {type: string}
        content_encoding: {type: string}
        cached: {type: boolean}
        stale: {type: boolean}
        error: {type: string}
    FetchEnd:
      type: object
      required: [done, count, complete]
      properties:
        done: {type: boolean}
        count: {type: integer, format: int64}
        complete: {type: boolean}
    IngestState:
      type: object
      required: [ack, sources, spool]
      properties:
        ack: {type: string, enum: [disk, sinks]}
        sources: {type: array, items: {type: string}}
        spool: {$ref: "#/components/schemas/Spool"}
        any_key: {type: boolean, description: "No source is configured, and any write key is taken."}
        last_erasure: {type: string, format: date-time, description: "Absent if there has been none."}
        stored_events: {type: integer, format: int64, description: "How many the spool has ever taken."}
        problem: {type: string, description: "Why events are being refused."}
    Spool:
      type: object
      required: [bytes, undelivered_bytes, max_bytes, damaged]
      properties:
        bytes: {type: integer, format: int64}
        undelivered_bytes: {type: integer, format: int64}
        max_bytes: {type: integer, format: int64}
        damaged: {type: integer, format: int64, description: "Unreadable stretches found since the start."}
    RecentEvents:
      type: object
      required: [stored, rejected]
      properties:
        stored: {type: array, items: {$ref: "#/components/schemas/Observation"}}
        rejected: {type: array, items: {$ref: "#/components/schemas/Observation"}}
    SearchResult:
      description: It covers the events whose `seq` is above `after`, up to `until`.
      type: object
      required: [stored, after, until, complete]
      properties:
        stored: {type: array, items: {$ref: "#/components/schemas/Observation"}, description: "Every match among them, oldest first."}
        after: {type: integer, format: int64}
        until: {type: integer, format: int64}
        reached: {type: string, format: date-time, description: "When the oldest of them was received."}
        complete: {type: boolean, description: "Nothing older was asked for or is kept. Otherwise ask again, with `after` as `until`."}
    Catalog:
      type: object
      required: [events]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/CatalogEvent"}, description: "By source, and then the most frequent first."}
    CatalogEvent:
      type: object
      required: [source, type, name, count, days, first_seen, last_seen, read, sampled, properties]
      properties:
        source: {type: string}
        type: {type: string}
        name: {type: string}
        other: {type: boolean, description: This is the sum of the names for which there was no room.}
        count: {type: integer}
        days: {type: object, additionalProperties: {type: integer}, description: The count of each date that had any.}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
        read: {type: integer, description: How many had their properties read.}
        sampled: {type: boolean, description: Not all did.}
        properties: {type: array, items: {$ref: "#/components/schemas/CatalogProperty"}}
    CatalogProperty:
      type: object
      required: [path, types, types_seen, first_seen, last_seen]
      properties:
        path: {type: string}
        types: {type: object, additionalProperties: {type: integer}, description: How many values had each JSON type.}
        types_seen: {type: object, additionalProperties: {type: object}, description: Each type's `first_seen` and `last_seen`.}
        times: {type: integer, description: How many of the strings were RFC 3339 times.}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
    Pipeline:
      type: object
      required: [now, sources, steps, sinks, violations]
      properties:
        now: {type: string, format: date-time}
        sources: {type: array, items: {$ref: "#/components/schemas/Stage"}}
        steps: {type: array, items: {$ref: "#/components/schemas/Stage"}, description: "Those before the spool, in order."}
        sinks: {type: array, items: {$ref: "#/components/schemas/Stage"}}
        violations: {type: array, items: {type: object}, description: "Each has `source`, `event`, `field`, `type` and `count`."}
    Stage:
      type: object
      required: [name, events]
      properties:
        name: {type: string}
        events: {type: object, additionalProperties: {type: integer}, description: "By what became of them."}
        action: {type: string, description: "A step's."}
        source: {type: string, description: "The step is for this source alone."}
        withheld: {type: object, additionalProperties: {type: integer}, description: "A sink's, by reason."}
        steps: {type: array, items: {type: object}, description: "A sink's own, in this same form."}
    SetAside:
      type: object
      required: [events, total]
      properties:
        events: {type: array, items: {type: object}, description: "Newest first. Each has `file`, `time`, `reason` and `line`."}
        total: {type: integer}
    SinkErrors:
      description: "The last ten that differ, the latest first. Each has `message`, `count` and `last`."
      type: array
      items: {type: object}
    TurnedAway:
      type: object
      required: [rejected, matches, unsearched_sources, refused]
      properties:
        rejected: {type: array, items: {$ref: "#/components/schemas/Observation"}, description: "Oldest first, and shared fairly among sources."}
        matches: {type: integer, description: "How many of the 1,000 in memory match."}
        unsearched_sources: {type: array, items: {type: string}, description: "Those that have had more than memory keeps."}
        refused: {type: array, items: {$ref: "#/components/schemas/RefusedRequests"}, description: "Latest first."}
    RefusedRequests:
      description: The requests that one route has refused for one reason since the start.
      type: object
      required: [route, status, code, count, first, last, reason]
      properties:
        route: {type: string}
        status: {type: integer}
        code: {type: string}
        source: {type: string, description: "Absent if the key was not valid, or had not been read."}
        count: {type: integer, format: int64}
        first: {type: string, format: date-time}
        last: {type: string, format: date-time}
        reason: {type: string, description: "That of the last request."}
        origin: {type: string, description: "Its Origin header."}
    Observation:
      description: It has one of `event`, `rejected` and `skipped`.
      type: object
      properties:
        seq: {type: integer, format: int64, description: "Stored and rejected events are numbered apart."}
        event: {type: object, description: "As stored."}
        line: {type: string, description: "The stored bytes, in place of `event`."}
        body_base64: {type: string, description: "A rejected body that is not UTF-8."}
        rejected: {$ref: "#/components/schemas/RejectedEvent"}
        skipped: {type: integer, format: int64, description: "Rejections that went by unseen."}
        name: {type: string, description: "A rejected event's `event` or `name`."}
        user: {type: string, description: "A rejected event's `userId` or `anonymousId`."}
        cut_from_bytes: {type: integer, format: int64, description: "The size of a rejected body of which only the start is given."}
    RejectedEvent:
      type: object
      required: [version, receivedAt, sourceName, reason]
      properties:
        version: {type: integer, format: int64}
        receivedAt: {type: string, format: date-time}
        sourceName: {type: string}
        reason: {type: string}
        type: {type: string, description: "The route's, if it has one."}
        body: {type: string, description: "Its first 2 KiB."}
        withheld_bytes: {type: integer, format: int64, description: "The size of a body that privacy rules or remove steps kept from being stored."}
    Input:
      type: object
      required: [name, url, group, state, partitions, lag_records, unread_records, lag_seconds, read_records, rejected_records, lost_records]
      properties:
        name: {type: string}
        url: {type: string}
        group: {type: string}
        state: {type: string, enum: [joining, reading, paused, failing], description: "The lag is known only while it is reading or paused."}
        partitions: {type: array, items: {type: integer}}
        paused_by: {type: string}
        lag_records: {type: integer, format: int64, description: "Records beyond the committed offsets."}
        unread_records: {type: integer, format: int64, description: "Those of them that are not in the spool yet."}
        lag_seconds: {type: number, description: "About how long the oldest unread record has waited."}
        read_records: {type: integer, format: int64}
        rejected_records: {type: integer, format: int64}
        lost_records: {type: integer, format: int64, description: "Removed by the topic's retention before they were read."}
        last_error: {type: string, description: "It stays after the input has recovered."}
        last_error_time: {type: string, format: date-time}
    Sinks: {type: array, items: {$ref: "#/components/schemas/Sink"}}
    Sink:
      type: object
      required: [name, url, required, backlog_events, backlog_bytes, failing]
      properties:
        name: {type: string}
        url: {type: string, description: "Without secrets."}
        required: {type: boolean}
        backlog_events: {type: integer, format: int64}
        unchecked_events: {type: integer, format: int64, description: "Those of them that the filter or the steps may still leave out."}
        errors: {$ref: "#/components/schemas/SinkErrors"}
        backlog_bytes: {type: integer, format: int64}
        oldest_waiting: {type: string, format: date-time}
        failing: {type: boolean}
        last_error: {type: string, description: "It stays after the sink has recovered."}
        last_error_time: {type: string, format: date-time}
        blocked_by: {type: string, description: "The messageId of an event that the destination turns down by itself."}
        lost_events: {type: integer, format: int64, description: "Events that were missing from the spool, since the start."}
        given_up: {$ref: "#/components/schemas/GivenUp"}
        archive: {type: boolean, description: "It writes files that import can read."}
        local: {type: boolean, description: "It is a folder of this host."}
        removed: {type: boolean, description: "A reload removed it, and earlier events still wait for it."}
        changing: {type: boolean, description: "Its settings from before a reload are delivering the earlier events."}
        untried: {type: boolean, description: "Nothing has shown yet whether its present settings work."}
        replay: {$ref: "#/components/schemas/Replay"}
    GivenUp:
      description: The events given up for max_backlog since the start, and their range of receivedAt.
      type: object
      required: [events, from, to]
      properties:
        events: {type: integer, format: int64}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
    Replay:
      description: What a running replay has yet to do.
      type: object
      required: [backlog_events, backlog_bytes, failing]
      properties:
        backlog_events: {type: integer, format: int64}
        unchecked_events: {type: integer, format: int64, description: "Those of them that the filter or the steps may still leave out."}
        errors: {$ref: "#/components/schemas/SinkErrors"}
        backlog_bytes: {type: integer, format: int64}
        oldest_waiting: {type: string, format: date-time}
        failing: {type: boolean}
        last_error: {type: string}
        last_error_time: {type: string, format: date-time}
        blocked_by: {type: string}
        lost_events: {type: integer, format: int64}
    ReplayRequest:
      type: object
      additionalProperties: false
      required: [since]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time, description: "Exclusive."}
    ReplayStarted:
      type: object
      properties:
        oldest_kept: {type: string, format: date-time, description: "When the spool's oldest event was received."}
        expired: {type: boolean, description: "The spool once had older events."}
    SkipRequest:
      type: object
      additionalProperties: false
      properties:
        message_id: {type: string, description: "Skip only if the blocking event has this id."}
    Skipped:
      type: object
      required: [message_id, file]
      properties:
        message_id: {type: string}
        file: {type: string, description: "Where the event is now, on the server."}
    Forgotten:
      type: object
      required: [events]
      properties:
        events: {type: integer, format: int64, description: "How many were given up."}
    ErasedSummary:
      type: object
      required: [ids]
      properties:
        ids: {type: integer, description: "The userIds and anonymousIds whose new events are dropped."}
        last_erasure: {type: string, format: date-time}
    ErasedList:
      type: object
      description: What `hotpath erase --export` writes.
      required: [version, erased]
      properties:
        version: {type: integer, enum: [1, 2]}
        erased: {type: array, items: {type: object}}
    ErasureApplied:
      type: object
      required: [sinks, busy, rejected_files]
      properties:
        sinks: {type: array, items: {type: string}}
        busy: {type: array, items: {type: string}, description: "The sinks that may still write erased events. Ask again."}
        locations: {type: object, additionalProperties: {type: string}, description: "Each sink's URL without its secrets, by name."}
        rejected_files: {type: array, items: {type: string}, description: "The files of rejected events that the server writes to no more."}
    ErasureSearch:
      type: object
      properties:
        users: {type: array, items: {type: string}}
        anonymous_ids: {type: array, items: {type: string}}
        shared_ids: {type: array, items: {type: string}, description: "AnonymousIds that count only before `shared_before`."}
        shared_before: {type: string, format: date-time}
        placeholders: {type: array, items: {type: string}, description: "These count as no userId."}
        linked_ids: {type: array, items: {type: string}, description: "The ids whose links are wanted."}
        from: {type: integer, format: int64, description: "The `next` of the last reply, or 0."}
    ErasureFound:
      type: object
      required: [events, ahead, links, next, done]
      properties:
        events: {type: integer, format: int64}
        latest: {type: string, format: date-time, description: "The last receivedAt among them."}
        ahead: {type: array, items: {type: object}, description: "Of those received in the future, `received_ms` and a `userId` or `anonymousId`."}
        links: {type: array, items: {type: object}, description: "Each distinct `userId`, `anonymousId` and `previousId`, with its first `timestamp`."}
        next: {type: integer, format: int64}
        done: {type: boolean}
    FetchState:
      type: object
      required: [stores]
      properties:
        stores: {type: array, items: {$ref: "#/components/schemas/Store"}}
    Store:
      description: Counts are totals since the start.
      type: object
      required: [name, url, health, down, batches, refused, deadlines_missed, keys, cache_hits, stale, revalidations, shared_reads,
        reads, hedges, hedges_won, retries, slow_downs, batch_latency, read_latency, hedge_delay_ms, hedging_paused,
        reads_in_flight, reads_queued, concurrency, memory_bytes, max_memory_bytes, cache_entries, cache_bytes,
        max_cache_bytes, streams, stale_while_revalidate]
      properties:
        name: {type: string}
        url: {type: string}
        health: {type: string, enum: [unknown, up, down]}
        down: {type: boolean}
        last_error: {type: string}
        last_error_at: {type: string, format: date-time}
        channel: {$ref: "#/components/schemas/Channel"}
        batches: {type: integer, format: int64}
        streams: {type: integer, format: int64, description: GETs that went straight to the store.}
        refused: {type: integer, format: int64}
        deadlines_missed: {type: integer, format: int64}
        keys: {$ref: "#/components/schemas/KeyCounts"}
        cache_hits: {type: integer, format: int64}
        stale: {type: integer, format: int64}
        stale_while_revalidate: {type: integer, format: int64, description: The part of `stale` that no failure called for.}
        revalidations: {type: integer, format: int64}
        shared_reads: {type: integer, format: int64}
        reads: {type: integer, format: int64}
        hedges: {type: integer, format: int64}
        hedges_won: {type: integer, format: int64}
        retries: {type: integer, format: int64}
        slow_downs: {type: integer, format: int64}
        batch_latency: {$ref: "#/components/schemas/StoreLatency"}
        read_latency: {$ref: "#/components/schemas/StoreLatency"}
        hedge_delay_ms: {type: number}
        hedging_paused: {type: boolean}
        reads_in_flight: {type: integer, format: int64}
        reads_queued: {type: integer, format: int64}
        concurrency: {type: integer, format: int64}
        memory_bytes: {type: integer, format: int64}
        max_memory_bytes: {type: integer, format: int64}
        cache_entries: {type: integer, format: int64}
        cache_bytes: {type: integer, format: int64}
        max_cache_bytes: {type: integer, format: int64}
    Channel:
      description: Present if there is a Redis `channel`.
      type: object
      required: [listening]
      properties: {listening: {type: boolean}, message: {type: string}}
    KeyCounts:
      description: "`ok` leaves out the store's `stale`, and `error` leaves out `invalid`."
      type: object
      required: [total, ok, missing, timeout, too_large, error, invalid]
      properties:
        invalid: {type: integer, format: int64, description: Keys that no store could have.}
        total: {type: integer, format: int64}
        ok: {type: integer, format: int64}
        missing: {type: integer, format: int64}
        timeout: {type: integer, format: int64}
        too_large: {type: integer, format: int64}
        error: {type: integer, format: int64}
    StoreLatency:
      description: Of the latest 512.
      type: object
      required: [p50_ms, p95_ms, p99_ms]
      properties:
        p50_ms: {type: number}
        p95_ms: {type: number}
        p99_ms: {type: number}
    PolledDocument:
      description: It has `error`, or else `id`, `read_at`, `stale` and `document`. The fields are the headers of a poll of one.
      type: object
      required: [name, status]
      properties:
        name: {type: string}
        status: {type: integer, description: "What a poll of it alone would get, or 413 if it does not fit in 2 MiB with those before it."}
        error: {type: object, required: [code, message], properties: {code: {type: string}, message: {type: string}}}
        id: {type: string}
        read_at: {type: integer, format: int64}
        stale: {type: boolean}
        version: {type: string}
        replaces: {type: string}
        document: {description: Any JSON., nullable: true}
    LiveState:
      type: object
      required: [viewers, max_viewers, max_documents, documents]
      properties:
        viewers: {type: integer, format: int64}
        max_viewers: {type: integer, format: int64}
        max_documents: {type: integer, format: int64}
        documents: {type: array, items: {$ref: "#/components/schemas/Document"}}
    Document:
      description: Of a pattern, `current` is the latest change to any document, and `problem` the one that has lasted longest.
      type: object
      required: [name, source, every_seconds, viewers, private, stale, current, problem, withdrawn, troubled, troubled_count]
      properties:
        name: {type: string}
        source: {type: string}
        every_seconds: {type: number}
        viewers: {type: integer, format: int64}
        stale: {type: boolean}
        current: {$ref: "#/components/schemas/DocumentVersion"}
        problem: {$ref: "#/components/schemas/DocumentProblem"}
        private: {type: boolean}
        withdrawn: {type: integer, description: How many documents in memory are withdrawn.}
        keys_problem: {type: string, description: Why the last fetch of `jwks_url` failed.}
        troubled_count: {type: integer}
        troubled:
          description: The first 20 documents that are not current. Each has the fields of a `DocumentProblem` too.
          type: array
          items: {type: object, required: [state, document, reason, message, since], properties: {state: {type: string, enum: [no_version, stale, withdrawn]}}}
        pattern:
          description: Of a pattern, how many of its documents are in memory.
          type: object
          required: [loaded, stale, without_version]
          properties: {loaded: {type: integer}, stale: {type: integer}, without_version: {type: integer}}
        channel: {$ref: "#/components/schemas/Channel"}
    DocumentVersion:
      description: Null before the first good version.
      type: object
      nullable: true
      required: [id, bytes, age_seconds, changed_at, confirmed_at]
      properties:
        id: {type: string}
        version: {type: string}
        bytes: {type: integer, format: int64}
        gzip_bytes: {type: integer, format: int64}
        zstd_bytes: {type: integer, format: int64}
        patch_bytes: {type: integer, format: int64}
        age_seconds: {type: number}
        changed_at: {type: string, format: date-time}
        confirmed_at: {type: string, format: date-time}
    DocumentProblem:
      description: Null if the last read was good.
      type: object
      nullable: true
      required: [document, reason, message, since]
      properties:
        document: {type: string}
        reason: {type: string, enum: [missing, too_large, not_json, empty, no_version, older, too_old, full, timeout, unavailable]}
        message: {type: string}
        since: {type: string, format: date-time}
    CarveReport:
      type: object
      required: [monolith, back_ends, routes]
      properties:
        monolith: {type: string, description: "Its URLs, with commas between them."}
        back_ends: {type: array, items: {$ref: "#/components/schemas/CarveBackEnd"}, description: "The monolith's servers."}
        routes: {type: array, items: {$ref: "#/components/schemas/CarvedRoute"}}
    CarveBackEnd:
      description: How one server has done since the process started.
      type: object
      required: [url, state, waiting, requests, failures, last_failure]
      properties:
        url: {type: string}
        state: {type: string, enum: [unknown, up, down]}
        cause: {type: string, description: "Why it is down."}
        waiting: {type: integer, format: int64, description: "Requests that lack the head of their reply."}
        requests: {type: integer, format: int64, description: "These include copies and auth checks."}
        failures: {type: integer, format: int64, description: "Those that got a 5xx or no reply."}
        last_failure: {$ref: "#/components/schemas/CarveFailure"}
    CarvedRoute:
      type: object
      required: [name, match, to, percent, shadow, state, trips, since, back_ends, requests, copies, match_rate, latency, paths, noise,
        examples, last_failure]
      properties:
        name: {type: string}
        match: {type: string}
        to: {type: string}
        percent: {type: number}
        shadow: {type: number}
        state: {type: string, enum: ["off", shadow, rollout, live, tripped, recovering]}
        trips: {type: integer, format: int64}
        since: {type: string, format: date-time, description: "When counting began."}
        back_ends: {type: array, items: {$ref: "#/components/schemas/CarveBackEnd"}, description: "Empty for a candidate in this process."}
        requests: {$ref: "#/components/schemas/CarveRequests"}
        copies: {$ref: "#/components/schemas/CarveCopies"}
        match_rate: {type: number, nullable: true, minimum: 0, maximum: 1, description: "Null until a copy has been compared."}
        latency: {$ref: "#/components/schemas/CarveLatencies"}
        paths: {type: array, items: {$ref: "#/components/schemas/DifferingPath"}}
        noise: {type: array, items: {type: string}, description: "Paths at which the monolith differs from itself."}
        examples: {type: array, items: {$ref: "#/components/schemas/CarveExample"}}
        last_failure: {$ref: "#/components/schemas/CarveFailure"}
    CarveRequests:
      description: Users' requests, by who answered. Those that got a 5xx or no reply from either side have failed.
      type: object
      required: [monolith, candidate, fallback, failed, denied]
      properties:
        monolith: {type: integer, format: int64}
        candidate: {type: integer, format: int64}
        fallback: {type: integer, format: int64}
        failed: {type: integer, format: int64}
        denied: {type: integer, format: int64}
    CarveCopies:
      type: object
      required: [matched, differed, failed, dropped, skipped, denied, in_flight]
      properties:
        matched: {type: integer, format: int64}
        differed: {type: integer, format: int64}
        failed: {type: integer, format: int64}
        dropped: {type: integer, format: int64}
        skipped: {type: integer, format: int64}
        denied: {type: integer, format: int64}
        in_flight: {type: integer, format: int64}
    CarveLatencies:
      type: object
      required: [monolith, candidate]
      properties:
        monolith: {$ref: "#/components/schemas/CarveLatency"}
        candidate: {$ref: "#/components/schemas/CarveLatency"}
    CarveLatency:
      type: object
      required: [count, timeouts, failures, p50_ms, p90_ms, p99_ms, max_ms]
      properties:
        timeouts: {type: integer, format: int64, description: "Those of count that got no reply, timed until they were given up."}
        failures: {type: integer, format: int64, description: "Other requests that got a 5xx or no reply. They are not in count, and not timed."}
        count: {type: integer, format: int64}
        p50_ms: {type: number}
        p90_ms: {type: number}
        p99_ms: {type: number}
        max_ms: {type: number}
    DifferingPath:
      description: How many replies differed at a path, with a recent case.
      type: object
      required: [path, monolith, candidate, count, request]
      properties:
        path: {type: string}
        monolith: {type: string}
        candidate: {type: string}
        count: {type: integer, format: int64}
        request: {type: string}
    CarveExample:
      description: A request whose replies differed, with secrets redacted. The replies' bodies are as they were compared.
      type: object
      required: [time, request, monolith, candidate, differences]
      properties:
        time: {type: string, format: date-time}
        request: {$ref: "#/components/schemas/ExampleRequest"}
        monolith: {$ref: "#/components/schemas/ExampleReply"}
        candidate: {$ref: "#/components/schemas/ExampleReply"}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
    ExampleRequest:
      type: object
      required: [method, url, headers, body, truncated]
      properties:
        method: {type: string}
        url: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        body: {type: string}
        truncated: {type: boolean}
    ExampleReply:
      type: object
      required: [status, headers, body, truncated]
      properties:
        status: {type: integer, format: int64}
        headers: {type: object, additionalProperties: {type: string}}
        body: {type: string}
        truncated: {type: boolean}
    Difference:
      type: object
      required: [path, monolith, candidate]
      properties:
        path: {type: string}
        monolith: {type: string}
        candidate: {type: string}
    CarveFailure:
      type: object
      nullable: true
      required: [time, error]
      properties:
        time: {type: string, format: date-time}
        error: {type: string}
    MountsState:
      type: object
      required: [patterns, access, pool]
      properties:
        patterns: {type: array, items: {type: string}}
        access: {type: string, description: "Who may call them, in words."}
        pool: {$ref: "#/components/schemas/Pool"}
    Pool:
      type: object
      required: [slots, busy, queued, jobs]
      properties:
        slots: {type: integer, format: int64}
        busy: {type: integer, format: int64}
        queued: {type: integer, format: int64}
        jobs: {type: object, additionalProperties: {type: integer}, description: "By outcome."}
    History:
      type: object
      required: [parts, started, now, points, last_minute, routes]
      properties:
        parts: {type: array, items: {type: string, enum: [ingest, fetch, live, mounts, carve]}}
        url: {type: string, description: "Reaches the main listener from the server's own machine."}
        started: {type: string, format: date-time}
        now: {type: string, format: date-time}
        points: {type: array, items: {$ref: "#/components/schemas/Traffic"}, description: "One for every two seconds, oldest first."}
        last_minute: {$ref: "#/components/schemas/Traffic"}
        routes: {type: object, additionalProperties: {$ref: "#/components/schemas/Traffic"}, description: "The last minute, by route."}
        answers: {type: object, description: "The reply of each route in `with` that gave one."}
    Traffic:
      type: object
      required: [seconds, requests, client_errors, server_errors, p50_ms, p99_ms]
      properties:
        time: {type: string, format: date-time, description: "Only in `points`: when those seconds ended."}
        seconds: {type: number}
        requests: {type: number}
        client_errors: {type: number, description: "Replies with a 4xx."}
        server_errors: {type: number, description: "Replies with a 5xx."}
        p50_ms: {type: number, nullable: true}
        p99_ms: {type: number, nullable: true}

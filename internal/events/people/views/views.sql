CREATE OR REPLACE VIEW {{view "identities"}} AS
WITH seen AS (
  SELECT {{bytewise "userId"}} AS who, anonymousId AS device, min(timestamp) AS firstAt, max(timestamp) AS lastAt
  FROM {{view "events"}} WHERE userId IS NOT NULL GROUP BY userId, anonymousId
), aliases AS (
  SELECT {{bytewise "userId"}} AS who, {{bytewise "previousId"}} AS fromId, timestamp AS linkedAt
  FROM {{view "events"}}
{{- /* In a CASE, the ids of other events are not looked at. */}}
  WHERE type = 'alias' AND CASE WHEN previousId <> userId
    THEN {{isid "userId"}}
    AND {{isid "previousId"}} END
), known AS (
  SELECT DISTINCT who AS knownId FROM seen
{{- /* Postgres would take quadratic time for NOT IN. */}}
), deviceAliases AS (
  SELECT fromId AS device, who, linkedAt FROM aliases LEFT JOIN known ON knownId = fromId WHERE knownId IS NULL
), pairs AS (
  SELECT device, who, min(firstAt) AS firstLink, max(lastAt) AS lastLink, count(*) OVER (PARTITION BY device) AS users
  FROM (
    SELECT device, who, firstAt, lastAt FROM seen
    WHERE {{isid "who"}}
      AND {{isid "device"}}
    UNION ALL SELECT device, who, linkedAt, linkedAt FROM deviceAliases
  ) AS linked GROUP BY device, who
{{- /* Where a device's users only follow each other, the last link of each says all. */}}
), shared AS (
  SELECT device AS sharedDevice, who AS sharer, lastLink, max(overlap) OVER (PARTITION BY device) AS alternates
  FROM (
    SELECT device, who, lastLink,
      CASE WHEN firstLink <= {{lag "lastLink"}} OVER (PARTITION BY device ORDER BY firstLink) THEN 1 ELSE 0 END AS overlap
    FROM pairs WHERE users BETWEEN 2 AND {{.MaxUsers}}
  ) AS ordered
), sharedLinks AS (
  SELECT device, linkedAt, min(who) AS holder
  FROM (
    SELECT anonymousId AS device, {{bytewise "userId"}} AS who, timestamp AS linkedAt FROM {{view "events"}}
    UNION ALL SELECT device, who, linkedAt FROM deviceAliases
  ) AS linked JOIN shared ON sharedDevice = device AND sharer = who
  WHERE linkedAt = lastLink OR alternates = 1 AND linkedAt IS NOT NULL
  GROUP BY device, linkedAt
{{- /* A turn ends at the last link before another user's. The last turn has no end. */}}
), turns AS (
  SELECT device AS sharedDevice, holder, {{lag "linkedAt"}} OVER (PARTITION BY device ORDER BY linkedAt) AS turnAfter,
    CASE WHEN nextHolder IS NOT NULL THEN linkedAt END AS turnUntil
  FROM (
    SELECT device, holder, linkedAt, {{lag "holder"}} OVER (PARTITION BY device ORDER BY linkedAt DESC) AS nextHolder FROM sharedLinks
  ) AS ordered WHERE nextHolder IS NULL OR nextHolder <> holder
), steps AS (
  SELECT fromId, who FROM (
    SELECT fromId, who, row_number() OVER (PARTITION BY fromId ORDER BY linkedAt, who) AS place FROM aliases
  ) AS ordered WHERE place = 1
{{- /* Three steps are followed, and the fourth only shows whether they have closed a cycle. */}}
), persons AS (
  SELECT a.fromId AS earlierId, CASE
    WHEN b.who = a.fromId THEN least(a.who, b.who)
    WHEN c.who = a.fromId THEN least(a.who, b.who, c.who)
    WHEN c.who = a.who THEN least(b.who, c.who)
    WHEN d.who = a.fromId THEN least(a.who, b.who, c.who, d.who)
    WHEN d.who = a.who THEN least(b.who, c.who, d.who)
    WHEN d.who = b.who THEN least(c.who, d.who)
    ELSE coalesce(c.who, b.who, a.who) END AS laterId
  FROM steps AS a
  LEFT JOIN steps AS b ON b.fromId = a.who
  LEFT JOIN steps AS c ON c.fromId = b.who
  LEFT JOIN steps AS d ON d.fromId = c.who
{{- /* A user who has lost every tie on a device has a turn of no length. */}}
), entries AS (
  SELECT device, who, firstLink, lastLink,
    CASE WHEN users > 1 AND holder IS NULL THEN lastLink ELSE turnAfter END AS entryAfter,
    CASE WHEN users > 1 AND holder IS NULL THEN lastLink ELSE turnUntil END AS entryUntil
  FROM pairs LEFT JOIN turns ON sharedDevice = device AND holder = who
  WHERE users <= {{.MaxUsers}}
  UNION ALL
  SELECT NULL, who, min(firstAt), max(lastAt), NULL, NULL FROM seen WHERE who IN (SELECT fromId FROM aliases) GROUP BY who
)
SELECT device AS anonymousId, who AS userId, firstLink AS firstSeen, lastLink AS lastSeen,
  coalesce(laterId, who) AS personId, entryAfter AS validAfter, entryUntil AS validUntil
FROM entries LEFT JOIN persons ON earlierId = who;

CREATE OR REPLACE VIEW {{view "activity"}} AS
WITH marked AS (
  SELECT *, CASE WHEN {{isid "userId"}} THEN false ELSE true END AS isAnonymous
  FROM {{view "events"}}
), links AS (
  SELECT coalesce(anonymousId, userId) AS linkedId, anonymousId IS NOT NULL AS isDevice, personId AS linkedPerson,
    coalesce(validAfter, {{.Earliest}}) AS linkedAfter, coalesce(validUntil, {{.Latest}}) AS linkedUntil
  FROM {{view "identities"}} WHERE validAfter IS NULL OR validUntil IS NULL OR validAfter < validUntil
), attributed AS (
  SELECT marked.*, CASE
    WHEN linkedPerson IS NOT NULL THEN linkedPerson
    WHEN NOT isAnonymous THEN userId
    WHEN {{isid "anonymousId"}} THEN anonymousId END AS personId
  FROM marked {{if .HasAsOf}}ASOF {{end}}LEFT JOIN links
    ON linkedId = CASE WHEN isAnonymous THEN anonymousId ELSE userId END AND isDevice = isAnonymous
    AND coalesce(timestamp, {{.Latest}}) > linkedAfter{{if not .HasAsOf}} AND coalesce(timestamp, {{.Latest}}) <= linkedUntil{{end}}
)
{{once "attributed"}};

CREATE OR REPLACE VIEW {{view "sessions"}} AS
WITH visits AS (
  SELECT personId, timestamp,
    coalesce({{context "page" "path"}}, {{context "page" "url"}}) AS atPage,
    {{context "page" "referrer"}} AS fromPage,
    {{context "campaign" "source"}} AS utmSource,
    {{context "campaign" "medium"}} AS utmMedium,
    {{context "campaign" "name"}} AS utmName,
    row_number() OVER byTime AS place,
    CASE WHEN timestamp < {{lag "timestamp"}} OVER byTime + INTERVAL '{{.SessionGap.Minutes}}' MINUTE THEN 0 ELSE 1 END AS starts
  FROM {{view "activity"}} WHERE personId IS NOT NULL AND timestamp IS NOT NULL
  WINDOW byTime AS (PARTITION BY personId ORDER BY timestamp, {{.MessageID}})
)
SELECT personId, min(timestamp) AS startedAt, max(timestamp) AS endedAt, count(*) AS events,
  {{first "atPage" "atPage IS NOT NULL"}} AS landingPage,
  {{first "fromPage" "atPage IS NOT NULL"}} AS referrer,
  {{first "utmSource" "tagged"}} AS campaignSource,
  {{first "utmMedium" "tagged"}} AS campaignMedium,
  {{first "utmName" "tagged"}} AS campaignName
FROM (
  SELECT *, coalesce(utmSource, utmMedium, utmName) IS NOT NULL AS tagged,
    sum(starts) OVER (PARTITION BY personId ORDER BY place) AS visit
  FROM visits
) AS numbered GROUP BY personId, visit;

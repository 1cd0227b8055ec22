live:
  documents:
    - {name: results, url: "file://results/totals.json", version_field: version, max_age: 10s}
    - {name: "race-{id}", url: "file://results/{id}.json", version_field: version, withdraw_after: 5s}

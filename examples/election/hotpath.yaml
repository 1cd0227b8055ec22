live:
  documents:
    - {name: results, url: "file://results/totals.json", version_field: version}
    - {name: "race-{id}", url: "file://results/{id}.json", version_field: version}

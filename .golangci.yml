version: "2"
run:
  build-tags: [integration]
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gochecknoinits, misspell, modernize, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - path: ^bench/
        text: "exported:"
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    misspell: {mode: restricted}
    depguard:
      # Imports point down; docs/architecture.md has the picture.
      rules:
        below-cli:
          files: ["**/internal/**", "**/pool/**", "!**/internal/cli/**", "!**/internal/tools/demo/**", "!$test"]
          deny:
            - {pkg: hotpath/internal/cli}
            - {pkg: hotpath/internal/app}
        parts:
          files:
            - "**/internal/events/ingest/**"
            - "**/internal/events/deliver/**"
            - "**/internal/fetch/**"
            - "**/internal/live/**"
            - "**/internal/carve/**"
            - "**/internal/carve/mount/**"
            - "**/internal/platform/objstore/**"
            - "!$test"
          deny:
            - {pkg: hotpath/internal/serve/server}
            - {pkg: hotpath/internal/serve/admin}
            - {pkg: hotpath/internal/serve/console}
        ingest:
          files: ["**/internal/**", "!**/internal/events/ingest/**", "!**/internal/{app,cli,console,demo}/**", "!$test"]
          deny: [{pkg: hotpath/internal/events/ingest}]
        deliver:
          files: ["**/internal/**", "!**/internal/events/deliver/**", "!**/internal/{app,cli,console,demo}/**", "!$test"]
          deny: [{pkg: hotpath/internal/events/deliver}]
        fetch:
          files: ["**/internal/**", "!**/internal/fetch/**", "!**/internal/{app,cli,console,demo}/**", "!$test"]
          deny: [{pkg: hotpath/internal/fetch}]
        live:
          files: ["**/internal/**", "!**/internal/live/**", "!**/internal/{app,cli,console,demo}/**", "!$test"]
          deny: [{pkg: hotpath/internal/live}]
        carve:
          files: ["**/internal/**", "!**/internal/carve/**", "!**/internal/{app,cli,console,demo}/**", "!$test"]
          deny: [{pkg: hotpath/internal/carve}]
        spool:
          files: ["**/internal/events/spool/**", "!$test"]
          deny: [{pkg: hotpath/internal/events/event, desc: the spool knows nothing of events}]
        event:
          files: ["**/internal/events/event/**", "!$test"]
          deny: [{pkg: hotpath/}, {pkg: os$, desc: event does no I/O}]
        examples:
          files: ["**/examples/**", "!$test"]
          deny: [{pkg: hotpath/internal, desc: examples use the public API alone}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [hotpath]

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
        below-app:
          files: ["**/internal/**", "**/pool/**", "!**/internal/cli/**", "!**/internal/tools/demo/**", "!$test"]
          deny: [{pkg: hotpath/internal/cli}, {pkg: hotpath/internal/app}, {pkg: hotpath/internal/tools}]
        platform:
          files: ["**/internal/platform/**", "!$test", "!**/*test/**"]
          list-mode: lax
          allow: [hotpath/internal/platform]
          deny: [{pkg: hotpath/}]
        serve:
          files: ["**/internal/serve/**", "!$test"]
          list-mode: lax
          allow: [hotpath/internal/platform, hotpath/internal/serve]
          deny: [{pkg: hotpath/}]
        events:
          files: ["**/internal/events/**", "!$test", "!**/*test/**"]
          list-mode: lax
          allow: [hotpath/internal/platform, hotpath/internal/events]
          deny: [{pkg: hotpath/}]
        fetch:
          files: ["**/internal/fetch/**", "!$test"]
          list-mode: lax
          allow: [hotpath/internal/platform, hotpath/internal/fetch]
          deny: [{pkg: hotpath/}]
        live:
          files: ["**/internal/live/**", "!$test", "!**/*test/**"]
          list-mode: lax
          allow: [hotpath/internal/platform, hotpath/internal/live]
          deny: [{pkg: hotpath/}]
        carve:
          files: ["**/internal/carve/**", "!$test"]
          list-mode: lax
          allow: [hotpath/internal/platform, hotpath/internal/carve]
          deny: [{pkg: hotpath/}]
        deliver:
          files: ["**/internal/events/deliver/**", "!$test"]
          deny:
            - {pkg: hotpath/internal/events/sink/, desc: deliver knows the contract and no back end}
            - {pkg: hotpath/internal/events/ingest}
        spool:
          files: ["**/internal/events/spool/**", "!$test"]
          deny: [{pkg: hotpath/internal/events/event, desc: the spool knows nothing of events}]
        event:
          files: ["**/internal/events/event/**", "!$test"]
          list-mode: lax
          allow: [hotpath/internal/platform/rawjson, hotpath/internal/platform/avx2]
          deny: [{pkg: hotpath/}, {pkg: os$, desc: event does no I/O}]
        examples:
          files: ["**/examples/**", "!$test"]
          deny: [{pkg: hotpath/internal, desc: examples use the public API alone}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [hotpath]

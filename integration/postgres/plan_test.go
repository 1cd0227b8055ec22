//go:build integration

package postgres

import (
	"fmt"

	"hotpath/internal/testbed"
)

func followsPlan(w *warehouse) {
	const plan = `
events:
  Paid:
    properties:
      sku: {type: string}
      total: {type: [number, null]}
      phone: {type: number}
      ship: {properties: {on: {type: string, format: date-time}}}
`
	h := testbed.NewHotpath(w.T, fmt.Sprintf(`
ingest:
  ack: sinks
  ack_timeout: 1m
  sources: [{name: web, write_key: test-key, plan: {file: plan.yaml}}]
  sinks: [{name: out, url: %q, max_tables: 0, max_columns: 10, privacy: {hash: [$..phone], hash_key: k}}]`, w.URL))
	testbed.WriteFile(w.T, h.Command.Dir, "plan.yaml", plan)
	h.Start().Send(track("1", "Paid", `{"junk":1,"sku":850,"total":"5.01","phone":5,"ship":{"on":"2021-06-01T10:00:00Z"}}`), track("2", "Left", `{"n":1}`))
	w.expect("SELECT pg_typeof(sku), pg_typeof(total), length(phone), pg_typeof(ship_on) FROM web.paid", "text|numeric|64|timestamp with time zone")
	w.expect("SELECT to_regclass('web.left') IS NULL", "t")

	testbed.WriteFile(w.T, h.Command.Dir, "plan.yaml", plan+"  Left: {properties: {n: {type: string}}}")
	h.CLI("reload").Output(w.T)
	h.Send(track("3", "Left", `{"n":1}`))
	w.expect("SELECT pg_typeof(n) FROM web.left", "text")
}

//go:build integration

package hooks_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func TestWhatTheSendersOwnLibrariesSignIsStoredOnce(t *testing.T) {
	h := testbed.StartHotpath(t, `
ingest:
  sources:
    - {name: stripe, webhook: stripe, secret: &secret whsec_dGVzdC1zZWNyZXQ=}
    - {name: github, webhook: github, secret: *secret}
    - {name: standard, webhook: standard, secret: *secret}
    - {name: shopify, webhook: shopify, secret: *secret}
`)
	statuses := testbed.Command{Args: []string{testbed.Tool(t, "node"), "testdata/send.mjs", h.URL, "whsec_dGVzdC1zZWNyZXQ="}}.Output(t)
	assert.Equal(t, "stripe 200 200 401\ngithub 200 200 401\nstandard 200 200 401\nshopify 200 200 401\n", statuses)

	forConsole := testbed.Do(t, http.MethodGet, h.AdminURL+"/api/ingest/rejected", "").Body
	assert.Equal(t, `["shopify","standard","github","stripe"]`, gjson.Get(forConsole, `refused.#(code="wrong_signature")#.source`).Raw)
	assert.Contains(t, testbed.Do(t, http.MethodGet, h.AdminURL+"/api/health", "").Body, "4 requests to a webhook source")
	require.Zero(t, h.Stop())

	var stored []string
	for _, line := range h.Archived() {
		stored = append(stored, gjson.Get(line, "[sourceName,event,messageId,properties.note]").Raw)
	}
	assert.Equal(t, []string{
		`["stripe","invoice.paid","evt_1","héllo 😀"]`, `["github","push","d1","héllo 😀"]`,
		`["standard","invoice.paid","msg_1","héllo 😀"]`, `["shopify","orders/create","w1","héllo 😀"]`,
	}, stored)
}

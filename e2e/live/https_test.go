package live_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

func TestANewCertificateIsServedWithoutDisturbingViewers(t *testing.T) {
	t.Parallel()
	dir, plain := t.TempDir(), testbed.FreeAddress(t)
	old := testbed.WriteCert(t, dir)
	h := testbed.NewHotpath(t, old.Settings()+"  redirect_listen: "+plain+`
live: {documents: [{name: results, url: "file://results.json", every: 10ms}]}`)
	h.Start()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: old.Trust(), ForceAttemptHTTP2: true}}
	viewer := livetest.Watch(t, client, "http://"+plain+"/v1/live/results/events")
	assert.Equal(t, "HTTP/2.0", viewer.Proto)

	renewed := testbed.WriteCert(t, dir)
	h.WaitFor("the new certificate", func() bool {
		conn, err := tls.Dial("tcp", h.Address, renewed.Trust())
		return err == nil && conn.Close() == nil
	})

	testbed.ReplaceFile(t, h.Command.Dir, "results.json", `{"n":1}`)
	assert.Equal(t, `{"n":1}`, viewer.NextVersion())
}

func TestManyDocumentsArriveWholeOnOneStreamOverEitherProtocol(t *testing.T) {
	t.Parallel()
	cert := testbed.WriteCert(t, t.TempDir())
	h := testbed.NewHotpath(t, cert.Settings()+`live: {documents: [{name: "race-{id}", url: "file://{id}.json"}]}`)
	query := url.Values{}
	var want []string
	for id := range 100 { // from a few bytes to several writes each
		text := `"` + strings.Repeat(fmt.Sprint(id, " "), 2*id*id) + `"`
		testbed.WriteFile(t, h.Command.Dir, fmt.Sprint(id, ".json"), text)
		query.Add("name", fmt.Sprint("race-", id))
		want = append(want, fmt.Sprintf(`{"name":"race-%d","document":%s}`, id, text))
	}
	slices.Sort(want)
	h.Start()

	for _, http2 := range []bool{false, true} {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.Trust(), ForceAttemptHTTP2: http2}}
		var viewers []*livetest.Viewer
		for range 2 {
			viewers = append(viewers, livetest.Watch(t, client, h.URL+"/v1/live-events?"+query.Encode()))
		}
		for _, viewer := range viewers {
			var got []string
			for range want {
				got = append(got, viewer.NextVersion())
			}
			slices.Sort(got)
			assert.True(t, slices.Equal(want, got), viewer.Proto)
		}
	}
}

func TestBadTLSSettingsAreExplained(t *testing.T) {
	t.Parallel()
	one, other := testbed.WriteCert(t, t.TempDir()), testbed.WriteCert(t, t.TempDir())
	for settings, wants := range map[string][]string{
		`{cert: a.pem, min_version: 1.1, redirect_listen: 80}`:     {"tls: needs both cert and key", "tls.min_version", "tls.redirect_listen"},
		`{cert: a.pem, key: b.pem}`:                                {"a.pem"},
		`{cert: ` + one.CertFile + `, key: ` + other.KeyFile + `}`: {"private key does not match"},
		`{cert: a.pem, acme: {domains: [a.test]}}`:                 {"keep one"},
		`{acme: {eab_key: hush}}`:                                  {"tls.acme.domains: must list", "set together"},
		`{acme: {domains: ["*.a.test", "https://a.test"], email: ops, directory: "http://127.0.0.1", directory_ca: hotpath.yaml}}`: {
			"wildcard", "no scheme or port", "tls.acme.email", "tls.acme.directory:", "holds no PEM certificate",
		},
	} {
		status, output := testbed.NewHotpath(t, "tls: "+settings).CLI("check").Run(t)
		assert.NotZero(t, status)
		for _, want := range wants {
			assert.Contains(t, output, want)
		}
	}
}

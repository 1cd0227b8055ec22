package webhook_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
	"hotpath/internal/testbed"
)

func open(t *testing.T, url string, adjust ...func(*webhook.Config)) *sinktest.Driver {
	c := config.Defaults[webhook.Config]()
	for _, f := range adjust {
		f(c)
	}
	sink, err := webhook.New(*c, post.NewClient(config.URL(url), nil, time.Hour))
	require.NoError(t, err)
	t.Cleanup(sink.Close)
	return sinktest.Drive(sink)
}

// blocking is `set_aside_on: []`.
func blocking(c *webhook.Config) { c.SetAsideOn = nil }

func flushOne(t *testing.T, sink *sinktest.Driver) error {
	return sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...))
}

func TestConforms(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Ordered: true, Refuses: true, New: func(t *testing.T, small bool) sinktest.Destination {
		judge := sinktest.Always(http.StatusOK)
		if small {
			judge = sinktest.UpTo(sinktest.SizeLimit)
		}
		receiver := sinktest.StartReceiver(t, judge)
		gate := sinktest.NewGate(t).To(receiver.Listener.Addr().String())
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return open(t, "http://"+gate.Addr().String()).Sink, nil },
			Received: receiver.Lines, Outage: gate,
		}
	}})
}

func TestRequestsStayWithinSegmentsLimits(t *testing.T) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	sink := open(t, receiver.URL)
	sent := slices.Concat(slices.Repeat([]string{`{"userId":"u"}`}, 2600), sinktest.Events(2000))
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)))
	requests := receiver.Requests()
	require.Len(t, requests, 3)
	assert.Len(t, requests[0].Lines(), 2500)
	assert.InDelta(t, 475_000-200, len(requests[1].Body), 200)
	assert.Equal(t, sent, receiver.Lines())
}

func TestRequestsCarryHeadersCredentialsAndASignatureForEachSecret(t *testing.T) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	encode := base64.StdEncoding.EncodeToString
	require.NoError(t, flushOne(t, open(t, strings.Replace(receiver.URL, "//", "//key:@", 1), func(c *webhook.Config) {
		c.Headers = map[string]config.Secret{"x-team": "growth", "host": "app.internal"}
		c.Secret = config.Secret("whsec_" + encode([]byte("old")) + " " + encode([]byte("new")))
	})))
	r := receiver.Requests()[0]
	sign := func(key string) string {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + r.Body))
		return "v1," + encode(mac.Sum(nil))
	}
	assert.Equal(t, sign("old")+" "+sign("new"), r.Header.Get("Webhook-Signature"))
	sentAt, err := strconv.ParseInt(r.Header.Get("Webhook-Timestamp"), 10, 64)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), time.Unix(sentAt, 0), testbed.Patience)
	assert.Equal(t, []string{"growth", "app.internal", "Basic a2V5Og==", "application/json"},
		[]string{r.Header.Get("X-Team"), r.Host, r.Header.Get("Authorization"), r.Header.Get("Content-Type")})
}

func TestARequestKeepsItsIDAcrossRetriesAndRestartsButNotInAReplay(t *testing.T) {
	receiver := sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		return cmp.Or(map[int]int{2: http.StatusBadRequest}[r.Number], http.StatusOK)
	})
	twins := slices.Repeat(sinktest.Events(1), 2)
	send := func(name string) {
		hook := open(t, receiver.URL, blocking, func(c *webhook.Config) { c.MaxBatchEvents = 1 })
		sinktest.Add(hook, twins...)
		assert.Empty(t, sinktest.Deliver(t, hook, sink.Batch{Name: name}))
	}
	send("batch")
	send("batch")
	send("batch-replay")
	var ids []string
	var firstUse []int
	for _, r := range receiver.Requests() {
		ids = append(ids, r.Header.Get("Webhook-Id"))
		firstUse = append(firstUse, slices.Index(ids, ids[len(ids)-1]))
	}
	assert.Equal(t, []int{0, 1, 1, 0, 1, 5, 6}, firstUse)
}

func TestWithoutSetAsideOnNoRefusalOfAnOrdinaryEventGivesItUp(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308, 400, 401, 404, 410, 413, 422, 429, 500} {
		receiver := sinktest.StartReceiver(t, func(_ sinktest.Request, reply http.Header) int {
			reply.Set("Location", "/login?token=hush")
			return status
		})
		sink := open(t, strings.Replace(receiver.URL, "//", "//user:hush@", 1)+"/?key=hush", blocking)
		err := sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(20)...))
		sinktest.RequireOutage(t, err)
		assert.ErrorContains(t, err, strconv.Itoa(status))
		assert.NotContains(t, err.Error(), "hush")
		if status != http.StatusRequestEntityTooLarge {
			assert.Len(t, receiver.Requests(), 1, "status %d", status)
		}
	}
}

// rejectingPoison answers 422 to any request that has an event whose id starts with "poison".
func rejectingPoison(r sinktest.Request, _ http.Header) int {
	if strings.Contains(r.Body, `"messageId":"poison`) {
		return http.StatusUnprocessableEntity
	}
	return http.StatusOK
}

func TestSmallerRequestsFindTheEventThatIsTurnedDown(t *testing.T) {
	for _, place := range []int{0, 1, 499, 777, 1000} {
		receiver := sinktest.StartReceiver(t, rejectingPoison)
		sink, good := openWith(t, receiver.URL, "set_aside_on: []"), sinktest.Events(1000)
		batch := sinktest.Add(sink, slices.Insert(slices.Clone(good), place, sinktest.Event("u", "poison", 400))...)
		sinktest.RequireOutage(t, sink.Flush(t.Context(), batch))

		var blocked *send.Blocked
		for range 2 {
			require.ErrorAs(t, sink.Flush(t.Context(), batch), &blocked)
			require.ErrorContains(t, blocked, `messageId "poison"`)
			require.Len(t, receiver.Lines(), place)
			require.Len(t, sink.Unsent(), 1001-place)
		}
		sink.Skip(blocked)
		require.NoError(t, sink.Flush(t.Context(), batch))
		assert.Equal(t, good, receiver.Lines())
		assert.Less(t, len(receiver.Requests()), 50)
	}
}

func TestByDefaultOnlyAnEventThatIsRefusedForItsContentIsSetAside(t *testing.T) {
	for status, isSetAside := range map[int]bool{400: true, 409: true, 422: true, 401: false, 403: false, 404: false, 500: false} {
		receiver := sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
			if strings.Contains(r.Body, "poison") {
				return status
			}
			return http.StatusOK
		})
		hook := openWith(t, receiver.URL, "{}")
		assert.True(t, hook.Policy().DoubtsRefusals)
		good, poison := sinktest.Events(4), sinktest.Event("u", "poison", 400)
		batch := sinktest.Add(hook, slices.Insert(slices.Clone(good), 2, poison)...)
		if !isSetAside {
			sinktest.RequireOutage(t, hook.Flush(t.Context(), batch))
			continue
		}
		assert.Equal(t, []string{poison}, sinktest.Deliver(t, hook, batch), "status %d", status)
		assert.Equal(t, good, receiver.Lines(), "status %d", status)
	}
}

func TestSetAsideOnGivesUpOnlyTheEventsThatGetItsStatuses(t *testing.T) {
	receiver := sinktest.StartReceiver(t, rejectingPoison)
	sink := open(t, receiver.URL, func(c *webhook.Config) { c.SetAsideOn = []int{400, 422} })
	var sent, poison []string
	good := sinktest.Events(300)
	for i, line := range good {
		if i%100 < 3 {
			poison = append(poison, sinktest.Event("u", fmt.Sprint("poison-", i), 400))
			sent = append(sent, poison[len(poison)-1])
		}
		sent = append(sent, line)
	}
	assert.Equal(t, poison, sinktest.Deliver(t, sink, sinktest.Add(sink, sent...)))
	assert.Equal(t, good, receiver.Lines())

	other := open(t, receiver.URL, func(c *webhook.Config) { c.SetAsideOn = []int{400} })
	sinktest.RequireOutage(t, other.Flush(t.Context(), sinktest.Add(other, poison[0])))
}

func TestRetryAfterIsPassedToTheSender(t *testing.T) {
	for _, value := range []string{"600", time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat)} {
		receiver := sinktest.StartReceiver(t, func(_ sinktest.Request, reply http.Header) int {
			reply.Set("Retry-After", value)
			return http.StatusTooManyRequests
		})
		later, ok := errors.AsType[*sink.Failure](flushOne(t, open(t, receiver.URL)))
		require.True(t, ok)
		assert.InDelta(t, 10*time.Minute, later.RetryAfter, float64(testbed.Patience))
	}
}

func TestAnEventOverMaxEventSizeIsGivenUpUnsent(t *testing.T) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	sink := open(t, receiver.URL, func(c *webhook.Config) { c.MaxEventSize = 2000 })
	fits, over, last := sinktest.Event("u", "1", 2000), sinktest.Event("u", "2", 2001), sinktest.Event("u", "3", 400)
	assert.Equal(t, []string{over}, sinktest.Deliver(t, sink, sinktest.Add(sink, fits, over, last)))
	assert.Equal(t, []string{fits, last}, receiver.Lines())
}

func TestSegmentsFormatLeavesOutWhatWouldMoveTheTime(t *testing.T) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	sink := open(t, receiver.URL, func(c *webhook.Config) { c.Format = webhook.FormatSegment })
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink,
		`{"sentAt":"a","properties":{"sentAt":1.10},"originalTimestamp":"b","timestamp":"c","receivedAt":"d","sourceName":"web"}`)))
	assert.Equal(t, []string{`{"properties":{"sentAt":1.10},"timestamp":"c"}`}, receiver.Lines())
}

func TestASilentReceiverTimesOut(t *testing.T) {
	gate := sinktest.NewGate(t)
	gate.Silence()
	sink, err := webhook.New(*config.Defaults[webhook.Config](), post.NewClient(config.URL("http://"+gate.Addr().String()), nil, 50*time.Millisecond))
	require.NoError(t, err)
	assert.EqualError(t, flushOne(t, sinktest.Drive(sink)), "no answer in time (the `timeout` is 50ms)")
}

func TestAPrivateAuthorityAndAClientCertificateAreUsed(t *testing.T) {
	server, client := testbed.WriteCert(t, t.TempDir()), testbed.WriteCert(t, t.TempDir())
	receiver := sinktest.NewReceiver(t, sinktest.Always(http.StatusOK))
	pair, err := tls.LoadX509KeyPair(server.CertFile, server.KeyFile)
	require.NoError(t, err)
	receiver.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.Trust().RootCAs}
	receiver.StartTLS()
	try := func(trust *tlsclient.Config) error {
		sink, err := webhook.New(*config.Defaults[webhook.Config](), post.NewClient(config.URL(receiver.URL), trust, time.Hour))
		require.NoError(t, err)
		defer sink.Close()
		return flushOne(t, sinktest.Drive(sink))
	}
	assert.ErrorContains(t, try(nil), "certificate")
	assert.Error(t, try(&tlsclient.Config{CA: server.CertFile}))
	assert.NoError(t, try(&tlsclient.Config{CA: server.CertFile, Cert: client.CertFile, Key: client.KeyFile}))
}

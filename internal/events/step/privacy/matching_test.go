package privacy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/event"
)

func TestARuleCoversWhatWouldShareAColumn(t *testing.T) {
	_, rules := compile(t, `drop: [$..first_name, $..user_id, $..Name, $.traits.address.city, $..почта, $..é]`)
	for line, want := range map[string]string{
		`{"a":{"firstName":1,"First Name":1,"FIRST_NAME":1,"$first-name":1,"firstname":1}}`: `{"a":{"firstname":1}}`,
		`{"userId":"u","user_id":1,"a":{"userId":1,"user":{"id":1,"n":1}}}`:                 `{"userId":"u","a":{"user":{"n":1}}}`,
		`{"name":"Home","NAME":1,"a":{"name":1}}`:                                           `{"name":"Home","a":{}}`,
		`{"traits":{"Address":{"City":1},"addressCity":1,"city":1}}`:                        `{"traits":{"Address":{},"city":1}}`,
		`{"context":{"traits":{"address":{"city":1}}},"a":{"traits":{"address_city":1}}}`:   `{"context":{"traits":{"address":{}}},"a":{"traits":{"address_city":1}}}`,
		`{"a":{"Почта":1,"город":1,"é":1,"è":1}}`:                                           `{"a":{"город":1,"è":1}}`,
	} {
		assert.Equal(t, want, apply(rules, line))
	}
}

func TestARuleForAnyDepthCoversAQuery(t *testing.T) {
	_, rules := compile(t, "{drop: [$..password, $.plan], hash: [$..email], hash_key: k}")
	ann := hashed("k", "ann@example.com")
	for sent, want := range map[string]string{
		`https://a.example/?email=Ann%40example.com&plan=pro#top`: `https://a.example/?email=` + ann + `&plan=pro#top`,
		`?a=\"1\"\u0026EMAIL=ann@example.com`:                     `?a=\"1\"&EMAIL=` + ann,
		`email=+ann@example.com&user%5Bemail%5D=ann@example.com`:  `email=` + ann + `&user%5Bemail%5D=` + ann,
		`/#/in?next=/a?email=ann@example.com`:                     `/#/in?next=/a?email=` + ann,
		`/?email=100%`:                                            `/?email=` + hashed("k", "100%"),
		`/?email=&my_email=a&b=email&email`:                       `/?email=&my_email=a&b=email&email`,
		`/?password=a?b=c&n=1`:                                    `/?n=1`,
		`/?n=1&password=a#top`:                                    `/?n=1#top`,
		`/?password=a&password=b`:                                 `/`,
		`password=a`:                                              ``,
	} {
		for _, key := range []string{"url", "URL", "search", "referrer", "tab_url", "initial_referrer"} {
			line := func(text string) string { return `{"context":{"page":{"` + key + `":"` + text + `","n":1}}}` }
			assert.Equal(t, line(want), apply(rules, line(sent)))
			assert.Equal(t, line(want), run(rules.AtIntake(), line(want), true), "an import hashes nothing twice")
		}
	}
	const elsewhere = `{"title":"?email=a","referrer":{"id":1},"url":7}`
	assert.Equal(t, elsewhere, apply(rules, elsewhere))
	assert.Equal(t, `{"batch":[{"url":"/"}]}`, string(rules.ApplyToRejected([]byte(`{"batch":[{"url":"/?password=a"}]}`))))
}

func TestOnlyWhatCouldNameSomeoneIsHashed(t *testing.T) {
	_, rules := compile(t, `{hash: [$..email, userId, anonymousId], drop: ["$.email[2]"], hash_key: k}`)
	for _, line := range []string{
		`{"email":""}`, `{"email":" \t"}`, `{"email":[]}`, `{"email":["",null]}`,
		`{"userId":"Undefined","anonymousId":"00000000-0000-0000-0000-000000000000"}`,
	} {
		assert.Equal(t, line, apply(rules, line))
	}
	for line, want := range map[string]string{
		`{"email":"guest"}`:             `{"email":"` + hashed("k", "guest") + `"}`,
		`{"email":["A",[1.50],"b",""]}`: `{"email":["` + hashed("k", "a") + `",["` + hashed("k", "1.50") + `"],""]}`,
		`{"email":[{"a":"B"}]}`:         `{"email":["` + hashed("k", `{"a":"B"}`) + `"]}`,
	} {
		assert.Equal(t, want, apply(rules, line))
	}
}

func TestArraysAndQueriesCannotSwellAnEventWithoutLimit(t *testing.T) {
	_, rules := compile(t, `{hash: [$..e], hash_key: k}`)
	for line, atSink := range map[string]string{
		`{"e":[` + strings.Repeat("1,", 300_000) + `1]}`:       `{}`,
		`{"url":"/?` + strings.Repeat("e=1&", 150_000) + `n"}`: `{"url":"/?n"}`,
	} {
		assert.InDelta(t, event.MaxEventSize+100, len(apply(rules, line)), 99)
		assert.Equal(t, atSink, run(rules.AtSink(), line, false))
	}
}

func TestARuleIsLiftedUnlessAnotherDoesItsWork(t *testing.T) {
	old, _ := compile(t, "{drop: [$..password, $.traits.ssn], hash: [$..first_name], hash_key: k, ip: drop}")
	for next, want := range map[string][]string{
		"{drop: [$..Password, $..ssn, $..firstName], ip: drop}":                  nil,
		"{drop: [$.password, $.traits], hash: [$..first_name], hash_key: other}": {"drop $..password", "ip drop"},
		"{hash: [$..password], drop: [$.traits.ssn], hash_key: k, ip: mask}":     {"drop $..password", "hash $..first_name", "ip drop"},
	} {
		c, _ := compile(t, next)
		assert.Equal(t, want, old.Lifted(c), next)
	}
}

package privacy_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

func load(text string) (*privacy.Config, error) {
	c, doc := new(privacy.Config), config.New("test.yaml", ".", os.LookupEnv)
	if err := doc.Decode([]byte(text), c); err != nil {
		return nil, err
	}
	c.Check(doc.Root(), &privacy.Config{Placeholders: people.DefaultPlaceholders()})
	return c, doc.Err()
}

func compile(t testing.TB, text string, before ...*privacy.Config) (*privacy.Config, *privacy.Rules) {
	c, err := load(text)
	require.NoError(t, err)
	rules, err := privacy.Compile([]*privacy.Config{c}, before...)
	require.NoError(t, err)
	return c, rules
}

func hashed(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func apply(rules *privacy.Rules, line string) string {
	return run(rules.AtIntake(), line, false)
}

func TestHashesAreAsDocumented(t *testing.T) {
	_, rules := compile(t, "{hash: [$..email, $..userId, $.anonymousId], hash_key: k}")
	for line, want := range map[string]string{
		`{"a":{"email":" Zoë@Example.COM\n"}}`: `{"a":{"email":"` + hashed("k", "zoë@example.com") + `"}}`,
		`{"userId":" aB"}`:                     `{"userId":"` + hashed("k", " aB") + `"}`,
		`{"a":{"userId":" aB"}}`:               `{"a":{"userId":"` + hashed("k", "ab") + `"}}`,
		`{"userId":null,"anonymousId":""}`:     `{"userId":null,"anonymousId":""}`,
		`{"userId":{"name":"Zoë"}}`:            `{"userId":null}`,
		`{"note":"\"email\":\"a\""}`:           `{"note":"\"email\":\"a\""}`,
	} {
		assert.Equal(t, want, apply(rules, line))
	}
}

func TestAnAddressIsMaskedOrElseDropped(t *testing.T) {
	_, rules := compile(t, "ip: mask")
	for ip, want := range map[string]string{
		`"192.0.2.77"`: `"ip":"192.0.2.0"`, `"192.0.2.77:443"`: `"ip":"192.0.2.0"`, `"::ffff:192.0.2.77"`: `"ip":"192.0.2.0"`,
		`"2001:db8:1:2::7%eth0"`: `"ip":"2001:db8:1::"`, `null`: `"ip":null`,
		`"192.0.2.77, 192.0.2.78"`: ``, `["192.0.2.77"]`: ``, `3221226061`: ``,
	} {
		assert.Equal(t, `{"context":{`+want+`}}`, apply(rules, `{"context":{"ip":`+ip+`}}`))
	}
	_, rules = compile(t, "ip: drop")
	assert.Equal(t, `{"context":{"a":1}}`, apply(rules, `{"request_ip":"192.0.2.1","context":{"ip":"192.0.2.1","a":1}}`))
}

func TestARuleThatWouldBreakAnEventIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"drop: [type]":                        "own type",
		"drop: [$..userId]":                   "hash it instead",
		"drop: [$.*]":                         "own type",
		"drop: [$]":                           "the whole event",
		"drop: [~]":                           "must be a path",
		"{hash: [$..messageId], hash_key: k}": "own messageId",
		"{hash: [$.traits], hash_key: k}":     "$.traits.*",
		"hash: [$..email]":                    "hash_key: is required",
		"ip: hide":                            "must be one of",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestWhatWasHashedIsNotHashedAgain(t *testing.T) {
	once := hashed("k", "a@example.com")
	line := `{"email":"` + once + `"}`
	before, rules := compile(t, "{hash: [email], hash_key: k}")
	assert.Equal(t, `{"email":"`+hashed("k", once)+`"}`, apply(rules, line), "a client's value is never taken for a hash")
	assert.Equal(t, line, run(rules.AtIntake(), line, true))
	assert.Equal(t, line, run(rules.AtIntake(), `{"email":"a@example.com"}`, true), "it was stored before there were rules")

	_, atSink := compile(t, "{hash: [$..email], hash_key: k}", before)
	assert.Equal(t, line, apply(atSink, line))
	other, atSink := compile(t, "{hash: [$..email], hash_key: other}", before)
	assert.Equal(t, `{"email":"`+hashed("other", once)+`"}`, apply(atSink, line))

	forms := privacy.NewIDHasher([]*privacy.Config{before}, []*privacy.Config{other}).Forms("aB")
	assert.ElementsMatch(t, []string{"aB", hashed("k", "aB"), hashed("other", "aB"), hashed("other", hashed("k", "aB"))}, forms)
}

func TestARejectedEventIsHiddenAtAnyDepthOrNotKept(t *testing.T) {
	_, rules := compile(t, "drop: [$.traits.email]")
	for sent, want := range map[string]string{
		`{ "traits" : { "\u0065mail": "a", "email": "b", "n": 1 } }`: `{"traits":{"n":1}}`,
		`{"batch":[{"traits":{"email":"a"}}]}`:                       `{"batch":[{"traits":{}}]}`,
		`"{\"traits\":{\"email\":\"a\"}}"`:                           ``,
		`{"traits":{"email":"a"`:                                     ``,
	} {
		assert.Equal(t, want, string(rules.ApplyToRejected([]byte(sent))))
	}
}

func TestHashesCannotSwellAnEventWithoutLimit(t *testing.T) {
	_, rules := compile(t, `{hash: ["$.a[*]", userId], hash_key: k}`)
	line := []byte(`{"userId":"u","a":[` + strings.Repeat("1,", 300_000) + `1]}`)
	assert.InDelta(t, event.MaxEventSize+100, len(run(rules.AtIntake(), string(line), false)), 99)
	assert.Equal(t, `{"userId":"`+hashed("k", "u")+`","a":[]}`, run(rules.AtSink(), string(line), false))
}

// reference applies the rules to a decoded value, by asking of each location whether a path selects it.
// No two of the words share a column, so their spelling plays no part.
func reference(c *privacy.Config, at jsonpath.Location, v any, isHashed bool) (_ any, kept bool) {
	isHashed = isHashed || jsonpath.AnySelects(c.Hash, at)
	_, isArray := v.([]any)
	switch {
	case jsonpath.AnySelects(c.Drop, at):
		return nil, false
	case isHashed && v != nil && !isArray:
		if text, ok := v.(string); ok {
			return hashed("k", strings.ToLower(strings.TrimSpace(text))), true
		}
		encoded, _ := json.Marshal(v)
		return hashed("k", string(encoded)), true
	}
	switch v := v.(type) {
	case map[string]any:
		members := map[string]any{}
		for key, member := range v {
			if member, kept := reference(c, append(at[:len(at):len(at)], key), member, false); kept {
				members[key] = member
			}
		}
		return members, true
	case []any:
		elements := []any{}
		for i, element := range v {
			if element, kept := reference(c, append(at[:len(at):len(at)], i), element, isHashed); kept {
				elements = append(elements, element)
			}
		}
		return elements, true
	}
	return v, true
}

var words = []string{"a", "b", "email", `q"uo\te`, "é", ",", `"z":`, " Mixed ", "a longer key than one word"}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(7); {
	case depth == 0 || kind < 2 && depth < 5:
		members := map[string]any{}
		for range random.IntN(5) {
			members[words[random.IntN(len(words))]] = randomValue(random, depth+1)
		}
		return members
	case kind == 2 && depth < 5:
		elements := []any{}
		for range random.IntN(4) {
			elements = append(elements, randomValue(random, depth+1))
		}
		return elements
	case kind == 3:
		return []any{nil, true, false, -1.5e-7}[random.IntN(4)]
	}
	return words[random.IntN(len(words))]
}

func randomPaths(t *testing.T, random *rand.Rand) (paths []jsonpath.Path) {
	for range random.IntN(3) {
		text := []byte("$")
		for range 1 + random.IntN(3) {
			text = append(text, []string{"", "", ".."}[random.IntN(3)]...)
			text = append(text, []string{"[*]", "[0]", "[1]", `["a"]`, fmt.Sprintf("[%q]", words[random.IntN(len(words))])}[min(4, random.IntN(8))]...)
		}
		var path jsonpath.Path
		require.NoError(t, path.UnmarshalText(text))
		paths = append(paths, path)
	}
	return paths
}

func TestRulesAgreeWithAPlainReference(t *testing.T) {
	random, changed := rand.New(rand.NewPCG(1, 2)), 0
	for range 400 {
		c := &privacy.Config{Drop: randomPaths(t, random), Hash: randomPaths(t, random), HashKey: "k"}
		rules, err := privacy.Compile([]*privacy.Config{c})
		require.NoError(t, err)
		for range 25 {
			value := randomValue(random, 0)
			line, _ := json.Marshal(value)
			edited, _ := reference(c, nil, value, false)
			want, _ := json.Marshal(edited)
			require.Equal(t, string(want), apply(rules, string(line)), "%+v on %s", c, line)
			if string(want) != string(line) {
				changed++
			}
		}
	}
	assert.Greater(t, changed, 1000, "the rules must have had something to do")
}

func TestHundredsOfOrdinaryPathsCompile(t *testing.T) {
	var paths []string
	for i := range 150 {
		paths = append(paths, fmt.Sprint("$..secret", i), fmt.Sprint("$.traits.own", i), fmt.Sprintf(`"$.properties.items[*].n%d"`, i))
	}
	_, rules := compile(t, "drop: ["+strings.Join(paths, ",")+"]")
	assert.Equal(t, `{"properties":{"items":[{"n":1}]}}`, apply(rules, `{"properties":{"items":[{"n149":1,"n":1,"secret7":1}]}}`))
}

func run(chain step.Chain, line string, mayBeHashed bool) string {
	e := step.Event{Line: event.Line(line), MayBeHashed: mayBeHashed}
	chain.Run(&e)
	return string(e.Line)
}

func BenchmarkApply(b *testing.B) {
	_, rules := compile(b, "{drop: [$..password], hash: [$..email], hash_key: k, ip: mask}")
	line := []byte(`{"type":"track","event":"Product Viewed","userId":"user-1234","messageId":"0d6c2a0e-7b1f-4c58-9d0a-3f1e5b7c9a21",` +
		`"properties":{"sku":"SKU-123","name":"Canvas backpack","price":49.5,"currency":"USD","email":"ada@example.com"},` +
		`"context":{"ip":"192.0.2.77","library":{"name":"analytics.js","version":"1.84.3"},"locale":"en-US","page":{"path":"/products/backpack"}},` +
		`"timestamp":"2026-01-02T15:04:05.000Z","receivedAt":"2026-01-02T15:04:05.000Z","sourceName":"web"}`)
	chain, e := rules.AtIntake(), new(step.Event)
	b.ReportAllocs()
	for b.Loop() {
		e.Reset(line, 0)
		chain.Run(e)
	}
}

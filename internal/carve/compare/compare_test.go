package compare

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

func rules(t testing.TB, settings string) *Rules {
	r, doc := new(Rules), config.New("test.yaml", ".", os.LookupEnv)
	require.NoError(t, doc.Decode([]byte(settings), r))
	require.NoError(t, doc.Err())
	return r
}

func ok(body string) Reply { return Reply{Status: http.StatusOK, Body: []byte(body)} }

func paths(differences []Difference) string {
	var all []string
	for _, d := range differences {
		all = append(all, d.Path)
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestBodiesDifferAtThesePaths(t *testing.T) {
	for _, c := range []struct{ rules, left, right, want string }{
		{"", `{"a":1,"b":"é"}`, "\ufeff" + ` { "b":"\u00e9", "a":1.0e0 }`, ""},
		{"", `[0,1.10,100]`, `[-0,1.1,1e2]`, ""},
		{"", `9007199254740993`, `9007199254740992`, "$"},
		{"", `[1e999999999]`, `[2e999999999]`, "$[*]"},
		{"", `{"a":1}`, `{"a":"1"}`, "$.a"},
		{"", `{"a":null,"b":[]}`, `{"b":null,"c":1}`, "$.a $.b $.c"},
		{"", `{"a.b":[{"c":1}]}`, `{"a.b":[{"c":2},3]}`, `$["a.b"][*].c $["a.b"][*]`},
		{"", `[1,2]`, `[2,1]`, "$[*]"},
		{"", `{"a":1}`, `{"a":1} trailing`, "body"},

		{"ignore: [at]", `{"at":1,"b":{"at":1}}`, `{"b":{"at":2}}`, "$.b.at"},
		{"ignore: [$..at]", `{"at":1,"b":[{"at":1}]}`, `{"at":2,"b":[{"at":2}]}`, ""},
		{`ignore: ["$.a[*].id", "*.x", '$["p.q"]']`, `{"a":[{"id":1,"n":1}],"b":{"x":1},"p.q":1}`, `{"a":[{"id":2,"n":2}],"b":{}}`, "$.a[*].n"},
		{`ignore: ["[0]"]`, `[1,2]`, `[3,2]`, ""},
		{"ignore: [$]", `[1]`, `{}`, ""},

		{"unordered: [$]", `[1,"a",null,[1,2]]`, `[[1,2],null,1.0,"a"]`, ""},
		{"unordered: [$]", `[1,1,2]`, `[1,2,2]`, "$[*]"},
		{"unordered: [$]", `[[1,2]]`, `[[2,1]]`, "$[*][*]"},
		{"unordered: [$]", `[{"a":1,"id":1,"k":1},{"a":2,"id":2,"k":2}]`, `[{"a":3,"id":1,"k":1},{"a":0,"id":2,"k":2}]`, "$[*].a"},
		{"unordered: [$]", `[{"id":1},{"id":2},{"id":3}]`, `[{"id":3},{"id":2}]`, "$[*]"},
		{"{unordered: [$], ignore: [$..a]}", `[{"a":1,"b":1},{"a":2,"b":2}]`, `[{"a":1,"b":2},{"a":2,"b":1}]`, ""},
		{"{unordered: [$], tolerance: 0.1}", `[1.1,1.0]`, `[1.1,1.2]`, ""},
		{"{unordered: [$], tolerance: 0.1}", `[[1.0,"x"],[1.01,"y"]]`, `[[1.01,"x"],[1.0,"y"]]`, ""},

		{"tolerance: 0.01", `[1.00,5]`, `[1.01,5.001]`, ""},
		{"tolerance: 0.01", `1.00`, `1.011`, "$"},
		{"tolerance: 0.01", `9007199254740993`, `9007199254740992`, "$"},
		{"tolerance: 0.01", `1e-99999999`, `1`, "$"},
		{"relative_tolerance: 0.01", `{"a":1000,"b":1}`, `{"a":1009,"b":1.1}`, "$.b"},

		{"", "a\n", "a \n", "body"},
		{"", "a\n", "a", "body"},
		{"", "a\n", "a\nb", "body"},
		{"", "\xff1", "\xfe1", "body"},
		{`masks: ['took \d+ ms']`, "took 5 ms", "took 120 ms", ""},
		{`masks: ['took \d+ ms']`, "a took 5 ms", "b took 120 ms", "body"},
		{`masks: ['req-\w+']`, `{"a":"id req-1"}`, `{"a":"id req-2"}`, ""},
	} {
		r := rules(t, c.rules)
		assert.Equal(t, c.want, paths(r.Compare(ok(c.left), ok(c.right))), "%+v", c)
		assert.Equal(t, c.want, paths(r.Compare(ok(c.right), ok(c.left))), "reversed: %+v", c)
	}
}

func TestStatusAndChosenHeadersAreCompared(t *testing.T) {
	with := func(name, value string) Reply { return Reply{Header: http.Header{name: {value}}} }
	r := rules(t, "")
	assert.Equal(t, "status", paths(r.Compare(ok("a"), Reply{Status: http.StatusNotFound})))
	assert.Empty(t, r.Compare(with("Content-Type", "application/json; charset=UTF-8"), with("Content-Type", "application/json")))
	assert.Equal(t, "header.Content-Type", paths(r.Compare(with("Content-Type", "text/html"), with("Content-Type", "text/plain"))))
	assert.Empty(t, r.Compare(with("Etag", "1"), Reply{}))
	assert.Equal(t, "header.Etag", paths(rules(t, "headers: [ETag]").Compare(with("Etag", ""), Reply{})))
}

func TestNoiseExcusesOnlyItsOwnPlace(t *testing.T) {
	r := rules(t, "")
	for _, c := range []struct{ first, second, candidate, want string }{
		{"id 17 total 5", "id 18 total 5", "id 19 total 5", ""},
		{"id 17 total 5", "id 18 total 5", "id 19 total 6", "body"},
		{"id 17", "something else entirely", "wrong", "body"},
		{`[1,5]`, `[2,5]`, `[3,6]`, "$[*]"},
		{`{"id":1}`, `{"id":2}`, `{"id":"3"}`, "$.id"},
		{"\xff1", "\xff2", "\xff3", "body"},
	} {
		assert.Equal(t, c.want, paths(Without(r.Compare(ok(c.first), ok(c.candidate)), r.Compare(ok(c.first), ok(c.second)))), "%+v", c)
	}
	status := r.Compare(ok(""), Reply{})
	assert.Equal(t, "status", paths(Without(status, status)))

	many := func(n string) Reply { return ok("[" + strings.Repeat(n+",", maxDifferences) + n + "]") }
	assert.NotEmpty(t, Without(r.Compare(many("1"), many("2")), r.Compare(many("1"), many("3"))), "what was not looked at is not excused")
}

func TestAShuffledArrayMatchesUntilOneValueChanges(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 2)), rules(t, `unordered: [$, "[*].tags"]`)
	for range 200 {
		rows := make([]map[string]any, 1+random.IntN(20))
		for i := range rows {
			rows[i] = map[string]any{"n": random.IntN(4), "tags": random.Perm(random.IntN(4))}
		}
		encode := func() Reply {
			random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			for _, row := range rows {
				slices.Reverse(row["tags"].([]int))
			}
			body, err := json.Marshal(rows)
			require.NoError(t, err)
			return ok(string(body))
		}
		first := encode()
		require.Empty(t, r.Compare(first, encode()))
		rows[0]["n"] = 9
		require.Equal(t, "$[*].n", paths(r.Compare(first, encode())))
	}
}

func TestCredentialsAreHiddenInAnyFormat(t *testing.T) {
	for _, body := range []string{
		`{"user":{"password":"hush"},"kept":1}`,
		`{"credentials":{"a":["hush"]},"kept":1}`,
		`{"kept":"https://h/cb?code=hush&x=1"}`,
		`{"kept":"postgres://ada:hush@db/x"}`,
		`{"kept":"{\"token\":\"hush\"}"}`,
		`{"kept":1,"client_secret":"two hush words", cut`,
		`kept=1&user[password]=hush`,
		`kept: Bearer hush.hush.hush`,
		`kept eyJhush.hush.hush`,
		`<input name="csrf_token" value="hush"> kept`,
		`<kept><SessionToken>hush</SessionToken></kept>`,
	} {
		x := rules(t, "").NewRedactor()
		x.Study(nil, []byte(body))
		shown := x.Message(nil, []byte(body)).Body
		assert.NotContains(t, shown, "hush")
		assert.Contains(t, shown, "kept")
	}
	x := rules(t, "").NewRedactor()
	assert.NotContains(t, x.Message(http.Header{"Content-Type": {"multipart/form-data"}}, []byte("name=\"password\"\r\n\r\nhush")).Body, "hush")
	assert.Equal(t, "author=ada&keyword=go&passenger=2", x.Text("author=ada&keyword=go&passenger=2"))
}

func TestCardNumbersAreHiddenUnderAnyName(t *testing.T) {
	for _, body := range []string{
		`{"n":"4111111111111111"}`, `{"n":4111111111111111}`, `{"4111111111111111":1}`, `{"note":"paid by 4111-1111-1111-1111."}`,
		`n=4111+1111+1111+1111&x=1`, `n=card%204111%201111%201111%201111`, `2027 4111 1111 1111 1111 123`, `<td>3782 822463 10005</td>`,
		`{"cardNumber":"1111","cardCvv":"1111","iban":"1111"}`,
	} {
		shown := rules(t, "").NewRedactor().Message(nil, []byte(body)).Body
		assert.NotRegexp(t, "1111|822463", shown)
	}
	const others = "at=1798700000006&order=4111111111111112&share=0.4111111111111111&phone=415-555-0100"
	assert.Equal(t, others, rules(t, "").NewRedactor().Text(others))
}

func TestRepliesAreShownToDifferOnlyWhereItCounts(t *testing.T) {
	r := rules(t, "{ignore: [$..at], unordered: [$.items], tolerance: 0.5, masks: ['req-\\d+']}")
	reply := func(side int, total string) Reply {
		var items []string
		for i := range 500 {
			items = append(items, fmt.Sprintf(`{"id":%d,"at":%d,"by":"req-%[2]d","price":1.%[2]d}`, i, side))
		}
		if side == 1 {
			slices.Reverse(items)
		}
		return ok(fmt.Sprintf(`{"items":[%s],"nonce":%d,"total":%s}`, strings.Join(items, ","), side, total))
	}
	left, right := reply(0, "41"), reply(1, "42")
	counted := Without(r.Compare(left, right), r.Compare(left, ok(strings.Replace(string(left.Body), `"nonce":0`, `"nonce":7`, 1))))
	require.Equal(t, "$.total", paths(counted))
	a, b := r.NewRedactor().Replies(r.AsCompared(left, right, counted))
	assert.Contains(t, a.Body, `"total": 41`)
	assert.Equal(t, a.Body, strings.Replace(b.Body, `"total": 42`, `"total": 41`, 1))

	left, right = ok("req-1 at 5\nsum 41\n"), ok("req-2 at 6\nsum 42\n")
	left, right = r.AsCompared(left, right, Without(r.Compare(left, right), r.Compare(left, ok("req-1 at 7\nsum 41\n"))))
	assert.Equal(t, []string{"[masked] at [noise]\nsum 41\n", "[masked] at [noise]\nsum 42\n"}, []string{string(left.Body), string(right.Body)})
}

func TestALongValueIsShownWhereItDiffers(t *testing.T) {
	r, long := rules(t, ""), strings.Repeat("é ", 10_000)
	left, right := r.NewRedactor().Values(r.Compare(ok(long+"old "+long), ok(long+"new "+long))[0])
	assert.Contains(t, left, "é old é")
	assert.Contains(t, right, "é new é")
	assert.Less(t, len(left), 2*shownValue)
	assert.True(t, r.NewRedactor().Message(nil, []byte(long)).Truncated)
}

func FuzzComparisonAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`{"a":[1,{"b":null}]}`, `{"a":[1,{"b":false}]}`)
	f.Add(`{"a":1,"a":2}`, `{"a":2}`)
	f.Add("token=a\n", `[{]`)
	r := rules(f, "")
	f.Fuzz(func(t *testing.T, left, right string) {
		differences := r.Compare(ok(left), ok(right))
		var a, b any
		if len(differences) == 0 && json.Unmarshal([]byte(left), &a) == nil && json.Unmarshal([]byte(right), &b) == nil {
			require.Equal(t, a, b)
		}
		x := r.NewRedactor()
		x.Study(nil, []byte(left))
		for _, d := range differences {
			shown, _ := x.Values(d)
			require.Less(t, len(shown), 2*shownValue, d.Path)
		}
	})
}

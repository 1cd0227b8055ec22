package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hotpath/internal/app"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

// inFolder moves the test to a new folder with the given files, and restores the environment after
// it, since loading .env changes that.
func inFolder(t *testing.T, namesAndTexts ...string) string {
	dir, before := t.TempDir(), os.Environ()
	t.Chdir(dir)
	os.Clearenv()
	t.Cleanup(func() {
		os.Clearenv()
		for _, variable := range before {
			name, value, _ := strings.Cut(variable, "=")
			_ = os.Setenv(name, value)
		}
	})
	for i := 0; i < len(namesAndTexts); i += 2 {
		testbed.WriteFile(t, dir, namesAndTexts[i], namesAndTexts[i+1])
	}
	return dir
}

func load(t *testing.T, file string) *app.Config {
	t.Helper()
	c, err := app.Load(file)
	require.NoError(t, err)
	return c
}

func TestWithNoSettingsIngestArchivesToTheDataFolder(t *testing.T) {
	for _, files := range [][]string{nil, {"hotpath.yaml", ""}, {"hotpath.yaml", "# nothing yet\n"}, {"hotpath.yaml", "---\ningest:\n"}} {
		dir := inFolder(t, files...)
		c := load(t, "")
		assert.Equal(t, "127.0.0.1:8080", c.Listen)
		require.Len(t, c.Ingest.Sinks, 1)
		assert.Equal(t, filepath.Join(dir, "data", "events"), c.Ingest.Sinks[0].URL.FilePath())
	}
}

func TestAllProblemsComeTogetherWithTheirLines(t *testing.T) {
	inFolder(t, "hotpath.yaml", `lisen: :80
admin_listen: :8089
trusted_proxies: [10.0.0.0/33]
ingest:
  ack: maybe
  ack_timeout: 5
  spool: {max_size: lots}
  sources:
    - {name: web, write_key: "${UNSET_KEY}"}
    - {name: ../up, write_key: k}
  sinks:
    - {name: a, url: "ftp://user:pa/ss@host/x?token=t"}
    - {name: A, url: "file://x", region: eu-west-1, filter: {sources: [ios]}}
    - just text
`)
	_, err := app.Load("")
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	for _, want := range []string{
		`hotpath.yaml:1: lisen: unknown setting; did you mean "listen"?`,
		`hotpath.yaml:2: admin_listen: ":8089" is reachable from other machines, so admin_token must be set`,
		`hotpath.yaml:3: trusted_proxies[0]: "10.0.0.0/33" must be an IP address or a range`,
		`hotpath.yaml:5: ingest.ack: "maybe" must be one of ["disk" "sinks"]`,
		`hotpath.yaml:6: ingest.ack_timeout: "5" must be a duration with its unit`,
		`hotpath.yaml:7: ingest.spool.max_size: "lots" must be a size`,
		`hotpath.yaml:9: ingest.sources[0].write_key: the variable UNSET_KEY is not set`,
		`hotpath.yaml:10: ingest.sources[1].name: "../up" must be 1 to 64 letters`,
		`hotpath.yaml:12: ingest.sinks[0].url: "ftp://[redacted]" must start with one of `,
		`hotpath.yaml:13: ingest.sinks[1].region: is for iceberg:// or iceberg+http:// or kinesis:// or s3://, and this url is file://`,
		`hotpath.yaml:13: ingest.sinks[1].name: "A" is used twice`,
		`hotpath.yaml:13: ingest.sinks[1].filter.sources[0]: "ios" must be one of`,
		"hotpath.yaml:14: ingest.sinks[2]: must be a group of `key: value` settings",
	} {
		require.NotEmpty(t, lines, want)
		assert.Contains(t, lines[0], want)
		lines = lines[1:]
	}
	assert.Empty(t, lines)
}

func TestASecretStaysText(t *testing.T) {
	inFolder(t, ".env", "FROM_FILE='a$b #c'\nBOTH=file\n", "hotpath.yaml", `ingest:
  duplicate_window: ${COUNT}
  sources:
    - {name: a, write_key: 0123}
    - {name: b, write_key: "${FROM_FILE}"}
    - {name: c, write_key: "${BOTH}"}
    - {name: d, write_key: "$${BOTH} $BOTH"}
    - {name: e, write_key: 1e3}
`)
	t.Setenv("BOTH", "{x, [y]} ${COUNT}")
	t.Setenv("COUNT", "1_000")
	c := load(t, "")
	var keys []string
	for _, source := range c.Ingest.Sources {
		keys = append(keys, string(source.WriteKey))
	}
	assert.Equal(t, []string{"0123", "a$b #c", "{x, [y]} ${COUNT}", "${BOTH} $BOTH", "1e3"}, keys)
	assert.Equal(t, 1000, c.Ingest.DuplicateWindow)
	assert.NotContains(t, fmt.Sprintf("%v %+[1]v %#[1]v", c.Ingest.Sources), "0123")
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	for name, text := range map[string]string{
		".env":         "A=\"s3cret\nB",
		"hotpath.yaml": "admin_token: s3cret\nlisten: [\n",
	} {
		inFolder(t, name, text)
		_, err := app.Load("")
		require.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	for variable, value := range map[string]string{"HOTPATH_WRITE_KEYS": "s3cret==", "HOTPATH_SINKS": "https://u:s3cret@host/?a=b"} {
		inFolder(t)
		t.Setenv(variable, value)
		_, err := app.Load("")
		require.ErrorContains(t, err, variable)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestAFileGivesTheSameSettingsHoweverItWasSaved(t *testing.T) {
	const settings, env = "# Zürich\nlisten: :9000\ningest:\n  sources:\n    - name: web\n      write_key: ${KEY}\n  ack: >-\n    sinks\n", "KEY=clé\nOTHER=1\n"
	for name, save := range map[string]func(string) string{
		"plain":           func(s string) string { return s },
		"BOM":             func(s string) string { return "\ufeff" + s },
		"with headers":    func(s string) string { return strings.Replace(s, "# Zürich", "%YAML 1.2\n---\n# Zürich\n---", 1) },
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"no last newline": strings.TrimSpace,
		"trailing spaces": strings.NewReplacer("000\n", "000  \n\n", "é\n", "é  \n\n").Replace,
		"UTF-16, by a BOM": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		inFolder(t, "hotpath.yaml", save(settings), ".env", save(env))
		c := load(t, "")
		assert.Equal(t, []string{":9000", "clé", "sinks"}, []string{c.Listen, string(c.Ingest.Sources[0].WriteKey), c.Ingest.Ack}, name)
	}
}

func TestPathsStartAtTheFilesFolder(t *testing.T) {
	dir := inFolder(t, "50% off/.env", "DIR=state", "50% off/a.yaml", `
data_dir: ${DIR}
ingest:
  sinks:
    - &first {name: one, url: "file://my%20events", roll_age: 1s}
    - {name: two, <<: *first}
`)
	c := load(t, "50% off/a.yaml")
	assert.Equal(t, filepath.Join(dir, "50% off", "state"), c.DataDir)
	assert.Equal(t, filepath.Join(dir, "50% off", "my events"), c.Ingest.Sinks[1].URL.FilePath())
	assert.Equal(t, "two", c.Ingest.Sinks[1].Name)
	assert.Equal(t, time.Second, c.Ingest.Sinks[1].BackEnd.(*archive.FolderConfig).RollAge)

	_, err := app.Load("missing.yaml")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestVariablesAloneAreEnoughAndWinOverTheFile(t *testing.T) {
	inFolder(t, "hotpath.yaml", "not: read")
	for name, value := range map[string]string{
		"PORT": "5000", "HOTPATH_DATA_DIR": "/var/hotpath", "HOTPATH_ACK": "sinks", "HOTPATH_WRITE_KEYS": " web=YQ==\n web=b ",
		"HOTPATH_SINKS":  "lake=s3://bucket/a=b",
		"HOTPATH_CONFIG": "ingest: {ack: disk, clock_tolerance: 0s, sinks: [{name: x, url: 'file://x', roll_age: 1s}]}",
	} {
		t.Setenv(name, value)
	}
	c := load(t, "")
	assert.Equal(t, []any{":5000", "/var/hotpath", "sinks", time.Duration(0)}, []any{c.Listen, c.DataDir, c.Ingest.Ack, c.Ingest.ClockTolerance})
	assert.Equal(t, config.Secret("YQ=="), c.Ingest.Sources[0].Keys()[0])
	require.Len(t, c.Ingest.Sinks, 1)
	assert.Equal(t, []any{config.URL("s3://bucket/a=b"), true, time.Minute}, []any{c.Ingest.Sinks[0].URL, c.Ingest.Sinks[0].Required, c.Ingest.Sinks[0].BackEnd.(*archive.BucketConfig).RollAge})

	t.Setenv("HOTPATH_ACK", "never")
	_, err := app.Load("")
	assert.ErrorContains(t, err, `HOTPATH_ACK: ingest.ack: "never"`)
}

func TestASecretThatYAMLWouldMisreadIsRefused(t *testing.T) {
	for _, value := range []string{"${s3cret:-x}", "${s3cret-KEY}", "!s3cret", "*s3cret", "&s3cret", "a\n---\n---\nlisten: s3cret"} {
		inFolder(t, "hotpath.yaml", "admin_token: "+value+"\n")
		_, err := app.Load("")
		require.ErrorContains(t, err, "hotpath.yaml:", value)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestDotEnv(t *testing.T) {
	inFolder(t, ".env", "BARE=ab$CD9x\nQUOTED=\"a$B\\$C\"\nA=1\nNAMED=${OUTER}/${A}\nLITERAL='${OUTER}'\n")
	t.Setenv("OUTER", `/home/a "b" $c`)
	load(t, "")
	for name, want := range map[string]string{"BARE": "ab$CD9x", "QUOTED": "a$B$C", "NAMED": `/home/a "b" $c/1`, "LITERAL": "${OUTER}"} {
		assert.Equal(t, want, os.Getenv(name))
	}
	inFolder(t, ".env/pyvenv.cfg", "")
	assert.NotNil(t, load(t, "").Ingest)
}

func TestAddingAPartWarnsThatIngestHasGoneOff(t *testing.T) {
	const live = "live: {documents: [{name: a, url: 'file://a.json'}]}"
	inFolder(t, "hotpath.yaml", live)
	assert.Empty(t, load(t, "").Warnings())
	inFolder(t, "hotpath.yaml", live, "data/spool/id", "")
	assert.Contains(t, strings.Join(load(t, "").Warnings(), ""), "ingest is off")
}

func TestKeysFromTheEnvironmentKeepTheFilesOtherSettings(t *testing.T) {
	const file = `ingest:
  sources:
    - {name: gone, write_key: g, origins: ["https://gone.example"]}
    - {name: web, write_key: a, privacy: {drop: [$..password]}, rate_limit: %s}
    - {name: web, write_key: b, privacy: {drop: [$..password]}, rate_limit: %s}
    - {name: app, origins: ["https://app.example"]}
    - {name: crm, webhook: token, secret: s}
`
	loadWith := func(first, second string) (*app.Config, error) {
		inFolder(t, "hotpath.yaml", fmt.Sprintf(file, first, second))
		t.Setenv("HOTPATH_WRITE_KEYS", "new=n web=c app=d web=e")
		return app.Load("")
	}
	c, err := loadWith("5", "5")
	require.NoError(t, err)
	require.Equal(t, []string{"web", "app", "crm", "new"}, c.Ingest.SourceNames())
	web := c.Ingest.Sources[0]
	assert.Equal(t, []config.Secret{"c", "e"}, web.Keys())
	assert.Equal(t, "[$..password] 5", fmt.Sprint(web.Privacy.Drop, web.RateLimit))
	assert.Len(t, c.Ingest.Sources[1].Origins, 1)
	assert.Contains(t, c.Warnings(), "HOTPATH_WRITE_KEYS has no key for the source gone, so that source and its settings are left out")

	_, err = loadWith("-1", "-1")
	assert.ErrorContains(t, err, "hotpath.yaml:4: ingest.sources[0].rate_limit")
	_, err = loadWith("5", "6")
	assert.ErrorContains(t, err, "the entries differ in rate_limit")
}

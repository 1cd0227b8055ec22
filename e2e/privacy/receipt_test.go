package privacy

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestOtherSettingsThanTheNodesDoNotGiveACleanReceipt(t *testing.T) {
	t.Parallel()
	settings := func(name, dir string) string {
		return `ingest: {sinks: [{name: ` + name + `, url: "file://` + dir + `", roll_age: 1s}]}`
	}
	h := testbed.StartHotpath(t, settings("lake", "data/events"))
	h.Send(page("a1", ann, ""), page("bob", "bob", ""))
	awaitSinks(t, h)

	h.Configure(settings("lake", "elsewhere"))
	status, output := h.CLI("erase", "--user", ann).Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)the folder does not exist.*the server writes it to \S+/data/events,`, output)
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "elsewhere"))

	require.NoError(t, os.Symlink("data/events", filepath.Join(h.Command.Dir, "elsewhere")))
	assert.Regexp(t, `sink lake +1 removed +clean`, h.CLI("erase", "--user", ann).Output(t))

	require.Zero(t, h.Stop())
	require.NoError(t, os.Mkdir(filepath.Join(h.Command.Dir, "unmounted"), 0o700))
	h.Configure(settings("archive", "unmounted"))
	status, output = h.CLI("erase", "--user", "bob").Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `(?s)sink archive: it has no file at all.*sink lake: the node has this sink`, output)
	h.CLI("forget", "--sink", "lake").Output(t)
	h.CLI("erase", "--user", "bob").Output(t)
}

func TestTheOperatorIsToldOfIDsAndFilesThatWereMissed(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	h.Send(page("a", "007", ""), `{"type":"page","userId":42}`, `{"type":"page","userId":"b\u00e9"}`)
	require.Zero(t, h.Stop())
	copies := []string{
		testbed.WriteFile(t, h.Command.Dir, "data/rejected/old.jsonl.gz", "\x1f\x8b"),
		testbed.WriteFile(t, h.Command.Dir, "data/set-aside/all.jsonl", page("1", "42", "")+"\n"+page("2", "bob", "")),
	}

	receipt, err := h.CLI("erase", "--user", "7", "42", "bé", "--dry-run").Cmd().Output()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)No event was found of 1 user.*sink archive +2 found +unchanged`, string(receipt))
	assert.NotContains(t, string(receipt), `"7"`)

	output := h.CLI("erase", "--user", "7", "42", "bé").Output(t)
	assert.Regexp(t, `check these ids.*\n  "7"\n$`, output)
	for _, name := range copies {
		assert.Contains(t, output, filepath.Base(name)+", which Hotpath did not write")
		assert.FileExists(t, name)
	}
	assert.Equal(t, []string{"a"}, testbed.MessageIDs(h.Archived()))
}

func TestARejectedEventOfADeviceThatWasStoredHashedIsNotKept(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "ingest: {privacy: {hash: [userId, anonymousId], hash_key: k}}")
	h.Send(page("a1", ann, "ann-laptop"))
	erase(t, h, "--user", ann)
	reply := testbed.Do(t, http.MethodPost, h.URL+"/v1/track?writeKey=test-key", `{"anonymousId":"ann-laptop","note":"PLANTED"}`)
	require.Equal(t, http.StatusBadRequest, reply.Status)
	assertGone(t, h)
}

func TestARejectedBatchIsFoundByTheHashOfAnIDInCapitals(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "ingest: {privacy: {hash: [userId], hash_key: k}}")
	require.Equal(t, http.StatusBadRequest, testbed.Do(t, http.MethodPost, h.URL+"/v1/track", testbed.Batch(page("a1", ann, ""))).Status)
	assert.EqualValues(t, 1, counts(erase(t, h, "--user", ann))["rejected"])
	assertGone(t, h)
}

func TestRootDoesNotWriteIntoAnotherUsersDataFolder(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder to another user")
	}
	h := testbed.NewHotpath(t, "ingest: {}")
	spool := filepath.Dir(testbed.WriteFile(t, h.Command.Dir, "data/spool/id", ""))
	require.NoError(t, os.Chown(spool, 65534, 65534))
	status, output := h.CLI("erase", "--user", ann).Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "sudo -u '#65534'")
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data", "erased"))
	assert.Contains(t, h.CLI("erase", "--export", "-").Output(t), `"erased":[]`)
}

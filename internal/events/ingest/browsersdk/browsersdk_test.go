package browsersdk_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/testbed"
)

// writePackage returns a folder with a package in it as npm lays one out, and that folder as a tarball.
func writePackage(t *testing.T) (dir, tarball string) {
	dir = t.TempDir()
	for _, name := range []string{"umd/standalone.js", "umd/a.bundle.1.js", "umd/a.bundle.1.js.map", "cjs/standalone.js"} {
		testbed.WriteFile(t, dir, "package/dist/"+name, name)
	}
	var b bytes.Buffer
	packer := gzip.NewWriter(&b)
	archive := tar.NewWriter(packer)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), packer.Close()))
	return dir, b.String()
}

func TestAFolderAndItsTarballAreTheSamePackage(t *testing.T) {
	dir, tarball := writePackage(t)
	for _, name := range []string{filepath.Join(dir, "package"), testbed.WriteFile(t, dir, "sdk.tgz", tarball)} {
		p, err := browsersdk.Load(name)
		require.NoError(t, err)
		assert.Equal(t, "umd/standalone.js", string(p.Script().Text))
		assert.Equal(t, "umd/a.bundle.1.js", string(p.Bundle("a.bundle.1.js").Text))
		assert.Nil(t, p.Bundle("a.bundle.1.js.map"))
	}
}

func TestWhatIsNotThePackageIsRefused(t *testing.T) {
	dir, tarball := writePackage(t)
	for name, want := range map[string]string{
		dir:                          "has no dist/umd/standalone.js",
		filepath.Join(dir, "absent"): "no such file",
		testbed.WriteFile(t, dir, "cut.tgz", tarball[:len(tarball)-4]): "unexpected EOF",
		testbed.WriteFile(t, dir, "script.js", "!function(){}()"):      "invalid header",
	} {
		_, err := browsersdk.Load(name)
		assert.ErrorContains(t, err, want)
	}
}

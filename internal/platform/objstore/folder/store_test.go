package folder

import (
	"path/filepath"
	"testing"

	"hotpath/internal/platform/objstore/objstoretest"
)

func TestAFolderIsAStore(t *testing.T) {
	objstoretest.RunStore(t, NewStore(filepath.Join(t.TempDir(), "not", "yet")))
}

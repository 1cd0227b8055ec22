package spool

import (
	"errors"
	"io/fs"
	"path/filepath"

	"hotpath/internal/platform/disk"
)

// The head file says how many records the log had a second ago, or at its Close. Without it, deleting
// the newest segments would leave no trace. It is never ahead of what is synced, so it needs no sync
// of its own, and one that is torn is ignored.
const (
	headFile  = "head"
	headMagic = "HOTSHEAD"
	headSize  = 24
)

func (c *committer) saveHead() error {
	content := le.AppendUint32([]byte(headMagic), formatVersion)
	content = seal(le.AppendUint64(content, c.head.seq))
	name := filepath.Join(c.dir, headFile)
	file, err := c.fs.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return disk.Replace(c.fs, name, content)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}

// loadHead returns a position that the log is known to have reached.
func (l *Log) loadHead() (Position, error) {
	name := filepath.Join(l.dir, headFile)
	sealed, err := disk.ReadFile(l.fs, name, headSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Position{}, err
	}
	content, intact := unseal(sealed)
	if !intact || len(sealed) != headSize {
		return Position{}, nil
	}
	if version := le.Uint32(content[len(headMagic):]); version > formatVersion {
		return Position{}, newerFormat(name, version)
	}
	return Position{le.Uint64(content[12:])}, nil
}

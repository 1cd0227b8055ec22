package backfill

import (
	"errors"

	"hotpath/internal/events/erase/erased"
)

func (im *importer) readErased() (*erased.List, error) {
	if im.Erased == nil {
		return new(erased.List), nil
	}
	return im.Erased()
}

func (im *importer) hides(e *imported) bool {
	return im.erased != nil && im.erased.Hides(e.line, e.receivedAt.UnixMilli())
}

// isErased counts an event of an erased user.
func (im *importer) isErased(e *imported) bool {
	isErased := im.hides(e)
	if isErased {
		im.summary.Erased++
	}
	return isErased
}

// checkNoErasureSince is for an import that holds no archive's lease, which an erasure would have waited for.
func (im *importer) checkNoErasureSince() error {
	for _, t := range im.targets {
		if t.summary.IsArchive {
			return nil
		}
	}
	now, err := im.readErased()
	if err != nil {
		return err
	}
	if !im.DryRun && !now.Summary().LastErasure.Equal(im.erased.Summary().LastErasure) {
		return errors.New("users were erased during the import, which may have written their events since; run that `hotpath erase` again")
	}
	return nil
}

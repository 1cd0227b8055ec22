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

package fetch

import (
	"context"
	"errors"
	"fmt"

	"hotpath/internal/platform/objstore"
)

// probeKey is read to find out whether a store answers. It need not exist.
const probeKey = ".hotpath-probe"

// Try says why the store cannot be read or its channel heard, or is nil.
func (c *StoreConfig) Try(ctx context.Context) error {
	reader, err := c.BackEnd.OpenReader(ctx, c.URL)
	if err != nil {
		return err
	}
	_, err = reader.Get(ctx, probeKey, objstore.GetOptions{MaxSize: 1})
	switch {
	case c.isAnswer(err):
		return c.tryChannel(ctx)
	case errors.Is(err, objstore.ErrForbidden):
		return fmt.Errorf("%w; S3 also says this of a missing key to those without s3:ListBucket, so grant that or set forbidden_is_missing", err)
	}
	return err
}

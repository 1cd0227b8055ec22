package bigquery

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/rest"
)

const (
	// listDataset has the list of erased ids for the whole project, apart from the datasets that analysts are
	// given. No name in snake case has two underscores in a row.
	listDataset, listTable = "hotpath__erased", "list"
	listDescription        = "The ids that Hotpath has erased, and must not load again."
	// listPieceSize keeps a row well within a page of them.
	listPieceSize = 1 << 20
	// submitDeadline is the same whatever a node's timeout, since an erasure elsewhere waits for it. The
	// erasure then waits for the jobs that have been submitted by then.
	submitDeadline = 8 * time.Second
)

// A listStore keeps the list in pieces of base64. One load replaces them all, and reading them costs nothing.
type listStore struct {
	client   *rest.Client
	location string
}

// OpenList implements sink.ListKeeper.
func (c *Config) OpenList(_ context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	return &listStore{c.newClient(o.URL), c.Location}, nil
}

func (l *listStore) table() rest.TableReference { return l.client.Reference(listDataset, listTable) }

func (l *listStore) version(ctx context.Context) (string, error) {
	version, err := l.client.AnyValue(ctx, l.table(), "version")
	if rest.IsNotFound(err) {
		return "", nil
	}
	return version, err
}

func (l *listStore) Read(ctx context.Context, known string) (sink.StoredList, error) {
	version, err := l.version(ctx)
	if err != nil || version == known || version == "" {
		return sink.StoredList{Version: version}, explainList(err)
	}
	var pieces [][]byte
	err = l.client.Rows(ctx, l.table(), 3, func(r rest.Row) error {
		if r[0] != version {
			return sink.ErrListChanged
		}
		number, err := strconv.ParseUint(r[1], 10, 16)
		if err != nil || number >= sink.MaxListSize/listPieceSize {
			return errListDamaged
		}
		pieces = append(pieces, make([][]byte, max(0, int(number)+1-len(pieces)))...)
		pieces[number], err = base64.StdEncoding.DecodeString(r[2])
		return err
	})
	return sink.StoredList{Version: version, Parts: [][]byte{slices.Concat(pieces...)}}, explainList(err)
}

var errListDamaged = errors.New("its table has been edited; delete it, and a node that has the list writes it again")

// Write gives its job an id that comes from the version to be replaced, so that only one writer can replace it.
func (l *listStore) Write(ctx context.Context, over string, list []byte) (string, error) {
	dataset, err := l.ensureDataset(ctx)
	if err != nil {
		return "", explainList(err)
	}
	isUnchanged := func(ctx context.Context) error {
		if now, err := l.version(ctx); err != nil || now == over {
			return err
		}
		return sink.ErrListChanged
	}
	if err := isUnchanged(ctx); err != nil {
		return "", explainList(err)
	}
	version := rand.Text()
	return version, explainList(l.client.Load(ctx, &rest.Load{
		Key: keyOf(listDataset, over), Table: l.table(), Location: dataset.Location, Size: 2 * len(list), Rival: isUnchanged,
		Replace: &rest.Schema{Fields: []rest.Field{{Name: "version", Type: "STRING"}, {Name: "piece", Type: "INTEGER"}, {Name: "data", Type: "STRING"}}},
		Write: func(to io.Writer) (err error) {
			for number := 0; err == nil && (number == 0 || number*listPieceSize < len(list)); number++ {
				piece := list[number*listPieceSize : min(len(list), (number+1)*listPieceSize)]
				_, err = fmt.Fprintf(to, `{"version":%q,"piece":%d,"data":%q}`+"\n", version, number, base64.StdEncoding.EncodeToString(piece))
			}
			return err
		},
	}))
}

// ensureDataset takes back what BigQuery grants the project's viewers and editors on a new dataset. One that
// an administrator has made is left as it is.
func (l *listStore) ensureDataset(ctx context.Context) (*rest.Dataset, error) {
	dataset, err := l.client.EnsureDataset(ctx, listDataset, rest.Dataset{Location: l.location, Description: listDescription})
	if err != nil || dataset.Description != listDescription {
		return dataset, err
	}
	granted := len(dataset.Access)
	dataset.Access = slices.DeleteFunc(dataset.Access, func(grant jsontext.Value) bool {
		group := gjson.GetBytes(grant, "specialGroup").Str
		return group == "projectReaders" || group == "projectWriters"
	})
	if len(dataset.Access) < granted {
		err = l.client.SetAccess(ctx, dataset)
	}
	return dataset, err
}

func explainList(err error) error {
	if rest.HasReason(err, rest.AccessDenied) {
		return fmt.Errorf("%w; make the dataset %s, and give the sink's login the role BigQuery Data Editor on it", sink.ErrListDenied, listDataset)
	}
	return err
}

func (*listStore) Deadline() time.Duration { return submitDeadline }
func (l *listStore) Close()                { l.client.Close() }

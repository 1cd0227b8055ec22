package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"hotpath/internal/platform/backoff"
)

const (
	// maxUploads bounds the memory of the compressors.
	maxUploads = 4
	// slowestUpload, in bytes of rows a second, sets an upload's time limit.
	slowestUpload = 256 << 10
	// jobTimeout is how long a load is waited for at one go. It may queue for hours, and is then waited for again.
	jobTimeout = 30 * time.Minute
	// jobPrefix begins the id of every load.
	jobPrefix = "hotpath_"
)

var polls = backoff.Policy{First: 50 * time.Millisecond, Max: 4 * time.Second}

// A Load adds rows to a table, all or none.
type Load struct {
	// Key is letters and digits, from which the ids of its jobs are made. BigQuery takes an id only once,
	// so whoever runs a load of the same key, in any process, finds the same job.
	Key      string
	Table    TableReference
	Location string
	// Replace, if set, is the schema of a table that is made or emptied for the rows.
	Replace *Schema

	// Write gives the rows as JSON Lines, of at most about Size bytes. It may be called again.
	Write func(io.Writer) error
	Size  int

	// Admit, if set, comes before each job is made. Its result is called if none has been after all.
	Admit func(context.Context) (undo func(), err error)
	// Rival, if set, says that the key is a turn which others compete for, each with rows of its own. It is
	// called when a job that is not this call's has succeeded. Unless it fails, the next id is tried.
	Rival func(context.Context) error
}

type jobReference struct {
	Project  string `json:"projectId"`
	ID       string `json:"jobId"`
	Location string `json:"location,omitzero"`
}

type job struct {
	Reference jobReference `json:"jobReference"`
	Status    struct {
		State   string `json:"state"`
		Failure *Error `json:"errorResult"`
	} `json:"status"`
}

// Load returns nil once a job of the load's key has succeeded. A job that failed keeps its id, so the ids
// are numbered, and the next is used only when all before it have ended.
func (c *Client) Load(ctx context.Context, l *Load) error {
	for number, tries := 0, 0; ; number++ {
		reference := jobReference{c.Project, fmt.Sprintf("%s%s_%d", jobPrefix, l.Key, number), l.Location}
		j, isOwn, err := c.findOrStart(ctx, reference, l)
		if err == nil {
			err = c.await(ctx, reference, j)
		}
		switch {
		case err == nil && !isOwn && l.Rival != nil:
			if err := l.Rival(ctx); err != nil {
				return err
			}
		case !IsFailedJob(err):
			return err
		case isOwn:
			if tries++; !isPassing(err) || tries == maxTries || backoff.Sleep(ctx, retries.Pause(tries-1)) != nil {
				return err
			}
		}
	}
}

// findOrStart looks first, which spares a repeat its upload.
func (c *Client) findOrStart(ctx context.Context, r jobReference, l *Load) (j *job, isOwn bool, err error) {
	if j, err := c.job(ctx, r); !IsNotFound(err) {
		return j, false, err
	}
	undo := func() {}
	if l.Admit != nil {
		if undo, err = l.Admit(ctx); err != nil {
			return nil, false, err
		}
	}
	j, err = c.upload(ctx, r, l)
	if _, isRefusal := errors.AsType[*Error](err); isRefusal {
		undo()
	}
	if HasStatus(err, http.StatusConflict) {
		j, err = c.job(ctx, r)
		return j, false, err
	}
	return j, true, err
}

func (c *Client) job(ctx context.Context, r jobReference) (*job, error) {
	j := new(job)
	return j, c.call(ctx, request{method: http.MethodGet, path: []string{"jobs", r.ID}, query: url.Values{"location": {r.Location}}}, j)
}

// await returns the job's failure once it has ended.
func (c *Client) await(ctx context.Context, r jobReference, j *job) (err error) {
	for poll, began := 0, time.Now(); j.Status.State != "DONE"; poll++ {
		if j.Status.State == "" {
			return errors.New("the answer about a job is not BigQuery's")
		}
		if time.Since(began) > jobTimeout {
			return fmt.Errorf("the job %s has not ended in %v", r.ID, jobTimeout)
		}
		if err := backoff.Sleep(ctx, polls.Pause(poll)); err != nil {
			return err
		}
		if j, err = c.job(ctx, r); err != nil {
			return err
		}
	}
	if j.Status.Failure != nil {
		return j.Status.Failure
	}
	return nil
}

// upload sends the job and its rows in one request. One that is cut off lacks its last boundary, and makes no job.
func (c *Client) upload(ctx context.Context, r jobReference, l *Load) (*job, error) {
	select {
	case c.uploads <- struct{}{}:
		defer func() { <-c.uploads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var writing sync.WaitGroup
	defer writing.Wait()
	body, pipe := io.Pipe()
	defer body.Close()
	parts := multipart.NewWriter(pipe)
	writing.Go(func() { pipe.CloseWithError(c.writeUpload(parts, r, l)) })

	address := c.urlOf("/upload", request{path: []string{"jobs"}, query: url.Values{"uploadType": {"multipart"}}})
	header := http.Header{"Content-Type": {"multipart/related; boundary=" + parts.Boundary()}}
	j := new(job)
	return j, c.exchange(ctx, c.timeout+time.Duration(l.Size/slowestUpload)*time.Second, http.MethodPost, address, header, body, j)
}

func (c *Client) writeUpload(parts *multipart.Writer, r jobReference, l *Load) error {
	settings := map[string]any{
		"destinationTable": l.Table, "sourceFormat": "NEWLINE_DELIMITED_JSON",
		"createDisposition": "CREATE_NEVER", "writeDisposition": "WRITE_APPEND",
	}
	if l.Replace != nil {
		settings["schema"], settings["createDisposition"], settings["writeDisposition"] = l.Replace, "CREATE_IF_NEEDED", "WRITE_TRUNCATE"
	}
	part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/json; charset=UTF-8"}})
	if err != nil {
		return err
	}
	if err := json.MarshalWrite(part, map[string]any{"jobReference": r, "configuration": map[string]any{"load": settings}}); err != nil {
		return err
	}
	if part, err = parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/octet-stream"}}); err != nil {
		return err
	}
	if err := c.writeRows(part, l); err != nil {
		return err
	}
	return parts.Close()
}

func (c *Client) writeRows(part io.Writer, l *Load) error {
	if c.isEmulator() {
		return l.Write(part)
	}
	compressed, _ := gzip.NewWriterLevel(part, gzip.BestSpeed) // The level is valid.
	if err := l.Write(compressed); err != nil {
		return err
	}
	return compressed.Close()
}

// AwaitLoads waits for the loads that any Hotpath has going in the project now. Without allLogins, which
// takes a further right, it knows only of those by this login.
func (c *Client) AwaitLoads(ctx context.Context, allLogins bool) error {
	type page struct {
		Jobs []job  `json:"jobs"`
		Next string `json:"nextPageToken"`
	}
	query := largePages()
	query["stateFilter"] = []string{"pending", "running"}
	query.Set("allUsers", fmt.Sprint(allLogins))
	var going []job
	err := eachPage(ctx, c, []string{"jobs"}, query, func(p *page) (string, error) {
		going = append(going, p.Jobs...)
		return p.Next, nil
	})
	if err != nil {
		return err
	}
	for _, j := range going {
		if j.Reference.ID == "" {
			return &Error{Status: http.StatusForbidden, Reason: AccessDenied, Message: "the jobs of other logins are hidden"}
		}
		if !strings.HasPrefix(j.Reference.ID, jobPrefix) {
			continue
		}
		if err := c.await(ctx, j.Reference, &j); err != nil && !IsFailedJob(err) {
			return err
		}
	}
	return nil
}

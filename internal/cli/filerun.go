package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/platform/terminal"
)

func needPaths(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one file, folder or s3:// URL, or - for standard input")
	}
	return nil
}

// A fileRun is what send and import share: their inputs, a progress bar, and the lines above it.
type fileRun struct {
	cmd    *cobra.Command
	inputs *backfill.Inputs
	// settings may have no ingest.
	settings *app.Config

	mu      sync.Mutex
	bar     *progressbar.ProgressBar
	visible bool
}

func startFileRun(cmd *cobra.Command, settings *app.Config, paths []string, within backfill.Range) (*fileRun, error) {
	run := &fileRun{cmd: cmd, settings: settings}
	o := backfill.FindOptions{Range: within, OpenBucket: run.openBucket}
	piped := slices.Contains(paths, backfill.Stdin)
	if piped {
		o.Stdin = interruptible(cmd.Context(), cmd.InOrStdin())
	}
	inputs, err := backfill.Find(cmd.Context(), paths, o)
	if err != nil {
		return nil, err
	}
	run.inputs = inputs
	// A bar would be drawn over what is being typed.
	run.visible = isTerminal(os.Stderr) && (!piped || !isTerminal(os.Stdin))
	run.newBar("reading", cmp.Or(inputs.Size, -1), progressbar.OptionShowBytes(true))
	if inputs.Ignored > 0 {
		run.warn("passing over %s not named like event files, such as %s; name one to have it read",
			english.Plural(inputs.Ignored, "file that is", "files that are"), inputs.FirstIgnored)
	}
	return run, nil
}

// openBucket uses the endpoint, region and profile of a sink in the same bucket, if there is one.
func (r *fileRun) openBucket(ctx context.Context, url config.URL) (objstore.Store, error) {
	var aws awsclient.Config
	name, _ := s3.Split(url)
	if r.settings.Ingest != nil {
		for _, sink := range slices.Backward(r.settings.Ingest.Sinks) {
			if place, _ := archive.PlaceOf(sink.BackEnd, sink.URL); place.Bucket == name {
				aws = place.AWS
			}
		}
	}
	bucket, err := s3.Open(ctx, url, aws)
	if err != nil {
		return nil, err
	}
	return bucket.Store(), nil
}

func (r *fileRun) readOptions() backfill.ReadOptions {
	tolerance := config.Defaults[ingest.Config]().ClockTolerance
	if r.settings.Ingest != nil {
		tolerance = r.settings.Ingest.ClockTolerance
	}
	return backfill.ReadOptions{
		ClockTolerance: tolerance,
		Progress:       r.advance,
		Bad:            func(at backfill.Place, reason string) { r.say("%v: %s", at, reason) },
	}
}

func (r *fileRun) newBar(description string, total int64, more ...progressbar.Option) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.visible {
		return
	}
	r.clearBar()
	r.bar = progressbar.NewOptions64(total, append(more,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(description), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))...)
}

func (r *fileRun) advance(by int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bar != nil {
		_ = r.bar.Add(by) // Its errors, such as for a file that has grown, are no reason to stop.
	}
}

func (r *fileRun) clearBar() {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
}

func (r *fileRun) say(format string, args ...any)  { r.print(r.cmd.OutOrStdout(), format, args...) }
func (r *fileRun) warn(format string, args ...any) { r.print(r.cmd.ErrOrStderr(), format, args...) }

func (r *fileRun) print(w io.Writer, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clearBar()
	fmt.Fprintln(w, terminal.Text(fmt.Sprintf(format, args...)))
}

// interruptible lets Ctrl-C end a read that waits on a terminal or a pipe. Such a read cannot be
// cancelled, so its goroutine is left to end with the process.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}

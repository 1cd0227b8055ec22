package cli

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"hotpath/internal/platform/terminal"
	"hotpath/internal/tools/load"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// benchProgress keeps a line of progress on a terminal. For anything else show is nil.
func benchProgress(out *os.File) (show func(load.Progress), erase func()) {
	if !isTerminal(out) {
		return nil, func() {}
	}
	const whole = 1000
	bar := progressbar.NewOptions(whole, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(12),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	// A terminal that cannot be written to is no reason to stop the run.
	show = func(p load.Progress) {
		bar.Describe(fmt.Sprintf("%.20s %d/%d: %s ok/s, %s failed",
			terminal.Text(p.Target), p.Round, p.Rounds, humanize.Comma(int64(p.OKPerSecond)), humanize.Comma(p.Failed)))
		_ = bar.Set(min(int(p.Done*whole), whole-1)) // A full bar would stop drawing.
	}
	return show, func() { _ = bar.Clear() }
}

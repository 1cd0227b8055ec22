// Package script is the step that runs the user's JavaScript on each event. docs/steps.md has the rules.
package script

import (
	"bytes"
	"errors"
	"path/filepath"
	"sync"

	"modernc.org/quickjs"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// File is the action `script`.
type File string

// Build implements step.Action.
func (f *File) Build(at config.Place, scope *step.Scope) step.Step {
	if scope.AtSink {
		at.Failf("is not for a sink, since a repeated batch must be the same batch; move it to ingest or a source")
		return nil
	}
	text, err := config.ReadFile(at.Path(string(*f)))
	if err != nil {
		at.Failf("%v", err)
		return nil
	}
	p := program{name: filepath.Base(string(*f)), source: string(text)}
	scope.Files = config.FingerprintOf(p.source)
	trial, err := newEngine(p.source)
	if err != nil {
		at.Failf("%s", p.mistake(err))
		return nil
	}
	trial.close()
	return &script{program: p}
}

type script struct {
	program
	// pools has a *pool for each source, so that none waits for another's events.
	pools sync.Map
}

// MayBlock implements step.Blocker.
func (*script) MayBlock() bool { return true }

// MayWait implements step.Waiter.
func (*script) MayWait() bool { return true }

// Apply implements step.Step.
func (s *script) Apply(e *step.Event) step.Verdict {
	output, err := s.poolOf(e.Line.Source()).run(e)
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		return block(e, s.reason(thrown))
	}
	if err != nil {
		return block(e, s.name+": "+err.Error())
	}
	if len(output) == 0 {
		return step.Discarded
	}
	if err := take(e, output); err != nil {
		return block(e, s.name+" returned what cannot be stored: "+err.Error())
	}
	return step.Pass
}

func block(e *step.Event, reason string) step.Verdict {
	e.Fail(reason)
	return e.Block(reason)
}

func (s *script) poolOf(source string) *pool {
	p, ok := s.pools.Load(source)
	if !ok {
		p, _ = s.pools.LoadOrStore(source, newPool(s.source))
	}
	return p.(*pool)
}

// take makes the first line the event, and adds the others.
func take(e *step.Event, lines []byte) error {
	first, rest, _ := bytes.Cut(lines, []byte("\n"))
	if !bytes.Equal(first, e.Line) {
		if err := e.Rewrite(first); err != nil {
			return err
		}
	}
	for line := range bytes.Lines(rest) {
		if err := e.Add(line); err != nil {
			return err
		}
	}
	return nil
}

package certs

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"go.uber.org/zap/zapcore"
)

// slogCore puts what the ACME library logs into our own log.
type slogCore struct {
	log *slog.Logger
	// running ends at shutdown, after which the library would report as errors that it was stopped.
	running context.Context
}

// level lowers Info to Debug, as the library narrates every step of an order, and keeps the rest.
func level(l zapcore.Level) slog.Level {
	switch {
	case l >= zapcore.ErrorLevel:
		return slog.LevelError
	case l == zapcore.WarnLevel:
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

func attributes(fields []zapcore.Field) (args []any) {
	values := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(values)
	}
	for _, key := range slices.Sorted(maps.Keys(values.Fields)) {
		args = append(args, key, values.Fields[key])
	}
	return args
}

func (c slogCore) Enabled(l zapcore.Level) bool {
	return c.running.Err() == nil && c.log.Enabled(c.running, level(l))
}

func (c slogCore) With(fields []zapcore.Field) zapcore.Core {
	return slogCore{c.log.With(attributes(fields)...), c.running}
}

func (c slogCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(e.Level) {
		return checked.AddCore(e, c)
	}
	return checked
}

func (c slogCore) Write(e zapcore.Entry, fields []zapcore.Field) error {
	c.log.Log(c.running, level(e.Level), "acme: "+e.Message, attributes(fields)...)
	return nil
}

func (slogCore) Sync() error { return nil }

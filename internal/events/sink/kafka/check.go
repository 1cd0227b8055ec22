package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Check implements sink.Sink. It also tries each leader at the address that it advertises, the
// compression, and the request that idempotent writes begin with.
func (s *Sink) Check(ctx context.Context) error {
	if s.connector.isOnEventHubs() && s.compression != "none" && s.compression != "gzip" {
		return fmt.Errorf("the sink's `compression` is %s, which Azure Event Hubs refuses; set it to none", s.compression)
	}
	s.Close()
	defer s.Close()
	if err := s.connect(ctx); err != nil {
		return err
	}
	l := s.link
	if !l.topic.Allows(kmsg.ACLOperationWrite) {
		return fmt.Errorf("this user may not write to the topic %s", l.Name)
	}
	if err := l.CheckLeaders(ctx, l.client, l.topic); err != nil {
		return err
	}
	if err := l.identify(ctx); err != nil && !kerr.IsRetriable(err) {
		return err
	}
	return s.checkCompression(ctx)
}

// checkCompression produces a compressed batch of no records. Any broker refuses that, and one that
// looks at the compression first says so. Every other outcome shows nothing.
func (s *Sink) checkCompression(ctx context.Context) error {
	if s.compressor == nil {
		return nil
	}
	records, codec := s.compressor.Compress(new(bytes.Buffer), nil)
	p := s.link.partitions[0]
	empty := recordBatch{partition: p, encoded: newEncoder(nil, noProducer).wrap(records, codec, 0, 0)}
	if err := s.link.send(ctx, p.leader, []recordBatch{empty}); errors.Is(err, errTooOld) {
		return err
	}
	if isAboutCompression(p.err) {
		return s.explain(p.err)
	}
	return nil
}

// Event Hubs answers with the second.
func isAboutCompression(err error) bool {
	return errors.Is(err, kerr.UnsupportedCompressionType) || errors.Is(err, kerr.UnsupportedForMessageFormat)
}

package archive

import "hotpath/internal/platform/jsongz"

// CanJoin implements deliver.Joiner.
func (s *Sink) CanJoin() bool {
	_, isGzip := s.buffer.(*gzipBuffer)
	return isGzip
}

// Join implements deliver.Joiner.
func (s *Sink) Join(lines jsongz.Part) {
	s.file = nil
	s.buffer.(*gzipBuffer).lines.Join(lines)
}

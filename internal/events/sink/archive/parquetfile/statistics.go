package parquetfile

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// maxBoundSize keeps a long value out of the footer, which every query reads.
const maxBoundSize = 256

// statistics are the least and the greatest of one column's values in a row group.
type statistics struct {
	hasTimes         bool
	earliest, latest int64
	// least and greatest are nil until there is a value. Text is never empty.
	least, greatest []byte
}

func (s *statistics) addTime(at int64) {
	if !s.hasTimes {
		s.hasTimes, s.earliest, s.latest = true, at, at
	}
	s.earliest = min(s.earliest, at)
	s.latest = max(s.latest, at)
}

func (s *statistics) addText(text []byte) {
	if s.least == nil || bytes.Compare(text, s.least) < 0 {
		s.least = append(s.least[:0], text...)
	}
	if bytes.Compare(text, s.greatest) > 0 {
		s.greatest = append(s.greatest[:0], text...)
	}
}

// finish returns the statistics, and starts afresh.
func (s *statistics) finish(nulls int64) format.Statistics {
	result := format.Statistics{NullCount: nulls}
	if s.hasTimes {
		result.MinValue = binary.LittleEndian.AppendUint64(nil, uint64(s.earliest))
		result.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(s.latest))
	} else if max(len(s.least), len(s.greatest)) <= maxBoundSize {
		result.MinValue, result.MaxValue = s.least, s.greatest
	}
	*s = statistics{}
	return result
}

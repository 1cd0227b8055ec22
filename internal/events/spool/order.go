package spool

// Earlier returns the first of two positions.
func Earlier(a, b Position) Position { return Position{Seq: min(a.Seq, b.Seq)} }

// Later returns the second of two positions.
func Later(a, b Position) Position { return Position{Seq: max(a.Seq, b.Seq)} }

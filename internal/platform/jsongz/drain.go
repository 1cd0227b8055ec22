package jsongz

import "io"

// Buffered is how many bytes of the file are held in memory.
func (w *Writer) Buffered() int { return w.end.at }

// Drain writes the start of the file to out and forgets it, so that memory does not grow with the
// file. Finish then returns only the rest. A file that was drained cannot become a [Part].
func (w *Writer) Drain(out io.Writer) error {
	// One byte stays, since a writer that holds none starts with the header.
	last := w.end.at - 1
	if last <= 0 {
		return nil
	}
	_, err := out.Write(w.file[:last])
	w.file[0] = w.file[last]
	w.end.at = 1
	return err
}

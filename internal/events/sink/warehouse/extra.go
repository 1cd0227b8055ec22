package warehouse

// An extraWriter writes the _extra of an event's row. That is nested as the event was, and so no key can be
// mistaken for a path. Fields must come in the event's order, which has an object's members together.
type extraWriter struct {
	json []byte
	// open has the objects that are not closed yet, from the event itself inwards.
	open []*path
}

func (w *extraWriter) reset() { w.json, w.open = w.json[:0], w.open[:0] }

func (w *extraWriter) isEmpty() bool { return len(w.json) == 0 }

func (w *extraWriter) add(f *field) {
	value := forJSONColumn(f.raw)
	if f.isRest {
		w.enter(f.path)
		w.separate()
		w.json = append(w.json, value[1:len(value)-1]...)
		return
	}
	w.beginMember(f.path)
	w.json = append(w.json, value...)
}

func (w *extraWriter) beginMember(p *path) {
	w.enter(p.parent)
	w.separate()
	w.json = append(appendQuoted(w.json, p.key), ':')
}

// enter makes the object at a path the innermost that is open.
func (w *extraWriter) enter(p *path) {
	if p.depth < len(w.open) && w.open[p.depth] == p {
		w.closeTo(p.depth + 1)
		return
	}
	if p.parent != nil {
		w.beginMember(p)
	}
	w.json, w.open = append(w.json, '{'), append(w.open, p)
}

func (w *extraWriter) separate() {
	if w.json[len(w.json)-1] != '{' {
		w.json = append(w.json, ',')
	}
}

func (w *extraWriter) closeTo(depth int) {
	for len(w.open) > depth {
		w.json, w.open = append(w.json, '}'), w.open[:len(w.open)-1]
	}
}

func (w *extraWriter) finish() string {
	w.closeTo(0)
	return string(w.json)
}

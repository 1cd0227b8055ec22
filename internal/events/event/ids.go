package event

// IDs say whose an event is. Each is empty if the event has none, and may share the event's memory.
type IDs struct{ User, Anonymous, Previous []byte }

// IDs reads the line's userId, anonymousId and previousId. It also takes an object that is not in
// the stored form, and of a damaged one it gives those that come before the damage.
func (l Line) IDs() (ids IDs) {
	s := scanner{b: l}
	start := s.space(0)
	if s.at(start) != '{' {
		return ids
	}
	for key := s.space(start + 1); s.at(key) == '"'; {
		keyEnd, _ := s.text(key)
		if keyEnd < 0 {
			break
		}
		from := s.space(s.space(keyEnd) + 1)
		end := s.skipValue(from)
		if end <= from {
			break
		}
		switch string(value(l[key:keyEnd]).text()) {
		case "userId":
			ids.User = value(l[from:end]).text()
		case "anonymousId":
			ids.Anonymous = value(l[from:end]).text()
		case "previousId":
			ids.Previous = value(l[from:end]).text()
		}
		key = s.space(s.space(end) + 1)
	}
	return ids
}

func (s *scanner) skipValue(i int) int {
	if first := s.at(i); first == '{' || first == '[' {
		return s.skipNested(i)
	}
	return s.value(i, 1)
}

func (o *outline) ids() IDs {
	return IDs{o.get(fieldUserID).text(), o.get(fieldAnonymousID).text(), o.get(fieldPreviousID).text()}
}

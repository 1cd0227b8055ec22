package event

const (
	minuteLayout = "2006-01-02T15:04:"
	minuteMillis = 60_000
)

// A minuteMemo keeps the last minute that it has read or written. Events that arrive together mostly share
// theirs, which spares them the calendar.
type minuteMemo struct {
	text [len(minuteLayout)]byte
	// start is in Unix milliseconds. It has a meaning once text has.
	start int64
}

func (m *minuteMemo) isSet() bool { return m.text[0] != 0 }

// read is readTime.
func (m *minuteMemo) read(v value) (ms int64, ok bool) {
	if len(v) == len(timeLayout)+len(`""`) && m.isSet() && string(v[1:1+len(minuteLayout)]) == string(m.text[:]) {
		if within, ok := withinMinute(v[1+len(minuteLayout):]); ok {
			return m.start + within, true
		}
	}
	ms, ok = UsualTime(v)
	if !ok {
		return readTime(v)
	}
	m.keep(v[1:], ms)
	return ms, true
}

// withinMinute reads the likes of 05.000Z.
func withinMinute(text []byte) (ms int64, ok bool) {
	tens, units := text[0]-'0', text[1]-'0'
	tenths, hundredths, thousandths := text[3]-'0', text[4]-'0', text[5]-'0'
	ok = tens <= 5 && max(units, tenths, hundredths, thousandths) <= 9 && text[2] == '.' && text[6] == 'Z'
	return int64(tens)*10_000 + int64(units)*1000 + int64(tenths)*100 + int64(hundredths)*10 + int64(thousandths), ok
}

// append is appendTime.
func (m *minuteMemo) append(b []byte, ms int64) []byte {
	within := uint64(ms - m.start)
	if !m.isSet() || within >= minuteMillis {
		b = appendTime(b, ms)
		m.keep(b[len(b)-len(timeLayout):], ms)
		return b
	}
	digit := func(place uint64) byte { return byte('0' + within/place%10) }
	return append(append(b, m.text[:]...), digit(10_000), digit(1000), '.', digit(100), digit(10), digit(1), 'Z')
}

// keep takes a time in the usual form, without its opening quote.
func (m *minuteMemo) keep(text []byte, ms int64) {
	within, _ := withinMinute(text[len(minuteLayout):])
	copy(m.text[:], text)
	m.start = ms - within
}

package script

import (
	"bytes"
	"math"
	"strconv"

	"hotpath/internal/platform/rawjson"
)

// digits has how an event's numbers were written. JavaScript would make 19.9 of 19.90, and round
// an id of over 15 digits.
type digits struct {
	// spellings are in the order of the event.
	spellings map[member][][]byte
	// huge has the numbers that no float holds, by the float that stands in for each.
	huge map[float64][]byte
}

// A member is a number, with the last key before it. That finds it again wherever its object has moved.
type member struct {
	key   string
	value float64
}

// noteDigits returns the JSON to give to the script. The digits are nil if JavaScript keeps them all.
func noteDigits(line []byte) (input []byte, _ *digits) {
	allSurvive := true
	replaceNumbers(line, func(_, number []byte) []byte {
		allSurvive = allSurvive && survives(number)
		return nil
	})
	if allSurvive {
		return line, nil
	}
	d := &digits{spellings: map[member][][]byte{}, huge: map[float64][]byte{}}
	standIns, next := map[string]float64{}, map[float64]float64{}
	return replaceNumbers(line, func(key, number []byte) []byte {
		value := valueOf(number)
		if math.Abs(value) < 1<<53 {
			m := member{string(key), value}
			d.spellings[m] = append(d.spellings[m], number)
			return nil
		}
		standIn, isKnown := standIns[string(number)]
		if !isKnown {
			standIn = freeFloat(value, next)
			standIns[string(number)], d.huge[standIn] = standIn, number
		}
		return strconv.AppendFloat(nil, standIn, 'g', -1, 64)
	}), d
}

// freeFloat keeps apart two ids that round to the same float, by giving the second the next free one.
// next says where to go on from each float that is taken, so that thousands of them take little time.
func freeFloat(value float64, next map[float64]float64) float64 {
	var passed []float64
	for next[value] != 0 {
		passed, value = append(passed, value), next[value]
	}
	for _, taken := range append(passed, value) {
		next[taken] = math.Nextafter(value, 2*value)
	}
	return value
}

// restore gives the script's output the digits of its input.
func (d *digits) restore(output []byte) []byte {
	if d == nil {
		return output
	}
	return replaceNumbers(output, func(key, number []byte) []byte {
		m := member{string(key), valueOf(number)}
		spellings := d.spellings[m]
		if len(spellings) == 0 {
			return d.huge[m.value]
		}
		if len(spellings) > 1 {
			d.spellings[m] = spellings[1:]
		}
		return spellings[0]
	})
}

// survives reports whether JavaScript is sure to write a number as it has read it.
func survives(number []byte) bool {
	hasTrailingZero := number[len(number)-1] == '0' && bytes.IndexByte(number, '.') >= 0
	isTiny := bytes.Contains(number, []byte("0.000000"))
	return len(number) <= 15 && !bytes.ContainsAny(number, "eE") && !hasTrailingZero && !isTiny && string(number) != "-0"
}

// valueOf stays clear of infinity, which JavaScript would write as null.
func valueOf(number []byte) float64 {
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return math.Copysign(1e308, value)
	}
	return value
}

// replaceNumbers puts what replace returns, unless that is nil, in the place of each number in compact JSON.
func replaceNumbers(json []byte, replace func(key, number []byte) []byte) []byte {
	var out, key []byte
	copied := 0
	for i := 0; i < len(json); {
		end := i + 1
		switch c := json[i]; {
		case c == '"':
			var escaped bool
			end, escaped = rawjson.StringEnd(json, i)
			if end < len(json) && json[end] == ':' {
				key = rawjson.Unquote(json[i:end], escaped)
			}
		case c == '-' || '0' <= c && c <= '9':
			end = rawjson.ValueEnd(json, i)
			if number := replace(key, json[i:end]); number != nil {
				out, copied = append(append(out, json[copied:i]...), number...), end
			}
		}
		i = end
	}
	if out == nil {
		return json
	}
	return append(out, json[copied:]...)
}

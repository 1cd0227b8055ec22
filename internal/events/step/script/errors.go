package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"modernc.org/quickjs"
)

// A program is a script's file.
type program struct{ name, source string }

var (
	scriptFrame = regexp.MustCompile(`<eval>:(\d+)`)
	// plainMessage matches the engine's and the harness's commonest messages, with the name that one quotes.
	plainMessage = regexp.MustCompile(`^(?:cannot \w+ property '(.*)' of (?:undefined|null)|'(.*)' is not defined|` +
		`not a function|stack overflow|string too long|circular reference|a promise never settles)$`)
	errorNames = []string{
		"Error", "TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError", "InternalError",
		"EventNotSupported", "InvalidEventPayload", "ValidationError", "RetryError",
	}
)

// place is the file's name, with the line if that is known.
func (p program) place(thrown *quickjs.Error) string {
	if frame := scriptFrame.FindStringSubmatch(thrown.Stack); frame != nil {
		if line, err := strconv.Atoi(frame[1]); err == nil && line <= strings.Count(p.source, "\n")+1 {
			return fmt.Sprint(p.name, ":", line)
		}
	}
	return p.name
}

// mistake describes why the script does not load. It has seen no event by then.
func (p program) mistake(err error) string {
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		return fmt.Sprintf("%s: %.200s", p.place(thrown), thrown.Error())
	}
	return fmt.Sprint(p.name, " ", err)
}

// reason describes what the script threw at an event. It is stored, and the script has seen the event
// before privacy did, so it has only words that are the engine's or stand in the script.
func (p program) reason(thrown *quickjs.Error) string {
	name := "Error"
	if slices.Contains(errorNames, thrown.Name) {
		name = thrown.Name
	}
	doubtful := thrown.Message
	if plain := plainMessage.FindStringSubmatch(doubtful); plain != nil {
		doubtful = plain[1] + plain[2]
	}
	if thrown.Message == "" || !strings.Contains(p.source, doubtful) {
		return fmt.Sprintf("%s: %s, whose message may hold the event's values", p.place(thrown), name)
	}
	return fmt.Sprintf("%s: %s: %.200s", p.place(thrown), name, thrown.Message)
}

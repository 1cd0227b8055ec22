package testbed

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// MixedEvents returns n tracks of about 700 bytes, always the same. They are of 60 kinds, each with
// properties of its own, and their text comes from 2,000 made-up words. So they compress far less well
// than events of one kind. Each messageId starts with idPrefix.
func MixedEvents(n int, idPrefix string) []string {
	m := mixer{Rand: rand.New(rand.NewPCG(1, 2))}
	for range 2000 {
		m.words = append(m.words, m.newWord())
	}
	kinds := make([]eventKind, 60)
	for i := range kinds {
		kinds[i].name = m.phrase(2, " ")
		for _, word := range m.Perm(len(m.words))[:2+m.IntN(11)] {
			kinds[i].keys = append(kinds[i].keys, m.words[word])
		}
	}
	events := make([]string, n)
	for i := range events {
		events[i] = m.event(kinds[m.IntN(len(kinds))], idPrefix)
	}
	return events
}

type eventKind struct {
	name string
	keys []string
}

type mixer struct {
	*rand.Rand
	words []string
}

func (m *mixer) newWord() string {
	const letters = "aaeeeiioouttnnssrrhldcmpgbfw"
	word := make([]byte, 3+m.IntN(8))
	for i := range word {
		word[i] = letters[m.IntN(len(letters))]
	}
	return string(word)
}

func (m *mixer) phrase(words int, separator string) string {
	chosen := make([]string, words)
	for i := range chosen {
		chosen[i] = m.words[m.IntN(len(m.words))]
	}
	return strings.Join(chosen, separator)
}

// uuidTail is a UUID less its first eight digits.
func (m *mixer) uuidTail() string {
	return fmt.Sprintf("-%04x-4%03x-%04x-%012x", m.IntN(1<<16), m.IntN(1<<12), m.IntN(1<<16), m.Int64N(1<<48))
}

// value gives a key the same type every time.
func (m *mixer) value(key string) string {
	switch key[0] % 4 {
	case 0:
		return fmt.Sprintf("%.2f", m.Float64()*1000)
	case 1:
		return `"` + m.phrase(1+m.IntN(4), " ") + `"`
	case 2:
		return fmt.Sprint(m.IntN(2) == 0)
	}
	return fmt.Sprintf(`"%012x"`, m.Int64N(1<<48))
}

func (m *mixer) event(kind eventKind, idPrefix string) string {
	properties := make([]string, len(kind.keys))
	for i, key := range kind.keys {
		properties[i] = `"` + key + `":` + m.value(key)
	}
	page := fmt.Sprintf(`{"path":"/%s","referrer":"https://social.example/","title":%q,"url":"https://news.example/%[1]s"}`, m.phrase(2, "/"), m.phrase(4, " "))
	browser := fmt.Sprintf("Mozilla/5.0 (Macintosh; Intel Mac OS X 14_5) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%d.%d", m.IntN(5000), m.IntN(200))
	return fmt.Sprintf(`{"type":"track","event":%q,"userId":"reader-%d","anonymousId":"%08x%s","properties":{%s},`+
		`"context":{"library":{"name":"analytics.js","version":"next-1.84.3"},"locale":"en-GB","page":%s,"userAgent":%q},`+
		`"timestamp":"2026-11-03T20:41:%02d.%03dZ","messageId":"%s%s"}`,
		kind.name, m.IntN(100000), m.Uint32(), m.uuidTail(), strings.Join(properties, ","),
		page, browser, m.IntN(50), m.IntN(1000), idPrefix, m.uuidTail())
}

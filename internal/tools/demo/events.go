package demo

import (
	"fmt"
	"math/rand/v2"
)

const (
	browserAgent = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
	crawlerAgent = "Mozilla/5.0 (compatible; NewsCrawler/2.1)"
)

// A sender is the site or its app, at one release.
type sender struct {
	source string
	// isLatest is for the latest one, which has broken some things.
	isLatest bool
}

// event is one thing that a reader did.
func (s sender) event() object {
	var e object
	switch n := rand.IntN(100); {
	case n < 35:
		e = s.view()
	case n < 95:
		name, properties := s.action()
		e = object{"type": "track", "event": name, "userId": reader(), "properties": properties}
	default:
		e = object{"type": "identify", "userId": reader(), "traits": object{"favourite_section": pick(sections), "newsletter": rand.IntN(3) == 0}}
	}
	context := object{"consent": object{"categoryPreferences": object{"Advertising": rand.IntN(4) > 0, "Analytics": true}}}
	if s.source == "web" {
		context["userAgent"] = browserAgent
		if e["type"] == "page" && rand.IntN(5) == 0 {
			context["userAgent"] = crawlerAgent
		}
	}
	e["context"] = context
	return e
}

func (s sender) view() object {
	kind := "screen"
	if s.source == "web" {
		kind = "page"
	}
	return object{"type": kind, "name": pick([]string{"Front", "Front", "Article"}), "anonymousId": fmt.Sprintf("%08x", rand.Uint32()), "properties": object{"section": pick(sections)}}
}

func (s sender) action() (name string, properties object) {
	id := popularArticle()
	switch n := rand.IntN(100); {
	case n < 55:
		return "Article Read", object{"article": id, "headline": headlines[id%len(headlines)], "seconds": rand.IntN(300)}
	case n < 72 && s.isLatest && s.source == "mobile":
		return "article_shared", object{"article": id, "network": pick([]string{"mail", "chat", "social"})}
	case n < 72:
		return "Article Shared", object{"article": id, "network": pick([]string{"mail", "chat", "social"})}
	case n < 85 && s.isLatest && s.source == "web": // A step gives it its name back.
		return "Comment Sent", object{"article": id, "words": 3 + rand.IntN(80)}
	case n < 85:
		return "Comment Posted", object{"article": id, "words": 3 + rand.IntN(80)}
	}
	properties = object{"plan": pick([]string{"Solo", "Solo", "Family", "Team"}), "revenue": 12.99}
	if rand.IntN(4) == 0 {
		properties["coupon"] = "ELECTION"
	}
	if rand.IntN(15) == 0 {
		properties["plan"] = retiredPlan
	}
	if s.isLatest && s.source == "web" && rand.IntN(4) == 0 { // The plan blocks it.
		properties["revenue"] = "12,99 €"
	}
	return "Subscribed", properties
}

func reader() string { return fmt.Sprint("reader-", 1+rand.IntN(50)) }

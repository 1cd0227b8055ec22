package peopletest

import (
	"fmt"
	"time"

	"hotpath/internal/events/table"
)

const (
	// A day has shifts, each long enough for a visit that starts within its first three hours.
	shifts      = 4
	shiftLength = 6 * time.Hour

	noDevice = "00000000-0000-0000-0000-000000000000"
)

// A visit is somebody at a device. Its events follow each other.
type visit struct {
	*Month
	who *person
	now time.Duration
	// source, user and device are what the next event has.
	source, user, device string
	isBot                bool
}

func (m *Month) visit(day time.Duration) {
	var p *person
	switch n := m.random.IntN(100); {
	case n < 5:
		(&visit{Month: m, now: day + m.upTo(20*time.Hour), source: "web", device: m.newUUID(), isBot: true}).browse()
		return
	case n < 7: // Tracking is limited, so there is no id at all.
		(&visit{Month: m, now: day + m.upTo(20*time.Hour), source: "app", device: m.pick(noDevice, "NULL", "anonymous")}).browse()
		return
	case n < 8:
		p = m.newFamily()
	case n < 30:
		p = m.newPerson()
	default:
		p = m.people[m.random.IntN(len(m.people))]
	}
	v := &visit{Month: m, who: p, now: day + time.Duration(p.shift)*shiftLength + m.upTo(3*time.Hour), source: "web", device: p.devices[0]}
	switch {
	case len(p.userIDs) == 0:
		v.asStranger()
	case m.oneIn(30):
		m.visitKiosk(p, v.now)
	default:
		v.asUser()
	}
}

func (v *visit) asStranger() {
	if v.oneIn(10) {
		v.user = v.pick("undefined", "null", "0", "-1", "[object Object]", "Guest")
	}
	v.browse()
	if v.oneIn(2) {
		return
	}
	v.who.userIDs = []string{v.newUserID()}
	if v.oneIn(5) { // Only the server's alias ties the device to the account.
		v.source, v.user, v.device = "server", v.who.id(), ""
		v.send(fmt.Sprintf(`"type":"alias","previousId":%q`, v.who.devices[0]), fact{})
	}
	v.logIn()
	v.buy()
}

func (v *visit) asUser() {
	p := v.who
	switch {
	case p.tablet != "" && v.oneIn(2):
		v.source, v.device = "app", p.tablet
	case v.oneIn(20):
		v.source, v.user, v.device = "app", p.id(), noDevice
	case len(p.devices) < 3 && v.oneIn(8):
		v.source, v.device = "app", v.newUUID()
		p.devices = append(p.devices, v.device)
	default:
		v.user, v.device = p.id(), v.pick(p.devices...)
	}
	v.browse()
	if v.user == "" {
		v.logIn()
	}
	v.buy()
	if p.tablet == "" && len(p.userIDs) < 4 && v.oneIn(10*len(p.userIDs)) {
		previous := p.id()
		p.userIDs = append(p.userIDs, v.newUserID())
		v.source, v.user, v.device = "server", p.id(), ""
		v.send(fmt.Sprintf(`"type":"alias","previousId":%q`, previous), fact{})
	}
}

func (m *Month) visitKiosk(p *person, at time.Duration) {
	v := &visit{Month: m, who: m.kiosk, now: at, source: "web", device: m.kiosk.id()}
	v.browse()
	v.who = p
	v.logIn()
	v.buy()
}

func (v *visit) browse() {
	campaign := ""
	if v.oneIn(3) {
		campaign = v.pick("winter", "newsletter", "podcast")
	}
	v.send(`"type":"page"`, fact{page: v.pick("/", "/sale", "/blog"), campaign: campaign})
	for range v.random.IntN(6) {
		v.send(`"type":"page"`, fact{page: fmt.Sprint("/products/", v.random.IntN(1000))})
	}
	if v.oneIn(10) {
		v.now += 25*time.Minute + v.upTo(10*time.Minute) // which may end the session
	}
	for range v.random.IntN(4) {
		v.track("Product Viewed", 0)
	}
}

func (v *visit) logIn() {
	v.user = v.who.id()
	v.send(fmt.Sprintf(`"type":"identify","traits":{"plan":%q}`, v.pick("free", "pro")), fact{})
}

func (v *visit) buy() {
	if v.oneIn(2) {
		return
	}
	v.track("Checkout Started", 0)
	if v.oneIn(2) {
		v.source, v.device = "server", ""
		v.track("Order Completed", 100+v.random.IntN(20000))
	}
}

func (v *visit) track(name string, cents int) {
	properties := fmt.Sprintf(`"sku":"sku-%d"`, v.random.IntN(1000))
	if cents > 0 {
		properties += `,"revenue":` + money(cents)
	}
	v.send(fmt.Sprintf(`"type":"track","event":%q,"properties":{%s}`, name, properties), fact{event: name, cents: cents})
}

// send notes the fact, and has its event arrive at once, a day late, or at both times.
func (v *visit) send(members string, f fact) {
	v.now += time.Second + v.upTo(2*time.Minute)
	f.who, f.at = v.who, v.now
	if !v.isBot {
		v.facts = append(v.facts, f)
	}
	if v.user != "" {
		members += member("userId", v.user)
	}
	if v.device != "" {
		members += member("anonymousId", v.device)
	}
	members += `,"context":` + v.context(f) + member("messageId", v.newUUID()) + member("timestamp", Start.Add(v.now).Format(table.TimeLayout))
	arriving := func(delay time.Duration, repeat bool) Event {
		receivedAt := Start.Add(v.now + delay).Format(table.TimeLayout)
		return Event{v.source, "{" + members + member("receivedAt", receivedAt) + member("sourceName", v.source) + "}", repeat}
	}
	isLate := v.oneIn(30)
	if !isLate {
		v.emit(arriving(time.Second, false))
	}
	if isLate || v.oneIn(50) {
		v.late = append(v.late, arriving(24*time.Hour, !isLate))
	}
}

func (v *visit) context(f fact) string {
	if v.source == "server" {
		return `{"library":{"name":"analytics-node","version":"2.2.0"}}`
	}
	members := `"library":{"name":"analytics.js","version":"next-1.84.3"},"locale":"en-GB",` +
		`"userAgent":"Mozilla/5.0 (Macintosh; Intel Mac OS X 14_5) AppleWebKit/605.1.15 (KHTML, like Gecko)"`
	if f.page != "" {
		members += `,"page":{"title":"Shop"` + member("path", f.page) + member("referrer", referrerOf(f.page)) + member("url", "https://shop.example"+f.page) + "}"
	}
	if f.campaign != "" {
		members += fmt.Sprintf(`,"campaign":{"name":%q,"source":"%[1]s-source","medium":"%[1]s-medium"}`, f.campaign)
	}
	if v.isBot {
		members += `,"bot":true`
	}
	return "{" + members + "}"
}

// member follows another in an object. Its text needs no escapes.
func member(key, text string) string { return `,"` + key + `":"` + text + `"` }

// referrerOf is empty for the home page, as a browser's is when the address was typed.
func referrerOf(page string) string {
	if page == "/" {
		return ""
	}
	return "https://search.example" + page
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

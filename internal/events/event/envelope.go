package event

import "bytes"

// An envelope is what a batch passes on to its events. For a lone event it is zero.
type envelope struct {
	events      int
	hasWriteKey bool
	appID       []byte

	sentAt value
	skew   int64
	// library is the name of the SDK that made the batch, if the envelope has it.
	library string

	context, integrations defaults
	// fault says why one of the above cannot be stored, which makes the batch's events invalid.
	fault string
}

// defaults are the members of one of the envelope's objects.
type defaults struct {
	members [][]byte
	index   map[string]int // by quoted key
	// overruled marks the members that the event in hand has itself.
	overruled []bool
}

func (b *builder) useEnvelope(o *outline, events int) {
	b.events = events
	b.hasWriteKey, b.appID = len(o.get(fieldWriteKey).text()) > 0, o.get(fieldAppID).text()
	b.sentAt = b.cleanPart(o.get(fieldSentAt))
	b.skew = b.skewOf(b.sentAt)
	b.context = b.defaultsOf(o.get(fieldContext))
	if b.context.index != nil {
		b.library = libraryOf(o.get(fieldContext)).Str
	}
	b.integrations = b.defaultsOf(o.get(fieldIntegrations))
}

// inheritedFields are those that an envelope passes on.
var inheritedFields = [...]struct {
	field field
	key   string
}{{fieldContext, `"context":`}, {fieldIntegrations, `"integrations":`}, {fieldSentAt, `"sentAt":`}}

// inheritedSize is about how many bytes the envelope adds to each event.
func (p *Parser) inheritedSize() (size int) {
	if !p.isBatch {
		return 0
	}
	for _, inherited := range inheritedFields {
		size += len(p.top.get(inherited.field))
	}
	return size
}

// Envelope returns, as one object, what the batch passes on to its events, or nil if that is
// nothing. It is strict JSON unless a part cannot be made so. It may be called after Build.
func (p *Parser) Envelope() []byte {
	if !p.isBatch {
		return nil
	}
	object := []byte{'{'}
	for _, inherited := range inheritedFields {
		part := p.top.get(inherited.field)
		if part.kind() == 0 {
			continue
		}
		if cleaned := p.builder.cleanPart(part); cleaned != nil {
			part = cleaned
		}
		object = append(object, inherited.key...)
		object = append(object, part...)
		object = append(object, ',')
	}
	if len(object) == len("{") {
		return nil
	}
	object[len(object)-1] = '}'
	return object
}

// cleanPart returns one of the envelope's values as strict JSON, or nothing if it cannot be.
func (b *builder) cleanPart(v value) value {
	if v.kind() == 0 {
		return nil
	}
	s := &b.scanner
	s.b, s.flaws = v, 0
	s.value(0, 1)
	if reason := s.flaws.reason(); reason != "" {
		b.fault = reason + ", with what its envelope adds"
		return nil
	}
	v = clean(new([]byte), v, s.flaws)
	if v == nil || len(v) > maxRepairSize {
		b.fault = reasonTooLarge + ", with what its envelope adds"
		return nil
	}
	return v
}

func (b *builder) defaultsOf(v value) (d defaults) {
	if v.kind() != '{' {
		return d
	}
	v = b.cleanPart(v)
	if len(v) > len("{}") {
		d.index = map[string]int{}
		b.scanner.eachMember(v, func(key, member []byte) {
			d.index[string(key)] = len(d.members)
			d.members = append(d.members, member)
		})
		d.overruled = make([]bool, len(d.members))
	}
	return d
}

// inherits returns the fields of an event to which the envelope or the request may add.
func (b *builder) inherits(o *outline) (set fieldSet) {
	// A value that is neither an object nor null is the client's, and stays.
	open := func(v value) bool { return v.kind() == 0 || v.kind() == '{' }
	if own := o.get(fieldContext); open(own) && (b.Direct || b.context.index != nil || own.kind() != 0 && o.flaws&notes != 0) {
		set |= 1 << fieldContext
	}
	if b.integrations.index != nil && open(o.get(fieldIntegrations)) {
		set |= 1 << fieldIntegrations
	}
	if b.sentAt.kind() != 0 {
		set |= 1 << fieldSentAt
	}
	return set
}

func (b *builder) appendInherited(o *outline, rewritten fieldSet) {
	if rewritten.has(fieldSentAt) {
		b.appendMember(`"sentAt":`, b.sentAt)
	}
	if rewritten.has(fieldIntegrations) {
		b.out = append(b.out, `"integrations":{`...)
		b.appendMerged(o.get(fieldIntegrations), &b.integrations, func([]byte) {})
		b.closeObject()
	}
	if !rewritten.has(fieldContext) {
		return
	}
	direct, hasIP, hasAgent := b.Direct, false, false
	var device, library []byte
	b.out = append(b.out, `"context":{`...)
	b.appendMerged(o.get(fieldContext), &b.context, func(member []byte) {
		direct = direct || string(member) == `"direct":true`
		hasIP = hasIP || bytes.HasPrefix(member, []byte(`"ip":`))
		hasAgent = hasAgent || bytes.HasPrefix(member, []byte(`"userAgent":`))
		if bytes.HasPrefix(member, []byte(`"device":`)) {
			device = member[len(`"device":`):]
		}
		if bytes.HasPrefix(member, []byte(`"library":`)) {
			library = member[len(`"library":`):]
		}
	})
	if !hasIP && b.IP.IsValid() && (direct || sentByPhone(o, device, library)) {
		b.out = append(b.IP.WithZone("").AppendTo(append(b.out, `"ip":"`...)), `",`...)
	}
	if direct && !hasAgent && b.UserAgent != "" {
		b.out = append(appendQuoted(append(b.out, `"userAgent":`...), b.UserAgent), ',')
	}
	b.closeObject()
}

// appendMerged appends the event's own members and then the defaults that it lacks, each followed
// by a comma, and shows each to seen.
func (b *builder) appendMerged(own value, d *defaults, seen func(member []byte)) {
	clear(d.overruled)
	if own.kind() == '{' {
		b.scanner.eachMember(own, func(key, member []byte) {
			if i, ok := d.index[string(key)]; ok {
				d.overruled[i] = true
			}
			b.appendMember("", member)
			seen(member)
		})
	}
	for i, member := range d.members {
		if !d.overruled[i] {
			b.appendMember("", member)
			seen(member)
		}
	}
}

func (b *builder) closeObject() {
	b.out = append(bytes.TrimSuffix(b.out, []byte(",")), "},"...)
}

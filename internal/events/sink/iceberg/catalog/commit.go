package catalog

// A Commit changes a table whole or not at all, and only if its requirements still hold.
type Commit struct {
	requirements, updates []any
}

type object = map[string]any

// NewCommit begins one that requires the table, and the head of its main branch, to be as in m.
func NewCommit(m *Metadata) *Commit {
	c := &Commit{requirements: []any{object{"type": "assert-table-uuid", "uuid": m.UUID}}}
	c.RequireRef(m, MainBranch)
	return c
}

// RequireRef requires a branch or tag to be as in m, where it may be absent.
func (c *Commit) RequireRef(m *Metadata, name string) {
	var id *int64
	if ref, found := m.Refs[name]; found {
		id = &ref.SnapshotID
	}
	c.requirements = append(c.requirements, object{"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": id})
}

// AddSnapshot makes s the head of the main branch, which keeps the limits that it has in m.
func (c *Commit) AddSnapshot(m *Metadata, s *Snapshot) {
	type setRef struct {
		Action string `json:"action"`
		Name   string `json:"ref-name"`
		Ref
	}
	main := m.Refs[MainBranch]
	main.SnapshotID, main.Type = s.ID, "branch"
	c.updates = append(c.updates, object{"action": "add-snapshot", "snapshot": s}, setRef{"set-snapshot-ref", MainBranch, main})
}

// RemoveSnapshots makes an update for each, since older catalogs take no more in one.
func (c *Commit) RemoveSnapshots(ids []int64) {
	for _, id := range ids {
		c.updates = append(c.updates, object{"action": "remove-snapshots", "snapshot-ids": []int64{id}})
	}
}

// SetProperties adds to the table's properties, and removes those whose value is "".
func (c *Commit) SetProperties(properties map[string]string) {
	updates := map[string]string{}
	var removals []string
	for key, value := range properties {
		if value == "" {
			removals = append(removals, key)
		} else {
			updates[key] = value
		}
	}
	if len(updates) > 0 {
		c.updates = append(c.updates, object{"action": "set-properties", "updates": updates})
	}
	if len(removals) > 0 {
		c.updates = append(c.updates, object{"action": "remove-properties", "removals": removals})
	}
}

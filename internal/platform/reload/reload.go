// Package reload lets several parts take new settings all together or not at all.
//
// A part first prepares: it does everything that can fail, beside what is running and unseen by
// any request. Only when every part has prepared are the changes committed.
package reload

import "slices"

// A Change is prepared, and has had no effect yet. Exactly one of Commit and Abort is called.
// The zero Change does nothing.
type Change struct {
	commits, aborts []func()
}

// OnCommit adds a step that puts the new settings to use. It cannot fail, and it does not wait for
// a network: a part lets go of what it has replaced in the background.
func (c *Change) OnCommit(step func()) { c.commits = append(c.commits, step) }

// OnAbort adds a step that lets go of something that was prepared.
func (c *Change) OnAbort(step func()) { c.aborts = append(c.aborts, step) }

// Commit runs its steps in the order in which they were added.
func (c *Change) Commit() {
	for _, step := range c.commits {
		step()
	}
}

// Abort runs its steps, the last one first.
func (c *Change) Abort() {
	for _, step := range slices.Backward(c.aborts) {
		step()
	}
}

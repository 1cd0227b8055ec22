package node

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/people"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/disk"
)

// EraseOptions says where a node keeps events. Their Node works on the folder itself, and fails with
// disk.ErrLocked while another process has it.
func EraseOptions(o Options) erase.Options {
	f := o.Folder
	return erase.Options{
		Node: stopped{f, o.Log}, DataDir: string(f), SpoolDir: f.spool(), RejectedDir: f.rejected(), SetAsideDir: f.setAside(),
		Spool: o.Config.Spool, Sinks: o.Config.Sinks, Forms: o.Config.idHasher().Forms, SentAs: o.Config.sentAs,
		HasInputs: o.Config.HasInputs(), Placeholders: o.Config.Placeholders(), Log: o.Log,
		IntakeForms: privacy.NewIDHasher(o.Config.PrivacyGroups(), nil).Forms,
	}
}

// Erasures is the running node's half of an erasure.
func (n *Node) Erasures() *erase.Server {
	return &erase.Server{List: n.folder.erased, Spool: n.folder.spool, Sinks: n.Sinks, Rejected: n.rejected, Log: n.folder.Log}
}

// idHasher knows what the privacy rules may have turned a user's id into.
func (c *Config) idHasher() *privacy.IDHasher {
	var atSinks []*privacy.Config
	for i := range c.Sinks {
		atSinks = append(atSinks, &c.Sinks[i].Privacy)
	}
	return privacy.NewIDHasher(c.PrivacyGroups(), atSinks)
}

// Placeholders are those of the settings, and the commonest forms in which privacy rules store them.
func (c *Config) Placeholders() (all people.Placeholders) {
	hasher := c.idHasher()
	for _, id := range append([]string{"0", "00000000-0000-0000-0000-000000000000"}, c.PlaceholderIDs...) {
		all = append(all, hasher.Forms(id)...)
	}
	return all
}

// stopped is the erase.Node of a folder on which no server runs.
type stopped struct {
	folder Folder
	log    *slog.Logger
}

func (s stopped) Apply(ctx context.Context, changes *erased.List) (applied erase.Applied, err error) {
	unlock, err := s.folder.lock(ctx, 0, s.log)
	if err != nil {
		return applied, err
	}
	defer unlock()
	list, err := erased.Open(disk.OS, string(s.folder))
	if err != nil {
		return applied, err
	}
	if err := list.Merge(changes); err != nil {
		return applied, err
	}
	applied.Sinks, err = ledger.SinkNames(disk.OS, s.folder.sinkList())
	if err != nil {
		return applied, err
	}
	applied.RejectedFiles, err = rejected.Files(disk.OS, s.folder.rejected())
	return applied, err
}

func (s stopped) Search(ctx context.Context, search erase.Search) (erase.Found, error) {
	if errors.Is(s.folder.CheckUsed(), fs.ErrNotExist) {
		return erase.Found{Done: true}, nil
	}
	unlock, err := s.folder.lock(ctx, 0, s.log)
	if err != nil {
		return erase.Found{}, err
	}
	defer unlock()
	events, err := spool.OpenReadOnly(disk.OS, s.folder.spool(), s.log)
	if err != nil {
		return erase.Found{}, err
	}
	return erase.SearchSpool(ctx, events, search)
}

package channel

import (
	"context"
	"fmt"
	"strings"
)

// A batch is what a sender hardens before it asks its receiver to commit. It is the name of a prepared transaction,
// which holds the dequeues and the sender's new position.
type batch struct {
	channel, partner string
	id               uint64
	after, through   uint64 // sequence numbers
}

const xidFormat = "channel %s to %s batch %X after %d through %d"

func (b batch) xid() string {
	return fmt.Sprintf(xidFormat, b.channel, b.partner, b.id, b.after, b.through)
}

// inDoubt returns the batches that are in doubt on one channel or, with no name, on any.
func (m *Manager) inDoubt(name string) map[string]batch {
	batches := map[string]batch{}
	for _, xid := range m.cfg.Store.InDoubt() {
		if !strings.HasPrefix(xid, "channel "+name) {
			continue
		}
		var b batch
		if _, err := fmt.Sscanf(xid, xidFormat, &b.channel, &b.partner, &b.id, &b.after, &b.through); err == nil && b.xid() == xid {
			batches[b.channel] = b
		}
	}
	return batches
}

func (m *Manager) doubtful(name string) (batch, bool) {
	b, ok := m.inDoubt(name)[name]
	return b, ok
}

// BatchOwner returns the channel, if one is defined, whose batches are prepared under names such as xid.
func (m *Manager) BatchOwner(xid string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(xid, "channel ")
	name, _, _ = strings.Cut(rest, " to ")
	_, err := m.Definition(name)
	return name, ok && err == nil
}

// InDoubt reports whether a channel has a batch in doubt.
func (m *Manager) InDoubt(name string) bool {
	_, ok := m.doubtful(name)
	return ok
}

func (m *Manager) settle(ctx context.Context, b batch, commit bool) error {
	if commit {
		return m.cfg.Store.CommitPrepared(ctx, b.xid())
	}
	return m.cfg.Store.RollbackPrepared(ctx, b.xid())
}

// positionKey names the last batch that a channel has committed with a partner.
func positionKey(channel string, sends bool, partner string) string {
	if sends {
		return channel + " to " + partner
	}
	return channel + " from " + partner
}

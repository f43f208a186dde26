package recovery

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// saveAll has each resource that has changed save its state.
func (m *Manager) saveAll() error {
	for _, r := range m.byRM {
		if r == nil {
			continue
		}
		if err := m.save(r, false); err != nil {
			return err
		}
	}
	return nil
}

// save has a resource save its state, if that has changed or if it has asked to.
func (m *Manager) save(r *resource, asked bool) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	asOf, save := m.snapshot(r, asked)
	if save == nil {
		return nil
	}
	// Saved state must never be ahead of the durable log. A rollback may be waiting for a reserver's save, which
	// therefore cannot wait for rollbacks to end.
	force := m.Writer.Force
	if r.reserver != nil {
		force = m.Writer.ForceAtOnce
	}
	if err := force(context.Background(), asOf.Next); err != nil {
		return err
	}
	return r.save(asOf.LRSN, save)
}

func (m *Manager) snapshot(r *resource, asked bool) (asOf ring.Position, save func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if asOf = m.Writer.Position(); !r.dirty && !asked {
		return asOf, nil
	} else if errors.Is(asOf.Err, fault.ErrFailed) {
		return asOf, func() error { return asOf.Err }
	}
	r.dirty = false
	return asOf, r.Snapshot(asOf.LRSN)
}

func (r *resource) save(asOf rba.LRSN, save func() error) error {
	if err := save(); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dirty = true
		return fmt.Errorf("logmgr: save resource %q: %w", r.name, err)
	}
	r.saved.Store(uint64(asOf))
	return nil
}

func (r *resource) savedAsOf() rba.LRSN { return rba.LRSN(r.saved.Load()) }

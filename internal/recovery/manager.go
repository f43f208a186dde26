// Package recovery runs units of recovery on a log: it logs and applies their changes, rolls them back, takes
// checkpoints, and after a crash brings the resources back.
//
// Locks are taken in this order: a unit's, a resource's or its group's, the manager's, the writer's. A resource's
// own lock comes after the first two, so whoever holds that may only try them.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/reclog/checkpoint"
	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/internal/spin"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Resource is as package logmgr describes it.
type Resource interface {
	Load(vfs.FS) (rba.LRSN, error)
	Apply(op []byte) error
	Snapshot(asOf rba.LRSN) (save func() error)
}

// A Reserver is as package logmgr describes it.
type Reserver interface{ Reserve(op []byte) error }

// A Describer is as package logmgr describes it.
type Describer interface {
	Describe(needsFrom rba.RBA) []byte
}

type resource struct {
	Resource
	reserver Reserver // nil if it is none
	name     string
	rm       format.RM
	group    *Group // if it stands for the state of one that the log has joined

	mu    spin.Mutex // makes logging and applying a change one step
	dirty bool

	saving sync.Mutex    // held from a snapshot to the end of its save
	saved  atomic.Uint64 // an LRSN
}

// A Config is what a manager works with.
type Config struct {
	FS        vfs.FS
	Writer    *ring.Writer
	Source    *scan.Source
	Events    event.Log
	Resources map[string]Resource // each must be in the bootstrap data set
	// Compress joins and compresses parts, into space that is the caller's until it calls done.
	Compress func(parts [3][]byte, mode compress.Mode) (stored []byte, codec compress.Codec, done func())
}

// A Manager is the units and resources of one log.
type Manager struct {
	Config
	Stats struct{ Commits, Backouts, Checkpoints, Shunts, ShuntBytes atomic.Uint64 }

	byName        map[string]*resource
	byRM          [256]*resource
	checkpoints   *checkpoint.Scheduler
	lull          lull
	shuntFailures event.Repeat

	mu       spin.Mutex
	open     []*Unit // that have logged something, in no order
	prepared map[string]*Unit
}

// New returns a manager, which does nothing until Restart.
func New(cfg Config) *Manager {
	m := &Manager{Config: cfg, byName: map[string]*resource{}, prepared: map[string]*Unit{}}
	if _, ok := m.state().RM(SharedName); ok {
		cfg.Resources[SharedName] = unsaved{}
	}
	for name, r := range cfg.Resources {
		rm, _ := m.state().RM(name)
		m.byName[name] = &resource{Resource: r, name: name, rm: rm}
		m.byName[name].reserver, _ = r.(Reserver)
		m.byRM[rm] = m.byName[name]
	}
	m.checkpoints = checkpoint.Start(m.checkpoint)
	return m
}

func (m *Manager) state() *bsds.State { return m.Source.State() }

// compress replaces an entry's data, if the log is set to, until done, if not nil, is called.
func (m *Manager) compress(e *ring.Entry) (done func()) {
	if mode := m.state().Compression; mode != compress.None {
		e.Data[0], e.Codec, done = m.Compress(e.Data, mode)
		e.Data[1], e.Data[2] = nil, nil
	}
	return done
}

func (m *Manager) resource(rm format.RM) (*resource, error) {
	if r := m.byRM[rm]; r != nil {
		return r, nil
	}
	name, known := fmt.Sprint(rm), m.state().Resources
	if i := int(rm - format.FirstResource); i < len(known) {
		name = known[i].Name
	}
	return nil, fmt.Errorf("%w: %q has work to recover; open the log with the program that has it", fault.ErrNeedsResource, name)
}

// apply is called with r locked.
func (m *Manager) apply(r *resource, op []byte) error {
	r.dirty = true
	return m.guard(r.name, func() error { return r.Apply(op) })
}

// guard calls apply. A resource that fails may be left in any state, so the log fails before a checkpoint can save that.
func (m *Manager) guard(name string, apply func() error) (err error) {
	err = errPanicked
	defer func() {
		if err != nil {
			err = m.Writer.Fail(fmt.Errorf("resource %q: %w", name, err))
		}
	}()
	return apply()
}

var errPanicked = errors.New("its Apply panicked")

// errNoRoom is the ring's ErrFull, as against a resource's.
var errNoRoom = errors.New("no room in the ring")

func noRoom(err error) error {
	if errors.Is(err, fault.ErrFull) {
		return errNoRoom
	}
	return err
}

// logAndApply appends e and applies op as one step. It does not wait for room in the ring.
func (m *Manager) logAndApply(ctx context.Context, r *resource, e []ring.Entry, c ring.Claim, op []byte) error {
	if c.Patience = ring.Impatient; r.group != nil {
		return r.group.logAndApply(ctx, m, e, c, op)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.reserve(op, func() error {
		r.mu.Unlock()
		defer r.mu.Lock()
		return m.save(r, true)
	}); err != nil {
		return err
	}
	if err := m.Writer.Append(ctx, e, c); err != nil {
		return noRoom(err)
	}
	return m.apply(r, op)
}

var errBusy = errors.New("the change would have to wait")

// tryLogAndApply is logAndApply for a caller that has reserved, and may wait for nothing.
func (m *Manager) tryLogAndApply(ctx context.Context, r *resource, e []ring.Entry, c ring.Claim, apply func() error) error {
	if !r.mu.TryLock() {
		return errBusy
	}
	defer r.mu.Unlock()
	if c.Patience = ring.Instant; m.Writer.Append(ctx, e, c) != nil {
		return errBusy
	}
	r.dirty = true
	return m.guard(r.name, apply)
}

// reserve has the resource make room for op, saving it as often as it asks.
func (r *resource) reserve(op []byte, save func() error) error {
	for r.reserver != nil {
		if err := r.reserver.Reserve(op); !errors.Is(err, fault.ErrSaveFirst) {
			return err
		} else if err := save(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) enlist(u *Unit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open = append(m.open, u)
	u.place = len(m.open)
}

func (m *Manager) delist(u *Unit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	last := len(m.open) - 1
	m.open[u.place-1], m.open[last].place = m.open[last], u.place
	m.open[last], u.place = nil, 0
	if m.open = m.open[:last]; u.XID != "" {
		delete(m.prepared, u.XID)
	}
}

func (m *Manager) units() []*Unit {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.open)
}

// Open returns the state of each open unit, oldest first.
func (m *Manager) Open() []unit.State {
	var states []unit.State
	for _, u := range m.units() {
		u.mu.Lock()
		if u.logged() {
			states = append(states, u.State)
		}
		u.mu.Unlock()
	}
	slices.SortFunc(states, func(a, b unit.State) int { return cmp.Compare(a.URID, b.URID) })
	return states
}

// Oldest counts the open units, and returns the URID of the oldest and when it began. Unlike Open, it waits for none.
func (m *Manager) Oldest(ctx context.Context) (open int, urid rba.RBA, began rba.LRSN) {
	var oldest *Unit
	for _, u := range m.units() {
		if u.URID() == 0 {
			continue
		}
		if open++; oldest == nil || u.URID() < oldest.URID() {
			oldest = u
		}
	}
	if oldest == nil {
		return 0, 0, 0
	}
	if oldest.began.Load() == 0 {
		h, err := m.Source.BlockHeader(ctx, format.Floor(oldest.URID()))
		if err != nil { // as when it was shunted, and its first record has expired: it is at least this old
			h.LRSN = m.Writer.Position().LRSN
		}
		oldest.began.Store(uint64(h.LRSN))
	}
	return open, oldest.URID(), rba.LRSN(oldest.began.Load())
}

// InDoubt returns the names of the prepared units, sorted.
func (m *Manager) InDoubt() (xids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for xid, u := range m.prepared {
		if u.inDoubt.Load() {
			xids = append(xids, xid)
		}
	}
	slices.Sort(xids)
	return xids
}

// Offloaded reports the units that were open before the end of a data set that has been archived.
func (m *Manager) Offloaded(r rba.Range) {
	for _, u := range m.units() {
		if urid := u.URID(); urid != 0 && urid < r.End {
			message := event.LongerUnit
			if u.offloads++; u.offloads == 1 {
				message = event.LongUnit
			}
			m.Events.Say(message, slog.String("urid", urid.String()), slog.Int("offloads", u.offloads))
		}
	}
}

// Request asks for a checkpoint, and returns at once.
func (m *Manager) Request(cause checkpoint.Cause) { m.checkpoints.Request(cause) }

// Checkpoint takes a checkpoint, and waits for it.
func (m *Manager) Checkpoint(ctx context.Context, cause checkpoint.Cause) error {
	return m.checkpoints.Take(ctx, cause)
}

// Abandon stops the manager, and leaves the log as a crash would.
func (m *Manager) Abandon() { m.checkpoints.Stop() }

// Close rolls back every unit that is not prepared, once the writer is closing, and takes a checkpoint. What would
// have to wait for room in the log is left to restart.
func (m *Manager) Close() error {
	m.checkpoints.Stop()
	var failures error
	for _, u := range m.units() {
		if err := u.Rollback(); !errors.Is(err, fault.ErrClosed) {
			failures = errors.Join(failures, err)
		}
	}
	if err := m.checkpoint(context.Background(), checkpoint.Asked); !errors.Is(err, fault.ErrClosed) {
		return cmp.Or(failures, err)
	}
	return failures
}

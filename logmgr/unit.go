package logmgr

import (
	"context"
	"errors"

	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/recovery"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Unit is a unit of recovery: changes to resources that take effect wholly or not at all. It is for one goroutine
// at a time. The log gives no isolation: units that are open together must make changes whose undo operations
// commute, or lock what they change.
type Unit struct {
	unit      recovery.Unit
	offloader *offload.Offloader
}

// Begin starts a unit. One that changes nothing writes nothing. End each with Commit, Prepare or Rollback.
func (l *Log) Begin() *Unit {
	u := &Unit{offloader: l.offloader}
	u.unit.Init(l.units)
	return u
}

// URID returns the unit's id, which is the RBA of its first record, or 0 if it has none yet.
func (u *Unit) URID() rba.RBA { return u.unit.URID() }

// Change logs an operation on a resource, with the operation that undoes it, and applies the first. With an empty
// undo the change stays even if the unit is rolled back. The two may be 255 MiB together, and are not kept.
//
// While the log is full it waits, unless only the end of some unit could make room: then it returns [ErrFull], and
// the unit can still commit or roll back. If a [Reserver] finds the disk full, the archives in the log's directory that
// can give way do so first.
func (u *Unit) Change(ctx context.Context, resource string, op, undo []byte) error {
	err := u.unit.Change(ctx, resource, op, undo)
	if errors.Is(err, ErrFull) && vfs.IsFull(err) {
		return u.offloader.MakeRoom(ctx, err, func() error { return u.unit.Change(ctx, resource, op, undo) })
	}
	return err
}

// TryChange is Change for a caller that holds the lock which the resource's methods take, and has done what its Reserve
// would. So an operation is decided, logged and applied in one visit to that lock. It calls none of those methods, but
// apply, which must do just what Apply(op) would. Rather than wait, or compress with ZSTD, it does nothing and returns
// false: then unlock, and call Change.
func (u *Unit) TryChange(ctx context.Context, resource string, op, undo []byte, apply func() error) (tried bool, _ error) {
	return u.unit.TryChange(ctx, resource, op, undo, apply)
}

// Commit ends the unit, and returns once it is durable. After a context's error the unit is still in flight. After
// [ErrUnknownOutcome] it has ended, and is committed unless the log fails or the machine crashes first.
func (u *Unit) Commit(ctx context.Context) error { return u.unit.Commit(ctx) }

// Rollback undoes the unit's changes, latest first, and ends it. It does nothing if the unit has ended or is
// prepared, so it may be deferred. It works on a full log, though a unit that archiving has let outgrow an eighth
// of the ring goes only as fast as offload. If it fails, it may be called again; restart finishes it in any case.
func (u *Unit) Rollback() error { return u.unit.Rollback() }

// Prepare makes the unit durable without ending it, under a name of up to 256 bytes that no other unit in doubt has.
// It then survives restarts, until [Log.CommitPrepared] or [Log.RollbackPrepared].
func (u *Unit) Prepare(ctx context.Context, xid string) error { return u.unit.Prepare(ctx, xid) }

// A Savepoint is a place in a unit to which it can be rolled back.
type Savepoint struct{ place *recovery.Savepoint }

// Savepoint marks the unit as it is now. It writes nothing, but the next change reserves a block of the log for it.
func (u *Unit) Savepoint() Savepoint { return Savepoint{u.unit.Savepoint()} }

// RollbackTo undoes the changes since a savepoint, which stays usable; later ones do not. If it fails part way, the
// error is also [ErrUnitEnded], and the unit can only be rolled back.
func (u *Unit) RollbackTo(sp Savepoint) error { return u.unit.RollbackTo(sp.place) }

// InDoubt returns the names of the prepared units, sorted.
func (l *Log) InDoubt() []string { return l.units.InDoubt() }

// CommitPrepared commits the unit that is in doubt under xid, durably, or returns [ErrNotInDoubt].
func (l *Log) CommitPrepared(ctx context.Context, xid string) error {
	return l.units.Resolve(ctx, xid, true)
}

// RollbackPrepared rolls back the unit that is in doubt under xid, durably, or returns [ErrNotInDoubt].
func (l *Log) RollbackPrepared(ctx context.Context, xid string) error {
	return l.units.Resolve(ctx, xid, false)
}

// WalkPrepared calls visit with each undo operation of the unit that is in doubt under xid, latest first, so that
// a resource can take the unit's locks again after Open. visit must not keep op, or call the log.
func (l *Log) WalkPrepared(ctx context.Context, xid string, visit func(resource string, op []byte) error) error {
	return l.units.Undos(ctx, xid, visit)
}

// A UnitStatus describes an open unit.
type UnitStatus struct {
	URID    rba.RBA `json:"urid"`
	Status  string  `json:"status"` // IN FLIGHT, IN DOUBT or IN BACKOUT
	XID     string  `json:"xid,omitempty"`
	Changes int     `json:"changes"` // that rollback would undo
	Hold    rba.RBA `json:"hold"`    // it needs the log from here
}

// Units describes the open units that have logged something, oldest first.
func (l *Log) Units() []UnitStatus {
	statuses := [...]string{unit.InFlight: "IN FLIGHT", unit.InDoubt: "IN DOUBT", unit.InBackout: "IN BACKOUT"}
	var units []UnitStatus
	for _, u := range l.units.Open() {
		units = append(units, UnitStatus{u.URID, statuses[u.Status], u.XID, u.Depth, u.Hold()})
	}
	return units
}

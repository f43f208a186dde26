package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/lock"
)

// A Tx is a transaction. It is for one goroutine at a time. It locks what it reads and changes until it ends, and
// its waits end with the context that it began with. A call that fails has changed nothing.
type Tx struct {
	s    *Store
	ctx  context.Context
	h    *holder      // nil until it first needs one
	unit *logmgr.Unit // likewise
	seat *seat        // if it has had one; whoever unseats it sets h, so that is then read only under the latch

	born       uint64
	readOnly   bool
	greedy     bool // it has been in a deadlock, so it locks what it reads for update
	ended      bool
	final      bool  // it has made a change that cannot be undone
	doom       error // why it can only be rolled back
	gets       int
	changes    int
	winner     *lock.Owner // whom it was waiting for when it lost a deadlock
	winnerBorn uint64
}

// Begin starts a transaction. End it with Commit, Prepare or Rollback. Update is simpler, and retries deadlocks.
func (s *Store) Begin(ctx context.Context) (*Tx, error) {
	tx := &Tx{s: s, ctx: ctx}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := tx.usable(); err != nil {
		return nil, err
	}
	return tx, nil
}

// Update runs f in a transaction. If f returns nil it commits, and returns once that is durable; if f returns an
// error or panics it rolls back. After a deadlock it runs f again, so f should have no effect outside the store.
func (s *Store) Update(ctx context.Context, f func(*Tx) error) error { return s.run(ctx, false, f) }

// View is Update for a transaction that only reads.
func (s *Store) View(ctx context.Context, f func(*Tx) error) error { return s.run(ctx, true, f) }

func (s *Store) run(ctx context.Context, readOnly bool, f func(*Tx) error) error {
	tx := &Tx{s: s, ctx: ctx, readOnly: readOnly}
	for {
		if err := tx.run(f); !errors.Is(tx.doom, ErrDeadlock) || errors.Is(err, ErrFailed) {
			return err
		}
		tx = tx.retry()
	}
}

// retry returns the transaction that follows one which lost a deadlock. It keeps its age, so it cannot lose for ever,
// and starts when the winner has ended, so as not to get in its way again.
func (tx *Tx) retry() *Tx {
	next := &Tx{s: tx.s, ctx: tx.ctx, readOnly: tx.readOnly, born: tx.born, greedy: !tx.readOnly}
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	next.hold()
	for err := error(nil); err == nil && tx.winner.Born == tx.winnerBorn; {
		err = next.wait(tx.winner)
	}
	return next
}

func (tx *Tx) run(f func(*Tx) error) (err error) {
	defer func() {
		if failure := tx.Rollback(); failure != nil && !errors.Is(failure, ErrClosed) {
			err = errors.Join(err, failure)
		}
	}()
	if err := tx.ctx.Err(); err != nil {
		return err
	}
	if err = f(tx); err != nil || tx.ended {
		return err
	}
	return tx.Commit()
}

// usable is called with the store locked, as are enter and wait.
func (tx *Tx) usable() error {
	switch {
	case tx.ended:
		return ErrTxEnded
	case tx.doom != nil:
		return tx.doom
	case tx.s.refusal != nil:
		return tx.s.refusal
	}
	return tx.ctx.Err()
}

// enter starts a call on an object.
func (tx *Tx) enter(obj *object, write bool) (*use, error) {
	s := tx.s
	switch {
	case obj == nil || obj.space != &s.space && (obj.space.core != s.core || obj.space.structure == nil):
		return nil, errForeign
	case write && tx.readOnly:
		return nil, ErrReadOnly
	}
	for {
		if err := tx.usable(); err != nil {
			return nil, err
		} else if err := obj.space.unavailable(); err != nil {
			return nil, err
		}
		tx.hold()
		if obj.dropped {
			return nil, fmt.Errorf("%w: %v %q was deleted", ErrNoObject, obj.kind, obj.name)
		}
		if obj.frozen == nil || tx.h.using(obj) {
			return tx.h.use(obj), nil
		}
		if err := tx.wait(&obj.frozen.Owner); err != nil {
			return nil, err
		}
	}
}

func (tx *Tx) hold() {
	if tx.h == nil {
		if tx.born == 0 {
			tx.s.lastBorn++
			tx.born = tx.s.lastBorn
		}
		tx.h = tx.s.newHolder(tx.born)
	}
}

func (tx *Tx) wait(blocker *lock.Owner) error {
	born := blocker.Born
	if err := tx.h.Wait(tx.ctx, &tx.s.mu, blocker, tx.s.aborted); errors.Is(err, ErrDeadlock) {
		tx.doom, tx.winner, tx.winnerBorn = err, blocker, born
	}
	return tx.usable()
}

// finalise follows a change that cannot be undone, and so is committed even if the context ends.
func (tx *Tx) finalise(err error) error {
	if err == nil {
		tx.ctx, tx.final = context.WithoutCancel(tx.ctx), true
	}
	return err
}

// Context returns the context that the transaction began with.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Unit returns the transaction's unit of recovery, in which other resources of the log can be changed too. Do not
// end it, or roll it back, except through the transaction.
func (tx *Tx) Unit() *logmgr.Unit {
	if tx.unit == nil {
		tx.unit = tx.s.log.Begin()
	}
	return tx.unit
}

// A Savepoint is a place in a transaction to which it can be rolled back.
type Savepoint struct{ place logmgr.Savepoint }

// Savepoint marks the transaction as it is now.
func (tx *Tx) Savepoint() Savepoint { return Savepoint{tx.Unit().Savepoint()} }

// RollbackTo undoes the changes since a savepoint, which stays usable; later ones do not. If it fails part way, so
// does every later call but Rollback.
func (tx *Tx) RollbackTo(sp Savepoint) error {
	if tx.ended {
		return ErrTxEnded
	}
	tx.changes++
	err := tx.Unit().RollbackTo(sp.place)
	if errors.Is(err, logmgr.ErrUnitEnded) {
		tx.doom = cmp.Or(tx.doom, err)
	}
	return err
}

// Commit ends the transaction, and returns once it is durable. If it fails the transaction is rolled back, unless
// the error is [ErrUnknownOutcome].
func (tx *Tx) Commit() error {
	err := tx.beforeEnd()
	if err == nil && tx.unit != nil {
		err = tx.unit.Commit(tx.ctx)
	}
	switch {
	case errors.Is(err, ErrUnknownOutcome):
		tx.ended = true
		tx.settle(err)
	case err != nil:
		if _ = tx.Rollback(); tx.final {
			err = fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
		}
	default:
		tx.finish(true)
	}
	return err
}

func (tx *Tx) beforeEnd() error {
	if tx.ended {
		return ErrTxEnded
	}
	select {
	case <-tx.s.aborted:
		tx.s.mu.Lock()
		defer tx.s.mu.Unlock()
		return tx.s.refusal
	default:
		return tx.doom
	}
}

func (tx *Tx) finish(committed bool) {
	tx.leaveSeat()
	if tx.ended = true; tx.h == nil {
		return
	} else if tx.readOnly {
		tx.s.mu.endView(func() { tx.s.finish(tx.h, committed) })
	} else {
		tx.s.mu.Lock()
		defer tx.s.mu.Unlock()
		tx.s.finish(tx.h, committed)
	}
	tx.h = nil
}

// settle keeps the locks of a commit that nobody waits for until it is durable, lest others see what a crash could
// take back.
func (tx *Tx) settle(cause error) {
	s := tx.s
	s.mu.Lock()
	defer s.mu.Unlock()
	h := tx.h
	if errors.Is(cause, ErrFailed) {
		s.fail(cause)
	}
	if h == nil {
		return
	} else if s.refusal != nil { // nobody can look now, but another member may be waiting
		s.finish(h, false)
		return
	}
	s.background.Go(func() {
		err := s.forceAll(context.Background())
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil {
			s.fail(err)
		}
		s.finish(h, true)
	})
}

// Rollback undoes the transaction and ends it. After Commit or Prepare it does nothing, so it may be deferred.
func (tx *Tx) Rollback() (err error) {
	if tx.ended {
		return nil
	}
	if tx.unit != nil {
		err = tx.unit.Rollback()
	}
	if err != nil { // its changes are still there, and must not be seen
		tx.s.mu.Lock()
		tx.s.fail(failure(err))
		tx.s.mu.Unlock()
	}
	tx.finish(false)
	return err
}

func failure(err error) error {
	if errors.Is(err, ErrFailed) || errors.Is(err, ErrClosed) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrFailed, err)
}

// Prepare makes the transaction durable without deciding it. It then keeps its changes locked, across restarts,
// until [Store.CommitPrepared] or [Store.RollbackPrepared] is called with this xid. If Prepare fails the
// transaction is rolled back, unless the error is [ErrUnknownOutcome].
func (tx *Tx) Prepare(xid string) error {
	s := tx.s
	defer s.decide()()
	err := tx.beforeEnd()
	if tx.readOnly {
		err = cmp.Or(err, ErrReadOnly)
	}
	s.mu.Lock()
	if err == nil && s.prepared[xid] != nil {
		err = fmt.Errorf("store: a transaction is already in doubt under xid %q", xid)
	} else if err == nil {
		tx.hold()
		s.prepared[xid], tx.h.prepared = tx.h, true
		tx.h.DropBrief() // a clear that waits for it must give up
	}
	s.mu.Unlock()
	if err == nil {
		if err = tx.Unit().Prepare(tx.ctx, xid); err == nil || errors.Is(err, ErrUnknownOutcome) {
			tx.ended, tx.h = true, nil
			return err
		}
		s.mu.Lock()
		delete(s.prepared, xid)
		s.mu.Unlock()
	}
	_ = tx.Rollback()
	return err
}

// InDoubt returns the xids of the prepared transactions, sorted.
func (s *Store) InDoubt() []string { return s.log.InDoubt() }

// CommitPrepared commits the transaction that is in doubt under xid, durably, or returns [ErrNotInDoubt].
func (s *Store) CommitPrepared(ctx context.Context, xid string) error {
	defer s.decide()()
	return s.resolved(xid, true, s.log.CommitPrepared(ctx, xid))
}

// RollbackPrepared rolls back the transaction that is in doubt under xid, durably, or returns [ErrNotInDoubt].
func (s *Store) RollbackPrepared(ctx context.Context, xid string) error {
	defer s.decide()()
	return s.resolved(xid, false, s.log.RollbackPrepared(ctx, xid))
}

func (s *Store) resolved(xid string, committed bool, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, ErrFailed) {
		s.fail(err)
	}
	if h := s.prepared[xid]; h != nil && err == nil {
		delete(s.prepared, xid)
		s.finish(h, committed)
	}
	return err
}

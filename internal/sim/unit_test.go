package sim

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/reclog/logmgr"
)

// unitOperations join the others in a schedule that has resources.
var unitOperations = []operation{
	{"change", 20, onAUnit((*worker).changes)},
	{"commit", 6, onAUnit((*worker).commit)},
	{"roll back", 5, onAUnit((*worker).rollback)},
	{"prepare", 5, onAUnit((*worker).prepare)},
	{"savepoint", 4, onAUnit((*worker).savepoint)},
	{"roll back to a savepoint", 5, onAUnit((*worker).rollbackTo)},
	{"resolve", 4, (*life).resolveOne},
	{"short unit", 8, (*life).shortUnit},
	{"checkpoint", 8, (*life).checkpoint},
	{"shunt", 4, (*life).shunt},
	{"crowd of units", 5, (*life).crowdOfUnits},
	{"fill the ring", 2, (*life).fill},
}

// A worker drives one unit, with luck of its own so that several can run at once.
type worker struct {
	*life
	*unit
	rand *rand.Rand
}

func (l *life) workerFor(u *unit) *worker {
	return &worker{l, u, rand.New(rand.NewPCG(l.rand.Uint64(), 0))}
}

func (l *life) begin() *worker {
	l.units = append(l.units, &unit{id: uint32(len(l.units)), fates: gone, handle: l.log.Begin()})
	w := l.workerFor(l.units[len(l.units)-1])
	w.claim(blockBytes)
	return w
}

// onAUnit makes an operation on a unit that is in flight, which now and then is a new one.
func onAUnit(step func(*worker) error) func(*life) error {
	return func(l *life) error {
		if open := l.unitsThat((*unit).inFlight); l.rand.IntN(2*len(open)+1) > 0 {
			return unlessFull(step(l.workerFor(pick(l.rand, open...))))
		}
		w := l.begin()
		return unlessFull(inTurn(w.changes, func() error { return step(w) }))
	}
}

func unlessFull(err error) error {
	if isFull(err) {
		return nil
	}
	return err
}

// call gives new work a moment to find room, and then checks the unit's accounts.
func (w *worker) call(name string, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(w.ctx, time.Millisecond)
	defer cancel()
	defer w.rescue()()
	err := f(ctx)
	w.note("  unit %d, %d deep: %s: %v", w.id, len(w.stack), name, err)
	if err == nil || isFull(err) {
		return cmp.Or(w.checkAccounts(w.unit), err)
	}
	return err
}

// end is call for what a full log must not refuse.
func (w *worker) end(name string, f func() error) error {
	began := time.Now()
	return w.call(name, func(context.Context) error {
		switch err, waited := f(), time.Since(began); {
		case isFull(err) && (w.outgrown.Load() || w.crashed()):
			return errOutgrown
		case isFull(err):
			return broken("%s was refused: %v", name, err)
		case waited > 0 && !w.outgrown.Load() && !w.crashed():
			return broken("%s waited %v for room", name, waited)
		default:
			if err == nil && !w.isOpen() {
				w.claim(-w.claimed)
			}
			return err
		}
	})
}

var errOutgrown = errors.New("a unit larger than the reserve cannot end while offload fails")

// claim adds to a bound on the room that it would take to end every open unit.
func (w *worker) claim(bytes int) {
	w.claimed += bytes
	if w.claims.Add(int64(bytes)) > int64(w.options.DataSets-1)*dataSetBytes/8 && w.options.Archive.On {
		w.outgrown.Store(true)
	}
}

func (w *worker) padding() []byte {
	size := w.rand.IntN(pick(w.rand, 1, 1, 50, 300, 300, blockBytes, 3*blockBytes))
	return pool[w.rand.IntN(len(pool)-size):][:size]
}

func (w *worker) change() error {
	c := change{w.rand.IntN(len(ledgerNames)), w.rand.Uint32()}
	op, undo := ledgerOp(push, w.id, c.value, w.padding()), ledgerOp(pop, w.id, c.value, pick(w.rand, nil, nil, w.padding()))
	if w.rand.IntN(12) == 0 {
		op[0], undo = mark, nil
	}
	w.claim(int(mostBytes(undo)))
	return w.call("change", func(ctx context.Context) error {
		err := w.handle.Change(ctx, ledgerNames[c.ledger], op, undo)
		switch {
		case errors.Is(err, logmgr.ErrTooLarge) && w.options.Archive.Off && int(mostBytes(op, undo, undo, undo))+3*blockBytes > w.capacity():
			return nil
		case isFull(err):
		case undo == nil:
			w.marks[c.ledger]++
		default:
			w.stack = append(w.stack, c)
		}
		return err
	})
}

func (w *worker) changes() (err error) {
	for n := 1 + w.rand.IntN(pick(w.rand, 1, 3, 3, 20)); n > 0 && err == nil; n-- {
		err = w.change()
	}
	return err
}

func (w *worker) savepoint() error {
	w.claim(blockBytes)
	w.savepoints = append(w.savepoints, savepoint{w.handle.Savepoint(), len(w.stack)})
	return w.changes()
}

func (w *worker) rollbackTo() error {
	if len(w.savepoints) == 0 {
		if err := unlessFull(w.savepoint()); err != nil {
			return err
		}
	}
	w.savepoints = w.savepoints[:1+w.rand.IntN(len(w.savepoints))]
	sp := w.savepoints[len(w.savepoints)-1]
	w.stack = w.stack[:sp.depth]
	return w.end("roll back to a savepoint", func() error { return w.handle.RollbackTo(sp.Savepoint) })
}

func (w *worker) commit() error {
	return w.end("commit", func() error { return w.become(whole, func() error { return w.handle.Commit(w.ctx) }) })
}

func (w *worker) rollback() error {
	return w.end("roll back", func() error { return w.become(gone, w.handle.Rollback) })
}

func (w *worker) prepare() error {
	return w.call("prepare", func(ctx context.Context) error {
		return w.become(waiting, func() error { return w.handle.Prepare(ctx, w.xid()) })
	})
}

func (w *worker) resolve() error {
	name, to, call := "commit prepared", whole, w.log.CommitPrepared
	if w.rand.IntN(2) == 0 {
		name, to, call = "roll back prepared", gone, w.log.RollbackPrepared
	}
	return w.end(name, func() error { return w.become(to, func() error { return call(w.ctx, w.xid()) }) })
}

func (w *worker) finish() error {
	if w.inDoubt() {
		return w.resolve()
	}
	return pick(w.rand, w.commit, w.rollback)()
}

func (l *life) resolveOne() error {
	if inDoubt := l.unitsThat((*unit).inDoubt); len(inDoubt) > 0 {
		return l.workerFor(pick(l.rand, inDoubt...)).resolve()
	}
	return nil
}

func (u *unit) isOpen() bool { return u.inFlight() || u.inDoubt() }

func (l *life) endUnits() error {
	for _, u := range l.unitsThat((*unit).isOpen) {
		if err := l.workerFor(u).finish(); err != nil {
			return err
		}
	}
	return nil
}

// shortUnit insists that a unit can be done, once nothing else holds the ring.
func (l *life) shortUnit() error {
	return l.makingRoom(func() error {
		w := l.begin()
		return inTurn(w.change, w.commit)
	})
}

func (l *life) checkpoint() error {
	if err := l.log.Checkpoint(l.ctx); !errors.Is(err, errSave) {
		return err
	}
	return nil
}

func (l *life) shunt() error { return inTurn(l.checkpoint, l.checkpoint, l.checkpoint) }

// fill grows a unit until the ring is full or has wrapped.
func (l *life) fill() (err error) {
	w, until := l.begin(), l.log.Bounds().End+mostBytes(pool[:l.dataSets.value*dataSetBytes])
	for err == nil && l.log.Bounds().End < until {
		err = w.change()
	}
	return unlessFull(err)
}

// crowdOfUnits has old and new units work, and end, while they are being checkpointed and shunted.
func (l *life) crowdOfUnits() error {
	for range 1 + l.rand.IntN(3) {
		l.begin()
	}
	open := l.unitsThat((*unit).isOpen)
	errs := make([]error, len(open)+1)
	var all sync.WaitGroup
	all.Go(func() { errs[len(open)] = l.shunt() })
	for i, u := range open {
		w := l.workerFor(u)
		all.Go(func() {
			for n := w.rand.IntN(6); n > 0 && errs[i] == nil && w.isOpen(); n-- {
				step := w.resolve
				if w.inFlight() {
					step = pick(w.rand, w.changes, w.changes, w.changes, w.savepoint, w.rollbackTo, w.prepare, w.finish)
				}
				errs[i] = unlessFull(step())
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

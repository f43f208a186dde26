package ring

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/rba"
)

// Truncate forces the log, ends its data set there, and returns that RBA. Appends wait meanwhile, since the ring is
// about to lose room that they might have counted on. It returns ErrFull if the reserve needs that room until the
// backlog is offloaded.
func (w *Writer) Truncate(ctx context.Context) (end rba.RBA, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err = w.inTurn(ctx, func() error {
		if err := w.drainAll(ctx); err != nil {
			return err
		}
		end = w.durable
		d, ok := w.state.Find(end)
		if ok && d.Range.Start < end && len(w.state.Backlog(end)) > 0 && !w.roomFor(d.Range.End, &Claim{Right: ToTidy}) {
			return fault.ErrFull
		}
		w.mu.Unlock()
		defer w.mu.Lock()
		return w.truncateAt(end)
	})
	return end, err
}

func (w *Writer) truncateAt(end rba.RBA) error {
	r := w.ring
	r.layout.Lock()
	defer r.layout.Unlock()
	if d, ok := r.Boot.State().Find(end); !ok || d.Range.Start == end {
		return nil
	}
	r.filler.mu.Lock()
	r.filler.filled = 0 // it was counted in RBAs that now mean other places
	r.filler.mu.Unlock()
	return w.Update(func(s *bsds.State) error {
		s.Truncate(end)
		return nil
	})
}

func (w *Writer) drainAll(ctx context.Context) error {
	for w.refusal(Ordinary) == nil && w.durable < w.next {
		if err := w.drain(ctx); err != nil {
			return err
		}
	}
	return w.refusal(Ordinary)
}

// Suspend forces the log, and holds appends back until Resume.
func (w *Writer) Suspend(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.awaitPadding(ctx, w.next); err != nil {
		return err
	}
	return w.inTurn(ctx, func() error {
		err := w.drainAll(ctx)
		if err == nil {
			w.ring.suspended.Store(true)
		}
		return err
	})
}

// Resume undoes Suspend.
func (w *Writer) Resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ring.suspended.Store(false)
	w.announce()
}

// Admit waits while the writer is suspended, and fails if it takes no more calls.
func (w *Writer) Admit(ctx context.Context) error {
	err := w.AwaitResume(ctx)
	return cmp.Or(w.Position().Err, err, ctx.Err())
}

// AwaitResume waits while the writer is suspended.
func (w *Writer) AwaitResume(ctx context.Context) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.ring.suspended.Load() && w.failure == nil && err == nil {
		err = w.await(ctx)
	}
	return err
}

// AddDataSet grows the ring by one data set, which is the next to be assigned.
func (r *Ring) AddDataSet() error {
	r.rebuilding.Lock()
	defer r.rebuilding.Unlock()
	s := r.Boot.State()
	if err := r.Boot.Err(); err != nil {
		return err
	}
	if len(s.DataSets) == bsds.DataSetsMax {
		return fmt.Errorf("%w: the ring has %d data sets already", fault.ErrTooLarge, bsds.DataSetsMax)
	}
	d := bsds.DataSet{Number: uint16(len(s.DataSets) + 1)}
	for _, c := range s.Copies() {
		if err := r.Files.Provide(c, s.DataSetBytes, d); err != nil {
			for _, c := range s.Copies() {
				_ = r.Files.fs.Remove(r.Files.Path(c, d))
			}
			return fmt.Errorf("logmgr: add a data set: %w", err)
		}
	}
	r.layout.Lock()
	defer r.layout.Unlock()
	return r.Boot.Update(func(s *bsds.State) error {
		inUse := slices.IndexFunc(s.DataSets, func(d bsds.DataSet) bool { return !d.Range.Empty() })
		s.DataSets = slices.Insert(s.DataSets, inUse, d)
		return nil
	})
}

package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/spin"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// BufferBytesMax bounds the log buffer, and so also what a crash can leave half written.
const BufferBytesMax = 8 << 20

// A Writer appends records to a circular buffer of blocks, and forces them to the ring.
//
//  1. forced <= durable <= issued <= next, and all but forced and next are block boundaries.
//  2. Blocks before issued are sealed and never change; a force pads the block that it ends in.
//  3. One write is in flight at a time, and whoever leads does it with mu released.
type Writer struct {
	ring         *Ring
	failWhenFull bool
	keep         chan struct{} // wakes the keeper
	hooks        atomic.Pointer[Hooks]
	flush        chan struct{} // wakes the flusher
	turn         chan struct{} // queues appends that wait for the buffer, and is held through a long one
	stop         context.CancelFunc
	background   sync.WaitGroup
	group        group

	mu spin.Mutex
	buffer
	clock       clock
	issued      rba.RBA // the end of the last write begun
	durable     rba.RBA // the end of the last write finished
	forcing     rba.RBA // what forced will be once that write has finished
	state       *bsds.State
	limit       rba.RBA // how far the ring lets the log grow
	reserve     Reserve
	base        Reserve // the part of that which is no unit's
	rollbacks   int     // under way
	work        uint64
	plainEnd    rba.RBA // no plain record appended since Open starts at or after this
	untilLoaded int
	loaded      bool
	gated       bool  // an append holds the turn
	long        bool  // that append is longer than the buffer or the ring has room for, and partly in the buffer
	stalled     error // why offload is failing
	full        event.Repeat
	keeperIdle  bool
	closing     bool // ordinary appends are refused
	closed      bool // all are
	failure     error
	changed     chan struct{} // if not nil, closed when any of the above next changes
	stats       Stats
}

// Stats counts what a writer has done.
type Stats struct {
	Appends, AppendBytes, Forces, BufferWaits, SpaceWaits, Blocks, Writes uint64

	Latency Histogram // of each group commit: how long the first to ask for it waited
}

// NewWriter starts logging at the durable end that the bootstrap data set gives.
func NewWriter(r *Ring, failWhenFull bool) *Writer {
	s := r.Boot.State()
	size := min(BufferBytesMax, 1<<(bits.Len64(uint64(s.DataSetBytes))))
	w := &Writer{
		ring: r, failWhenFull: failWhenFull,
		keep: make(chan struct{}, 1), flush: make(chan struct{}, 1), turn: make(chan struct{}, 1),
		buffer: buffer{
			bytes: vfs.Buffer(size), origin: s.Durable, next: s.Durable,
			head: format.BlockHeader{Log: s.ID, Epoch: s.Epoch, Width: s.Width, RBA: s.Durable, Durable: s.Durable, LRSN: s.LRSN},
		},
		issued: s.Durable, durable: s.Durable, forcing: s.Durable,
	}
	w.clock.set(time.Now())
	w.hooks.Store(new(Hooks))
	w.group.init(&w.mu)
	w.group.forced.Store(uint64(s.Durable))
	r.end = s.Durable
	r.filler.init(s.Durable)

	changed := make(chan struct{}, 1)
	r.Boot.Watch(func() { signal(changed) })
	r.Boot.Watch(w.follow)
	w.follow()

	w.warnOfRange(s.Durable)
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	w.background.Go(func() { (&keeper{w: w, seen: s.Durable, full: s.Durable}).run(ctx) })
	w.background.Go(func() { w.flushAhead(ctx) })
	w.background.Go(func() { r.fill(ctx) })
	w.background.Go(func() { r.keepDual(ctx, changed) })
	return w
}

// follow takes in a change to the bootstrap data set.
func (w *Writer) follow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.ring.Boot.State()
	w.state = s
	if limit := s.Limit(); limit != w.limit {
		w.limit = limit
		signal(w.keep)
	}
	w.failure = cmp.Or(w.failure, w.ring.Boot.Err())
	w.announce()
}

func (w *Writer) announce() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// await releases mu until something changes.
func (w *Writer) await(ctx context.Context) error {
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	changed := w.changed
	w.mu.Unlock()
	defer w.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// refusal returns why the writer takes no more calls with this right, or nil.
func (w *Writer) refusal(right Right) error {
	if w.closed || w.closing && right == Ordinary {
		return fault.ErrClosed
	}
	return w.failure
}

// Fail ends the log, as a failure of its last copy would.
func (w *Writer) Fail(cause error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = cmp.Or(w.failure, fmt.Errorf("%w: %w", fault.ErrFailed, cause))
	w.announce()
	return w.failure
}

// BeginClose refuses ordinary work from now on, and ends every wait for room.
func (w *Writer) BeginClose() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closing = true
	w.ring.suspended.Store(false)
	w.announce()
}

// A Position is how far the log has got.
type Position struct {
	Forced   rba.RBA // each record that starts before this is durable
	Durable  rba.RBA // the end of the durable blocks
	Next     rba.RBA // no record starts at or after this
	LRSN     rba.LRSN
	PlainEnd rba.RBA // no plain record appended since Open starts at or after this
	Work     uint64  // counts the records appended since Open, shunts and checkpoints aside
	Stalled  bool    // offload is failing
	Err      error   // set once the writer is closing or has failed
}

// Position returns how far the log has got.
func (w *Writer) Position() Position {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Position{w.forced(), w.durable, w.next, w.head.LRSN, w.plainEnd, w.work, w.stalled != nil, w.refusal(Ordinary)}
}

// Durable returns the end of the durable blocks.
func (w *Writer) Durable() rba.RBA { return w.Position().Durable }

// Stall records why offload is failing, or with nil that it is not.
func (w *Writer) Stall(cause error) {
	w.mu.Lock()
	w.stalled = cause
	w.announce()
	w.mu.Unlock()
	if stalled := w.hooks.Load().Stalled; cause != nil && stalled != nil {
		stalled()
	}
}

// Stats returns the counters.
func (w *Writer) Stats() Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stats
}

// AwaitDurable waits until the durable blocks end beyond at.
func (w *Writer) AwaitDurable(ctx context.Context, at rba.RBA) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.durable <= at {
		if err := w.refusal(Ordinary); err != nil {
			return err
		}
		if err := w.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// ReadBuffer copies durable blocks from at on into buf, if the buffer still has them, and returns how many bytes.
func (w *Writer) ReadBuffer(buf []byte, at rba.RBA) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at < w.origin || at >= w.durable || w.next-at > rba.RBA(len(w.bytes)) {
		return 0
	}
	return copy(buf, w.from(at, w.durable))
}

// Close forces all that was appended, waits for every goroutine, and records that the log ended cleanly.
// It leaves the ring open.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closing, w.closed = true, true
	w.announce()
	for w.long {
		_ = w.await(context.Background())
	}
	if errors.Is(w.failure, fault.ErrClosed) { // a long append was abandoned, which restart takes as a crash
		defer w.background.Wait()
		defer w.stop()
		defer w.mu.Unlock()
		return nil
	}
	err := w.forceAndUnlock(context.Background(), w.next)

	w.mu.Lock()
	for w.group.led {
		_ = w.await(context.Background())
	}
	w.mu.Unlock()
	w.stop()
	w.background.Wait()
	if err = cmp.Or(err, w.ring.CheckFiles()); err != nil {
		return err
	}
	return w.Update(func(s *bsds.State) error {
		s.Phase = bsds.Closed
		return nil
	})
}

package offload

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Log is what an offloader needs of the writer.
type Log interface {
	Durable() rba.RBA
	Update(change func(*bsds.State) error) error
	// Truncate ends the current data set, and returns where.
	Truncate(ctx context.Context) (rba.RBA, error)
	// Stall tells appends that wait for the ring why offload is failing, or with nil that it is not.
	Stall(cause error)
}

// A Source is what an offloader needs of the reader.
type Source interface {
	BlockHeader(ctx context.Context, at rba.RBA) (format.BlockHeader, error)
	Salvage(r rba.Range) Blocks
}

// Blocks gives a range of the ring, in order, with blanks for any blocks that are lost.
type Blocks interface {
	// Next returns whole frames, or all that is left. They are valid until the next call.
	Next(ctx context.Context) ([]byte, error)
	Close()
}

const (
	retryDelayMin = 100 * time.Millisecond
	retryDelayMax = 30 * time.Second
	stopPatience  = 250 * time.Millisecond
)

// An Offloader archives full data sets, oldest first, and expires archives.
type Offloader struct {
	Archives, Blocks, Bytes atomic.Uint64

	shelf  *Shelf
	boot   *bsds.Store
	log    Log
	source Source
	events event.Log
	lazy   bool
	done   func(rba.Range)

	wake, urge chan struct{}
	stop       context.CancelFunc
	stopped    chan struct{}
	crowded    atomic.Bool // the next tidying keeps no history
	wanted     atomic.Bool // the next round is eager
	eager      atomic.Bool // no full data set may wait: all are wanted, or offload is failing

	// These are the goroutine's own.
	claimed     map[string]bool
	compressors [2]compressor
	pace        pace
	noticed     struct {
		at   rba.RBA
		when rba.LRSN
	} // when records were first seen in the data set that starts there
	due time.Time // when the clock alone will give it work

	mu      sync.Mutex
	attempt *attempt // the next to start
}

type attempt struct {
	done chan struct{}
	err  error
}

// Start starts offloading, and calls done after each archive. Call Wake when a data set fills.
func Start(shelf *Shelf, boot *bsds.Store, log Log, source Source, events event.Log, lazy bool, done func(rba.Range)) *Offloader {
	o := &Offloader{
		shelf: shelf, boot: boot, log: log, source: source, events: events, lazy: lazy, done: done, claimed: map[string]bool{},
		wake: make(chan struct{}, 1), urge: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	o.pace = pace{durable: log.Durable(), at: time.Now()}
	boot.Watch(o.Wake)
	var ctx context.Context
	ctx, o.stop = context.WithCancel(context.Background())
	go o.run(ctx)
	return o
}

// Wake has the offloader look for work.
func (o *Offloader) Wake() { signal(o.wake) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Stop abandons what is under way. A destination that ignores its context is left to finish alone: it can no
// longer change the catalogue, and the next start accepts or replaces what it leaves.
func (o *Offloader) Stop() {
	o.stop()
	select {
	case <-o.stopped:
	case <-time.After(stopPatience):
	}
}

func (o *Offloader) run(ctx context.Context) {
	defer close(o.stopped)
	var offloading, tidying backoff
	for {
		o.due = time.Time{}
		mark, flush := o.boot.State().Mark, o.takeAttempt()
		if o.wanted.Swap(false) || flush != nil {
			o.eager.Store(true)
		}
		err := o.offloadBacklog(ctx)
		o.note(ctx, &offloading, event.OffloadFailed, err)
		// A destination that is no longer written may be gone for good, and must hold up nothing else.
		if flush != nil || !time.Now().Before(tidying.until) {
			o.note(ctx, &tidying, event.TidyFailed, o.tidy(ctx))
		}
		for _, b := range []backoff{offloading, tidying} {
			if b.delay > 0 && !o.wakeBy(b.until) {
				signal(o.urge)
			}
		}
		if ctx.Err() != nil || o.boot.Err() != nil {
			return
		}
		if flush != nil {
			flush.err = err
			close(flush.done)
		}
		// A failure is retried early only if more may now be let go of, which is the cure for a full disk.
		o.sleep(ctx, func() bool { return err == nil || vfs.IsFull(err) && o.boot.State().Mark > mark })
	}
}

// A backoff says when to try something again that keeps failing.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (o *Offloader) note(ctx context.Context, b *backoff, failed event.Message, err error) {
	if err == nil || ctx.Err() != nil || o.boot.Err() != nil {
		*b = backoff{}
		return
	}
	o.events.Say(failed, event.Cause(err))
	b.delay = min(max(2*b.delay, retryDelayMin), retryDelayMax)
	b.until = time.Now().Add(b.delay)
}

func (o *Offloader) sleep(ctx context.Context, worthWaking func() bool) {
	var due <-chan time.Time
	if !o.due.IsZero() {
		due = time.After(time.Until(o.due))
	}
	for {
		select {
		case <-o.wake:
			if !worthWaking() {
				continue
			}
		case <-o.urge:
		case <-due:
		case <-ctx.Done():
		}
		return
	}
}

func (o *Offloader) takeAttempt() (a *attempt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	a, o.attempt = o.attempt, nil
	return a
}

// offloadBacklog takes only the backlog as it is now, so that a busy log cannot keep Flush or expiry waiting.
func (o *Offloader) offloadBacklog(ctx context.Context) error {
	for _, d := range o.Backlog(o.boot.State(), o.log.Durable()) {
		err := o.offload(ctx, d.Range)
		if err != nil {
			o.eager.Store(true)
		}
		if ctx.Err() == nil {
			o.log.Stall(err)
		}
		if err != nil {
			return err
		}
	}
	o.eager.Store(false)
	s := o.boot.State()
	if len(s.Backlog(o.log.Durable())) > 0 {
		return nil
	}
	return o.truncateIfDue(ctx, s)
}

func (o *Offloader) tidy(ctx context.Context) error {
	historyBytes := o.boot.State().Archiving.HistoryBytes
	if o.crowded.Swap(false) {
		historyBytes = 0
	}
	return errors.Join(o.retain(ctx, historyBytes), o.sweep(ctx), o.even(ctx))
}

// truncateIfDue ends a data set that has held records for as long as one may.
func (o *Offloader) truncateIfDue(ctx context.Context, s *bsds.State) error {
	if s.Archiving.Off || s.Archiving.Every == 0 || o.log.Durable() == s.Kept.End {
		return nil
	}
	first, err := o.lastLRSN(ctx, rba.Range{End: s.Kept.End + format.BlockBytes})
	if err != nil {
		return err
	}
	if o.noticed.at != s.Kept.End || o.noticed.when == 0 { // LRSNs may be ahead of a clock that was set back
		o.noticed.at, o.noticed.when = s.Kept.End, rba.LRSNAt(time.Now())
	}
	if o.dueAt(min(first, o.noticed.when), s.Archiving.Every) {
		return nil
	}
	// It must wait for any append under way, and one that is larger than the ring may be waiting for us.
	brief, cancel := context.WithTimeout(ctx, retryDelayMin)
	defer cancel()
	if _, err = o.log.Truncate(brief); errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fault.ErrFull) {
		o.Wake()
		return nil
	}
	return err
}

// dueAt has the offloader look again this long after an LRSN, and reports whether that is still to come.
func (o *Offloader) dueAt(lrsn rba.LRSN, after time.Duration) bool {
	return after > 0 && o.wakeBy(lrsn.Time().Add(after))
}

func (o *Offloader) wakeBy(at time.Time) (ahead bool) {
	ahead = at.After(time.Now())
	if ahead && (o.due.IsZero() || at.Before(o.due)) {
		o.due = at
	}
	return ahead
}

// Flush returns once the data sets that are full now have been archived, or an attempt to has failed.
func (o *Offloader) Flush(ctx context.Context) error {
	o.mu.Lock()
	if o.attempt == nil {
		o.attempt = &attempt{done: make(chan struct{})}
	}
	a := o.attempt
	o.mu.Unlock()
	signal(o.urge)
	select {
	case <-a.done:
		return a.err
	case <-o.stopped:
		return cmp.Or(o.boot.Err(), fault.ErrClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
}

package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// An operation uses the log and keeps the model up. Any error ends the life.
type operation struct {
	name   string
	weight int
	do     func(*life) error
}

var operations = []operation{
	{"write", 10, func(l *life) error { return l.submitMakingRoom(l.write, 1) }},
	{"append", 8, func(l *life) error { return l.submitMakingRoom(l.append, 1) }},
	{"batch", 5, func(l *life) error { return l.submitMakingRoom(l.appendBatch, 2+l.rand.IntN(3)) }},
	{"force", 4, (*life).force},
	{"crowd", 2, (*life).crowd},
	{"read", 2, (*life).read},
	{"records", 2, (*life).records},
	{"release", 3, func(l *life) error { return l.release(l.somePlace()) }},
	{"hold", 1, (*life).hold},
	{"drop holds", 1, (*life).dropHolds},
	{"checkpoint", 1, (*life).checkpoint},
	{"idle", 2, (*life).idle},
	{"offload", 4, (*life).offload},
	{"add a data set", 1, (*life).addDataSet},
	{"suspend", 1, (*life).suspend},
	{"set compression", 1, (*life).setCompression},
}

// pool is where payloads come from: random bytes, with a stretch of zeros that could pass for blank blocks,
// and one of blank-padded fields for compression to shrink.
var pool = func() []byte {
	b := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b[64<<10:])
	for field := range slices.Chunk(b[640<<10:], 80) {
		copy(field[field[0]%16:], bytes.Repeat([]byte{' '}, 80))
	}
	return b
}()

func payloads(r *rand.Rand, n int) [][]byte {
	batch := make([][]byte, n)
	for i := range batch {
		var size int
		switch luck := r.IntN(100); {
		case luck < 8: // empty
		case luck < 60:
			size = r.IntN(300)
		case luck < 75:
			size = blockBytes - 100 + r.IntN(60) // ends about where a block does
		case luck < 97:
			size = r.IntN(5 * blockBytes)
		default:
			size = r.IntN(5 * dataSetBytes / 2)
		}
		batch[i] = pool[r.IntN(len(pool)-size):][:size]
	}
	return batch
}

// A submit is one of the calls that append.
type submit func(ctx context.Context, batch [][]byte) ([]rba.RBA, error)

func (l *life) append(ctx context.Context, batch [][]byte) ([]rba.RBA, error) {
	at, err := l.log.Append(ctx, batch[0])
	return []rba.RBA{at}, err
}

func (l *life) appendBatch(ctx context.Context, batch [][]byte) ([]rba.RBA, error) {
	return l.log.AppendBatch(ctx, nil, batch...)
}

func (l *life) write(ctx context.Context, batch [][]byte) ([]rba.RBA, error) {
	at, err := l.log.Write(ctx, batch[0])
	if err == nil {
		l.plain.acknowledged(at)
	}
	return []rba.RBA{at}, err
}

// submit appends a batch, unless it is more than the ring could ever take.
func (l *life) submit(call submit, batch [][]byte) error {
	// The clock moves only while every goroutine is blocked, so this expires only on a wait for space.
	ctx, cancel := context.WithTimeout(l.ctx, time.Millisecond)
	defer cancel()
	defer l.rescue()()
	after := l.plain.last()
	ats, err := call(ctx, batch)
	l.note("  %d bytes at %v: %v", int(mostBytes(batch...)), ats, err)
	switch {
	case err == nil || errors.Is(err, logmgr.ErrUnknownOutcome):
		return cmp.Or(l.plain.appended(after, ats, batch), err)
	case errors.Is(err, logmgr.ErrTooLarge) && l.options.Archive.Off && int(mostBytes(batch...)) > l.capacity():
		return nil
	}
	return err
}

// capacity is how much a ring without archiving must be able to take at once.
func (l *life) capacity() int {
	bytes := (l.dataSets.value - 1) * dataSetBytes
	if l.hasUnits {
		bytes -= 7 * blockBytes // kept for a checkpoint
	}
	return bytes
}

func isFull(err error) bool {
	return errors.Is(err, logmgr.ErrFull) || errors.Is(err, context.DeadlineExceeded)
}

func (l *life) submitMakingRoom(call submit, records int) error {
	batch := payloads(l.rand, records)
	return l.makingRoom(func() error { return l.submit(call, batch) })
}

// makingRoom insists that a ring in which nothing is held has room for work, even on a full disk.
func (l *life) makingRoom(work func() error) error {
	if err := work(); !isFull(err) {
		return err
	}
	if l.options.Archive.On && !l.trouble.full && !l.saboteur.hasFailed() && !l.crashed() {
		return broken("the ring is full, though nothing hinders offload")
	}
	if err := inTurn(l.endUnits, l.dropHolds); err != nil {
		return err
	}
	if err := l.release(l.log.Bounds().End); err != nil {
		return err
	}
	if l.saboteur.endOutage(); l.options.Archive.On {
		l.outwait()
	}
	return work()
}

// crowd has several writers at work at once, and a reader following them.
func (l *life) crowd() error {
	from := max(l.plain.last(), l.plain.retention.first())
	ctx, stop := context.WithCancel(l.ctx)
	var (
		follower, writers sync.WaitGroup
		followed          []logmgr.Record
		followErr         error
	)
	follower.Go(func() { followed, followErr = collect(l.log.Follow(ctx, from)) })

	errs := make([]error, 2+l.rand.IntN(4))
	for i := range errs {
		r := rand.New(rand.NewPCG(l.rand.Uint64(), 0))
		writers.Go(func() {
			for n := 1 + r.IntN(3); n > 0 && errs[i] == nil; n-- {
				call, records := submit(l.write), 1
				if r.IntN(4) == 0 {
					call, records = l.appendBatch, 1+r.IntN(3)
				}
				if err := l.submit(call, payloads(r, records)); !isFull(err) {
					errs[i] = err
				}
			}
		})
	}
	writers.Wait()
	stop()
	follower.Wait()

	if errors.Is(followErr, context.Canceled) {
		followErr = nil
	}
	_, err := l.plain.shown(from, followed)
	return errors.Join(errors.Join(errs...), followErr, err)
}

func collect(records iter.Seq2[logmgr.Record, error]) (got []logmgr.Record, _ error) {
	for rec, err := range records {
		if err != nil {
			return got, err
		}
		rec.Data = bytes.Clone(rec.Data) // an inspector only lends it
		got = append(got, rec)
	}
	return got, nil
}

// someRecord returns one of the last few records, which may have been released.
func (l *life) someRecord() (_ record, ok bool) {
	records := l.plain.records
	if len(records) == 0 {
		return record{}, false
	}
	return records[len(records)-1-l.rand.IntN(min(len(records), 6))], true
}

// somePlace returns an RBA that has not been let go: a record's, or the end of the log.
func (l *life) somePlace() rba.RBA {
	if rec, ok := l.someRecord(); ok && rec.at >= l.plain.retention.first() && l.rand.IntN(5) > 0 {
		return rec.at
	}
	return l.log.Bounds().End
}

func (l *life) force() error {
	rec, ok := l.someRecord()
	if !ok {
		return nil
	}
	err := l.log.Force(l.ctx, rec.at)
	l.note("  %v: %v", rec.at, err)
	if err == nil {
		l.plain.acknowledged(rec.at)
	}
	return err
}

func (l *life) read() error {
	rec, ok := l.someRecord()
	if !ok {
		return nil
	}
	got, err := l.log.Read(l.ctx, rec.at)
	l.note("  %v: %v", rec.at, err)
	switch released := rec.at < l.plain.retention.first(); {
	case released && errors.Is(err, logmgr.ErrReleased):
		return nil
	case err != nil:
		return err
	case released || got.RBA != rec.at:
		return broken("Read(%v) gave the record at %v; the first is %v", rec.at, got.RBA, l.plain.retention.first())
	}
	if _, err := l.plain.shown(rec.at, []logmgr.Record{got}); err != nil {
		return err
	}
	at, err := l.log.FindLRSN(l.ctx, got.LRSN)
	if err == nil && at != rec.at {
		return broken("FindLRSN(%v) gave %v for %v", got.LRSN, at, rec.at)
	}
	return err
}

func (l *life) records() error {
	from := l.somePlace()
	got, readErr := collect(l.log.Records(l.ctx, from))
	l.note("  %d from %v: %v", len(got), from, readErr)
	end, err := l.plain.shown(from, got)
	return cmp.Or(err, readErr, l.plain.endsAt(end))
}

func (l *life) release(before rba.RBA) error {
	l.note("  release %v", before)
	return l.plain.retain(
		func(r *retention) { r.released = max(r.released, before) },
		func() error { return l.log.Release(l.ctx, before) })
}

var holdNames = []string{"audit", "replica"}

func (l *life) hold() error {
	name, at := pick(l.rand, holdNames...), l.somePlace()
	l.note("  %s at %v", name, at)
	return l.plain.retain(
		func(r *retention) { r.holds[name] = at },
		func() error { return l.log.Hold(l.ctx, name, at) })
}

func (l *life) dropHolds() error {
	for _, name := range holdNames {
		if _, held := l.plain.retention.holds[name]; !held {
			continue
		}
		err := l.plain.retain(
			func(r *retention) { delete(r.holds, name) },
			func() error { return l.log.DropHold(l.ctx, name) })
		if err != nil {
			return fmt.Errorf("dropping %s: %w", name, err)
		}
	}
	return nil
}

// idle lets the log's timers fire. Within a second, it must have proof of its last write.
func (l *life) idle() error {
	time.Sleep(pick(l.rand, time.Second, 3*time.Second))
	if !l.crashed() {
		l.saboteur.proven()
	}
	return nil
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

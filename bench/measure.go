package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A sample is the outcome of one turn. Times are in nanoseconds, and are for one record.
type sample struct {
	Rate float64 `json:"records_per_s"`
	P50  float64 `json:"p50_ns,omitempty"`
	P99  float64 `json:"p99_ns,omitempty"`
	CPU  float64 `json:"cpu_ns"`
}

// times converts a sample of operations that each stand for n records.
func (s sample) times(n float64) sample {
	s.Rate *= n
	s.CPU /= n
	return s
}

// A commitFunc makes a record durable for the writer of that number. It may use data until it returns.
type commitFunc func(writer int, data []byte) error

// A writer is one goroutine's tally of a turn.
type writer struct {
	commits   int
	counted   int             // the commits that ended after the lead-in
	latencies []time.Duration // of those, or of a sample of them
	end       time.Duration
	err       error
}

// measureCommits has each of the cell's writers commit, and wait for its commit, over and over for one turn.
func (s site) measureCommits(ctx context.Context, c cell, commit commitFunc) (sample, error) {
	return s.measureCommitsWhile(ctx, c, commit, 1, func(counted time.Duration) bool { return counted < s.turn })
}

// measureCommitsWhile goes on as long as more, given the time since the lead-in, says so. It keeps one latency
// in every few.
func (s site) measureCommitsWhile(ctx context.Context, c cell, commit commitFunc, few int, more func(time.Duration) bool) (sample, error) {
	// The lead-in, in which the writers start and fall into step, is left out of the rate and the latencies.
	leadIn := s.turn / 10
	writers, cursors := make([]writer, c.Writers), s.noise.cursors(c.Writers)
	var wg sync.WaitGroup
	cpu, start := cpuTime(), time.Now()
	for i := range writers {
		wg.Go(func() {
			w := writer{latencies: make([]time.Duration, 0, 1024)}
			records := cursors[i] // a copy, so that writers share no cache line
			for w.end = time.Since(start); w.err == nil && ctx.Err() == nil && (more(w.end-leadIn) || w.counted == 0); w.commits++ {
				// One commit's end is the next one's start, so timing costs one reading of the clock.
				began := w.end
				if c.Pause > 0 {
					time.Sleep(rand.N(2 * c.Pause))
					began = time.Since(start)
				}
				w.err = commit(i, records.next(c.Bytes))
				if w.end = time.Since(start); w.end > leadIn {
					if w.counted == few*len(w.latencies) {
						w.latencies = append(w.latencies, w.end-began)
					}
					w.counted++
				}
			}
			writers[i] = w
		})
	}
	wg.Wait()
	return tally(writers, leadIn, cpuTime()-cpu)
}

// measureCommitsBeside runs a chore back to back during the turn, which lasts at least until that has done enough.
func (s site) measureCommitsBeside(ctx context.Context, c cell, commit commitFunc, chore func() (enough bool, _ error)) (sample, error) {
	var mayEnd, stop atomic.Bool
	failed := make(chan error)
	go func() {
		var err error
		for err == nil && !stop.Load() {
			var enough bool
			enough, err = chore()
			mayEnd.Store(enough || err != nil)
		}
		failed <- err
	}()
	got, err := s.measureCommitsWhile(ctx, c, commit, 1, func(counted time.Duration) bool { return counted < s.turn || !mayEnd.Load() })
	stop.Store(true)
	return got, errors.Join(err, <-failed)
}

func tally(writers []writer, leadIn, cpu time.Duration) (sample, error) {
	var all writer
	for _, w := range writers {
		if w.err != nil {
			return sample{}, w.err
		}
		all.latencies = append(all.latencies, w.latencies...)
		all.commits += w.commits
		all.counted += w.counted
		all.end = max(all.end, w.end)
	}
	slices.Sort(all.latencies)
	return sample{
		Rate: float64(all.counted) / (all.end - leadIn).Seconds(),
		P50:  float64(percentile(all.latencies, 50)),
		P99:  float64(percentile(all.latencies, 99)),
		CPU:  float64(cpu) / float64(all.commits),
	}, nil
}

// measureBulk times work that handles a known number of records.
func measureBulk(records int, work func() error) (sample, error) {
	cpu, start := cpuTime(), time.Now()
	err := work()
	elapsed := max(time.Since(start), 1)
	return sample{Rate: float64(records) / elapsed.Seconds(), CPU: float64(cpuTime()-cpu) / float64(records)}, err
}

// medianOf takes a figure once in each round.
func (s site) medianOf(take func() (float64, error)) (_ float64, err error) {
	figures := make([]float64, s.rounds)
	for i := 0; i < len(figures) && err == nil; i++ {
		figures[i], err = take()
	}
	return median(figures), err
}

// bulkRecords is how many records a stream or a scan handles in a turn: what 1 GiB/s would bring, as far as
// two thirds of the ring can hold it.
func (s site) bulkRecords(c cell) int {
	bytes := min(int(s.turn.Seconds()*(1<<30)), s.ringBytes()*2/3)
	return max(1, bytes/(c.Bytes+recordHeaderBytes))
}

// feed passes n records to add.
func (s site) feed(n, size int, add func([]byte) error) error {
	records := s.noise.cursors(1)[0]
	for range n {
		if err := add(records.next(size)); err != nil {
			return err
		}
	}
	return nil
}

// tending runs work while another goroutine calls tend every few milliseconds, as an application that trims
// its log would. If tend fails, work's context ends, lest it wait for room for ever.
func tending(ctx context.Context, tend func(context.Context) error, work func(context.Context) (sample, error)) (sample, error) {
	workCtx, cancel := context.WithCancel(ctx)
	tended := make(chan error)
	go func() {
		var err error
		for tick := time.Tick(10 * time.Millisecond); err == nil && workCtx.Err() == nil; {
			select {
			case <-tick:
				err = tend(ctx)
			case <-workCtx.Done():
			}
		}
		cancel()
		tended <- err
	}()
	got, err := work(workCtx)
	cancel()
	if tendErr := <-tended; tendErr != nil {
		return got, tendErr
	}
	return got, err
}

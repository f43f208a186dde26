package checkpoint

import (
	"context"
	"sync"

	"example.com/reclog/internal/fault"
)

// A Cause is a set of reasons for a checkpoint.
type Cause uint8

// The causes. Crowded alone asks only for a checkpoint that would make room in the log.
const (
	Loaded   Cause = 1 << iota // LOGLOAD records have been written
	Switched                   // a data set has filled
	Asked                      // by a call, the end of restart, or a close
	Crowded                    // an append is waiting for room
)

// A Scheduler takes checkpoints on a goroutine of its own, one at a time. All that is asked of it during one
// is answered by one more.
type Scheduler struct {
	wake    chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}

	mu   sync.Mutex
	next *run
}

type run struct {
	cause Cause
	done  chan struct{}
	err   error
}

// Start returns a scheduler that calls take for each checkpoint.
func Start(take func(context.Context, Cause) error) *Scheduler {
	ctx, stop := context.WithCancel(context.Background())
	s := &Scheduler{wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(s.stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.wake:
			}
			s.mu.Lock()
			r := s.next
			s.next = nil
			s.mu.Unlock()
			if r.err = take(ctx, r.cause); ctx.Err() != nil {
				return
			}
			close(r.done)
		}
	}()
	return s
}

// Request asks for a checkpoint, and returns at once.
func (s *Scheduler) Request(cause Cause) { s.request(cause) }

func (s *Scheduler) request(cause Cause) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &run{done: make(chan struct{})}
		s.wake <- struct{}{}
	}
	s.next.cause |= cause
	return s.next
}

// Take asks for a checkpoint, and waits for one that starts after now.
func (s *Scheduler) Take(ctx context.Context, cause Cause) error {
	r := s.request(cause)
	select {
	case <-r.done:
		return r.err
	case <-s.stopped:
		return fault.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stop abandons any checkpoint under way, and waits for the goroutine.
func (s *Scheduler) Stop() {
	s.stop()
	<-s.stopped
}

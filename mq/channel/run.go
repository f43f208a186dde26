package channel

import (
	"errors"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/mq/internal/wire"
)

// run is the life of an instance that was started here.
func (in *instance) run() {
	defer close(in.done)
	for {
		select {
		case <-in.bell:
		case <-in.ctx.Done():
		}
		if !in.hasSlot() {
			return
		}
		pause, again := in.conclude(in.dial())
		if !again {
			return
		}
		wake.Sleep(in.calm, pause, in.bell)
		if !in.reinitialize() {
			return
		}
	}
}

func (in *instance) hasSlot() bool {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	return in.slot
}

// reinitialize begins a retry, and reports whether it could.
func (in *instance) reinitialize() bool {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	return in.calm.Err() == nil && in.initialize() == nil
}

func (in *instance) step(i input) {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	in.move(i)
}

func (in *instance) note(f func(*Status)) {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	f(&in.status)
}

func (in *instance) doing(s Substate) { in.note(func(status *Status) { status.Substate = s }) }

// bound marks the start of work. The count of retries stands, for the work may fail every time.
func (in *instance) bound(sequence uint64) {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	in.status.Sequence, in.status.Started, in.status.Err = sequence, time.Now(), nil
	in.move(bind)
	in.announce(Started, event.ChannelStarted, nil)
}

func isNormal(err error) bool {
	end, told := errors.AsType[*wire.End](err)
	return told && end.Normal || errors.Is(err, errStopped) || errors.Is(err, errIdle) || errors.Is(err, errCalling)
}

// retryIntervalMin keeps a channel that fails at once from spinning.
const retryIntervalMin = 10 * time.Millisecond

// conclude decides what follows a connection's end, and returns how long to wait if that is a retry.
func (in *instance) conclude(cause error) (pause time.Duration, again bool) {
	d := &in.def
	retries := in.ended(cause)
	again = in.local && d.Type.Sends() && !errors.Is(cause, errIdle) && in.calm.Err() == nil
	pause, spent := d.retryAfter(retries)
	needsOperator := d.Type.Sends() && (errors.Is(cause, ErrSequence) || errors.Is(cause, ErrInDoubt))
	if needsOperator || again && spent { // if the stop cannot be stored, it goes on trying
		pause = d.LongRetry.Interval
		_ = in.m.change(in.calm, d.Name, func(_ *channel, r *record) error { r.Stopped = true; return nil }, nil)
	}

	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	if !again || in.calm.Err() != nil || in.ch.Stopped {
		in.rest()
		return 0, false
	}
	in.status.Retries++
	in.move(retry)
	return max(pause, retryIntervalMin), true
}

// ended records and announces why a connection ended, and returns how many retries there have been.
func (in *instance) ended(cause error) (retries int) {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	in.move(end)
	in.status.Err = cause
	switch {
	case errors.Is(cause, ErrSequence):
		in.announce(Ended, event.SequenceError, cause)
	case isNormal(cause):
		in.announce(Ended, event.ChannelEnded, cause)
	default:
		in.announce(Ended, event.ChannelFailed, cause)
	}
	return in.status.Retries
}

// retryAfter returns the pause that follows so many retries, and whether those are all that the channel is allowed.
func (d *Definition) retryAfter(retries int) (pause time.Duration, spent bool) {
	long := retries - max(d.ShortRetry.Count, 0)
	if long < 0 {
		return d.ShortRetry.Interval, false
	}
	return d.LongRetry.Interval, long >= max(d.LongRetry.Count, 0)
}

package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wire"
)

// An instance is one life of a channel, for as long as that is current. One that only receives or serves clients can
// have many at once.
type instance struct {
	m     *Manager
	ch    *channel
	local bool          // it was started from this end
	done  chan struct{} // nil if it has no goroutine
	wake  chan struct{} // it has a slot, or is to retry now

	ctx     context.Context // ends when it must stop at once
	abort   context.CancelCauseFunc
	calm    context.Context // ends when it must stop after its batch
	quiesce context.CancelCauseFunc

	// These are under the manager's lock. Its goroutine may read def without.
	def       Definition
	status    Status
	slot      bool
	receiving bool // from its partner, as no other instance may
}

// The ways to end in which nothing is wrong.
var (
	errStopped = errors.New("the channel was stopped")
	errIdle    = errors.New("the disconnect interval has passed")
	errCalling = errors.New("the sender will call back")
)

var errSuperseded = errors.New("mq: the partner has connected anew")

// newInstance, and every method of an instance up to run, is called with the manager locked.
func (m *Manager) newInstance(ch *channel) *instance {
	in := &instance{m: m, ch: ch, def: ch.Definition, wake: make(chan struct{}, 1)}
	in.status = Status{Channel: ch.Name, Type: ch.Type, State: Inactive, Address: ch.Address, TransmissionQueue: ch.TransmissionQueue}
	in.ctx, in.abort = context.WithCancelCause(m.life)
	in.calm, in.quiesce = context.WithCancelCause(in.ctx)
	ch.instances = append(ch.instances, in)
	m.arm(ch)
	return in
}

func (ch *channel) drop(in *instance) {
	ch.past.add(in.status.Traffic)
	ch.instances = slices.DeleteFunc(ch.instances, func(other *instance) bool { return other == in })
}

// move takes a step of the state machine, and gives back what the new state has no claim to.
func (in *instance) move(i input) {
	m, from := in.m, in.status.State
	to, ok := transitions[from][i]
	if !ok {
		return
	}
	if in.status.State = to; !to.Active() {
		in.status.Substate, in.receiving = "", false
	}
	if m.cfg.Cluster.Observe(in.status); m.cfg.Observe != nil {
		m.cfg.Observe(in.status)
	}
	if from == Starting && to != Binding {
		m.gate.withdraw(in)
	}
	if in.slot && !to.Active() {
		in.slot = false
		m.gate.release()
	}
	if to == Inactive || to == Stopped {
		in.abort(errStopped)
	}
	if to == Inactive {
		m.gate.leave()
		in.ch.drop(in)
		m.arm(in.ch)
	}
}

// initialize starts the instance, and gets it a slot. Only a sender that was started here can wait for one.
func (in *instance) initialize() error {
	m := in.m
	in.def = in.ch.Definition
	if in.local {
		in.status.Address, in.status.TransmissionQueue = in.def.Address, in.def.TransmissionQueue
	}
	in.move(start)
	patient := in.local && in.def.Type != Requester
	if patient {
		in.move(queueUp)
	}
	select {
	case <-in.wake:
	default:
	}
	if m.gate.take() {
		in.slot = true
		in.move(getSlot)
		nudge(in.wake)
		return nil
	}
	err := fmt.Errorf("%w: %s cannot become active, for %d are (ACTCHL)", ErrLimit, in.def.Name, m.gate.active)
	if patient {
		m.gate.wait(in)
		in.announce(NotActivated, event.ActiveLimit, err)
		return nil
	}
	if m.say(event.ActiveLimit, in.def.Name, err); in.local {
		in.announce(Ended, event.ChannelFailed, err)
	}
	in.move(end)
	in.rest()
	return err
}

func (in *instance) admit() {
	in.slot = true
	in.move(getSlot)
	in.announce(Activated, event.ChannelActivated, nil)
	nudge(in.wake)
}

func (in *instance) stop(force bool, cause error) {
	if in.quiesce(cause); force || in.status.State == Binding || in.status.State == Requesting || in.status.State == Paused {
		in.abort(cause)
	}
	if in.status.State == Starting || in.status.State == Retrying {
		in.announce(Ended, event.ChannelEnded, cause)
		in.rest()
	}
	in.move(end)
}

// rest ends the instance's life. The last of a stopped channel's stays current.
func (in *instance) rest() {
	if (in.ch.Stopped || in.ch.halting) && len(in.ch.instances) == 1 {
		in.move(halt)
	} else {
		in.move(retire)
	}
}

// run is the life of an instance that was started here.
func (in *instance) run() {
	defer close(in.done)
	for {
		select {
		case <-in.wake:
		case <-in.ctx.Done():
		}
		if !in.update(func() bool { return in.slot }) {
			return
		}
		pause, again := in.conclude(in.dial())
		if !again {
			return
		}
		sleep(in.calm, pause, in.wake)
		if !in.update(func() bool { return in.calm.Err() == nil && in.initialize() == nil }) {
			return
		}
	}
}

func (in *instance) update(f func() bool) bool {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	return f()
}

func (in *instance) step(i input) {
	in.update(func() bool { in.move(i); return true })
}

func (in *instance) note(f func(*Status)) {
	in.update(func() bool { f(&in.status); return true })
}

func (in *instance) doing(s Substate) { in.note(func(status *Status) { status.Substate = s }) }

// bound marks the start of work. The count of retries stands, for the work may fail every time.
func (in *instance) bound(sequence uint64) {
	in.update(func() bool {
		in.status.Sequence, in.status.Started, in.status.Err = sequence, time.Now(), nil
		in.move(bind)
		in.announce(Started, event.ChannelStarted, nil)
		return true
	})
}

func isNormal(err error) bool {
	end, told := errors.AsType[*wire.End](err)
	return told && end.Normal || errors.Is(err, errStopped) || errors.Is(err, errIdle) || errors.Is(err, errCalling)
}

// retryIntervalMin keeps a channel that fails at once from spinning.
const retryIntervalMin = 10 * time.Millisecond

// conclude decides what follows a connection's end, and returns how long to wait if that is a retry.
func (in *instance) conclude(cause error) (pause time.Duration, again bool) {
	m, d := in.m, &in.def
	var giveUp bool
	in.update(func() bool {
		in.move(end)
		in.status.Err = cause
		again = in.local && d.Type.Sends() && !errors.Is(cause, errIdle) && in.calm.Err() == nil
		switch long := in.status.Retries - max(d.ShortRetry.Count, 0); {
		case d.Type.Sends() && (errors.Is(cause, ErrSequence) || errors.Is(cause, ErrInDoubt)), again && long >= max(d.LongRetry.Count, 0):
			giveUp = true
		case long < 0:
			pause = d.ShortRetry.Interval
		default:
			pause = d.LongRetry.Interval
		}
		switch {
		case errors.Is(cause, ErrSequence):
			in.announce(Ended, event.SequenceError, cause)
		case isNormal(cause):
			in.announce(Ended, event.ChannelEnded, cause)
		default:
			in.announce(Ended, event.ChannelFailed, cause)
		}
		return true
	})
	if giveUp { // if that cannot be stored, it goes on trying
		pause = d.LongRetry.Interval
		_ = m.change(in.calm, d.Name, func(_ *channel, r *record) error { r.Stopped = true; return nil }, nil)
	}
	return max(pause, retryIntervalMin), in.update(func() bool {
		if again = again && in.calm.Err() == nil && !in.ch.Stopped; again {
			in.status.Retries++
			in.move(retry)
		} else {
			in.rest()
		}
		return again
	})
}

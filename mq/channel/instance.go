package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wake"
)

// An instance is one life of a channel, for as long as that is current. One that only receives or serves clients can
// have many at once.
type instance struct {
	m     *Manager
	ch    *channel
	local bool          // it was started from this end
	done  chan struct{} // nil if it has no goroutine
	bell  wake.Bell     // it has a slot, or is to retry now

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

// newInstance, and every method of an instance in this file, is called with the manager locked.
func (m *Manager) newInstance(ch *channel) *instance {
	in := &instance{m: m, ch: ch, def: ch.Definition, bell: wake.NewBell()}
	in.status = Status{Channel: ch.Name, Type: ch.Type, State: Inactive, Address: ch.Address, TransmissionQueue: ch.TransmissionQueue}
	in.ctx, in.abort = context.WithCancelCause(m.life)
	in.calm, in.quiesce = context.WithCancelCause(in.ctx)
	ch.instances = append(ch.instances, in)
	m.arm(ch)
	return in
}

// state returns that of the channel's oldest instance, or Inactive.
func (ch *channel) state() State {
	if len(ch.instances) == 0 {
		return Inactive
	}
	return ch.instances[0].status.State
}

// hasten has a channel that is waiting to retry do so now.
func (ch *channel) hasten() {
	if ch.state() == Retrying {
		ch.instances[0].bell.Ring()
	}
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
	in.status.State = to
	if !to.Active() {
		in.status.Substate, in.receiving = "", false
	}
	m.cfg.Cluster.Observe(in.status)
	if m.cfg.Observe != nil {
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
	in.bell.Clear()
	if m.gate.take() {
		in.occupy()
		return nil
	}
	err := fmt.Errorf("%w: %s cannot become active, for %d are (ACTCHL)", ErrLimit, in.def.Name, m.gate.active)
	if patient {
		m.gate.wait(in)
		in.announce(NotActivated, event.ActiveLimit, err)
		return nil
	}
	m.say(event.ActiveLimit, in.def.Name, err)
	if in.local {
		in.announce(Ended, event.ChannelFailed, err)
	}
	in.move(end)
	in.rest()
	return err
}

// occupy takes up the slot that the gate has given.
func (in *instance) occupy() {
	in.slot = true
	in.move(getSlot)
	in.bell.Ring()
}

func (in *instance) admit() {
	in.occupy()
	in.announce(Activated, event.ChannelActivated, nil)
}

func (in *instance) stop(force bool, cause error) {
	in.quiesce(cause)
	if force || in.status.State == Binding || in.status.State == Requesting || in.status.State == Paused {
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

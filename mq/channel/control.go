package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/reclog/internal/event"
)

// Start starts a channel that dials, or makes one that is retrying try now, and returns without waiting for it to
// connect. It lets one that is only dialled, and was stopped, be dialled again.
func (m *Manager) Start(ctx context.Context, name string) error {
	return m.change(ctx, name, func(ch *channel, r *record) error {
		if _, err := m.find(name); err != nil {
			return err
		} else if slices.ContainsFunc(ch.instances, func(in *instance) bool { return in.status.State == Stopping }) && (r.Stopped || ch.dials()) {
			return fmt.Errorf("%w: %s is still stopping", ErrInUse, name)
		} else if ch.dials() && !m.online {
			return ErrOffline
		}
		r.Stopped = false
		return nil
	}, func(ch *channel, err error) error {
		switch {
		case err != nil:
			return err
		case ch.dials():
			return m.launch(ch)
		}
		ch.unstop()
		return nil
	})
}

// unstop retires the instance that stands for a stopped channel.
func (ch *channel) unstop() {
	if ch.state() == Stopped {
		ch.instances[0].move(retire)
	}
}

// launch starts a channel from this end, unless it is at work. It is called with the manager locked.
func (m *Manager) launch(ch *channel) error {
	var in *instance
	switch {
	case !m.online:
		return ErrOffline
	case len(ch.instances) == 0:
		var err error
		if in, err = m.enter(ch); err != nil {
			return err
		}
	case ch.state() == Stopped: // it keeps its place among the current
		ch.drop(ch.instances[0])
		in = m.newInstance(ch)
		in.status.State = Stopped
	default:
		ch.hasten()
		return nil
	}
	in.local = true
	if err := in.initialize(); err != nil {
		return err
	}
	in.done = make(chan struct{})
	m.running.Go(in.run)
	return nil
}

// enter makes a new instance current. It is called with the manager locked.
func (m *Manager) enter(ch *channel) (*instance, error) {
	if !m.gate.enter() {
		err := fmt.Errorf("%w: %s cannot become current, for %d are (MAXCHL)", ErrLimit, ch.Name, m.gate.current)
		m.say(event.CurrentLimit, ch.Name, err)
		return nil, err
	}
	return m.newInstance(ch), nil
}

// StopOptions say how a channel is stopped. With the zero value it finishes its batch, and stays stopped, across
// restarts, until it is started.
type StopOptions struct {
	Force    bool // do not finish the batch, which may be left in doubt
	Inactive bool // let a trigger or a partner start it again
}

// Stop stops a channel, and waits a few seconds for it to end. After that it goes on stopping.
func (m *Manager) Stop(ctx context.Context, name string, opts StopOptions) error {
	var ending []*instance
	err := m.change(ctx, name, func(ch *channel, r *record) error {
		if _, err := m.find(name); err != nil {
			return err
		}
		r.Stopped = !opts.Inactive
		if r.Stopped && len(ch.instances) == 0 {
			in, err := m.enter(ch)
			if err != nil {
				return err
			}
			in.move(halt)
		}
		ch.halting = r.Stopped
		return nil
	}, func(ch *channel, err error) error {
		ch.halting = false
		if err == nil {
			ending = m.endAll(ch, opts.Force)
		}
		if !ch.Stopped {
			ch.unstop()
		}
		return err
	})
	await(ctx, ending, closeGrace)
	return err
}

// endAll tells each instance of a channel to end, and returns them. It is called with the manager locked.
func (m *Manager) endAll(ch *channel, force bool) []*instance {
	instances := slices.Clone(ch.instances)
	for _, in := range instances {
		in.stop(force, errStopped)
	}
	return instances
}

func await(ctx context.Context, instances []*instance, most time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	for _, in := range instances {
		if in.done != nil {
			select {
			case <-in.done:
			case <-ctx.Done():
			}
		}
	}
}

// Reset makes this the sequence number of the next message, on a channel that is at rest. A sender's receiver takes it
// up when they next connect.
func (m *Manager) Reset(ctx context.Context, name string, next uint64) error {
	if next == 0 {
		return errors.New("mq: sequence numbers start at 1")
	}
	var receives bool
	err := m.change(ctx, name, func(_ *channel, r *record) error {
		receives = !r.Type.Sends()
		if !receives {
			r.Reset = next
		}
		return m.checkSettled(name)
	}, nil)
	if err != nil || !receives {
		return err
	}
	positions, err := m.positions.All(ctx, positionKey(name, false, ""))
	if err == nil && len(positions) == 0 {
		return fmt.Errorf("mq: channel %s has received nothing; reset its sender", name)
	}
	for key, p := range positions {
		p.Sequence = next - 1
		err = cmp.Or(err, m.positions.Put(ctx, key, &p))
	}
	return err
}

// Resolve ends the batch that is in doubt on a sender at rest, when its partner will never say what became of it. To
// commit takes its messages as delivered, and to back out sends them again.
func (m *Manager) Resolve(ctx context.Context, name string, commit bool) error {
	m.mu.Lock()
	err := m.checkAtRest(name)
	b, ok := m.doubtful(name)
	m.mu.Unlock()
	if err != nil {
		return err
	} else if !ok {
		return fmt.Errorf("mq: channel %s has no batch in doubt", name)
	}
	return m.settle(ctx, b, commit)
}

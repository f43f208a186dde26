package channel

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Definition returns a channel's settings, with the defaults filled in.
func (m *Manager) Definition(name string) (Definition, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ch, err := m.find(name)
	if err != nil {
		return Definition{}, err
	}
	return ch.OrDefault(), nil
}

// Definitions returns them all, in the order of their names.
func (m *Manager) Definitions() (all []Definition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.channels)) {
		all = append(all, m.channels[name].OrDefault())
	}
	return all
}

// change has edit alter a channel's record, stores that, and calls done. Those two run with the manager locked, and
// done learns whether the record was stored. A channel that does not exist has a record with no name, and one that is
// left with none is deleted.
func (m *Manager) change(ctx context.Context, name string, edit func(*channel, *record) error, done func(*channel, error) error) error {
	select {
	case m.changing <- struct{}{}:
		defer func() { <-m.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ch := m.channels[name]
	if ch == nil {
		ch = new(channel)
	}
	r := ch.record
	err := edit(ch, &r)
	if err != nil {
		return err
	}
	if row := &r; !reflect.DeepEqual(r, ch.record) {
		if r.Name == "" {
			row = nil
			delete(m.channels, name) // so that nothing starts it meanwhile
		}
		m.mu.Unlock()
		err = m.records.Put(ctx, name, row)
		m.mu.Lock()
	}
	if err == nil {
		ch.record = r
	}
	if ch.Name != "" {
		m.channels[name] = ch
	}
	if done != nil {
		err = done(ch, err)
	}
	m.arm(ch)
	m.cfg.Cluster.Changed()
	return err
}

// Define defines a channel, durably, or gives these settings to the one of that name and type.
func (m *Manager) Define(ctx context.Context, d Definition) error {
	d = d.OrDefault()
	if err := d.Check(); err != nil {
		return err
	}
	err := m.change(ctx, d.Name, func(_ *channel, r *record) error {
		if r.Name != "" && r.Type != d.Type {
			return fmt.Errorf("mq: channel %s is of type %s; delete it to make it another", d.Name, r.Type)
		} else if r.Name == "" || r.Automatic || !d.Automatic {
			r.Definition = d
		}
		return nil
	}, nil)
	if err == nil && d.Type == ClusterSender {
		err = m.provideQueue(ctx, &d)
	}
	return err
}

// Delete deletes a channel that is inactive or stopped, and not in doubt. Its sequence numbers are kept, so that it
// can be defined again.
func (m *Manager) Delete(ctx context.Context, name string) error {
	return m.change(ctx, name, func(_ *channel, r *record) error {
		*r = record{}
		return m.checkSettled(name)
	}, func(ch *channel, err error) error {
		if err == nil {
			ch.unstop()
		}
		return err
	})
}

// checkAtRest is called with the manager locked, as is checkSettled.
func (m *Manager) checkAtRest(name string) error {
	ch, err := m.find(name)
	if err == nil && len(ch.instances) > 0 && ch.state() != Stopped {
		return fmt.Errorf("%w: %s is %s; stop it first", ErrInUse, name, ch.state())
	}
	return err
}

func (m *Manager) checkSettled(name string) error {
	if err := m.checkAtRest(name); err != nil {
		return err
	} else if b, ok := m.doubtful(name); ok {
		return fmt.Errorf("%w on %s, with %s; start the channel, or resolve it", ErrInDoubt, name, b.partner)
	}
	return nil
}

package channel

import (
	"context"
	"maps"
	"slices"
	"time"
)

// A Status describes one instance of a channel.
type Status struct {
	Channel           string
	Type              Type
	State             State
	Substate          Substate
	Address           string // that it dials, or was dialled from
	Partner           string // the queue manager there, once it has said
	TransmissionQueue string

	Started  time.Time // when it last began to run
	Sequence uint64    // of the last message committed
	InDoubt  bool
	Retries  int   // since it last committed a batch, or had nothing to send
	Err      error // why it last ended, unless it has run since

	Traffic
}

// Traffic is what has been committed. The bytes are those of bodies.
type Traffic struct{ Messages, Batches, Bytes uint64 }

func (t *Traffic) add(more Traffic) {
	t.Messages, t.Batches, t.Bytes = t.Messages+more.Messages, t.Batches+more.Batches, t.Bytes+more.Bytes
}

func (s *Status) count(sequence uint64, messages, bytes int) {
	s.Sequence, s.Retries = sequence, 0
	s.add(Traffic{uint64(messages), 1, uint64(bytes)})
}

// Traffic returns each channel's, over all its instances since the manager was opened.
func (m *Manager) Traffic() map[string]Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make(map[string]Traffic, len(m.channels))
	for name, ch := range m.channels {
		total := ch.past
		for _, in := range ch.instances {
			total.add(in.status.Traffic)
		}
		all[name] = total
	}
	return all
}

// Statuses describes the instances that are current, in the order of their channels' names.
func (m *Manager) Statuses() (all []Status) {
	batches := m.inDoubt("")
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.channels)) {
		for _, in := range m.channels[name].instances {
			all = append(all, in.status)
			_, all[len(all)-1].InDoubt = batches[name]
		}
	}
	return all
}

// State returns the state of a channel's oldest instance, or Inactive.
func (m *Manager) State(name string) State {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ch := m.channels[name]; ch != nil {
		return ch.state()
	}
	return Inactive
}

// Usage returns the limits, and how much of each is taken.
func (m *Manager) Usage() (limits, used Limits) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.gate.limits, Limits{m.gate.current, m.gate.active}
}

// A Saved is what one end of a channel has recorded of its work with a partner.
type Saved struct {
	Partner  string
	Sequence uint64 // of the last message committed
	// Batch is the id of the last batch committed or, if InDoubt is set, of the one in doubt. If a sender's is its
	// receiver's, then that batch arrived.
	Batch   uint64
	InDoubt bool
}

// Saved returns that for each partner of a channel, whatever its state.
func (m *Manager) Saved(ctx context.Context, name string) (all []Saved, _ error) {
	d, err := m.Definition(name)
	if err != nil {
		return nil, err
	} else if b, ok := m.doubtful(name); ok {
		return []Saved{{b.partner, b.after, b.id, true}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, closeGrace) // lest one fall into doubt just now, and stay so
	defer cancel()
	prefix := positionKey(name, d.Type.Sends(), "")
	positions, err := m.positions.All(ctx, prefix)
	for _, key := range slices.Sorted(maps.Keys(positions)) {
		all = append(all, Saved{key[len(prefix):], positions[key].Sequence, positions[key].Batch, false})
	}
	return all, err
}

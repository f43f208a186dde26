package channel

import (
	"cmp"
	"context"
	"errors"

	"example.com/reclog/store"
)

// ClusterQueuePrefix and its name make the name of a cluster sender's transmission queue, which is defined with it.
const ClusterQueuePrefix = "SYSTEM.CLUSTER.TRANSMIT."

// A Cluster is told what cluster channels do, and conducts their handshakes. Package cluster has the one there is.
type Cluster interface {
	// Observe is as [Config].Observe, and Changed is told likewise of each change to a definition.
	Observe(Status)
	Changed()

	// A sender's hello has an offer, to which its receiver gives an answer, or an error. The sender then shakes on it.
	Offer(*Definition) []byte
	Answer(d *Definition, offer []byte) ([]byte, error)
	Shake(d *Definition, partner string, offer, answer []byte) error
}

// A Scope names one cluster, or a namelist of them, or none.
type Scope struct {
	Cluster  string `json:"cluster,omitempty"`
	Namelist string `json:"namelist,omitempty"`
}

// Check returns an error if a name is bad, or both are given.
func (s Scope) Check() error {
	if s.Cluster != "" && s.Namelist != "" {
		return errors.New("mq: both a cluster and a namelist are named; want one or the other")
	}
	return CheckName("cluster or namelist", cmp.Or(s.Cluster, s.Namelist, "none"))
}

// provideQueue defines a cluster sender's transmission queue.
func (m *Manager) provideQueue(ctx context.Context, d *Definition) error {
	if _, err := m.cfg.Store.FindQueue(d.TransmissionQueue); !errors.Is(err, store.ErrNoObject) {
		return err
	}
	return m.cfg.Host.DefineTransmissionQueue(ctx, d.TransmissionQueue, store.QueueOptions{})
}

// Trigger starts a channel that dials, if it is inactive.
func (m *Manager) Trigger(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ch, err := m.find(name)
	if err != nil || len(ch.instances) > 0 || !ch.dials() {
		return err
	}
	return m.launch(ch)
}

// Hasten has a channel that is waiting to retry do so now.
func (m *Manager) Hasten(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ch := m.channels[name]; ch != nil {
		ch.hasten()
	}
}

// Interrupt has a channel end after its batch, and returns at once. It does not change whether that is stopped.
func (m *Manager) Interrupt(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ch := m.channels[name]; ch != nil && !ch.Stopped {
		m.endAll(ch, false)
	}
}

package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/mq/internal/wire"
)

// handshakesMax bounds the connections that have yet to say who they are. More wait in the system's backlog.
const handshakesMax = 256

// Serve answers the partners and clients that dial a listener, which it closes when the manager is closed. Without TLS
// it refuses a TCP listener that is not on loopback.
func (m *Manager) Serve(listener net.Listener) error {
	if address, tcp := listener.Addr().(*net.TCPAddr); tcp && m.cfg.TLS == nil {
		if err := wire.CheckLoopback(address.String()); err != nil {
			return err
		}
	}
	if m.cfg.TLS != nil {
		config := m.cfg.TLS.Clone()
		config.ClientAuth, config.ClientCAs, config.MinVersion = tls.RequireAndVerifyClientCert, cmp.Or(config.ClientCAs, config.RootCAs), tls.VersionTLS13
		listener = tls.NewListener(listener, config)
	}
	m.running.Go(func() {
		<-m.life.Done()
		_ = listener.Close()
	})
	m.running.Go(func() {
		for {
			m.handshakes <- struct{}{}
			conn, err := listener.Accept()
			if err == nil {
				m.running.Go(func() { m.answer(conn) })
				continue
			}
			<-m.handshakes
			if errors.Is(err, net.ErrClosed) || m.life.Err() != nil {
				return
			}
			wake.Sleep(m.life, 50*time.Millisecond, nil) // such as no descriptor to spare, which may pass
		}
	})
	return nil
}

func (m *Manager) answer(conn net.Conn) {
	l := &link{Conn: wire.New(m.life, conn)}
	in, cause := m.receiveHello(conn, l)
	if in == nil {
		l.close(cause)
		<-m.handshakes
		m.mu.Lock()
		defer m.mu.Unlock()
		if !isNormal(cause) && m.refusals.Due() {
			m.say(event.ChannelRefused, validName.FindString(l.partner.Channel), fmt.Errorf("from %v: %w", conn.RemoteAddr(), cause))
		}
		return
	}
	<-m.handshakes
	defer close(in.done)
	if cause = l.Send(&l.terms); cause == nil {
		cause = in.converse(l)
	}
	l.close(cause)
	in.conclude(cause)
}

// receiveHello returns the instance that is to serve a caller, or else why there is none.
func (m *Manager) receiveHello(conn net.Conn, l *link) (*instance, error) {
	if err := l.Expect(&l.partner); err != nil {
		return nil, err
	}
	d, err := m.Definition(l.partner.Channel)
	if err != nil {
		return nil, err
	} else if err := checkPeer(conn, &d); err != nil {
		return nil, err
	} else if !slices.Contains(callers[d.Type], Type(l.partner.Type)) {
		return nil, fmt.Errorf("mq: channel %s is of type %s, which one of type %.20q cannot call", d.Name, d.Type, l.partner.Type)
	}
	l.terms = m.hello(&d)
	if d.Type == ClusterReceiver {
		if l.terms.Greeting, err = m.cfg.Cluster.Answer(&d, l.partner.Greeting); err != nil {
			return nil, err
		}
	}
	if err := agree(&l.terms, &l.partner); err != nil {
		return nil, err
	} else if l.partner.Ping {
		return nil, cmp.Or(l.Send(&l.terms), errStopped)
	}
	return m.accept(&d, l, conn.RemoteAddr())
}

// accept makes an instance for a caller that has passed its checks, if the channel's state and the limits allow.
func (m *Manager) accept(d *Definition, l *link, from net.Addr) (*instance, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.Type != Sender && d.Type != ServerConnection {
		// The partner's last connection may be dead without our knowing, and still have its slot.
		if err := m.supersede(l.Context(), d.Name, func(in *instance) bool {
			return d.Type == Server || in.receivesFrom(l.partner.QueueManager)
		}); err != nil {
			return nil, err
		}
	}
	ch, err := m.find(d.Name)
	switch {
	case err != nil:
		return nil, err
	case !m.online || ch.Type != d.Type:
		return nil, errors.New("mq: the queue manager is not ready")
	case ch.Stopped || ch.state() == Stopped:
		return nil, fmt.Errorf("mq: channel %s is stopped", d.Name)
	case d.Type == Sender:
		return nil, cmp.Or(m.launch(ch), errCalling)
	}
	in, err := m.enter(ch)
	if err != nil {
		return nil, err
	}
	in.status.Address = from.String()
	if err := in.initialize(); err != nil {
		return nil, err
	}
	in.done = make(chan struct{})
	return in, nil
}

// supersede ends the instances of a channel that match. It is called with the manager locked, which it gives up while
// it waits.
func (m *Manager) supersede(ctx context.Context, name string, match func(*instance) bool) error {
	for ctx.Err() == nil {
		ch, err := m.find(name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(ch.instances, func(in *instance) bool { return in.status.State != Stopped && match(in) })
		if i < 0 {
			return nil
		}
		old := ch.instances[i]
		old.stop(true, errSuperseded)
		if !old.status.State.Active() {
			continue
		}
		m.mu.Unlock()
		await(ctx, []*instance{old}, wire.HandshakeTime)
		m.mu.Lock()
	}
	return context.Cause(ctx)
}

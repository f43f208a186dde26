package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wire"
)

// handshakesMax bounds the connections that have yet to say who they are. More wait in the system's backlog.
const handshakesMax = 256

func (m *Manager) hello(d *Definition) wire.Hello {
	return wire.Hello{
		Channel: d.Name, Type: string(d.Type), QueueManager: m.cfg.Name,
		BatchSize: d.BatchSize, MessageBytes: d.MessageBytes, Heartbeat: max(d.Heartbeat, 0),
	}
}

// agree makes an end's own hello the terms that it and its partner keep to.
func agree(own, partner *wire.Hello) error {
	if partner.BatchSize < 1 || partner.MessageBytes < 1 {
		return fmt.Errorf("%w: the partner's hello allows no message", wire.ErrProtocol)
	}
	own.BatchSize, own.MessageBytes = min(own.BatchSize, partner.BatchSize), min(own.MessageBytes, partner.MessageBytes)
	if own.Heartbeat = min(max(own.Heartbeat, partner.Heartbeat), heartbeatMax); own.Heartbeat > 0 {
		own.Heartbeat = max(own.Heartbeat, heartbeatMin)
	}
	if own.Type == wire.ServerConnection {
		return nil
	}
	return CheckName("queue manager", partner.QueueManager)
}

// A link is a connection whose ends have exchanged hellos.
type link struct {
	*wire.Conn
	terms, partner wire.Hello
}

func (l *link) close(cause error) {
	if l.Conn != nil {
		l.Close(wire.End{Normal: isNormal(cause), Reason: cause.Error()})
	}
}

// call dials a channel's partner and greets it. Whatever it returns, the link must be closed.
func (m *Manager) call(ctx context.Context, d *Definition, l *link, connected func()) error {
	conn, err := wire.Dialer{TLS: m.cfg.TLS, Dial: m.cfg.Dial}.Connect(ctx, d.Address)
	if err != nil {
		return err
	}
	l.Conn = wire.New(ctx, conn)
	if len(d.Peers) > 0 {
		if err := checkPeer(conn, d); err != nil {
			return err
		}
	}
	if connected(); d.Type == ClusterSender {
		l.terms.Greeting = m.cfg.Cluster.Offer(d)
	}
	if err := l.Send(&l.terms); err != nil {
		return err
	} else if err := l.Expect(&l.partner); err != nil {
		return err
	}
	return agree(&l.terms, &l.partner)
}

// dial is one attempt of an instance that was started here. It returns why that ended.
func (in *instance) dial() (cause error) {
	l := &link{terms: in.m.hello(&in.def)}
	defer func() { l.close(cause) }()
	if in.def.Type == ClusterSender { // a crash may have come between defining the one and the other
		if err := in.m.provideQueue(in.ctx, &in.def); err != nil {
			return err
		}
	}
	in.doing(Connecting)
	if err := in.m.call(in.ctx, &in.def, l, func() {
		if in.def.Type == Requester {
			in.step(request)
		}
	}); err != nil {
		return cmp.Or(context.Cause(in.ctx), err)
	}
	if in.def.Type == ClusterSender {
		if err := in.m.cfg.Cluster.Shake(&in.def, l.partner.QueueManager, l.terms.Greeting, l.partner.Greeting); err != nil {
			return err
		}
	}
	return in.converse(l)
}

// Ping has the partner of a channel that dials check it, as for a start, and returns how long that took.
func (m *Manager) Ping(ctx context.Context, name string) (time.Duration, error) {
	d, err := m.Definition(name)
	switch {
	case err != nil:
		return 0, err
	case !d.dials():
		return 0, fmt.Errorf("mq: channel %s dials nobody; ping from the other end", name)
	case m.cfg.Name == "":
		return 0, ErrOffline
	}
	began, l := time.Now(), &link{terms: m.hello(&d)}
	defer l.close(errStopped)
	l.terms.Ping = true
	err = m.call(ctx, &d, l, func() {})
	return time.Since(began), err
}

// converse does the instance's work on a link, and returns why that ended.
func (in *instance) converse(l *link) (cause error) {
	defer context.AfterFunc(in.ctx, func() { l.Abort(context.Cause(in.ctx)) })()
	l.Agree(&l.terms)
	in.note(func(s *Status) { s.Partner, s.Substate = l.partner.QueueManager, Resyncing })
	switch {
	case in.def.Type == ServerConnection:
		cause = in.serveClient(l)
	case in.def.Type.Sends():
		cause = in.send(l)
	default:
		cause = in.receive(l)
	}
	if errors.Is(cause, context.Canceled) {
		return cmp.Or(context.Cause(l.Context()), cause)
	}
	return cause
}

// interruptibly calls wait, at a point where a channel that is asked to stop can do so at once.
func (in *instance) interruptibly(l *link, wait func() error) error {
	stop := context.AfterFunc(in.calm, func() { l.Abort(context.Cause(in.calm)) })
	if err := wait(); stop() {
		return err
	}
	l.Abort(context.Cause(in.calm)) // the other goroutine may have yet to
	return context.Cause(in.calm)
}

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
			if <-m.handshakes; errors.Is(err, net.ErrClosed) || m.life.Err() != nil {
				return
			}
			sleep(m.life, 50*time.Millisecond, nil) // such as no descriptor to spare, which may pass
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
	if l.terms = m.hello(&d); d.Type == ClusterReceiver {
		if l.terms.Greeting, err = m.cfg.Cluster.Answer(&d, l.partner.Greeting); err != nil {
			return nil, err
		}
	}
	if err := agree(&l.terms, &l.partner); err != nil {
		return nil, err
	} else if l.partner.Ping {
		return nil, cmp.Or(l.Send(&l.terms), errStopped)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if d.Type != Sender && d.Type != ServerConnection {
		// The partner's last connection may be dead without our knowing, and still have its slot.
		if err := m.supersede(l.Context(), d.Name, func(in *instance) bool {
			return d.Type == Server || in.receiving && in.status.Partner == l.partner.QueueManager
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
	case ch.Stopped || len(ch.instances) > 0 && ch.instances[0].status.State == Stopped:
		return nil, fmt.Errorf("mq: channel %s is stopped", d.Name)
	case d.Type == Sender:
		return nil, cmp.Or(m.launch(ch), errCalling)
	}
	in, err := m.enter(ch)
	if err != nil {
		return nil, err
	}
	in.status.Address = conn.RemoteAddr().String()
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
		if old.stop(true, errSuperseded); !old.status.State.Active() {
			continue
		}
		m.mu.Unlock()
		await(ctx, []*instance{old}, wire.HandshakeTime)
		m.mu.Lock()
	}
	return context.Cause(ctx)
}

// checkPeer refuses a partner whose certificate has no name that the channel lists. One that lists any needs TLS.
func checkPeer(conn net.Conn, d *Definition) error {
	var chains [][]*x509.Certificate
	if secured, ok := conn.(*tls.Conn); ok {
		chains = secured.ConnectionState().VerifiedChains
	}
	if len(chains) == 0 && len(d.Peers) == 0 {
		return nil
	} else if len(chains) == 0 {
		return fmt.Errorf("mq: channel %s lists its peers (SSLPEER), and its queue manager has no TLS", d.Name)
	}
	certificate := chains[0][0]
	for _, name := range append([]string{certificate.Subject.CommonName}, certificate.DNSNames...) {
		if slices.ContainsFunc(d.Peers, func(peer string) bool { return strings.EqualFold(peer, name) }) {
			return nil
		}
	}
	return fmt.Errorf("mq: channel %s does not list %.100q among its peers (SSLPEER)", d.Name, certificate.Subject.CommonName)
}

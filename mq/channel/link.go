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

	"example.com/reclog/mq/internal/wire"
)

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
	own.Heartbeat = min(max(own.Heartbeat, partner.Heartbeat), heartbeatMax)
	if own.Heartbeat > 0 {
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

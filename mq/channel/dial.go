package channel

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/reclog/mq/internal/wire"
)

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
	connected()
	if d.Type == ClusterSender {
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
	connected := func() {
		if in.def.Type == Requester {
			in.step(request)
		}
	}
	if err := in.m.call(in.ctx, &in.def, l, connected); err != nil {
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

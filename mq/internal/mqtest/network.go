package mqtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// A Network joins hosts in memory. A write never blocks, and a read waits only on channels and timers, so that it
// works under testing/synctest. The zero value is ready, and its methods may be called concurrently.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener
	links     []*Link
	dials     map[string]int
	hook      func(Write)
}

// A Write is bytes that are about to go over a link.
type Write struct {
	Link *Link
	From string
	Data []byte
}

// SetHook has hook told of each write, on the writer's goroutine and with no lock held; nil removes it.
func (n *Network) SetHook(hook func(Write)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hook = hook
}

// Dials returns how often a host has been dialled, whether or not it answered.
func (n *Network) Dials(host string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dials[host]
}

// Links returns every link that has been made from or to a host, the oldest first.
func (n *Network) Links(host string) []*Link {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.links), func(l *Link) bool { return l.From != host && l.To != host })
}

// Listen answers for a host, at any port.
func (n *Network) Listen(host string) net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	n.listeners[host] = &listener{network: n, host: host, backlog: make(chan net.Conn, 1024)}
	return n.listeners[host]
}

// Dialer returns the function with which a host dials.
func (n *Network) Dialer(from string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		to, _, err := net.SplitHostPort(address)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.dials == nil {
			n.dials = map[string]int{}
		}
		n.dials[to]++
		at := n.listeners[to]
		if at == nil || len(at.backlog) == cap(at.backlog) {
			return nil, fmt.Errorf("dial %s: connection refused", address)
		}
		l := &Link{From: from, To: to, network: n, changed: make(chan struct{}), budget: -1}
		caller, callee := &end{link: l, host: from}, &end{link: l, host: to}
		caller.peer, callee.peer, l.ends = callee, caller, [2]*end{caller, callee}
		n.links = append(n.links, l)
		at.backlog <- callee
		return caller, nil
	}
}

type address string

func (address) Network() string  { return "memory" }
func (a address) String() string { return string(a) }

type listener struct {
	network *Network
	host    string
	backlog chan net.Conn
}

func (l *listener) Addr() net.Addr { return address(l.host) }

func (l *listener) Accept() (net.Conn, error) {
	if conn, ok := <-l.backlog; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.host] == l {
		delete(l.network.listeners, l.host)
		close(l.backlog)
		for conn := range l.backlog {
			_ = conn.Close()
		}
	}
	return nil
}

// A Link is one connection.
type Link struct {
	From, To string // the host that dialled, and the one that answered

	network *Network
	ends    [2]*end

	mu        sync.Mutex
	changed   chan struct{}
	budget    int // bytes until it is cut, if not negative
	blackHole bool
}

var errReset = errors.New("connection reset by peer")

func (l *Link) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	for _, e := range l.ends {
		if !l.blackHole {
			e.arrived, e.finished = e.in.Len(), e.peer.closed
		}
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// CutAfter resets the link once so many more bytes have been written, by either end. Those can still be read.
func (l *Link) CutAfter(bytes int) { l.change(func() { l.budget = bytes }) }

// Cut resets the link now.
func (l *Link) Cut() { l.CutAfter(0) }

// BlackHole holds back all that is written from now on, and any close. Neither end is told.
func (l *Link) BlackHole() { l.change(func() { l.blackHole = true }) }

// Heal delivers what BlackHole has held back.
func (l *Link) Heal() { l.change(func() { l.blackHole = false }) }

// An end is under its link's lock.
type end struct {
	link *Link
	peer *end
	host string

	in                          bytes.Buffer
	arrived                     int  // how much of in can be read
	finished                    bool // the peer's close has arrived
	closed                      bool
	readDeadline, writeDeadline time.Time
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func (e *end) Read(b []byte) (int, error) {
	l := e.link
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		switch {
		case e.closed:
			return 0, net.ErrClosed
		case passed(e.readDeadline):
			return 0, os.ErrDeadlineExceeded
		case e.arrived > 0:
			n, err := e.in.Read(b[:min(len(b), e.arrived)])
			e.arrived -= n
			return n, err
		case l.budget == 0:
			return 0, errReset
		case e.finished:
			return 0, io.EOF
		}
		var timeout <-chan time.Time
		if !e.readDeadline.IsZero() {
			timeout = time.After(time.Until(e.readDeadline))
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
		}
		l.mu.Lock()
	}
}

func (e *end) Write(b []byte) (n int, err error) {
	l := e.link
	l.network.mu.Lock()
	hook := l.network.hook
	l.network.mu.Unlock()
	if hook != nil {
		hook(Write{l, e.host, b})
	}
	l.change(func() {
		switch {
		case e.closed:
			err = net.ErrClosed
		case passed(e.writeDeadline):
			err = os.ErrDeadlineExceeded
		case l.budget < 0:
			n, err = e.peer.in.Write(b)
		case l.budget == 0:
			err = errReset
		default: // as with TCP, a write can succeed and yet be lost
			kept, _ := e.peer.in.Write(b[:min(len(b), l.budget)])
			n, l.budget = len(b), l.budget-kept
		}
	})
	return n, err
}

func (e *end) Close() error {
	e.link.change(func() { e.closed = true })
	return nil
}

func (e *end) LocalAddr() net.Addr  { return address(e.host) }
func (e *end) RemoteAddr() net.Addr { return address(e.peer.host) }

func (e *end) SetDeadline(t time.Time) error {
	e.link.change(func() { e.readDeadline, e.writeDeadline = t, t })
	return nil
}

func (e *end) SetReadDeadline(t time.Time) error {
	e.link.change(func() { e.readDeadline = t })
	return nil
}

func (e *end) SetWriteDeadline(t time.Time) error {
	e.link.change(func() { e.writeDeadline = t })
	return nil
}

package client_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// certify makes a certificate that an authority signs or, with none, an authority.
func certify(t *testing.T, authority *tls.Certificate, name string, dnsNames ...string) *tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: dnsNames, NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func trusting(authority, own *tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{*own}}
}

// showing is trusting for a client that shows its certificate whichever authority is asked for.
func showing(authority, own *tls.Certificate) *tls.Config {
	config := trusting(authority, own)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own, nil }
	return config
}

func secured(t *testing.T, r *mqtest.Rig, authority *tls.Certificate, name string) *mqtest.Node {
	t.Helper()
	return r.Node(name, func(o *qmgr.Options) { o.TLS = trusting(authority, certify(t, authority, name, name)) })
}

func TestUnderTLSOnlyAListedClientIsServed(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		ours, theirs := certify(t, nil, "ours"), certify(t, nil, "theirs")
		n := secured(t, r, ours, "DEPOT")
		n.DefineQueue("Q", store.QueueOptions{})
		n.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection, Peers: []string{"till", "app.example"}},
			channel.Definition{Name: "NOBODY", Type: channel.ServerConnection})
		put := func(name string, config *tls.Config) error {
			c, err := client.Dial(t.Context(), "DEPOT", name, client.Options{TLS: config, Dial: r.Dialer("app")})
			if err != nil {
				return err
			}
			defer c.Close()
			return c.Put(t.Context(), "Q", text("m"))
		}
		till := trusting(ours, certify(t, ours, "TILL"))
		require.NoError(t, put("APPS", till))
		require.NoError(t, put("APPS", trusting(ours, certify(t, ours, "other", "app.example"))))
		require.ErrorContains(t, put("NOBODY", till), "SSLPEER")

		misnamed := till.Clone()
		misnamed.ServerName = "ELSEWHERE"
		for want, config := range map[string]*tls.Config{
			`does not list "stranger"`:       trusting(ours, certify(t, ours, "stranger")),
			"certificate required":           showing(ours, new(tls.Certificate)),
			"unknown certificate authority":  showing(ours, certify(t, theirs, "till")),
			"signed by unknown authority":    trusting(theirs, certify(t, ours, "till")),
			"valid for DEPOT, not ELSEWHERE": misnamed,
			"TLS is not set up alike":        nil,
			"option TLS":                     {InsecureSkipVerify: true},
		} {
			require.ErrorContains(t, put("APPS", config), want)
		}
		assert.Equal(t, 2, n.Depth("Q"))
	})
}

// join defines a channel between two nodes, named for the second as its transmission queue is.
func join(from, to *mqtest.Node) {
	from.Route("Q", to.Name, to)
	to.Define(channel.Definition{Name: to.Name, Type: channel.Receiver})
	from.Define(channel.Definition{Name: to.Name, Type: channel.Sender, Address: to.Name, TransmissionQueue: to.Name})
}

func TestUnderTLSEachEndOfAChannelChecksItsPeers(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		authority := certify(t, nil, "ours")
		a, b := secured(t, r, authority, "A"), secured(t, r, authority, "B")
		join(a, b)
		list := func(n *mqtest.Node, peer string) error {
			d, err := n.Channels().Definition("B")
			require.NoError(t, err)
			d.Peers = []string{peer}
			n.Define(d)
			_, err = a.Channels().Ping(t.Context(), "B")
			return err
		}
		require.ErrorContains(t, list(b, "C"), `does not list "A"`)
		require.NoError(t, list(b, "A"))
		require.ErrorContains(t, list(a, "C"), `does not list "B"`)
		require.NoError(t, list(a, "B"))
		a.Send("Q", "m")
		mqtest.Pass(time.Second)
		assert.Equal(t, []string{"m"}, b.Take("Q"))
	})
}

func TestAListOfPeersNeedsVerifiedCertificates(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection, Peers: []string{"till"}})
		_, err := s.dial("APPS")
		require.ErrorContains(t, err, "has no TLS")

		// A listener of the application's own may ask for no certificate.
		authority := certify(t, nil, "ours")
		config := trusting(authority, certify(t, authority, "till", "SIDE"))
		require.NoError(t, s.Channels().Serve(tls.NewListener(s.rig.Listen("SIDE"), config)))
		_, err = client.Dial(ctx, "SIDE", "APPS", client.Options{TLS: config, Dial: s.rig.Dialer("app")})
		require.ErrorContains(t, err, "has no TLS")
	})
}

// A posing listener is in memory, and only says that it is at a TCP address.
type posing struct {
	net.Listener
	ip net.IP
}

func (p posing) Addr() net.Addr { return &net.TCPAddr{IP: p.ip, Port: 1414} }

func TestAListenerBeyondLoopbackNeedsTLS(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		plain, safe := r.Node("A"), secured(t, r, certify(t, nil, "ours"), "B")
		for _, ip := range []net.IP{nil, net.IPv4zero, net.IPv6unspecified, net.IPv4(192, 0, 2, 1)} {
			l := posing{r.Listen(ip.String()), ip}
			require.ErrorIs(t, plain.Channels().Serve(l), wire.ErrNeedsTLS)
			require.NoError(t, safe.Channels().Serve(l))
		}
		require.NoError(t, plain.Channels().Serve(posing{r.Listen("loopback"), net.IPv6loopback}))
	})
}

func TestAClientCannotUseSystemOrTransmissionQueues(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Route("FAR", "OUT", s.rig.Node("B"))
		s.Send("FAR", "waiting")
		s.DefineQueue("SYSTEM.OWN", store.QueueOptions{})
		s.Send("SYSTEM.OWN", "private")
		for name, queue := range map[string]string{"ALIAS.1": "SYSTEM.OWN", "ALIAS.2": "OUT", "SYSTEM.ALIAS": "Q"} {
			require.NoError(t, s.DefineRemoteQueue(ctx, qmgr.RemoteQueue{Name: name, Queue: queue, QueueManager: "DEPOT"}))
			require.ErrorIs(t, s.c.Put(ctx, name, text("m")), client.ErrRefused, name)
		}
		for _, queue := range []string{"SYSTEM.OWN", "OUT", store.DeadLetterQueue} {
			require.ErrorIs(t, s.c.Put(ctx, queue, text("m")), client.ErrRefused, queue)
			_, err := s.c.DequeueWait(ctx, queue)
			require.ErrorIs(t, err, client.ErrRefused, queue)
		}
		addressed := store.Message{Headers: map[string]string{qmgr.HeaderDestination: "0 B SYSTEM.OWN"}}
		require.ErrorIs(t, s.c.Put(ctx, "FAR", addressed), client.ErrRefused)
		require.NoError(t, s.c.Put(ctx, "FAR", text("m")))
		assert.Equal(t, []string{"waiting", "m"}, s.Take("OUT"))
		assert.Equal(t, []string{"private"}, s.Take("SYSTEM.OWN"))
	})
}

func TestAPartnerCannotDeliverToSystemOrTransmissionQueues(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		a, b := r.Node("A"), r.Node("B")
		join(a, b)
		b.DefineQueue("SYSTEM.OWN", store.QueueOptions{})
		for _, name := range []string{"OUT", "SYSTEM.OUT"} {
			require.NoError(t, b.DefineTransmissionQueue(t.Context(), name, store.QueueOptions{}))
		}
		for _, to := range [][2]string{{"B", "SYSTEM.OWN"}, {"B", "OUT"}, {"SYSTEM.OUT", "Q"}, {"Q", "Q"}, {"B", "Q"}} {
			require.NoError(t, a.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{Name: "R", QueueManager: to[0], Queue: to[1], TransmissionQueue: "B"}))
			a.Send("R", to[1]+" at "+to[0])
		}
		mqtest.Pass(time.Second)
		assert.Equal(t, []string{"SYSTEM.OWN at B", "OUT at B", "Q at SYSTEM.OUT", "Q at Q"}, b.Take(store.DeadLetterQueue))
		assert.Equal(t, []string{"Q at B"}, b.Take("Q"))
	})
}

func TestARouteThatIsACircleEnds(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		a, b := r.Node("A"), r.Node("B")
		lead := func(n *mqtest.Node, name, to string) {
			require.NoError(t, n.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{Name: name, Queue: name, QueueManager: to}))
		}
		lead(a, "SELF", "A")
		require.ErrorContains(t, a.Put(t.Context(), "SELF", text("m")), "circle")

		join(a, b)
		require.NoError(t, b.DefineTransmissionQueue(t.Context(), "A", store.QueueOptions{}))
		a.Define(channel.Definition{Name: "A", Type: channel.Receiver})
		b.Define(channel.Definition{Name: "A", Type: channel.Sender, Address: "A", TransmissionQueue: "A"})
		lead(a, "ROUND", "B")
		lead(b, "ROUND", "A")
		a.Send("ROUND", "m")
		mqtest.Pass(time.Minute)
		dead := append(a.TakeMessages(store.DeadLetterQueue), b.TakeMessages(store.DeadLetterQueue)...)
		require.Len(t, dead, 1)
		assert.Contains(t, dead[0].Headers[store.HeaderDeadReason], "circle")
		assert.Zero(t, a.Depth("B")+b.Depth("A"))
	})
}

func TestUnfinishedConnectionsAreBoundedInNumberAndTime(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		start, silent := time.Now(), make([]net.Conn, 257)
		for i := range silent {
			var err error
			silent[i], err = s.rig.Dialer("silent")(ctx, "DEPOT:1414")
			require.NoError(t, err)
		}
		mqtest.Pass(0)
		require.NoError(t, s.c.Put(ctx, "Q", text("m")))
		for i, conn := range silent {
			said, err := io.ReadAll(conn)
			require.NoError(t, err)
			assert.Contains(t, string(said), "no handshake")
			require.Equal(t, time.Duration(1+i/256)*wire.HandshakeTime, time.Since(start))
		}
		s.connect()
	})
}

func TestAStrangerIsToldWhyAndTakesNoSlot(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		for sent, want := range map[string]string{
			"GET / HTTP/1.1\r\n": "not reclog",
			"reclogMQ\x02":       "versions 2 and 1",
			"reclogMQ\x01\x00\x00\x10\x00\x00\x00\x00\x00": "a frame of 1048576 bytes",
		} {
			conn, err := s.rig.Dialer("stranger")(ctx, "DEPOT:1414")
			require.NoError(t, err)
			_, err = io.WriteString(conn, sent)
			require.NoError(t, err)
			said, err := io.ReadAll(conn)
			require.NoError(t, err)
			assert.Contains(t, string(said), want)
		}
		assert.Len(t, s.Channels().Statuses(), 1)
	})
}

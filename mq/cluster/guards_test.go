package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

func TestClusterChannelsKeepToTheLimitsAndRecover(t *testing.T) {
	for _, limits := range []channel.Limits{{Current: 1}, {Active: 1}} {
		mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
			hub, till := join(r, "HUB", true), r.Node("TILL")
			limit := func(l channel.Limits) {
				require.NoError(t, hub.Alter(t.Context(), func(s *qmgr.Settings) { s.Limits = l }))
				settle()
			}
			limit(limits)
			enrol(t, till, false, "HUB")
			host(t, "ORDERS", hub)
			settle()
			_, used := hub.Channels().Usage()
			require.Equal(t, 1, used.Active)
			require.ErrorIs(t, till.Put(t.Context(), "ORDERS", store.Message{}), cluster.ErrUnresolved)
			limit(channel.Limits{})
			send(till, "ORDERS", "1")
			require.Equal(t, []string{"1"}, hub.Take("ORDERS"))
		})
	}
}

func TestAClusterReceiverAdmitsOnlyItsPeers(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		roots, nodes := x509.NewCertPool(), map[string]*mqtest.Node{}
		for _, name := range []string{"HUB", "TILL", "STRANGER"} {
			public, key, err := ed25519.GenerateKey(nil)
			require.NoError(t, err)
			template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
			der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
			require.NoError(t, err)
			certificate, err := x509.ParseCertificate(der)
			require.NoError(t, err)
			roots.AddCert(certificate)
			nodes[name] = r.Node(name, func(o *qmgr.Options) {
				o.TLS = &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
			})
		}
		admit := func(name, peer string) {
			d := receiver(name, shops)
			d.Peers = []string{peer}
			nodes[name].Define(d)
		}
		enrol(t, nodes["HUB"], true)
		admit("HUB", "TILL")
		admit("TILL", "HUB")
		nodes["TILL"].Define(sender("HUB", shops))
		enrol(t, nodes["STRANGER"], false, "HUB")
		join(r, "PLAIN", false, "HUB")
		settle()
		require.Equal(t, "HUB* CLUSRCVR, TILL CLUSSDRA", view(nodes["HUB"]))
		require.Equal(t, channel.Running, nodes["HUB"].Status("TO.TILL").State)
		require.ErrorContains(t, nodes["STRANGER"].Status("TO.HUB").Err, "SSLPEER")
	})
}

func TestOnlyARepositoryCanSendAnUpdate(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		forged := store.Message{Body: []byte(`{"cluster":"SHOPS","from":"X","cards":[{"member":"X","version":1,"receiver":{"name":"TO.X","address":"X"},"tags":["member X"]}]}`)}
		addressed := func(to string) store.Message {
			return store.Message{Body: forged.Body, Headers: map[string]string{qmgr.HeaderDestination: "0 " + to + " " + cluster.CommandQueue}}
		}

		plain := c.Node("PLAIN")
		require.NoError(t, plain.DefineTransmissionQueue(t.Context(), "OUT", store.QueueOptions{}))
		c.hub1.Define(channel.Definition{Name: "IN", Type: channel.Receiver})
		plain.Define(channel.Definition{Name: "IN", Type: channel.Sender, Address: "HUB1", TransmissionQueue: "OUT"})
		out, err := plain.Store().FindQueue("OUT")
		require.NoError(t, err)
		for _, to := range []string{"HUB1", "HUB2"} {
			require.NoError(t, plain.Store().Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(out, addressed(to)) }))
		}

		c.till.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection})
		require.NoError(t, c.till.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{
			Name: "ALIAS", Queue: cluster.CommandQueue, QueueManager: "HUB1", TransmissionQueue: channel.ClusterQueuePrefix + "TO.HUB1",
		}))
		conn, err := client.Dial(t.Context(), "TILL", "APPS", client.Options{Dial: c.Dialer("APP")})
		require.NoError(t, err)
		defer func() { require.NoError(t, conn.Close()) }()
		app := func(queue string, m store.Message) error { return conn.Put(t.Context(), queue, m) }
		require.ErrorContains(t, app(cluster.CommandQueue, forged), "system queue")
		require.ErrorContains(t, app(channel.ClusterQueuePrefix+"TO.HUB1", forged), "system queue")
		require.ErrorContains(t, app("ORDERS", addressed("HUB1")), qmgr.HeaderDestination)
		require.NoError(t, app("ALIAS", forged))
		settle()
		require.Len(t, c.hub1.Take(store.DeadLetterQueue), 3)
		require.NotContains(t, view(c.hub1)+view(c.hub2), "X ")

		require.NoError(t, c.hub1.Put(t.Context(), cluster.CommandQueue, forged))
		mqtest.Pass(time.Second)
		require.Contains(t, view(c.hub2), "X ", "the update itself is sound")
	})
}

func TestASenderInAMistypedClusterSaysWhyItDoesNotStart(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		var said strings.Builder
		hub := join(r, "HUB", true)
		till := enrol(t, r.Node("TILL", func(o *qmgr.Options) { o.Logger = slog.New(slog.NewTextHandler(&said, nil)) }), false)
		till.Define(sender("HUB", channel.Scope{Cluster: "SHOP"}))
		settle()
		require.Contains(t, till.Clusters().Entries()[0].Reason, "no CLUSRCVR channel in cluster SHOP;")
		host(t, "ORDERS", till) // another round
		settle()
		till.Define(sender("HUB", shops))
		settle()
		require.Equal(t, "HUB* CLUSRCVR, TILL CLUSSDRA", view(hub))
		require.Empty(t, till.Clusters().Entries()[0].Reason)
		till.Stop()
		require.Equal(t, 1, strings.Count(said.String(), "RLOG020W"))
		require.Regexp(t, "RLOG020W.*channel=TO.HUB.*cluster SHOP;", said.String())
	})
}

package qmgr_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "reclog")
	must(err)
	defer func() { _ = os.RemoveAll(dir) }()
	start := func(name string) (qm *qmgr.QueueManager, stop func()) {
		s, err := store.Open(filepath.Join(dir, name), store.Options{})
		must(err)
		qm, err = qmgr.New(ctx, s, qmgr.Options{Name: name, Listen: "127.0.0.1:0"})
		must(err)
		return qm, func() { qm.Close(); must(s.Close()) }
	}

	depot, stopDepot := start("DEPOT")
	defer stopDepot()
	_, err = depot.Store().Queue(ctx, "ORDERS")
	must(err)
	must(depot.Channels().Define(ctx, channel.Definition{Name: "SHOP.DEPOT", Type: channel.Receiver}))
	must(depot.Channels().Define(ctx, channel.Definition{Name: "APPS", Type: channel.ServerConnection}))

	shop, stopShop := start("SHOP")
	defer stopShop()
	must(shop.DefineTransmissionQueue(ctx, "DEPOT", store.QueueOptions{}))
	must(shop.DefineRemoteQueue(ctx, qmgr.RemoteQueue{Name: "ORDERS", Queue: "ORDERS", QueueManager: "DEPOT"}))
	must(shop.Channels().Define(ctx, channel.Definition{
		Name: "SHOP.DEPOT", Type: channel.Sender, Address: depot.Addr().String(), TransmissionQueue: "DEPOT",
	}))
	must(shop.Put(ctx, "ORDERS", store.Message{Body: []byte("3 crates")}))

	c, err := client.Dial(ctx, depot.Addr().String(), "APPS", client.Options{})
	must(err)
	defer c.Close()
	m, err := c.DequeueWait(ctx, "ORDERS")
	must(err)
	must(c.Commit(ctx))
	fmt.Printf("%s\n", m.Body)
	// Output: 3 crates
}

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

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "reclog")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	start := func(name string) (qm *qmgr.QueueManager, stop func()) {
		s, err := store.Open(filepath.Join(dir, name), store.Options{})
		check(err)
		qm, err = qmgr.New(ctx, s, qmgr.Options{Name: name, Listen: "127.0.0.1:0"})
		check(err)
		return qm, func() { qm.Close(); check(s.Close()) }
	}

	depot, stopDepot := start("DEPOT")
	defer stopDepot()
	_, err = depot.Store().Queue(ctx, "ORDERS")
	check(err)
	check(depot.Channels().Define(ctx, channel.Definition{Name: "SHOP.DEPOT", Type: channel.Receiver}))
	check(depot.Channels().Define(ctx, channel.Definition{Name: "APPS", Type: channel.ServerConnection}))

	shop, stopShop := start("SHOP")
	defer stopShop()
	check(shop.DefineTransmissionQueue(ctx, "DEPOT", store.QueueOptions{}))
	check(shop.DefineRemoteQueue(ctx, qmgr.RemoteQueue{Name: "ORDERS", Queue: "ORDERS", QueueManager: "DEPOT"}))
	check(shop.Channels().Define(ctx, channel.Definition{
		Name: "SHOP.DEPOT", Type: channel.Sender, Address: depot.Addr().String(), TransmissionQueue: "DEPOT",
	}))
	check(shop.Put(ctx, "ORDERS", store.Message{Body: []byte("3 crates")}))

	c, err := client.Dial(ctx, depot.Addr().String(), "APPS", client.Options{})
	check(err)
	defer c.Close()
	m, err := c.DequeueWait(ctx, "ORDERS")
	check(err)
	check(c.Commit(ctx))
	fmt.Printf("%s\n", m.Body)
	// Output: 3 crates
}

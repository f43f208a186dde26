package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// serve runs a queue manager in a directory. The shop is the one that is also given the depot's address.
func serve(ctx context.Context, args []string) (err error) {
	dir, depot := args[0], args[1]
	s, err := store.Open(dir, store.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	name, define := "DEPOT", defineDepot
	if depot != "" {
		name, define = "SHOP", func(ctx context.Context, qm *qmgr.QueueManager) error { return defineShop(ctx, qm, depot) }
	}
	qm, err := qmgr.New(ctx, s, qmgr.Options{Name: name, Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer qm.Close()
	if err := cmp.Or(define(ctx, qm), qm.Channels().Define(ctx, channel.Definition{Name: "APPS", Type: channel.ServerConnection})); err != nil {
		return err
	}
	return demo.ServeUntilStopped(qm.Addr())
}

func defineShop(ctx context.Context, qm *qmgr.QueueManager, depot string) error {
	return cmp.Or(
		qm.DefineTransmissionQueue(ctx, "DEPOT", store.QueueOptions{}),
		qm.DefineRemoteQueue(ctx, qmgr.RemoteQueue{Name: "ORDERS", Queue: "ORDERS", QueueManager: "DEPOT"}),
		qm.Channels().Define(ctx, channel.Definition{Name: "SHOP.DEPOT", Type: channel.Sender, Address: depot, TransmissionQueue: "DEPOT"}),
	)
}

// defineDepot keeps the queue short, so that the channel cannot get far ahead of the consumer, and finish before the kill.
func defineDepot(ctx context.Context, qm *qmgr.QueueManager) error {
	_, err := qm.Store().DefineQueue(ctx, "ORDERS", store.QueueOptions{MaxDepth: orders / 10})
	return cmp.Or(err, qm.Channels().Define(ctx, channel.Definition{
		Name: "SHOP.DEPOT", Type: channel.Receiver, MessageRetry: channel.Retry{Count: 1_000_000, Interval: 5 * time.Millisecond},
	}))
}

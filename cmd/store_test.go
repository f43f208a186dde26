package cmd_test

import (
	"context"
	"errors"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// shop DIR makes a store with a table, a queue SMALL that holds two messages, a transaction that was rolled back,
// and one in doubt.
func shop(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	s, err := store.Open(ts.MkAbs(args[0]), store.Options{Log: logmgr.Options{DataSetSize: 1 << 20}})
	ts.Check(err)
	stock, err := s.Table(ctx, "stock")
	ts.Check(err)
	_, err = s.DefineQueue(ctx, "SMALL", store.QueueOptions{MaxDepth: 2})
	ts.Check(err)
	ts.Check(s.Update(ctx, func(tx *store.Tx) error { return tx.Set(stock, []byte("pears"), []byte("12")) }))

	tx, err := s.Begin(ctx)
	ts.Check(err)
	ts.Check(tx.Set(stock, []byte("pears"), []byte{0xff}))
	ts.Check(tx.Rollback())

	tx, err = s.Begin(ctx)
	ts.Check(err)
	ts.Check(tx.Delete(stock, []byte("pears")))
	ts.Check(tx.Prepare("order-1"))
	ts.Check(s.Close())
}

// running DIR keeps a store open, with its socket, until the script ends.
func running(ts *testscript.TestScript, _ bool, args []string) {
	s, err := store.Open(ts.MkAbs(args[0]), store.Options{})
	ts.Check(err)
	socket, err := admin.New(s).Listen()
	ts.Check(err)
	ts.Defer(func() { ts.Check(errors.Join(socket.Close(), s.Close())) })
}

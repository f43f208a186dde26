package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
)

// A transaction changes a table and a queue together.
func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "shop"))
	defer func() { check(os.RemoveAll(dir)) }()

	s := must(store.Open(dir, store.Options{})) // creates, or restarts
	defer s.Close()
	orders := must(s.Table(ctx, "orders"))
	shipping := must(s.Queue(ctx, "SHIPPING"))

	err := s.Update(ctx, func(tx *store.Tx) error { // both or neither, and durable when it returns
		if err := tx.Set(orders, []byte("1042"), []byte("paid")); err != nil {
			return err
		}
		return tx.Enqueue(shipping, store.Message{Body: []byte("ship 1042")})
	})
	fmt.Println(err, shipping.Depth())
	// Output: <nil> 1
}

// A job is leased out, worked on outside any transaction, and acknowledged together with its result.
func ExampleStore_Receive() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "jobs"))
	defer func() { check(os.RemoveAll(dir)) }()
	s := must(store.Open(dir, store.Options{}))
	defer s.Close()

	jobs := must(s.DefineQueue(ctx, "JOBS", store.QueueOptions{MaxAttempts: 5}))
	results := must(s.Table(ctx, "results"))
	check(s.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(jobs, store.Message{Body: []byte("resize cat.png")}) }))

	work := func(job store.Message) error {
		if job.Attempts == 1 {
			return errors.New("busy")
		}
		return nil
	}
	for jobs.Depth() > 0 {
		job := must(s.Receive(ctx, jobs, time.Minute))
		if err := work(job); err != nil {
			fmt.Printf("%s: attempt %d: %v\n", job.Body, job.Attempts, err)
			check(s.Postpone(ctx, &job, 10*time.Millisecond))
			continue
		}
		check(s.Update(ctx, func(tx *store.Tx) error {
			if err := tx.Ack(job); err != nil {
				return err
			}
			return tx.Set(results, job.Body, []byte("done"))
		}))
		fmt.Printf("%s: attempt %d: done\n", job.Body, job.Attempts)
	}
	// Output:
	// resize cat.png: attempt 1: busy
	// resize cat.png: attempt 2: done
}

// A feed yields what has been committed since it was last done.
func ExampleStore_Feed() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "feed"))
	defer func() { check(os.RemoveAll(dir)) }()
	s := must(store.Open(dir, store.Options{}))
	defer s.Close()

	stock := must(s.Table(ctx, "stock"))
	feed := must(s.Feed(ctx, "search index"))
	check(s.Update(ctx, func(tx *store.Tx) error { return tx.Set(stock, []byte("pears"), []byte("12")) }))
	check(s.Update(ctx, func(tx *store.Tx) error { return tx.Delete(stock, []byte("pears")) }))

	for commit, err := range feed.Commits(ctx) { // Follow would wait for more
		check(err)
		for change, err := range commit.Changes(ctx) {
			check(err)
			fmt.Printf("%s %s %s %q\n", change.Action, change.Table, change.Key, change.Value)
		}
		check(feed.Done(ctx, commit))
	}
	// Output:
	// set stock pears "12"
	// delete stock pears ""
}

// Two stores share a queue, which outlives the loss of its structure.
func ExampleOpenGroup() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "group"))
	defer func() { check(os.RemoveAll(dir)) }()

	g := must(store.OpenGroup(
		store.Member{Name: "shop", Dir: filepath.Join(dir, "shop")},
		store.Member{Name: "depot", Dir: filepath.Join(dir, "depot")},
	))
	defer g.Close()
	shop, depot := g.Member("shop"), g.Member("depot")
	app := must(shop.Structure(ctx, "APP"))
	work := must(app.Queue(ctx, "WORK"))
	check(shop.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(work, store.Message{Body: []byte("1042")}) }))

	app.Fail()
	check(app.Recover(ctx))

	shipped := must(depot.Table(ctx, "shipped"))
	check(depot.Update(ctx, func(tx *store.Tx) error { // the shared queue and its own table: both or neither
		m, err := tx.Dequeue(work)
		if err != nil {
			return err
		}
		fmt.Printf("shipping %s\n", m.Body)
		return tx.Set(shipped, m.Body, []byte("today"))
	}))
	// Output: shipping 1042
}

// A test gets a store in memory from package storetest, and can cut its power.
func Example_storetest() {
	testOrderSurvives := func(t *testing.T) {
		ctx := t.Context()
		m := storetest.New(t, store.Options{})
		orders := must(m.Queue(ctx, "ORDERS"))
		check(m.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(orders, store.Message{Body: []byte("1042")}) }))

		m.PowerCut()

		if depth := must(m.FindQueue("ORDERS")).Depth(); depth != 1 {
			t.Errorf("got %d orders, want 1", depth)
		}
	}
	_ = testOrderSurvives // in your package, this is func TestOrderSurvives
}

// check, like must, keeps the examples short. A program would handle the error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

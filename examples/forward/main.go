// Forward runs two queue managers, each in a process of its own. The shop sends orders to the depot over a channel,
// is killed in mid-transfer, and starts again. Every order arrives once, and in order.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"example.com/reclog/mq/client"
	"example.com/reclog/store"
)

const orders = 3000

func main() {
	var err error
	if dir := os.Getenv(dirVariable); dir != "" {
		err = serve(context.Background(), dir, os.Getenv(depotVariable))
	} else {
		err = run(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "forward")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	depot, err := start(ctx, filepath.Join(dir, "depot"), "")
	if err != nil {
		return err
	}
	defer depot.stop()
	shop, err := start(ctx, filepath.Join(dir, "shop"), depot.address)
	if err != nil {
		return err
	}
	defer shop.stop()
	consumer, err := client.Dial(ctx, depot.address, "APPS", client.Options{})
	if err != nil {
		return err
	}
	defer consumer.Close()

	if err := place(ctx, shop.address); err != nil {
		return err
	} else if err := expect(ctx, consumer, 0, orders/3); err != nil {
		return err
	} else if err := shop.kill(); err != nil {
		return err
	}
	fmt.Fprintf(out, "the shop took %d orders, and was killed when the depot had dealt with %d\n", orders, orders/3)

	again, err := start(ctx, filepath.Join(dir, "shop"), depot.address)
	if err != nil {
		return err
	}
	defer again.stop()
	fmt.Fprintln(out, "the shop has restarted, and its channel goes on by itself")
	if err := expect(ctx, consumer, orders/3, orders); err != nil {
		return err
	}
	again.stop()
	if m, err := consumer.Dequeue(ctx, "ORDERS"); !errors.Is(err, store.ErrEmpty) {
		return errors.Join(err, fmt.Errorf("got %q after the last order", m.Body))
	}
	fmt.Fprintf(out, "all %d orders arrived once, and in order\n", orders)
	return nil
}

func order(n int) string { return fmt.Sprint("order ", n) }

// place commits the orders on the shop's remote queue.
func place(ctx context.Context, shop string) error {
	c, err := client.Dial(ctx, shop, "APPS", client.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	for n := range orders {
		if err := c.Enqueue(ctx, "ORDERS", store.Message{Body: []byte(order(n))}); err != nil {
			return err
		}
	}
	return c.Commit(ctx)
}

// expect takes the orders in a range from the depot's queue, and fails at one that is out of turn.
func expect(ctx context.Context, c *client.Client, from, to int) error {
	for n := from; n < to; n++ {
		m, err := c.DequeueWait(ctx, "ORDERS")
		if err == nil && string(m.Body) != order(n) {
			err = fmt.Errorf("got %q", m.Body)
		} else if err == nil && (n%50 == 49 || n == to-1) {
			err = c.Commit(ctx)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", order(n), err)
		}
	}
	return nil
}

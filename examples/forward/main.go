// Forward runs two queue managers, each in a process of its own. The shop sends orders to the depot over a channel,
// is killed in mid-transfer, and starts again. Every order arrives once, and in order.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/mq/client"
	"example.com/reclog/store"
)

const orders = 3000

func main() { demo.Main(run, serve) }

func run(ctx context.Context, out io.Writer, dir string) error {
	depot, err := demo.StartServer(ctx, filepath.Join(dir, "depot"), "")
	if err != nil {
		return err
	}
	defer depot.Stop()
	shop, err := demo.StartServer(ctx, filepath.Join(dir, "shop"), depot.Address)
	if err != nil {
		return err
	}
	defer shop.Stop()
	consumer, err := client.Dial(ctx, depot.Address, "APPS", client.Options{})
	if err != nil {
		return err
	}
	defer consumer.Close()

	if err := place(ctx, shop.Address); err != nil {
		return err
	} else if err := expect(ctx, consumer, 0, orders/3); err != nil {
		return err
	}
	shop.Kill()
	fmt.Fprintf(out, "the shop took %d orders, and was killed when the depot had dealt with %d\n", orders, orders/3)

	again, err := demo.StartServer(ctx, filepath.Join(dir, "shop"), depot.Address)
	if err != nil {
		return err
	}
	defer again.Stop()
	fmt.Fprintln(out, "the shop has restarted, and its channel goes on by itself")
	if err := expect(ctx, consumer, orders/3, orders); err != nil {
		return err
	}
	again.Stop()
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

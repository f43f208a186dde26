// Replicated runs a queue on three processes with hashicorp/raft, each on a reclog log. The leader is killed while orders
// arrive, and then the others too. Started again from their logs, they have every order that was acknowledged.
package main

import (
	"context"
	"fmt"
	"io"

	"example.com/reclog/examples/internal/demo"
)

const orders = 1000

func main() { demo.Main(run, serve) }

func run(ctx context.Context, out io.Writer, dir string) error {
	c := &cluster{dir: dir}
	defer c.kill()
	if err := c.start(ctx); err != nil {
		return err
	}
	for order := 1; order <= orders; order++ {
		if _, err := c.do(ctx, command{Put: order}); err != nil {
			return err
		}
		if order == orders/2 {
			fmt.Fprintf(out, "%d orders are acknowledged; killing the leader, node %d\n", order, c.leader)
			go c.nodes[c.leader].Kill() // while the next are on their way
		}
	}
	fmt.Fprintf(out, "node %d took the rest; killing every node, and starting them from their logs\n", c.leader)
	c.kill()
	if err := c.start(ctx); err != nil {
		return err
	}
	for done := 0; done <= orders; done++ {
		want := (done + 1) % (orders + 1) // and at last none
		if got, err := c.do(ctx, command{Done: done}); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("after order %d the queue has %d, and not %d", done, got, want)
		}
	}
	fmt.Fprintf(out, "all %d orders came off the queue once, and in order\n", orders)
	return nil
}

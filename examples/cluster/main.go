// Cluster runs two full repositories and two partial ones, each in a process of its own. The till's orders are spread
// over the three that have the queue, and then, when one is killed, over the other two. It ends with a check of the wiring.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/mq/cluster/check"
)

const orders = 600

func main() { demo.Main(run, serve) }

func run(ctx context.Context, out io.Writer, dir string) error {
	var all [4]*member
	for i, name := range []string{"HUB1", "HUB2", "TILL", "DEPOT"} {
		m, err := start(ctx, filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer m.stop()
		all[i] = m
	}
	hub1, hub2, till, depot := all[0], all[1], all[2], all[3]

	const full, host = "ALTER QMGR REPOS(SHOPS)", "DEFINE QLOCAL(ORDERS) CLUSTER(SHOPS)"
	if err := errors.Join(
		join(ctx, hub1, hub2, full, host), join(ctx, hub2, hub1, full, host), join(ctx, till, hub1), join(ctx, depot, hub2, host),
	); err != nil {
		return err
	} else if err := await(ctx, hub1, "DISPLAY QCLUSTER(ORDERS*)", 3); err != nil {
		return err
	} else if err := spread(ctx, out, till, hub1, hub2, depot); err != nil {
		return err
	}

	depot.Kill()
	fmt.Fprintln(out, "DEPOT was killed")
	// A batch sent before the till notices would be in doubt, and would wait for the depot to come back.
	if err := await(ctx, till, "DISPLAY CHSTATUS(TO.DEPOT) WHERE(STATUS EQ RUNNING)", 0); err != nil {
		return err
	} else if err := spread(ctx, out, till, hub1, hub2); err != nil {
		return err
	}
	return checkWiring(ctx, out, hub1, hub2, till)
}

// join gives a member the two channels that it needs: its receiver, and a sender to a full repository.
func join(ctx context.Context, m, repository *member, commands ...string) error {
	const define = "DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CONNAME('%s') CLUSTER(SHOPS)"
	_, err := m.mqsc(ctx, append(commands,
		fmt.Sprintf(define, m.name, "CLUSRCVR", m.Address), fmt.Sprintf(define, repository.name, "CLUSSDR", repository.Address))...)
	return err
}

// await waits until a command displays so many objects.
func await(ctx context.Context, m *member, display string, count int) error {
	for ; ; time.Sleep(5 * time.Millisecond) {
		if objects, err := m.mqsc(ctx, display); err != nil || len(objects) == count {
			return err
		}
	}
}

// spread puts the orders at the till, and takes them from the hosts until each has arrived, once.
func spread(ctx context.Context, out io.Writer, till *member, hosts ...*member) error {
	q, err := till.OpenQueue(ctx, "ORDERS", true)
	due := map[string]bool{}
	for n := 0; n < orders && err == nil; n++ {
		order := fmt.Sprint("order ", n)
		due[order] = true
		_, err = q.Put(ctx, [][]byte{[]byte(order)})
	}
	shares := map[string]int{}
	for turn := 0; len(due) > 0 && err == nil; turn++ {
		host, before := hosts[turn%len(hosts)], len(due)
		err = take(ctx, host, due)
		shares[host.name] += before - len(due)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "all %d orders arrived once:", orders)
	for _, host := range hosts {
		fmt.Fprintf(out, " %d at %s", shares[host.name], host.name)
	}
	fmt.Fprintln(out)
	return nil
}

// take strikes off the orders that have reached a host.
func take(ctx context.Context, host *member, due map[string]bool) error {
	q, err := host.OpenQueue(ctx, "ORDERS", false)
	if err != nil {
		return err
	}
	bodies, err := q.Take(ctx)
	if len(bodies) == 0 {
		return err
	}
	for _, body := range bodies {
		if !due[string(body)] {
			return fmt.Errorf("%s arrived twice", body)
		}
		delete(due, string(body))
	}
	return q.Confirm()
}

func checkWiring(ctx context.Context, out io.Writer, members ...*member) error {
	var in check.Input
	for _, m := range members {
		entries, err := m.mqsc(ctx, check.Display)
		if err != nil {
			return err
		}
		in.Add(m.name, m.name, entries)
	}
	report := in.Check()
	if err := report.WriteText(out); err != nil || report.Verdict == check.Sound {
		return err
	}
	return fmt.Errorf("the verdict is %q", report.Verdict)
}

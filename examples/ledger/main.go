// Ledger shows that a store keeps its books through a crash. Tellers in a child process move money between
// accounts, with a receipt on a queue for each transfer, and are killed in mid-flight. Then the store is restarted
// and audited. The transaction is in bank.go.
//
//	go run ./examples/ledger
//
// To crash it in a way of your own, such as by cutting the power, run the two halves apart:
//
//	ledger work DIR > acks    # prints the id of each transfer once it is durable, until it is stopped
//	ledger audit DIR < acks
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"example.com/reclog/examples/internal/demo"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "ledger:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) == 0:
		return demo.Tell(ctx, os.Stdout, demonstrate)
	case len(args) == 2 && args[0] == "work":
		return work(ctx, args[1])
	case len(args) == 2 && args[0] == "audit":
		stop() // it has nothing to clean up, and may be waiting for a terminal
		acks, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return audit(context.Background(), os.Stdout, args[1], strings.Fields(string(acks)))
	}
	return errors.New(`want no arguments, "work DIR" or "audit DIR"`)
}

func demonstrate(ctx context.Context, out io.Writer, dir string) error {
	fmt.Fprintf(out, "transfer  %d tellers move money between %s accounts of %s each, with receipts on a queue\n",
		tellers, comma(accounts), comma(openingBalance))
	acknowledged, err := workAndKill(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "kill      their process is killed after %v, with %s transfers acknowledged\n", workingTime, comma(len(acknowledged)))
	if err := audit(ctx, out, dir, acknowledged); err != nil {
		return err
	}
	return printLastUnits(ctx, out, dir)
}

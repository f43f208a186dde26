package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
	"example.com/reclog/store"
)

func putCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "put DIR QUEUE",
		Short: "Put each line of standard input on a queue",
		Long: `Make a message of each line of standard input, and put it on QUEUE, durably.
The store and the queue are created if need be, also in a log that init made.
The store may be stopped, or open in a program that has turned its socket on.
If QUEUE is a remote queue, the messages wait on its transmission queue.
A member of a cluster creates no queue: it looks for QUEUE in the cluster.

A line ends with LF or CRLF, which is not stored, and holds up to 100 MiB.
The lines that have arrived are committed together, without waiting for more.
If it stops early, the error names the first line that was not put.`,
		Example: `  echo 'order 1042' | reclog put shop ORDERS
  reclog put shop ORDERS < orders.txt`,
		Args:              cli.Args("DIR", "QUEUE"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := store.CheckQueueName(args[1]); err != nil { // before a store is created for it
				return err
			}
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			return withQueue(ctx, cmd, args[0], args[1], true, func(q admin.Queue) error {
				return lines.Put(ctx, q, cmd.InOrStdin())
			})
		},
	}
}

package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
)

func getCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get DIR QUEUE",
		Short: "Take all the messages from a queue, and print them",
		Long: `Take all the messages that are ready on QUEUE, and print them, a line each.
The store may be stopped, or open in a program that has turned its socket on.

A message is removed only after it has been written out and, in a file, synced.
So a failure may repeat some. What a pipe has accepted counts as written, even
if its reader, such as head, throws that away.

In a pipe or a file the bytes are exact. On a terminal, those that are not
printable appear as escapes such as \x1b.`,
		Example: `  reclog get shop ORDERS
  reclog get shop ORDERS >> orders.txt`,
		Args:              cli.Args("DIR", "QUEUE"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			return withQueue(ctx, cmd, args[0], args[1], false, func(q admin.Queue) error {
				return lines.Get(ctx, q, os.Stdout, term.IsTerminal(int(os.Stdout.Fd())))
			})
		},
	}
}

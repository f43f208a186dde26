package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func getCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get DIR QUEUE",
		Short: "Take all the messages from a queue, and print them",
		Long: `Take all the messages that are ready on QUEUE, and print them, a line each.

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
			if err := checkStore(args[0]); err != nil {
				return err
			}
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			return withStore(cmd, args[0], logmgr.Options{MustExist: true, FailWhenFull: true}, func(s *store.Store) error {
				q, err := s.FindQueue(args[1])
				if errors.Is(err, store.ErrNoObject) {
					return fmt.Errorf("%w; %s", err, nameQueues(s.Queues()))
				} else if err != nil {
					return err
				}
				return lines.Get(ctx, lines.Local(s, q), os.Stdout, term.IsTerminal(int(os.Stdout.Fd())))
			})
		},
	}
}

func nameQueues(queues []store.ObjectInfo) string {
	const namedMax = 10
	if len(queues) == 0 {
		return "the store has none"
	}
	var names []string
	for _, q := range queues[:min(len(queues), namedMax)] {
		names = append(names, strconv.Quote(q.Name))
	}
	if len(queues) > namedMax {
		names = append(names, fmt.Sprintf("and %d more", len(queues)-namedMax))
	}
	return "the store has " + strings.Join(names, ", ")
}

package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

func appendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "append DIR",
		Short: "Make a record of each line of standard input",
		Long: `Make a record of each line of standard input, and print its RBA once it is
durable. If DIR is new or empty, create a log there with the default settings.

A line ends with LF or CRLF, which is not stored, and holds up to 128 MiB.
A full ring waits for offload, if that is working. If it is not, or on an
interrupt, the RBAs of all the lines that were taken are printed, and the error
names the first line that was not.`,
		Example: `  echo hello | reclog append mylog
  reclog append mylog < events.txt > rbas.txt`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseRaft(cmd.Context(), args[0]); err != nil {
				return err
			}
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			return withLog(cmd, args[0], logmgr.Options{FailWhenFull: true}, func(log *logmgr.Log) error {
				err := lines.Append(ctx, log, cmd.InOrStdin(), cmd.OutOrStdout())
				if errors.Is(err, logmgr.ErrFull) {
					return fmt.Errorf("%w\n%s", err, cureForFull(args[0], log.Map(), err))
				}
				return err
			})
		},
	}
}

func cureForFull(dir string, m logmgr.Map, full error) string {
	if m.Archiving && !vfs.IsFull(full) {
		return fmt.Sprintf("To make room, let the log reach its archives again; then: reclog offload %s", dir)
	}
	for _, hold := range m.Holds {
		if hold.RBA <= m.Released {
			return fmt.Sprintf("To make room, the program that set the hold %q must move or drop it", hold.Name)
		}
	}
	return fmt.Sprintf("To make room, let go of the records before an RBA: reclog release %s RBA", dir)
}

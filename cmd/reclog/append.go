package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
	"example.com/reclog/logmgr"
)

func appendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "append DIR",
		Short: "Make a record of each line of standard input",
		Long: `Make a record of each line of standard input, and print its RBA once it is
durable. If DIR is new or empty, create a log there with the default settings.

A line ends with LF or CRLF, which is not stored, and holds up to 128 MiB.
If the log fills, or on an interrupt, the RBAs of all the lines that were taken
are printed, and the error names the first line that was not.`,
		Example: `  echo hello | reclog append mylog
  reclog append mylog < events.txt > rbas.txt`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			err := withLog(cmd, args[0], logmgr.Options{FailWhenFull: true}, func(log *logmgr.Log) error {
				return lines.Append(ctx, log, cmd.InOrStdin(), cmd.OutOrStdout())
			})
			if errors.Is(err, logmgr.ErrFull) {
				return fmt.Errorf("%w\nTo make room, let go of the records before an RBA: reclog release %s RBA", err, args[0])
			}
			return err
		},
	}
}

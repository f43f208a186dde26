package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
)

func offloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "offload DIR",
		Short: "Archive everything in a stopped log now",
		Long: `End the current data set, and return once all of the log is in its archives.
The log must not be in use.

Other commands do not wait for offload when they end: what is left is taken up
the next time that the log is opened.`,
		Example:           `  reclog offload mylog`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			return withLog(cmd, args[0], logmgr.Options{MustExist: true}, func(log *logmgr.Log) error {
				return cli.Cause(ctx, log.Offload(ctx))
			})
		},
	}
}

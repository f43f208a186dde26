package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
)

func rbaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rba",
		Short: "Give a log that is running out of RBAs more of them",
		// Cobra answers a mistyped subcommand with help and success, unless the command can run.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(widenCommand(), resetCommand())
	return cmd
}

func widenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "widen DIR",
		Short: "Convert a stopped log from 6-byte to 8-byte RBAs",
		Long: `Convert a log from 6-byte to 8-byte RBAs. Every record keeps its RBA. The log
must not be in use. If this is interrupted, run it again.`,
		Example:           `  reclog rba widen mylog`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			return afterRestart(cmd, args[0], func() error {
				return logmgr.WidenRBA(cmd.Context(), args[0], complete(cmd, logmgr.Options{}))
			})
		},
	}
}

func resetCommand() *cobra.Command {
	var opts logmgr.Options
	cmd := &cobra.Command{
		Use:   "reset DIR",
		Short: "Start a stopped log's RBAs again from the beginning",
		Long: `Empty a log, give it a new identity, and start its RBAs again. The log must not
be in use, and must have no holds and no unreleased records. Its settings stay,
and so do a store's queues and tables. Its old archives are left where they are,
and are never expired.`,
		Example:           `  reclog rba reset mylog`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			return afterRestart(cmd, args[0], func() error {
				return logmgr.ResetRBA(cmd.Context(), args[0], complete(cmd, opts))
			})
		},
	}
	cmd.Flags().Var(cli.RBA(&opts.StartRBA), "start-rba", "start at this address, in hexadecimal")
	return cmd
}

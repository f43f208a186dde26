package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/report"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status DIR",
		Short: "Show how a log or a store is, on one screen",
		Long: `Show how full the log is, what holds it back, and its units and queues.

A running log is asked through its socket. A stopped one is opened, which
restarts it after a crash; "logprint DIR --map" changes nothing.`,
		Example: `  reclog status shop
  reclog status shop --json`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withAdmin(cmd, args[0], func(t admin.Target) error {
				status, err := t.Status(cmd.Context())
				if err != nil {
					return err
				}
				if asJSON {
					line, err := report.AppendJSON(nil, status)
					if err == nil {
						_, err = cmd.OutOrStdout().Write(line)
					}
					return err
				}
				return status.WriteText(cmd.OutOrStdout())
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

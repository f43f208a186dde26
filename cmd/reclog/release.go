package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

func releaseCommand() *cobra.Command {
	var before rba.RBA
	return &cobra.Command{
		Use:   "release DIR RBA",
		Short: "Let go of the records before an RBA",
		Long: `Let go of the records before RBA, so that their archives may expire or, with no
archiving, the ring may reuse their space. The record at RBA stays. This cannot
be undone.

To release every record, give the end that "logprint DIR --map" shows.`,
		Example: `  reclog release mylog 000000000001A028`,
		Args: cobra.MatchAll(cli.Args("DIR", "RBA"), func(_ *cobra.Command, args []string) error {
			return before.UnmarshalText([]byte(args[1]))
		}),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseRaft(cmd.Context(), args[0]); err != nil {
				return err
			}
			return withLog(cmd, args[0], logmgr.Options{MustExist: true}, func(log *logmgr.Log) error {
				return log.Release(cmd.Context(), before)
			})
		},
	}
}

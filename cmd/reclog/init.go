package main

import (
	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
)

func initCommand() *cobra.Command {
	opts := logmgr.Options{MustCreate: true}
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Create a log",
		Long: `Create a log in DIR, which must be new or empty.

The space for the whole ring is reserved at once. The settings are stored in
the log, so that every other command needs only DIR.`,
		Example: `  reclog init mylog
  reclog init /disk1/log --mirror /disk2/log --data-sets 12 --size 256MiB`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withLog(cmd, args[0], opts, func(*logmgr.Log) error { return nil })
		},
	}
	const dataSets, sizes, widths = "2 to 310", "a multiple of 4KiB from 64KiB to 4GiB", "6 or 8"
	flags := cmd.Flags()
	flags.StringVar(&opts.MirrorDir, "mirror", "", "keep a second copy in `DIR`, best on another disk")
	flags.Var(cli.Count(&opts.DataSets, dataSets), "data-sets", "data sets in the ring: "+dataSets+" (default 6)")
	flags.Var(cli.Size(&opts.DataSetSize, sizes), "size", "size of each data set: "+sizes+" (default 64MiB)")
	flags.Var(cli.Count(&opts.RBABytes, widths), "rba-bytes", "bytes in an RBA: "+widths+" (default 8)")
	flags.Var(cli.RBA(&opts.StartRBA), "start-rba", "start the log at this address, in hexadecimal")
	cobra.CheckErr(cmd.MarkFlagDirname("mirror"))
	return cmd
}

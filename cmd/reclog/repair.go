package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/reclog/archive/s3"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/report"
	"example.com/reclog/store"
)

func repairCommand() *cobra.Command {
	var opts logmgr.RepairOptions
	cmd := &cobra.Command{
		Use:   "repair DIR",
		Short: "Mend a stopped log from its sound copy, and a store from its backup",
		Long: `Mend damaged blocks from the sound copy, rebuild a copy that is missing or
retired, and give a log that was copied with cp an identity of its own. The log
must not be in use.

In a store, read every page in use too. If a page set is lost or damaged, rebuild
the page sets from the latest sound backup and the log, to the last commit. A
damaged backup is mended from its twin or, with none, replaced by a new one.

If one directory of a dual log is lost, repair takes the other as current: give
that as DIR. Damage that is in every copy is reported, and left as it is.`,
		Example: `  reclog repair mylog
  reclog repair mylog --mirror /disk3/log`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Logger, opts.OpenArchive = cli.Logger(cmd), s3.Open
			var done logmgr.RepairReport
			err := afterRestart(cmd, args[0], func() (err error) {
				done, err = store.Repair(cmd.Context(), args[0], opts)
				return err
			})
			steps := describeRepair(done)
			if err == nil && len(steps) == 0 {
				steps = []string{"nothing to repair"}
			}
			for _, step := range steps {
				fmt.Fprintln(cmd.OutOrStdout(), report.Printable(step))
			}
			if err == nil && len(done.Lost) > 0 {
				return fmt.Errorf("%w; release the records up to there, once you have read what you can", done.Lost[len(done.Lost)-1])
			} else if err == nil && len(done.LostBackups) > 0 {
				return errors.New("a new backup must include every resource; have the program that has them call Log.Repair")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&opts.MirrorDir, "mirror", "", "build the second copy in `DIR`")
	cmd.Flags().BoolVar(&opts.AcceptLoss, "accept-loss", false, "let the log open although no copy holds some of its last records")
	cmd.Flags().BoolVar(&opts.Fork, "fork", false, "give the log a new identity even if it is not seen to be a copy")
	cobra.CheckErr(cmd.MarkFlagDirname("mirror"))
	return cmd
}

func describeRepair(done logmgr.RepairReport) []string {
	steps := slices.Clone(done.Actions)
	if done.BlocksRepaired > 0 {
		steps = append(steps, fmt.Sprintf("blocks repaired: %d", done.BlocksRepaired))
	}
	for _, lost := range done.Lost {
		steps = append(steps, fmt.Sprintf("lost: %s: RBA %s: %s", lost.File, lost.Range, lost.Cause))
	}
	for _, name := range done.LostBackups {
		steps = append(steps, "lost: "+name+": no copy of the backup is sound")
	}
	return steps
}

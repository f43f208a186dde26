package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/report"
	"example.com/reclog/store"
)

func restoreCommand() *cobra.Command {
	var opts logmgr.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore ARCHIVE NEWDIR",
		Short: "Make a store or a log anew from its archives and backups",
		Long: `Make a store or a log in NEWDIR, which must be new or empty, from ARCHIVE: the
folder or s3:// URL that the old one was archived to. ARCHIVE is only read.

It goes to the end of the archives, or to the last record at or before --to.
Transactions that were open there are rolled back, and prepared ones stay in
doubt. If it is interrupted, NEWDIR cannot be opened: run it again.

The archives do not hold the old log's settings. Give them as to init, above all
--archive, or the new log's archives will be on its own disk.`,
		Example: `  reclog restore /disk2/vault shop --archive /disk2/vault
  reclog restore s3://bucket/shop shop2 --to 2027-01-02T03:04:05
  reclog restore shop/archive yesterday --to 1d`,
		Args: cli.Args("ARCHIVE", "NEWDIR"),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			opts.Log = complete(cmd, opts.Log)
			done, err := restore(ctx, args[0], args[1], opts)
			for _, damage := range done.Skipped {
				opts.Log.Logger.Warn("a later backup was passed over", "cause", damage)
			}
			if err != nil {
				return cli.Cause(ctx, pointToArchives(args[0], err))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "restored RBA %v, from %s\nthe last record is of %s\n",
				done.Range, cmp.Or(done.Backup, "the archives alone"), done.Time.UTC().Format(timeLayout))
			return err
		},
	}
	flags := cmd.Flags()
	flags.Func("to", "stop at this `RBA|TIME`: hexadecimal, 2027-01-02T03:04:05 in UTC, or 15m or 1d for that long ago",
		func(value string) error { return setPoint(&opts, value) })
	flags.Var(cli.RBA(&opts.FromRBA), "from", "leave out the archives before the one that holds this RBA, as a gap calls for")
	flags.Var(cli.Name(&opts.LogID), "log-id", "choose the log with this `ID` among the archives of several")
	addSettingFlags(cmd, &opts.Log)
	return cmd
}

// pointToArchives adds the next step to the error of a restore from a log's own directory, or from a backup's file.
func pointToArchives(from string, err error) error {
	if filepath.Ext(from) == ".backup" && errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%w\nA backup needs the archives beside it: name their folder, and give --to the RBA in its name", err)
	} else if !errors.Is(err, logmgr.ErrNoLog) {
		return err
	}
	if m, _ := readMap(from); m.Archiving && len(m.Copies) > 0 {
		return fmt.Errorf("%w\nThat is the log's own directory; its archives go to %s", err, m.Destinations[0])
	}
	return err
}

// timeLayout is as logprint's, so that --to reads it back.
const timeLayout = "2006-01-02T15:04:05.000000Z"

// setPoint tries a time first, because 1d is also hexadecimal.
func setPoint(opts *logmgr.RestoreOptions, value string) error {
	if opts.ToRBA != 0 || !opts.ToTime.IsZero() {
		return errors.New("give only one point")
	}
	if until, err := report.ParseUntil(value); err == nil && value != "0" {
		opts.ToTime = until.Time()
	} else if at, err := rba.Parse(value); err == nil {
		opts.ToRBA = max(at, 1) // to the option, 0 is the end
	} else {
		return errors.New("want an RBA in hexadecimal, a time such as 2027-01-02T03:04:05Z, or how long ago, such as 15m or 1d")
	}
	return nil
}

// restore shows its progress to anyone who is watching.
func restore(ctx context.Context, from, dir string, opts logmgr.RestoreOptions) (logmgr.RestoreReport, error) {
	if cli.Watched() {
		meter := cli.StartMeter(os.Stdout)
		defer meter.Stop()
		opts.Progress = meter.Set
	}
	return store.Restore(ctx, from, dir, opts)
}

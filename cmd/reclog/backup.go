package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/reclog/admin"
	"example.com/reclog/archive/s3"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/report"
)

func backupCommand() *cobra.Command {
	var (
		settings     logmgr.BackupOptions
		list, verify bool
	)
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Back a store up to its archives, or list or verify its backups",
		Long: `Write the store's page sets to where its archives go, and archive the log that
far. "reclog restore" then needs nothing but that folder or bucket.

The store may be stopped, or open in a program that has turned its socket on;
commits go on meanwhile. A log of plain records needs no backup, and is offloaded.

--keep and --every are stored in the log, and need it stopped. The schedule runs
while a program has the store open. --list and --verify change nothing.`,
		Example: `  reclog backup shop
  reclog backup shop --keep 7 --every 1d
  reclog backup shop --list`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			if list || verify {
				return cli.Cause(ctx, showBackups(ctx, cmd, args[0], verify))
			}
			return cli.Cause(ctx, backUp(ctx, cmd, args[0], settings))
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the backups that are kept, and take none")
	cmd.Flags().BoolVar(&verify, "verify", false, "list them, and check every copy of them and of the log")
	addBackupFlags(cmd, &settings, "keep", "every")
	for _, name := range []string{"keep", "every"} {
		cmd.MarkFlagsMutuallyExclusive("list", name)
		cmd.MarkFlagsMutuallyExclusive("verify", name)
	}
	return cmd
}

func addBackupFlags(cmd *cobra.Command, opts *logmgr.BackupOptions, keep, every string) {
	const counts = "1 to 100"
	cmd.Flags().Var(cli.Count(&opts.Keep, counts), keep, "keep this many backups, with the log since: "+counts+" (at first 2)")
	cmd.Flags().Var(cli.Period(&opts.Every), every, "take a backup this often: 1s or more, or never (at first never)")
}

func backUp(ctx context.Context, cmd *cobra.Command, dir string, settings logmgr.BackupOptions) error {
	take := func(t admin.Target) error {
		b, err := t.Backup(ctx)
		if err != nil {
			return err
		}
		if b.Name == "" {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "archived to RBA %v; a log of plain records needs no backup, as its archives suffice\n", b.RBA)
		} else {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "backed up to RBA %v: %s, %s\n", b.RBA, report.Printable(b.Name), humanize.IBytes(uint64(b.Bytes)))
		}
		return err
	}
	if settings == (logmgr.BackupOptions{}) {
		return withAdmin(cmd, dir, take)
	}
	err := withStopped(cmd, dir, logmgr.Options{Backup: settings}, take)
	if errors.Is(err, logmgr.ErrLocked) {
		return fmt.Errorf("%w\nTo change --keep or --every, stop the program, or have it set Options.Log.Backup", err)
	}
	return err
}

func showBackups(ctx context.Context, cmd *cobra.Command, dir string, verify bool) error {
	log, err := cli.Inspect(cmd, dir)
	if err != nil {
		return err
	}
	defer log.Close()
	switch m, out := log.Map(), cmd.OutOrStdout(); {
	case len(m.Copies) == 0:
		return fmt.Errorf("%s is not a log's directory; to check archives by themselves, use logprint --verify", dir)
	case len(m.Backups) == 0:
		_, err = fmt.Fprintln(out, "no backups")
	default:
		err = report.Backups(out, m.Backups)
	}
	if err != nil || !verify {
		return err
	}
	return report.Verify(ctx, cmd.OutOrStdout(), report.Text, log, s3.Open)
}

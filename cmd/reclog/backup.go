package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/reclog/admin"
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
commits go on meanwhile. A log with no store is only offloaded.

--keep and --every are stored in the log, and --list shows them. The schedule
runs while a program has the store open. --list and --verify change nothing.`,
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
	if err := settings.Check(); err != nil {
		return err
	}
	return withAdmin(cmd, dir, func(t admin.Target) error {
		set := func(o logmgr.BackupOptions) error {
			if o == (logmgr.BackupOptions{}) {
				return nil
			}
			return t.SetBackupOptions(ctx, o)
		}
		// Keep comes first, so that this backup pushes out none that is now wanted, and Every last, so that the
		// schedule counts from it and does not take another at once.
		if err := set(logmgr.BackupOptions{Keep: settings.Keep}); err != nil {
			return err
		}
		return cmp.Or(takeBackup(ctx, cmd.OutOrStdout(), t), set(logmgr.BackupOptions{Every: settings.Every}))
	})
}

func takeBackup(ctx context.Context, out io.Writer, t admin.Target) error {
	b, err := t.Backup(ctx)
	if err != nil {
		return err
	}
	if b.Name == "" {
		_, err = fmt.Fprintf(out, "archived to RBA %v; with no store there is no backup to take, and a restore uses the archives alone\n", b.RBA)
	} else {
		_, err = fmt.Fprintf(out, "backed up to RBA %v: %s, %s\n", b.RBA, report.Printable(b.Name), humanize.IBytes(uint64(b.Bytes)))
	}
	return err
}

func showBackups(ctx context.Context, cmd *cobra.Command, dir string, verify bool) error {
	log, err := cli.Inspect(cmd, dir)
	if err != nil {
		return err
	}
	defer log.Close()
	m, out := log.Map(), cmd.OutOrStdout()
	if len(m.Copies) == 0 {
		return fmt.Errorf("%s is not a log's directory; to check archives by themselves, use logprint --verify", dir)
	}
	if err := report.Backups(out, m); err != nil || !verify {
		return err
	}
	return report.Verify(ctx, out, report.Text, log)
}

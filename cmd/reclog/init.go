package main

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/reclog/archive"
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
the log, so that every other command needs only DIR.

Full data sets are offloaded to archives, in DIR/archive unless --archive names
a folder or s3://BUCKET/PREFIX. An archive stays while it holds an unreleased
record. S3 credentials come from the usual AWS variables and files.`,
		Example: `  reclog init mylog
  reclog init /disk1/log --mirror /disk2/log --data-sets 12 --size 256MiB
  reclog init mylog --archive s3://bucket/mylog --offload-every 1m --keep-for 30d`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withLog(cmd, args[0], opts, func(*logmgr.Log) error { return nil })
		},
	}
	const widths = "6 or 8"
	flags := cmd.Flags()
	flags.Var(cli.Name(&opts.MirrorDir), "mirror", "keep a second copy in `DIR`, best on another disk")
	flags.Var(cli.Count(&opts.RBABytes, widths), "rba-bytes", "bytes in an RBA: "+widths+" (default 8)")
	flags.Var(cli.RBA(&opts.StartRBA), "start-rba", "start the log at this address, in hexadecimal")
	flags.BoolVar(&opts.Archive.Off, "no-archive", false, "keep no archives: the ring wraps over released records, or fills")
	cobra.CheckErr(cmd.MarkFlagDirname("mirror"))
	addSettingFlags(cmd, &opts)
	for _, name := range []string{"archive", "archive-mirror", "max-archives", "keep-for", "history", "offload-every", "keep-backups", "backup-every"} {
		cmd.MarkFlagsMutuallyExclusive("no-archive", name)
	}
	return cmd
}

// addSettingFlags adds the settings of a new log, whether it is created or restored.
func addSettingFlags(cmd *cobra.Command, opts *logmgr.Options) {
	const dataSets, sizes = "2 to 310", "a multiple of 4KiB from 64KiB to 4GiB"
	flags := cmd.Flags()
	flags.Var(cli.Count(&opts.DataSets, dataSets), "data-sets", "data sets in the ring: "+dataSets+" (default 6)")
	flags.Var(cli.Size(&opts.DataSetSize, sizes), "size", "size of each data set: "+sizes+" (default 64MiB)")
	flags.Var(cli.Compression(&opts.Compression), "compression", "compress records: NONE, RLE, ANY or ZSTD (default NONE)")
	addArchiveFlags(cmd, &opts.Archive)
	addBackupFlags(cmd, &opts.Backup, "keep-backups", "backup-every")
}

func addArchiveFlags(cmd *cobra.Command, opts *archive.Options) {
	const counts = "1 to 1000"
	flags := cmd.Flags()
	flags.Var(cli.Name(&opts.To), "archive", "offload to this `DIR|URL`")
	flags.Var(cli.Name(&opts.Mirror), "archive-mirror", "offload to this `DIR|URL` as well")
	flags.Var(cli.Count(&opts.MaxArchives, counts), "max-archives", "archives in the catalogue: "+counts+" (default 1000)")
	flags.Var(cli.Duration(&opts.KeepFor), "keep-for", "keep each archive until its last record is this old")
	flags.Var(cli.Allowance(&opts.HistoryBytes), "history", "keep this much of the archives that nothing needs, or 0 (default 1GiB)")
	flags.Var(cli.Duration(&opts.Every), "offload-every", "offload a data set early once it holds a record this old: 1s or more")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("archive"), cmd.MarkFlagDirname("archive-mirror")))
}

// Reclog creates, writes, reads and repairs recovery logs. Run "reclog help" for its commands.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"example.com/reclog/archive/s3"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
)

func main() {
	root := &cobra.Command{
		Use:   "reclog",
		Short: "Create, write, read and repair recovery logs",
		Long: `reclog creates, writes, reads and repairs recovery logs.

A log is a directory. Each record in it has an address, its RBA, written in
hexadecimal. To see a log's map or check it for damage, use logprint.`,
		Example: `  echo hello | reclog append mylog
  reclog cat mylog`,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.AddCommand(initCommand(), appendCommand(), catCommand(), releaseCommand(), offloadCommand(), repairCommand(), rbaCommand())
	os.Exit(cli.Run(root, func(error) int { return cli.ExitFailure }))
}

// complete adds the options that a log cannot store.
func complete(cmd *cobra.Command, opts logmgr.Options) logmgr.Options {
	opts.Logger, opts.Archive.Open = cli.Logger(cmd), s3.Open
	return opts
}

// withLog opens the log as its one writer, calls use, and closes it.
func withLog(cmd *cobra.Command, dir string, opts logmgr.Options, use func(*logmgr.Log) error) error {
	log, err := logmgr.Open(dir, complete(cmd, opts))
	if err != nil {
		return err
	}
	return errors.Join(use(log), log.Close())
}

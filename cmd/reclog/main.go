// Reclog creates, writes, reads and repairs stores and recovery logs. Run "reclog help" for its commands.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "reclog",
		Short: "Create, write, read and repair stores and recovery logs",
		Long: `reclog creates, writes, reads and repairs stores and recovery logs.

A log is a directory. Each record in it has an address, its RBA, written in
hexadecimal. To see a log's map or check it for damage, use logprint.
A store is a log with queues and tables in it.`,
		Example: `  echo 'order 1042' | reclog put shop ORDERS
  reclog get shop ORDERS
  echo hello | reclog append mylog
  reclog cat mylog`,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.AddCommand(initCommand(), putCommand(), getCommand(), mqscCommand(), statusCommand(), replayCommand(), serveCommand())
	root.AddCommand(appendCommand(), catCommand(), releaseCommand(), offloadCommand(), rbaCommand())
	root.AddCommand(backupCommand(), restoreCommand(), repairCommand(), clusterCheckCommand())
	os.Exit(cli.Run(root, func(error) int { return cli.ExitFailure }))
}

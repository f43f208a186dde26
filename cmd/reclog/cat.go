package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
	"example.com/reclog/rba"
)

func catCommand() *cobra.Command {
	var from rba.RBA
	cmd := &cobra.Command{
		Use:   "cat DIR",
		Short: "Print the unreleased records, a line each",
		Long: `Print the unreleased records, a line each. It changes nothing, and works while
another process writes the log.

In a pipe or a file the bytes are exact. On a terminal, those that are not
printable appear as escapes such as \x1b.`,
		Example: `  reclog cat mylog
  reclog cat mylog --from 1A028 | head`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := cli.Inspect(cmd, args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			return lines.Print(os.Stdout, log.Records(cmd.Context(), from), term.IsTerminal(int(os.Stdout.Fd())))
		},
	}
	cmd.Flags().Var(cli.RBA(&from), "from", "start at the first record at or after this address")
	return cmd
}

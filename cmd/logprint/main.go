// Logprint prints a recovery log's records or its map, or checks it for damage. Run "logprint --help".
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/report"
)

func main() {
	os.Exit(cli.Run(command(), func(err error) int {
		if errors.Is(err, logmgr.ErrCorrupt) {
			return cli.ExitFailure
		}
		return cli.ExitUsage
	}))
}

func command() *cobra.Command {
	var asJSON, showMap, verify bool
	cmd := &cobra.Command{
		Use:   "logprint DIR",
		Short: "Print a recovery log's records or its map, or check it for damage",
		Long: `logprint prints every record that the log in DIR still has in its archives and
its ring, released or not. It takes no lock and changes nothing, so it works on
a running or crashed log. It reports damage with its file and RBA, and goes on
past it.

Exit status: 0 sound, 1 damage, 2 bad usage or no readable log.
For shell completion, see "logprint completion --help".`,
		Example: `  logprint mylog | less
  logprint mylog --json | jq -r .data
  logprint mylog --map
  logprint mylog --verify`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := cli.Inspect(cmd, args[0])
			if err != nil {
				return err
			}
			defer log.Close()

			ctx, out, format := cmd.Context(), cmd.OutOrStdout(), report.Text
			if asJSON {
				format = report.JSON
			}
			if !showMap && !verify {
				return report.Records(ctx, out, format, log, 0)
			}
			if showMap {
				err = report.Map(out, format, log.Map())
			}
			if verify && err == nil {
				err = report.Verify(ctx, out, format, log)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVar(&showMap, "map", false, "print the settings, bounds, holds, resources, checkpoints, data sets and archives, in place of the records")
	cmd.Flags().BoolVar(&verify, "verify", false, "check every copy of every block, in place of printing the records")
	return cmd
}

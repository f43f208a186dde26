// Logprint prints a recovery log's records, units or map, or checks it for damage. Run "logprint --help".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/reclog/archive/s3"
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
	var r request
	cmd := &cobra.Command{
		Use:   "logprint LOG...",
		Short: "Print a recovery log's records, units or map, or check it for damage",
		Long: `logprint prints the records that a log still has in its archives and its ring,
released or not. LOG is its directory, a folder or s3:// URL of archives, or one
data set or archive. Several are merged by LRSN.

It takes no lock and changes nothing, so it works on a running or crashed log.
It reports damage with its file and RBA, and goes on past it.

A record must satisfy each kind of selection given, and any one of its repeats.

Exit status: 0 sound, 1 damage, 2 bad usage or no readable log.
For shell completion, see "logprint completion --help".`,
		Example: `  logprint shop --queue ORDERS --since 15m
  logprint shop --text 'order 1042' --summary=yes
  logprint shop --follow --since 0s --json
  logprint shop --extract out
  logprint shop --map
  logprint shop --verify`,
		Args: func(cmd *cobra.Command, args []string) error {
			return cli.Args(slices.Repeat([]string{"LOG"}, max(len(args), 1))...)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := r.complete(cmd); err != nil {
				return err
			}
			var inputs []report.Input
			for _, path := range paths {
				log, err := logmgr.Inspect(path, logmgr.InspectOptions{Logger: cli.Logger(cmd), OpenArchive: s3.Open, LogID: r.logID})
				if err != nil && cmd.Flags().Changed("summary") && slices.Contains([]string{"yes", "no", "only"}, strings.ToLower(path)) {
					return fmt.Errorf("write --summary=%s, with the equals sign", path)
				} else if err != nil {
					return err
				}
				defer log.Close()
				inputs = append(inputs, report.Input{Name: path, Log: log})
			}
			r.Warn = func(reason string) { cli.Logger(cmd).Warn(reason) }
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			if r.Follow || r.Extract { // these have something to finish
				var stop context.CancelFunc
				ctx, stop = cli.Interruptible(ctx)
				defer stop()
			}
			if !r.Follow && cli.Watched() {
				meter := cli.StartMeter(out)
				defer meter.Stop()
				out, r.Progress = meter, func(done, total int64) { meter.Set("reading", done, total) }
			}
			return cli.Cause(ctx, r.run(ctx, out, inputs))
		},
	}
	r.addFlags(cmd)
	return cmd
}

func (r *request) run(ctx context.Context, out io.Writer, inputs []report.Input) error {
	if !r.showMap && !r.verify {
		return report.Print(ctx, out, r.Options, inputs...)
	}
	var damage error
	for _, in := range inputs {
		var err error
		if r.showMap {
			err = report.Map(out, r.Format, in.Log.Map())
		}
		if r.verify && err == nil {
			err = report.Verify(ctx, out, r.Format, in.Log)
		}
		if err != nil && !errors.Is(err, logmgr.ErrCorrupt) {
			return err
		}
		damage = errors.Join(damage, err)
	}
	return damage
}

// Command bench measures reclog beside its peers and the bare device, and judges the project's speed targets.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// suites lists every suite in the order of running. Each is defined in a file of its own.
var suites = []suite{
	commitSuite, singleSuite, freshSuite, dualSuite, streamSuite, scanSuite, footprintSuite,
	sustainedRandomSuite, sustainedTextSuite, offloadTextSuite, offloadRandomSuite, recallSuite,
	rleEncodeSuite, rleDecodeSuite, rleCostSuite, catalogueSuite,
	unitSuite, redoSuite, oldUnitSuite, checkpointSuite, hugeUnitSuite,
	storeSetSuite, storeQueueSuite, storeJobSuite, storeReadSuite, storeScanSuite, storeRestartSuite,
	storeLargeSuite, storeDeepSuite, storeHugeSuite, storeChurnSuite,
	backupSuite, restoreSuite, logApplySuite, backupCommitSuite, backupMemorySuite, commandsSuite,
	printTextSuite, printJSONSuite, printStatsSuite, printVerifySuite, printArchivesSuite, printSelectSuite, printSummarySuite,
	forwardSuite, forwardClientSuite, forwardLoneSuite, idleChannelsSuite, clusterRouteSuite, clusterJoinSuite, clusterCheckSuite,
	raftAppendSuite, raftSmallSuite, raftReadSuite, raftRandomSuite, raftArchivedSuite, raftTruncateSuite, raftClusterSuite, raftLargeSuite,
}

func main() {
	signal.Ignore(syscall.SIGPIPE) // dying of it would leave gigabytes behind, and a closed socket raises it too
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newCommand(fullDataSetBytes).ExecuteContext(ctx)
	stop()
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; no results were saved")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// newCommand builds the command. Every file and buffer of the run is sized in proportion to dataSetBytes.
func newCommand(dataSetBytes int) *cobra.Command {
	cfg := config{dataSetBytes: dataSetBytes}
	cmd := &cobra.Command{
		Use:   "bench DIR",
		Short: "Measure reclog beside its peers and the bare device",
		Long: "Bench runs reclog, its peers and the bare device in turn, in a private folder inside DIR that it\n" +
			"removes afterwards. It prints paired ratios, judges each target, and writes JSON and a chart.\n\nSuites:\n" +
			suiteHelp(),
		Example: `  go run -C bench . /var/tmp
  go run -C bench . /var/tmp --suites stream,scan
  go run -C bench . /var/tmp --cells 64x128,8x4KiB,16x1KiB+1ms --contenders reclog,pebble`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one directory, on the disk to be measured; see --help")
			}
			return nil
		},
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg.dir = args[0]
			return run(cmd.Context(), cfg, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&cfg.rounds, "rounds", 5, "turns that each contender gets in each cell")
	flags.DurationVar(&cfg.turn, "time", 200*time.Millisecond, "length of one turn")
	flags.DurationVar(&cfg.churn, "churn", 5*time.Second, "how long store-churn wears its store")
	flags.StringSliceVar(&cfg.suites, "suites", nil, "suites to run (default: all, or commit and single with --cells)")
	flags.StringSliceVar(&cfg.cells, "cells", nil, "cells to run in place of the suites' own, each WRITERSxSIZE[+PAUSE]")
	flags.StringSliceVar(&cfg.contenders, "contenders", nil, "any of "+strings.Join(contenderNames(), ", ")+" (default: all)")
	flags.StringVar(&cfg.out, "out", "results", "write `PREFIX`.json and PREFIX.svg; empty for neither")
	flags.StringVar(&cfg.cpuProfile, "cpuprofile", "", "write a CPU profile to `FILE`, its samples tagged by contender")
	flags.IntVar(&cfg.printGiB, "print-gib", 1, "size of print-select's log in GiB, and print-summary's units in millions; the targets are for 10")
	flags.StringVar(&cfg.pgBin, "pg-bin", findPostgres(), "`DIR` of initdb, postgres and pg_waldump; empty to run without them")
	return cmd
}

func suiteHelp() string {
	var lines []string
	for _, s := range suites {
		lines = append(lines, fmt.Sprintf("  %-16s %s", s.name, s.title))
	}
	return strings.Join(lines, "\n")
}

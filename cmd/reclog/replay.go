package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/report"
	"example.com/reclog/store"
)

func replayCommand() *cobra.Command {
	var skipDequeued, dryRun, private bool
	cmd := &cobra.Command{
		Use:   "replay DIR FILE",
		Short: "Put messages that logprint extracted back on their queues",
		Long: `Enqueue the messages of FILE, which "logprint --extract" wrote, in the stopped
store in DIR. They keep their ids, headers and priorities. The queues are
created if need be, except on a member of a cluster.

It is one transaction: all of the messages go on, or none.`,
		Example: `  logprint shop --queue ORDERS --since 1h --extract out
  reclog replay shop out/CSQCMT.jsonl`,
		Args: cli.Args("DIR", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[1])
			if err != nil {
				return err
			}
			defer file.Close()
			replay, err := report.NewReplay(file, skipDequeued)
			if err != nil {
				return fmt.Errorf("%s: %w; nothing was replayed", args[1], err)
			}
			replay.Private = private
			counts := replay.Counts()
			queues := slices.SortedFunc(maps.Keys(counts), report.Destination.Compare)
			if i := slices.IndexFunc(queues, func(d report.Destination) bool { return d.Structure != "" }); i >= 0 {
				return fmt.Errorf("%s has messages for the shared queue %q, which a store opened alone lacks; "+
					"--private puts them on its own queue of that name; nothing was replayed", args[1], queues[i])
			}
			if n := replay.Unsettled(); n > 0 {
				cli.Logger(cmd).Warn("some messages were in flight or in doubt when extracted; any whose transaction commits is then put twice", "messages", n)
			}
			verb := "would replay"
			if !dryRun {
				verb = "replayed"
				if err := replayInto(cmd, args[0], replay); err != nil {
					return err
				}
			}
			if len(counts) == 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "the file has no enqueued messages")
			}
			for _, queue := range queues {
				fmt.Fprintf(cmd.OutOrStdout(), "%s %d on %s\n", verb, counts[queue], report.Printable(queue.String()))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&skipDequeued, "skip-dequeued", false, "leave out each message whose committed dequeue is in the file too")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the file and count its messages, and change nothing")
	cmd.Flags().BoolVar(&private, "private", false, "put the messages of shared queues on the store's own queues of the same names")
	return cmd
}

func replayInto(cmd *cobra.Command, dir string, replay *report.Replay) error {
	ctx, stop := cli.Interruptible(cmd.Context())
	defer stop()
	return withOffline(ctx, cmd, dir, false, func(qm *qmgr.QueueManager) error {
		s := qm.Store()
		for to := range replay.Counts() {
			if _, remote := qm.RemoteQueue(to.Queue); remote {
				return fmt.Errorf("%q is a remote queue here; replay where its messages arrive; nothing was replayed", to.Queue)
			}
			// A new local queue would take all that is put to a cluster queue of its name, and a stopped member cannot ask if there is one.
			if _, err := s.FindQueue(to.Queue); errors.Is(err, store.ErrNoObject) && qm.Clusters().Member() {
				return fmt.Errorf("%q is not a local queue of this cluster member; replay where it is one, or define it first; nothing was replayed", to.Queue)
			}
		}
		err := replay.Into(ctx, s)
		if err != nil && !errors.Is(err, store.ErrUnknownOutcome) {
			return fmt.Errorf("%w; nothing was replayed", cli.Cause(ctx, err))
		}
		return err
	})
}

package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/mq/cluster/check"
)

const exitCannotJudge = 2

func clusterCheckCommand() *cobra.Command {
	var asJSON, asDot bool
	cmd := &cobra.Command{
		Use:   "cluster-check [FILE|DIR]...",
		Short: "Check the cluster sender channels of IBM MQ or reclog queue managers",
		Long: `Check that each full repository has a manual sender to every other, and that each
partial repository has exactly one, to a full repository. A finding comes with
the MQSC that would mend it. Nothing is changed.

A FILE, or standard input, has the output of ` + check.Display + ` from runmqsc,
z/OS or reclog, for one queue manager or several. A DIR is a reclog queue
manager, running or stopped.

Exit status: 0 sound, 1 findings, 2 some of the input cannot be judged.`,
		Example: `  echo '` + check.Display + `' | runmqsc QM1 | reclog cluster-check
  reclog cluster-check hub1.txt hub2.txt --dot | dot -Tsvg > cluster.svg
  reclog cluster-check shop`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"-"}
			}
			var in check.Input
			for _, name := range args {
				if err := gather(cmd, &in, name); err != nil {
					return cli.StatusError{Status: exitCannotJudge, Err: err}
				}
			}
			report := in.Check()
			write := report.WriteText
			if asJSON {
				write = report.WriteJSON
			} else if asDot {
				write = report.WriteDot
			}
			if err := write(cmd.OutOrStdout()); err != nil {
				return cli.StatusError{Status: exitCannotJudge, Err: err}
			}
			switch report.Verdict {
			case check.CannotJudge:
				return cli.StatusError{Status: exitCannotJudge, Err: errors.New("cannot judge all of the input; it needs the output of " + check.Display)}
			case check.Faulty:
				return fmt.Errorf("findings: %d", len(report.Findings))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as one JSON object")
	cmd.Flags().BoolVar(&asDot, "dot", false, "draw the clusters for Graphviz, with the faults in red")
	cmd.MarkFlagsMutuallyExclusive("json", "dot")
	return cmd
}

// gather adds what one argument names: standard input, a file or a queue manager.
func gather(cmd *cobra.Command, in *check.Input, name string) error {
	if name == "-" {
		if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			cmd.PrintErrf("Paste the output of %s, then end the input (Ctrl-D, or Ctrl-Z on Windows).\n", check.Display)
		}
		return in.Read("standard input", cmd.InOrStdin())
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return gatherLive(cmd, in, name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.Read(name, file)
}

func gatherLive(cmd *cobra.Command, in *check.Input, dir string) error {
	return withAdmin(cmd, dir, func(t admin.Target) error {
		display := func(command string) ([]admin.Object, error) {
			reply, err := t.Execute(cmd.Context(), command)
			if err == nil && len(reply.Errors) > 0 {
				err = fmt.Errorf("%s: %s: %s", dir, command, reply.Errors[0].Reason)
			}
			return reply.Objects, err
		}
		entries, err := display(check.Display)
		if err != nil {
			return err
		}
		own, err := display("DISPLAY QMGR")
		for _, qm := range own {
			in.Add(dir, qm.Get("QMNAME"), entries)
		}
		return err
	})
}

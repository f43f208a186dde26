package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/cmd/internal/lines"
)

// The exit statuses of MQ's runmqsc.
const (
	exitSomeFailed = 10
	exitNotRun     = 20
)

func mqscCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mqsc DIR",
		Short: "Run the MQSC commands on standard input",
		Long: `Run the MQSC commands on standard input, from a script or a terminal. The log may
be stopped, or open in a program that has turned its socket on.

  DISPLAY LOG, SYSTEM, USAGE, CONN(*) or QLOCAL(*)
  SET LOG COMPLOG(RLE) MAXARCH(500)      SET SYSTEM LOGLOAD(100000)
  ARCHIVE LOG      DEFINE LOG            SUSPEND or RESUME QMGR LOG
  RESOLVE INDOUBT('xid') ACTION(COMMIT or BACKOUT)
  DEFINE, ALTER, CLEAR or DELETE QLOCAL(name)
  DEFINE or ALTER BUFFPOOL(n) BUFFERS(n), or PSID(n) BUFFPOOL(n)
  DEFINE, ALTER, DELETE or DISPLAY CHANNEL(name) or QREMOTE(name)
  START, STOP, PING, RESET or RESOLVE CHANNEL(name)
  DISPLAY CHSTATUS(*)                    ALTER or DISPLAY QMGR

A value is put in upper case unless it is in single quotes.
Exit status: 0 all done, 10 some commands failed, 20 it could not run them all.`,
		Example: `  echo 'DISPLAY QLOCAL(*) WHERE(CURDEPTH GT 0)' | reclog mqsc shop
  reclog mqsc shop < queues.mqsc`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.Interruptible(cmd.Context())
			defer stop()
			prompt := ""
			if in, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(in.Fd())) {
				prompt = "MQSC> "
			}
			var n admin.Counts
			err := withAdmin(cmd, args[0], func(t admin.Target) (err error) {
				script := lines.Cancellable(ctx, cmd.InOrStdin())
				defer script.Close()
				n, err = admin.RunScript(ctx, t, script, cmd.OutOrStdout(), prompt)
				return err
			})
			if err != nil {
				return cli.StatusError{Status: exitNotRun, Err: err}
			}
			if failed := n.SyntaxErrors + n.Failed; failed > 0 {
				return cli.StatusError{Status: exitSomeFailed, Err: fmt.Errorf("%d of %d commands failed", failed, n.Read)}
			}
			return nil
		},
	}
}

// Package cli holds what the commands share: how they end, how they warn, and their kinds of flag.
package cli

import (
	"errors"
	"fmt"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/reclog/report"
)

// Exit statuses. What a failure means is for each command to say.
const (
	ExitOK      = 0
	ExitFailure = 1
	ExitUsage   = 2

	exitSignalled = 128 // plus the signal's number, as shells report it
)

// A StatusError is a failure with an exit status of its own.
type StatusError struct {
	Status int
	Err    error
}

func (e StatusError) Error() string { return e.Err.Error() }
func (e StatusError) Unwrap() error { return e.Err }

// Run executes a command line, prints any error, and returns the exit status. If the command line was
// sound and the work failed, statusOf chooses the status.
func Run(root *cobra.Command, statusOf func(error) int) int {
	// With SIGPIPE ignored, a reader that goes away fails a write, and the log still gets closed.
	signal.Ignore(syscall.SIGPIPE)

	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	cmd, err := root.ExecuteC()
	if err == nil {
		return ExitOK
	}
	if readerGone(err) {
		return exitSignalled + int(syscall.SIGPIPE)
	}

	for line := range strings.SplitSeq(root.Name()+": "+reword(cmd, strings.TrimSpace(err.Error())), "\n") {
		root.PrintErrln(report.Printable(line))
	}
	if stop, ok := errors.AsType[signalError](err); ok {
		return exitSignalled + int(stop.signal)
	}
	if !parsed {
		root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
		return ExitUsage
	}
	if chosen, ok := errors.AsType[StatusError](err); ok {
		return chosen.Status
	}
	return statusOf(err)
}

func readerGone(err error) bool {
	const errorBrokenPipe, errorNoData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, errorBrokenPipe) || errors.Is(err, errorNoData))
}

// Args accepts exactly the named arguments, none of them empty, and names the one that is missing.
func Args(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q: want only %s", args[len(names)], strings.Join(names, " "))
		}
		for i, name := range names {
			if i >= len(args) || args[i] == "" {
				return fmt.Errorf("missing %s", name)
			}
		}
		return nil
	}
}

// CompleteDir completes the first argument as a directory.
func CompleteDir(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

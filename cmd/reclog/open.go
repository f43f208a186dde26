package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/reclog/archive/s3"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// complete adds the options that a log cannot store.
func complete(cmd *cobra.Command, opts logmgr.Options) logmgr.Options {
	opts.Logger, opts.Archive.Open = cli.Logger(cmd), s3.Open
	return opts
}

// withLog opens the log as its one writer, calls use, and closes it.
func withLog(cmd *cobra.Command, dir string, opts logmgr.Options, use func(*logmgr.Log) error) error {
	log, err := logmgr.Open(dir, complete(cmd, opts))
	if needsStore(dir, err) {
		return withStore(cmd, dir, opts, func(s *store.Store) error { return use(s.Log()) })
	} else if err != nil {
		return err
	}
	return errors.Join(use(log), log.Close())
}

// withStore is withLog for a store, which it adds to a log that has none.
func withStore(cmd *cobra.Command, dir string, opts logmgr.Options, use func(*store.Store) error) error {
	if err := refuseRaft(cmd.Context(), dir); err != nil {
		return err
	}
	s, err := store.Open(dir, store.Options{Log: complete(cmd, opts)})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// afterRestart runs work, which opens the log by itself. If a crashed store is in the way, it restarts that and
// runs work again.
func afterRestart(cmd *cobra.Command, dir string, work func() error) error {
	if err := work(); !needsStore(dir, err) {
		return err
	}
	err := withStore(cmd, dir, logmgr.Options{MustExist: true}, func(s *store.Store) error {
		if xids := s.InDoubt(); len(xids) > 0 {
			return fmt.Errorf("the transaction %q is in doubt; have the program that prepared it commit it or roll it back first", xids[0])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return work()
}

// needsStore reports whether opening dir as a store may cure err. Another program's log must not gain a store.
func needsStore(dir string, err error) bool {
	return errors.Is(err, logmgr.ErrNeedsResource) && checkStore(dir) == nil
}

// readMap describes a log, running or not, and changes nothing.
func readMap(dir string) (logmgr.Map, error) {
	log, err := logmgr.Inspect(dir, logmgr.InspectOptions{OpenArchive: s3.Open})
	if err != nil {
		return logmgr.Map{}, err
	}
	defer log.Close()
	return log.Map(), nil
}

// checkStore fails unless dir holds a store. It changes nothing.
func checkStore(dir string) error {
	m, err := readMap(dir)
	if err != nil {
		return err
	}
	if !slices.Contains(m.Resources, store.ResourceName) {
		return fmt.Errorf("the log in %s has no queues; to read its records: reclog cat %[1]s", dir)
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
)

// refuseRaft fails if dir holds a raft store, which would not open again with others' records in it, or without its own.
func refuseRaft(ctx context.Context, dir string) error {
	if isRaft(ctx, dir) {
		return fmt.Errorf("the log in %s is a raft store's, and only its node may change it; to read it: logprint %[1]s", dir)
	}
	return nil
}

// isRaft leaves it to whoever opens the log to report why it cannot be read.
func isRaft(ctx context.Context, dir string) bool {
	log, err := logmgr.Inspect(dir, logmgr.InspectOptions{})
	if err != nil {
		return false
	}
	defer log.Close()
	if m := log.Map(); len(m.Resources) > 0 {
		return false
	} else if slices.ContainsFunc(m.Holds, func(h logmgr.Hold) bool { return h.Name == record.SummaryHold }) {
		return true
	}
	for first, err := range log.Records(ctx, 0) { // a restored store has no hold yet
		_, kindErr := record.KindOf(first.Data)
		return err == nil && !errors.Is(kindErr, record.ErrForeign)
	}
	return false
}

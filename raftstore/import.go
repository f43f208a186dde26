package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
)

// A Source is the stores of a node that is shut down, to be imported.
type Source struct {
	Logs   raft.LogStore
	Stable raft.StableStore
	// Keys and NumberKeys are any that the program itself has given to Set and SetUint64. Raft's own are always copied.
	Keys, NumberKeys []string
}

// An import is written in batches of at most these.
const (
	importEntries = 4096
	importBytes   = 4 << 20
)

// Import makes a store in dir with a node's entries, term and vote, and returns it open. It only reads the source, and
// refuses a store that holds anything. If it is interrupted Open refuses whatever it has put in dir, and Import can be
// run again.
func Import(ctx context.Context, dir string, opts Options, from Source) (*Store, error) {
	if from.Logs == nil || from.Stable == nil {
		return nil, errors.New("raftstore: an import needs both a log store and a stable store, or the node could vote twice")
	}
	sign := signIn(dir, opts)
	if err := sign.raise(); err != nil {
		return nil, fmt.Errorf("raftstore: import into %s: %w", dir, err)
	}
	opts.Log.FS = sign
	s, err := open(dir, opts)
	if errors.Is(err, logmgr.ErrNoLog) { // dir is no place for one
		return nil, errors.Join(err, sign.lower())
	} else if err != nil {
		return nil, err
	}
	if err := s.copyFrom(ctx, &from, sign); err != nil {
		return nil, errors.Join(fmt.Errorf("raftstore: import into %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func (s *Store) copyFrom(ctx context.Context, from *Source, sign importSign) error {
	if !s.importing() && (s.state.LastIndex() != 0 || len(s.state.Settings) > 0) {
		return errors.New("the store is not empty")
	}
	if err := s.log.Hold(ctx, importHold, s.log.Bounds().End); err != nil {
		return err
	}
	if err := sign.lower(); err != nil {
		return err
	}
	if err := s.wipe(); err != nil {
		return err
	}
	if err := s.copyEntries(ctx, from.Logs); err != nil {
		return err
	}
	if err := s.copySettings(from); err != nil {
		return err
	}
	return s.log.DropHold(ctx, importHold)
}

func (s *Store) wipe() error {
	at, err := s.summarise(record.Summary{Settings: map[record.Key][]byte{}})
	if err != nil {
		return err
	}
	return s.mark(at, at)
}

func (s *Store) copyEntries(ctx context.Context, from raft.LogStore) error {
	first, firstErr := from.FirstIndex()
	last, err := from.LastIndex()
	err = cmp.Or(firstErr, err)
	if err != nil || last == 0 {
		return err
	}
	var batch []*raft.Log
	for index, size := max(first, 1), 0; index <= last && ctx.Err() == nil; index++ {
		entry := new(raft.Log)
		if err := from.GetLog(index, entry); errors.Is(err, raft.ErrLogNotFound) && index < last { // a gap, after a snapshot
			continue
		} else if err != nil {
			return fmt.Errorf("read entry %d: %w", index, err)
		}
		batch, size = append(batch, entry), size+len(entry.Data)
		if len(batch) == importEntries || size >= importBytes || index == last {
			if err := s.StoreLogs(batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return ctx.Err()
}

func (s *Store) copySettings(from *Source) error {
	missing := func(err error) bool { return err != nil && err.Error() == ErrKeyNotFound.Error() }
	for _, key := range append([]string{"CurrentTerm", "LastVoteTerm"}, from.NumberKeys...) {
		n, err := from.Stable.GetUint64([]byte(key))
		if err == nil {
			err = s.SetUint64([]byte(key), n)
		}
		if err != nil && !missing(err) {
			return fmt.Errorf("key %q: %w", key, err)
		}
	}
	for _, key := range append([]string{"LastVoteCand"}, from.Keys...) {
		value, err := from.Stable.Get([]byte(key))
		if err == nil {
			err = s.Set([]byte(key), value)
		}
		if err != nil && !missing(err) {
			return fmt.Errorf("key %q: %w", key, err)
		}
	}
	return nil
}

// Package raftstore is a log store and a stable store for github.com/hashicorp/raft, on a reclog log.
//
// Each entry is a plain record. Now and then, and at each truncation, a summary record lists the places of the entries
// since the last, and repeats the stable store. A hold marks the latest, so Open reads only from there.
package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

// Options configure [Open].
type Options struct {
	// Log configures the log. Unless it says otherwise, a new store keeps no archives of deleted entries as history.
	// Archiving cannot be off: a truncation is itself a record, so nothing could free a full ring. FailWhenFull is
	// always on, so that a leader whose offload is failing steps down, and does not stall its cluster.
	Log logmgr.Options
}

// A Store is an open store. Its methods may be called concurrently, and each change is durable when it returns.
type Store struct {
	log *logmgr.Log

	marking    sync.Mutex // held while the hold is moved, and the log released
	background sync.WaitGroup

	writing    sync.Mutex // held while records are appended, so that the state follows their order
	buffer     []byte
	records    [][]byte
	places     []rba.RBA
	summarised rba.RBA // where the last summary is
	unlisted   int     // entries since then
	closed     bool

	mu    sync.RWMutex // is taken to write only with writing held, or to load a segment's places
	state record.Summary

	ahead readAhead
}

var (
	_ raft.LogStore          = (*Store)(nil)
	_ raft.StableStore       = (*Store)(nil)
	_ raft.MonotonicLogStore = (*Store)(nil)
)

const importHold = "raft import, unfinished"

// Open opens the store in dir, or creates one if dir is missing or empty.
func Open(dir string, opts Options) (*Store, error) {
	s, err := open(dir, opts)
	if err == nil && s.importing() {
		return nil, errors.Join(fmt.Errorf("raftstore: an import into %s was interrupted; run it again", dir), s.Close())
	}
	return s, err
}

func open(dir string, opts Options) (*Store, error) {
	log, err := openLog(dir, opts.Log)
	if err != nil {
		return nil, err
	}
	s := &Store{log: log, state: record.Summary{Settings: map[record.Key][]byte{}}}
	if err := s.replay(); err != nil {
		return nil, errors.Join(fmt.Errorf("raftstore: open %s: %w", dir, err), log.Close())
	}
	return s, nil
}

var errArchivingOff = errors.New("archiving is off, so nothing could free a full ring; set Log.Archive.On, and not Off")

// openLog gives its own default only to a new log, since one that exists may prove to be another program's.
func openLog(dir string, opts logmgr.Options) (*logmgr.Log, error) {
	if opts.Archive.Off {
		return nil, fmt.Errorf("raftstore: open %s: %w", dir, errArchivingOff)
	}
	opts.FailWhenFull = true
	if existing := opts; !opts.MustCreate {
		existing.MustExist = true
		if log, err := logmgr.Open(dir, existing); opts.MustExist || !errors.Is(err, logmgr.ErrNoLog) {
			return log, err
		}
	}
	opts.Archive.HistoryBytes = cmp.Or(opts.Archive.HistoryBytes, -1)
	return logmgr.Open(dir, opts)
}

func (s *Store) replay() error {
	if resources := s.log.Map().Resources; len(resources) > 0 {
		return fmt.Errorf("the log is that of %q, and not a raft store's", resources)
	}
	for rec, err := range s.log.Scan(context.Background(), s.marked()) {
		if err != nil {
			return err
		} else if err := s.redo(&rec); err != nil {
			return fmt.Errorf("RBA %v: %w", rec.RBA, err)
		}
	}
	if !s.log.Health().Archiving {
		return errArchivingOff
	} else if b := s.log.Bounds(); b.First == b.End { // a summary shows other programs whose log this is
		return s.wipe()
	} else if s.marked() == 0 {
		return s.forgetReleased()
	}
	return nil
}

// forgetReleased is for a restored log, which may lack both the entries that a truncation freed and its summary.
func (s *Store) forgetReleased() error {
	start := s.log.Bounds().First
	for len(s.state.Segments) > 0 {
		if oldest := s.state.Segments[0]; oldest.Listed != 0 && oldest.Listed < start {
			s.state.DeleteBefore(oldest.End())
			continue
		}
		places, err := s.locate(s.state.FirstIndex())
		released, _ := slices.BinarySearch(places, start)
		if released == 0 {
			return err
		}
		s.state.DeleteBefore(s.state.FirstIndex() + uint64(released))
	}
	return nil
}

func (s *Store) redo(rec *logmgr.Record) error {
	kind, err := record.KindOf(rec.Data)
	switch {
	case err != nil:
	case kind == record.KindSummary:
		if err = s.state.Parse(rec.Data); err == nil {
			s.listed(rec.RBA)
		}
	case kind == record.KindSetting:
		var setting record.Setting
		if err = setting.Parse(rec.Data); err == nil {
			s.assign(setting)
		}
	default:
		var e record.Entry
		if err = e.Parse(rec.Data); err == nil {
			err = checkOrder(s.state.LastIndex(), e.Index)
		}
		if err == nil {
			s.add(e.Index, rec.RBA)
		}
	}
	return err
}

// marked returns the summary from which Open reads, or 0.
func (s *Store) marked() rba.RBA {
	for _, h := range s.log.Holds() {
		if h.Name == record.SummaryHold {
			return h.RBA
		}
	}
	return 0
}

func (s *Store) importing() bool {
	return slices.ContainsFunc(s.log.Holds(), func(h logmgr.Hold) bool { return h.Name == importHold })
}

// Log returns the store's log, for its statistics and administration. Do not append to it, or release any of it.
func (s *Store) Log() *logmgr.Log { return s.log }

// IsMonotonic implements [raft.MonotonicLogStore]. The store does take a gap, which raft leaves if it crashes between
// installing a snapshot and deleting the entries before.
func (s *Store) IsMonotonic() bool { return true }

// Close closes the store. Shut raft down first.
func (s *Store) Close() error {
	err := s.log.Close()
	s.writing.Lock()
	s.closed = true
	s.writing.Unlock()
	s.background.Wait()
	return err
}

// Package raftstore is a log store and a stable store for github.com/hashicorp/raft, on a reclog log.
//
// Each entry is a plain record. Now and then, and at each truncation, a summary record lists the places of the entries
// since the last, and repeats the stable store. A hold marks the latest, so Open reads only from there.
package raftstore

import (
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

	writing     sync.Mutex // held while records are appended, so that the state follows their order
	buffer      []byte
	records     [][]byte
	places      []rba.RBA
	summarised  rba.RBA // where the last summary is
	unlisted    int     // entries since then
	stableBytes int     // what the settings count towards their limit
	closed      bool

	mu    sync.RWMutex // is taken to write only with writing held, or to load a segment's places
	state record.Summary

	ahead readAhead
}

var (
	_ raft.LogStore          = (*Store)(nil)
	_ raft.StableStore       = (*Store)(nil)
	_ raft.MonotonicLogStore = (*Store)(nil)
)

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

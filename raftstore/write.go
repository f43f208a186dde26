package raftstore

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

// A summary is due after so much, which bounds what Open reads.
const (
	summaryEntries = 64 << 10
	summaryBytes   = 32 << 20
)

const bufferBytesMax = 16 << 20 // kept between batches

// StoreLog implements [raft.LogStore].
func (s *Store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements [raft.LogStore]. A crash keeps all of the entries or none. Their indexes must rise, from beyond the
// last that is stored. Each may be up to 128 MiB.
func (s *Store) StoreLogs(entries []*raft.Log) (err error) {
	if len(entries) == 0 {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.encode(entries); err != nil {
		return err
	}
	ctx := context.Background()
	s.places, err = s.log.AppendBatch(ctx, s.places[:0], s.records...)
	clear(s.records)
	if cap(s.buffer) > bufferBytesMax {
		s.buffer = nil
	}
	if err == nil {
		err = s.log.Force(ctx, s.places[len(entries)-1])
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	for i, e := range entries {
		s.add(e.Index, s.places[i])
	}
	s.mu.Unlock()
	s.summariseIfDue(s.places[len(entries)-1])
	return nil
}

func checkOrder(last, index uint64) error {
	if index <= last || index == math.MaxUint64 {
		return fmt.Errorf("raftstore: entry %d cannot follow entry %d; indexes must rise, from 1", index, last)
	}
	return nil
}

func (s *Store) encode(entries []*raft.Log) error {
	const headBytesMax = 64
	s.mu.RLock()
	last, size := s.state.LastIndex(), 0
	s.mu.RUnlock()
	for _, e := range entries {
		if err := checkOrder(last, e.Index); err != nil {
			return err
		}
		last, size = e.Index, size+headBytesMax+len(e.Extensions)+len(e.Data)
	}
	s.buffer, s.records = slices.Grow(s.buffer[:0], size), s.records[:0]
	for _, e := range entries {
		start := len(s.buffer)
		s.buffer = (&record.Entry{
			Index: e.Index, Term: e.Term, Type: uint8(e.Type), Seconds: e.AppendedAt.Unix(), Nanoseconds: int64(e.AppendedAt.Nanosecond()),
			Extensions: e.Extensions, Data: e.Data,
		}).Append(s.buffer)
		s.records = append(s.records, s.buffer[start:])
	}
	return nil
}

// summariseIfDue is called with writing held. What it does only shortens Open, so a failure is left for the next write to meet.
func (s *Store) summariseIfDue(end rba.RBA) {
	if s.closed || s.unlisted < summaryEntries && end-s.summarised < summaryBytes {
		return
	}
	if at, err := s.summarise(s.snapshot()); err == nil {
		var release rba.RBA
		if last, _ := s.LastIndex(); last == 0 { // no truncation will come to free old votes and terms
			release = at
		}
		s.background.Go(func() { _ = s.mark(at, release) })
	}
}

// snapshot returns the state, with segments of its own.
func (s *Store) snapshot() record.Summary {
	s.mu.RLock()
	defer s.mu.RUnlock()
	state := s.state
	state.Segments = slices.Clone(state.Segments)
	return state
}

// summarise appends a summary of a state, and makes that the store's. It is called with writing held.
func (s *Store) summarise(state record.Summary) (rba.RBA, error) {
	state.Segments = joinLast(state.Segments)
	at, err := s.log.Append(context.Background(), state.Append(nil))
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.state = state
		s.listed(at)
	}
	return at, err
}

// mark makes a summary durable, and the place from which Open reads. Then it releases the log before an RBA.
func (s *Store) mark(summary, release rba.RBA) error {
	ctx := context.Background()
	if err := s.log.Force(ctx, summary); err != nil {
		return err
	}
	s.marking.Lock()
	defer s.marking.Unlock()
	if summary > s.marked() {
		if err := s.log.Hold(ctx, record.SummaryHold, summary); err != nil {
			return err
		}
	}
	if release == 0 {
		return nil
	}
	return s.log.Release(ctx, release)
}

// DeleteRange implements [raft.LogStore], for a range that reaches the first entry or the last. Appends go on meanwhile.
// The space of the entries at the end is freed with that of those before them.
func (s *Store) DeleteRange(from, through uint64) error {
	summary, first, err := s.truncate(from, through)
	if summary == 0 || err != nil {
		return err
	}
	keep := summary
	if first != 0 {
		// If that entry has gone too, whoever deleted it releases the log. A later one of its index may have others before it.
		places, err := s.locate(first)
		keep = 0
		if err == nil && places[0] < summary {
			keep = places[0]
		}
	}
	return s.mark(summary, keep)
}

// truncate returns the summary that leaves the range out, or 0 if that has no entries, and the first index that is left.
func (s *Store) truncate(from, through uint64) (summary rba.RBA, first uint64, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	state := s.snapshot()
	first, last := state.FirstIndex(), state.LastIndex()
	switch {
	case s.closed:
		return 0, 0, logmgr.ErrClosed
	case max(from, first) > min(through, last) || last == 0:
		return 0, 0, nil
	case from <= first:
		state.DeleteBefore(min(through, last) + 1)
	case through >= last:
		state.DeleteFrom(from)
	default:
		return 0, 0, fmt.Errorf("raftstore: entries %d to %d are in the middle of %d to %d; only either end can be deleted", from, through, first, last)
	}
	first = state.FirstIndex()
	summary, err = s.summarise(state)
	return summary, first, err
}

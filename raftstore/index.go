package raftstore

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

// FirstIndex implements [raft.LogStore].
func (s *Store) FirstIndex() (uint64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.state.FirstIndex(), nil
}

// LastIndex implements [raft.LogStore].
func (s *Store) LastIndex() (uint64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.state.LastIndex(), nil
}

func (s *Store) add(index uint64, at rba.RBA) {
	n := len(s.state.Segments)
	if n == 0 || s.state.Segments[n-1].Listed != 0 || s.state.Segments[n-1].End() != index {
		s.state.Segments, n = append(s.state.Segments, record.Segment{First: index}), n+1
	}
	segment := &s.state.Segments[n-1]
	segment.Count, segment.Places = segment.Count+1, append(segment.Places, at)
	s.unlisted++
}

// listed takes account of a summary that has the state as it is.
func (s *Store) listed(at rba.RBA) {
	for i := len(s.state.Segments) - 1; i >= 0 && s.state.Segments[i].Listed == 0; i-- {
		segment := &s.state.Segments[i]
		segment.Listed, segment.Places = at, slices.Clone(segment.Places) // without the room to grow
	}
	s.summarised, s.unlisted, s.stableBytes = at, 0, 0
	for key, value := range s.state.Settings {
		s.stableBytes += settingBytes(key, value)
	}
}

// joinedEntriesMax bounds the places that a summary lists again for the sake of a join.
const joinedEntriesMax = 8 << 10

// joinLast joins the last segment to those before it that are not much larger. Each truncation ends a segment, and each
// summary names them all, so frequent truncations would otherwise take quadratic space. It reads nothing from the log.
func joinLast(segments []record.Segment) []record.Segment {
	for n := len(segments); n > 1; n-- {
		a, b := segments[n-2], segments[n-1]
		count := a.Count + b.Count
		if a.End() != b.First || a.Places == nil || b.Places == nil || a.Count > 2*b.Count || count > joinedEntriesMax {
			break
		}
		places := slices.Concat(a.Places[:a.Count], b.Places[:b.Count])
		segments = append(segments[:n-2], record.Segment{First: a.First, Count: count, Places: places})
	}
	return segments
}

// segment returns the one that has an index, or nil.
func (s *Store) segment(index uint64) *record.Segment {
	segments := s.state.Segments
	i := sort.Search(len(segments), func(i int) bool { return segments[i].End() > index })
	if i == len(segments) || index < max(segments[i].First, s.state.First) {
		return nil
	}
	return &segments[i]
}

// locate returns the places of an entry and of those that follow it in its segment, which never change.
func (s *Store) locate(index uint64) ([]rba.RBA, error) {
	for {
		s.mu.RLock()
		found := s.segment(index)
		if found == nil {
			s.mu.RUnlock()
			return nil, raft.ErrLogNotFound
		}
		segment := *found
		s.mu.RUnlock()
		if segment.Places != nil {
			return segment.Places[index-segment.First : segment.Count], nil
		}
		places, err := s.readPlaces(&segment)
		s.mu.Lock()
		now := s.segment(index)
		same := now != nil && now.Listed == segment.Listed && now.First == segment.First
		if same {
			now.Places = places
		}
		s.mu.Unlock()
		if same && err != nil {
			return nil, err
		}
	}
}

func (s *Store) readPlaces(segment *record.Segment) ([]rba.RBA, error) {
	rec, err := s.log.Read(context.Background(), segment.Listed)
	if err != nil {
		return nil, err
	}
	var summary record.Summary
	if summary.Parse(rec.Data) == nil {
		for _, listed := range summary.Segments {
			if listed.First == segment.First && uint64(len(listed.Places)) >= segment.Count {
				return listed.Places, nil
			}
		}
	}
	return nil, fmt.Errorf("%w: the record at RBA %v does not list entry %d", logmgr.ErrCorrupt, segment.Listed, segment.First)
}

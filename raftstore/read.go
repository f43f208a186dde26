package raftstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

// GetLog implements [raft.LogStore]. The caller owns what it puts in entry.
func (s *Store) GetLog(index uint64, entry *raft.Log) error {
	for {
		places, err := s.locate(index)
		if err != nil {
			return err
		}
		data, err := s.read(index, places)
		if errors.Is(err, logmgr.ErrReleased) {
			if now, _ := s.locate(index); now == nil || now[0] != places[0] { // it has been deleted as we read
				continue
			}
		}
		var e record.Entry
		if err != nil {
			return fmt.Errorf("raftstore: entry %d: %w", index, err)
		} else if e.Parse(data) != nil || e.Index != index {
			return fmt.Errorf("%w: the record at RBA %v is not entry %d", logmgr.ErrCorrupt, places[0], index)
		}
		*entry = raft.Log{Index: index, Term: e.Term, Type: raft.LogType(e.Type), Data: e.Data, Extensions: e.Extensions}
		if at := time.Unix(e.Seconds, e.Nanoseconds); !at.IsZero() {
			entry.AppendedAt = at
		}
		return nil
	}
}

// Raft reads entries in order, for each follower and for its state machine. So a store reads ahead, into a few windows.
type readAhead struct {
	windows [8]atomic.Pointer[window]
	turn    atomic.Uint32
	missed  atomic.Uint64 // the index that was last read alone
}

// A window is the records of entries that follow one another. It never changes.
type window struct {
	first  uint64
	places []rba.RBA // tell them from any that have since been given their indexes
	ends   []int
	bytes  []byte
}

// A reader's windows double, from the least size to the greatest.
const (
	windowBytesMin = 16 << 10
	windowBytesMax = 512 << 10
)

func (w *window) record(i uint64) []byte {
	if i == 0 {
		return w.bytes[:w.ends[0]]
	}
	return w.bytes[w.ends[i-1]:w.ends[i]]
}

func (s *Store) read(index uint64, places []rba.RBA) ([]byte, error) {
	a, slot, size := &s.ahead, -1, windowBytesMin
	for i := range a.windows {
		switch w := a.windows[i].Load(); {
		case w == nil:
		case index-w.first < uint64(len(w.places)) && w.places[index-w.first] == places[0]:
			return bytes.Clone(w.record(index - w.first)), nil
		case index-w.first == uint64(len(w.places)):
			slot, size = i, min(max(2*len(w.bytes), windowBytesMin), windowBytesMax)
		}
	}
	n := 0
	if slot >= 0 || a.missed.Swap(index) == index-1 {
		// Those that start within the size are wanted, but for the last, whose own size is not known.
		n, _ = slices.BinarySearch(places, places[0]+rba.RBA(size))
	}
	if n < 3 {
		rec, err := s.log.Read(context.Background(), places[0])
		return rec.Data, err
	} else if slot < 0 {
		slot = int(a.turn.Add(1)) % len(a.windows)
	}
	w, err := s.fill(index, places[:n-1], int(places[n-1]-places[0]))
	if len(w.places) == 0 {
		return nil, err
	}
	a.windows[slot].Store(w)
	return bytes.Clone(w.record(0)), nil
}

// fill reads as many of these entries as it can.
func (s *Store) fill(first uint64, places []rba.RBA, size int) (w *window, failure error) {
	w = &window{first: first, ends: make([]int, 0, len(places)), bytes: make([]byte, 0, size)}
	for rec, err := range s.log.Scan(context.Background(), places[0]) {
		failure = err
		if err != nil || rec.RBA > places[len(w.ends)] {
			break
		} else if rec.RBA < places[len(w.ends)] { // a setting
			continue
		}
		w.bytes = append(w.bytes, rec.Data...)
		w.ends = append(w.ends, len(w.bytes))
		if len(w.ends) == len(places) {
			break
		}
	}
	w.places = places[:len(w.ends)]
	return w, cmp.Or(failure, logmgr.ErrNoRecord)
}

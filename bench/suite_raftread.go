package main

import (
	"context"
	"math/rand/v2"
)

var raftReadCells = []cell{{1, 128, 0}, {1, kib, 0}, {1, 16 * kib, 0}}

var raftReadSuite = suite{
	name:       "raft-read",
	title:      "GetLog in order, of entries in the ring",
	cells:      raftReadCells,
	takes:      lone,
	contenders: append(raftContenders(oneCell, readOrder(inOrder).open), bareReads(inOrder)),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(2) }),
}

var raftRandomSuite = suite{
	name:       "raft-random",
	title:      "GetLog at random, of entries in the ring",
	cells:      raftReadCells,
	takes:      lone,
	contenders: append(raftContenders(oneCell, readOrder(atRandom).open), bareReads(atRandom)),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(2) }),
}

var raftArchivedSuite = suite{
	name:       "raft-archived",
	title:      "GetLog of entries that are only in archives",
	contenders: []contender{{name: reclogName}},
	examine:    examineArchivedEntries,
}

// A readOrder returns the index to read after another, of 1 to entries.
type readOrder func(previous, entries int) int

func inOrder(previous, entries int) int { return previous%entries + 1 }
func atRandom(_, entries int) int       { return rand.IntN(entries) + 1 }

func (next readOrder) open(ctx context.Context, s site, c cell, kind raftKind) (engine, error) {
	entries := s.readEntries(c)
	l, err := s.openRaftLog(ctx, kind, entries, c.Bytes)
	return newEngine(l, next.reader(s, entries, l.read)), err
}

func (s site) readEntries(c cell) int { return max(1, s.dataSetBytes/2/c.Bytes) }

// reader returns a turn that goes on from where the last one stopped.
func (next readOrder) reader(s site, entries int, read func(index, size int) error) func(context.Context, cell) (sample, error) {
	const group = 64 // one read is too brief to time
	index := 0
	return func(ctx context.Context, c cell) (sample, error) {
		return s.measureGroups(ctx, c, group, func() (err error) {
			for i := 0; i < group && err == nil; i++ {
				index = next(index, entries)
				err = read(index, c.Bytes)
			}
			return err
		})
	}
}

func examineArchivedEntries(ctx context.Context, s site) ([]verdict, error) {
	archived, c := 2*s.dataSetBytes/kib, cell{1, kib, 0}
	l, err := s.openRaftLog(ctx, raftReclog, archived+s.ringBytes()/kib, kib)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	ordered, err := readOrder(inOrder).reader(s, archived, l.read)(ctx, c)
	if err != nil {
		return nil, err
	}
	random, err := readOrder(atRandom).reader(s, archived, l.read)(ctx, c)
	return []verdict{figure("1KiB in order", ordered.Rate, "a second"), figure("1KiB at random", random.Rate, "a second")}, err
}

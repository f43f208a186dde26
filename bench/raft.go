package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	raftwal "github.com/hashicorp/raft-wal"
	"go.etcd.io/bbolt"

	"example.com/reclog/raftstore"
)

// A raftStore is what a node of hashicorp/raft keeps its log, term and vote in.
type raftStore interface {
	raft.LogStore
	raft.StableStore
	io.Closer
}

// A raftKind is one make of raftStore.
type raftKind struct {
	name string
	open func(site) (raftStore, error)
}

var raftReclog = raftKind{reclogName, func(s site) (raftStore, error) {
	return raftstore.Open(filepath.Join(s.path, "log"), raftstore.Options{Log: s.defaultOptions()})
}}

var raftKinds = []raftKind{
	raftReclog,
	{"raft-wal", func(s site) (raftStore, error) {
		return raftwal.Open(s.path, raftwal.WithLogger(hclog.NewNullLogger()), raftwal.WithSegmentSize(s.dataSetBytes))
	}},
	{"raft-boltdb", func(s site) (raftStore, error) {
		return raftboltdb.New(raftboltdb.Options{Path: filepath.Join(s.path, "raft.db"), BoltOptions: &bbolt.Options{
			NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: 16 * s.dataSetBytes, NoStatistics: true,
		}})
	}},
}

// raftContenders makes a contender of each kind.
func raftContenders(life lifetime, open func(context.Context, site, cell, raftKind) (engine, error)) (all []contender) {
	for _, kind := range raftKinds {
		all = append(all, contender{name: kind.name, life: life, open: func(ctx context.Context, s site, c cell) (engine, error) {
			return open(ctx, s, c, kind)
		}})
	}
	return all
}

// A raftLog is a store that one goroutine appends to, as raft would.
type raftLog struct {
	raftStore
	records cursor
	batch   []*raft.Log
	last    atomic.Uint64
}

// openRaftLog opens a store, and fills it with entries of a size.
func (s site) openRaftLog(ctx context.Context, kind raftKind, entries, size int) (*raftLog, error) {
	store, err := kind.open(s)
	if err != nil {
		return nil, err
	}
	l := &raftLog{raftStore: store, records: s.noise.cursors(1)[0]}
	for batch := max(1, s.dataSetBytes/64/size); entries > 0; entries -= batch {
		if err := errors.Join(ctx.Err(), l.append(min(batch, entries), size)); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

func (l *raftLog) append(entries, size int) error {
	l.batch = grown(l.batch, entries)
	last, now := l.last.Load(), time.Now()
	for _, e := range l.batch[:entries] {
		last++
		*e = raft.Log{Index: last, Term: 1, Data: l.records.next(size), AppendedAt: now}
	}
	defer l.last.Store(last)
	return l.StoreLogs(l.batch[:entries])
}

// compact deletes all but the trailing entries, if at least the threshold would go.
func (l *raftLog) compact(trailing, threshold int) error {
	first, err := l.FirstIndex()
	if last := l.last.Load(); err == nil && first > 0 && last+1 >= first+uint64(trailing+threshold) {
		return l.DeleteRange(first, last-uint64(trailing))
	}
	return err
}

// settle waits for the offloads that are due, which would otherwise run in another contender's turn.
func (l *raftLog) settle(ctx context.Context) error {
	for s, ok := l.raftStore.(*raftstore.Store); ok && ctx.Err() == nil && s.Log().Stats().OffloadBacklog > 0; {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

// read gets an entry, and checks its size.
func (l *raftLog) read(index, size int) error {
	var e raft.Log
	err := l.GetLog(uint64(index), &e)
	return checkLength(len(e.Data), size, err)
}

package main

import (
	"context"
	"io"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftwal "github.com/hashicorp/raft-wal"
	tidwall "github.com/tidwall/wal"
	etcdwal "go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
)

// committers are the contenders in durable commits.
var committers = []contender{
	reclogCommits, pebbleCommits,
	batched("raft-wal", openRaftWAL), batched("etcd", openEtcd), batched("tidwall", openTidwall),
	deviceCommits(1),
}

// A groupWriter makes records durable, numbering them from first.
type groupWriter func(first uint64, records [][]byte) error

// batched puts a log behind a batcher. These logs never reuse a file, so a new one is as fast as an old
// one, and starting afresh each turn spares them the cost of trimming.
func batched(name string, open func(dir string) (io.Closer, groupWriter, error)) contender {
	return contender{name: name, life: oneTurn, open: func(_ context.Context, s site, _ cell) (engine, error) {
		log, write, err := open(s.path)
		if err != nil {
			return nil, err
		}
		next := uint64(1)
		b := &batcher[[]byte]{write: func(records [][]byte) error {
			first := next
			next += uint64(len(records))
			return write(first, records)
		}}
		return newEngine(log, func(ctx context.Context, c cell) (sample, error) { return s.measureCommits(ctx, c, b.commit) }), nil
	}}
}

// grown returns at least n entries, reusing those that it is given.
func grown[T any](entries []*T, n int) []*T {
	for len(entries) < n {
		entries = append(entries, new(T))
	}
	return entries
}

func openRaftWAL(dir string) (io.Closer, groupWriter, error) {
	log, err := raftwal.Open(dir, raftwal.WithLogger(hclog.NewNullLogger()))
	var entries []*raft.Log
	return log, func(first uint64, records [][]byte) error {
		entries = grown(entries, len(records))
		for i, data := range records {
			entries[i].Index, entries[i].Data = first+uint64(i), data
		}
		return log.StoreLogs(entries[:len(records)])
	}, err
}

func openEtcd(dir string) (io.Closer, groupWriter, error) {
	log, err := etcdwal.Create(zap.NewNop(), filepath.Join(dir, "wal"), nil)
	var entries []*raftpb.Entry
	return log, func(first uint64, records [][]byte) error {
		entries = grown(entries, len(records))
		for i, data := range records {
			if entries[i].Index == nil {
				entries[i].Index = new(uint64)
			}
			*entries[i].Index, entries[i].Data = first+uint64(i), data
		}
		return log.Save(nil, entries[:len(records)])
	}, err
}

func openTidwall(dir string) (io.Closer, groupWriter, error) {
	log, err := tidwall.Open(dir, nil)
	var batch tidwall.Batch
	return log, func(first uint64, records [][]byte) error {
		for i, data := range records {
			batch.Write(first+uint64(i), data)
		}
		return log.WriteBatch(&batch) // which also empties it
	}, err
}

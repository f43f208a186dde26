package compat

import (
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
)

// This file says what the frozen files hold, and so can change no more than they can.

const (
	journalRecords = 60
	tableKeys      = 600 // more than a page holds
	century        = 100 * 365 * 24 * time.Hour
)

func small(fsys vfs.FS) logmgr.Options {
	return logmgr.Options{FS: fsys, DataSets: 8, DataSetSize: 64 << 10}
}

func existing(fsys vfs.FS) logmgr.Options { return logmgr.Options{FS: fsys, MustExist: true} }

func members(opts logmgr.Options) []store.Member {
	return []store.Member{
		{Name: "east", Dir: "/east", Options: store.Options{Log: opts}},
		{Name: "west", Dir: "/west", Options: store.Options{Log: opts}},
	}
}

// text returns n bytes with no runs, in which no stretch can stand for another.
func text(n int) []byte {
	var b []byte
	for i := 0; len(b) < n; i++ {
		b = fmt.Appendf(b, "%x,", i)
	}
	return b[:n]
}

// journalRecord has a run for RLE to shrink. The later ones span blocks.
func journalRecord(i int) []byte { return append(text(i*i*2), strings.Repeat(" ", 10*i)...) }

func row(i int) store.Entry {
	return store.Entry{Key: fmt.Appendf(nil, "order-%04d", i), Value: text(i % 90)}
}

var (
	longRow = store.Entry{Key: []byte("scan"), Value: text(40_000)}

	urgent  = store.Message{ID: "urgent", Body: []byte("\x00\xff"), Priority: 9, CorrelationID: "1042", Headers: map[string]string{"from": "till 3"}}
	long    = store.Message{ID: "long", Body: text(20_000)}
	delayed = store.Message{ID: "delayed", Body: []byte("later"), NotBefore: time.Date(2200, 1, 2, 3, 4, 5, 0, time.UTC)}

	jobOptions = store.QueueOptions{
		PageSet: 1, MaxDepth: 50, MaxAttempts: 3, DeadLetter: "FAILED", Notes: "work to do", Attributes: store.Attributes("").With("team", "night"),
	}
)

func raftEntry(index uint64) *raft.Log {
	return &raft.Log{
		Index: index, Term: 1 + index/10, Type: raft.LogType(index % 2), Data: text(int(index) * 20), Extensions: []byte("trace"),
		AppendedAt: time.Unix(int64(index), 7),
	}
}

package main

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/hashicorp/raft"
)

// A command puts an order on the queue, or takes off one that is done. Either may be repeated, since a client whose
// leader dies cannot know whether it took effect.
type command struct{ Put, Done int }

// A queue is the state machine. It is in memory: raft rebuilds it from a snapshot and the log.
type queue struct {
	Orders  []int
	LastPut int
}

// Apply returns the order that is then at the front, or 0.
func (q *queue) Apply(entry *raft.Log) any {
	var c command
	if err := json.Unmarshal(entry.Data, &c); err != nil {
		return err
	}
	if c.Put > q.LastPut {
		q.Orders, q.LastPut = append(q.Orders, c.Put), c.Put
	} else if c.Done == q.front() && len(q.Orders) > 0 {
		q.Orders = q.Orders[1:]
	}
	return q.front()
}

func (q *queue) front() int {
	if len(q.Orders) == 0 {
		return 0
	}
	return q.Orders[0]
}

func (q *queue) Snapshot() (raft.FSMSnapshot, error) {
	data, err := json.Marshal(q)
	return snapshot(data), err
}

func (q *queue) Restore(from io.ReadCloser) error { return json.NewDecoder(from).Decode(q) }

type snapshot []byte

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(s); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}

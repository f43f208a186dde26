package raftstore_test

import (
	"log"

	"github.com/hashicorp/raft"

	"example.com/reclog/raftstore"
)

// What a program has for raft, whatever its store.
var (
	dir       string
	config    *raft.Config
	fsm       raft.FSM
	snapshots raft.SnapshotStore
	transport raft.Transport
)

func Example() {
	store, err := raftstore.Open(dir, raftstore.Options{}) // creates, or restarts
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close() // after the node has shut down

	node, err := raft.NewRaft(config, fsm, store, store, snapshots, transport)
	if err == nil {
		err = node.Shutdown().Error()
	}
	if err != nil {
		log.Print(err)
	}
}

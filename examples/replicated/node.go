package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"example.com/reclog/raftstore"
)

// A reply answers a command.
type reply struct {
	Committed bool
	Front     int
}

// serve runs a node. It speaks JSON with its parent: it gives its address, is told the members, and then answers commands.
func serve(_ context.Context, args []string) error {
	dir, address := args[0], args[1]
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)

	store, err := raftstore.Open(filepath.Join(dir, "log"), raftstore.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	snapshots, err := raft.NewFileSnapshotStore(dir, 1, io.Discard)
	if err != nil {
		return err
	}
	transport, err := raft.NewTCPTransport(address, nil, 3, time.Second, io.Discard)
	if err != nil {
		return err
	}
	conf := raft.DefaultConfig()
	conf.LocalID, conf.LogOutput = raft.ServerID(transport.LocalAddr()), io.Discard
	conf.HeartbeatTimeout, conf.ElectionTimeout, conf.LeaderLeaseTimeout = patience, patience, patience
	node, err := raft.NewRaft(conf, new(queue), store, store, snapshots, transport)
	if err != nil {
		return err
	}
	defer func() { _ = node.Shutdown().Error() }()

	var members raft.Configuration
	if err := errors.Join(out.Encode(transport.LocalAddr()), in.Decode(&members)); err != nil {
		return err
	} else if err := node.BootstrapCluster(members).Error(); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	for in.More() {
		var command json.RawMessage
		if err := in.Decode(&command); err != nil {
			return err
		}
		var r reply
		if future := node.Apply(command, time.Second); future.Error() == nil {
			r.Front, r.Committed = future.Response().(int)
		}
		if err := out.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// patience is how long a leader may be silent. On loopback it can be short.
const patience = 200 * time.Millisecond

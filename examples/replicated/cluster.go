package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"example.com/reclog/examples/internal/demo"
)

// A cluster is three processes, and a client of theirs.
type cluster struct {
	dir       string
	addresses [3]string
	nodes     []*process
	leader    int // as far as the client knows
}

// start starts every node, where it listened before if it has run before.
func (c *cluster) start(ctx context.Context) error {
	var members raft.Configuration
	for i, address := range c.addresses {
		child, err := demo.Start(ctx, filepath.Join(c.dir, strconv.Itoa(i)), cmp.Or(address, "127.0.0.1:0"))
		if err != nil {
			return err
		}
		p := &process{child, json.NewEncoder(child.In), json.NewDecoder(child.Out)}
		c.nodes = append(c.nodes, p)
		if err := p.out.Decode(&address); err != nil {
			return fmt.Errorf("node %d did not start: %w", i, err)
		}
		c.addresses[i] = address
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(address), Address: raft.ServerAddress(address)})
	}
	for _, p := range c.nodes {
		if err := p.in.Encode(members); err != nil {
			return err
		}
	}
	return nil
}

// do offers a command to each node in turn until one commits it, and returns the order at the front of the queue.
func (c *cluster) do(ctx context.Context, cmd command) (int, error) {
	for ; ctx.Err() == nil; c.leader = (c.leader + 1) % len(c.nodes) {
		var r reply
		if p := c.nodes[c.leader]; p.in.Encode(cmd) == nil && p.out.Decode(&r) == nil && r.Committed {
			return r.Front, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return 0, fmt.Errorf("no node became leader: %w", ctx.Err())
}

func (c *cluster) kill() {
	for _, p := range c.nodes {
		p.Kill()
	}
	c.nodes = nil
}

// A process is a node, as its parent speaks to it.
type process struct {
	*demo.Child
	in  *json.Encoder
	out *json.Decoder
}

package raftstore_test

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs/crashfs"
)

// A register is the replicated state. A command swaps a new value in, and its result is the old one.
type register struct {
	value   uint64
	cluster *cluster
}

func (r *register) Apply(e *raft.Log) any {
	old := r.value
	r.value = binary.BigEndian.Uint64(e.Data)
	r.cluster.applied(r.value, old)
	return nil
}

func (r *register) Snapshot() (raft.FSMSnapshot, error) { return &register{value: r.value}, nil }
func (r *register) Release()                            {}

func (r *register) Persist(sink raft.SnapshotSink) error {
	return errors.Join(binary.Write(sink, binary.BigEndian, r.value), sink.Close())
}

func (r *register) Restore(from io.ReadCloser) error {
	r.cluster.restores.Add(1)
	return binary.Read(from, binary.BigEndian, &r.value)
}

// A mortal store acknowledges nothing once its power is cut. Raft panics if it cannot read or save a term, so the cut is
// made on a clone of the disk, and the goroutine that would panic ends.
type mortal struct {
	*rig
	dead atomic.Bool
}

func (m *mortal) outcome(err error) error {
	if m.dead.Load() {
		return crashfs.ErrCrashed
	}
	assert.NoError(m.t, err)
	return err
}

func (m *mortal) StoreLogs(batch []*raft.Log) error {
	if m.dead.Load() {
		return crashfs.ErrCrashed
	}
	return m.outcome(m.rig.StoreLogs(batch))
}

func (m *mortal) Set(key, value []byte) error { return m.outcome(m.rig.Set(key, value)) }

func (m *mortal) SetUint64(key []byte, value uint64) error {
	if m.outcome(m.rig.SetUint64(key, value)) != nil {
		runtime.Goexit()
	}
	return nil
}

type node struct {
	raft      atomic.Pointer[raft.Raft]
	store     *mortal
	snapshots raft.SnapshotStore
	transport *raft.InmemTransport
}

// A swap is a client's command. It is acknowledged when any node first applies it.
type swap struct {
	call, done int64
	old        uint64
	applied    chan struct{}
}

type cluster struct {
	t        *testing.T
	nodes    [3]node
	restores atomic.Int64

	mu    sync.Mutex
	clock int64
	swaps []*swap // the nth swaps in n+1
}

var servers = []raft.Server{{ID: "a", Address: "a"}, {ID: "b", Address: "b"}, {ID: "c", Address: "c"}}

func (c *cluster) start(i int, disk *crashfs.Disk) {
	n, config := &c.nodes[i], raft.DefaultConfig()
	config.LocalID, config.LogOutput, config.LogLevel = servers[i].ID, io.Discard, "off"
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 40*time.Millisecond, 40*time.Millisecond, 40*time.Millisecond
	config.CommitTimeout, config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 2*time.Millisecond, 50*time.Millisecond, 30, 50
	n.store = &mortal{rig: newRig(c.t, disk)}
	_, n.transport = raft.NewInmemTransportWithTimeout(servers[i].Address, 100*time.Millisecond)
	if n.snapshots == nil {
		var err error
		n.snapshots, err = raft.NewFileSnapshotStore(c.t.TempDir(), 2, io.Discard)
		require.NoError(c.t, err)
		require.NoError(c.t, raft.BootstrapCluster(config, n.store, n.store, n.snapshots, n.transport, raft.Configuration{Servers: servers}))
	}
	r, err := raft.NewRaft(config, &register{cluster: c}, n.store, n.store, n.snapshots, n.transport)
	require.NoError(c.t, err)
	n.raft.Store(r)
}

// partition cuts one node off from the others, or with -1 none.
func (c *cluster) partition(alone int) {
	for i := range c.nodes {
		for j := range c.nodes {
			if i == alone || j == alone {
				c.nodes[i].transport.Disconnect(servers[j].Address)
			} else {
				c.nodes[i].transport.Connect(servers[j].Address, c.nodes[j].transport)
			}
		}
	}
}

// cutPower stops some nodes at once, and returns their disks.
func (c *cluster) cutPower(victims ...int) map[int]*crashfs.Disk {
	disks := map[int]*crashfs.Disk{}
	for _, i := range victims {
		c.nodes[i].store.dead.Store(true)
		disks[i] = c.nodes[i].store.disk.Clone()
		disks[i].PowerCut()
	}
	for _, i := range victims {
		assert.NoError(c.t, c.nodes[i].raft.Load().Shutdown().Error())
		c.nodes[i].store.abandon()
	}
	return disks
}

func (c *cluster) leader() int {
	for i := range c.nodes {
		if c.nodes[i].raft.Load().State() == raft.Leader {
			return i
		}
	}
	return 0
}

// swap sends one command, and reports whether it was acknowledged in time.
func (c *cluster) swap() bool {
	r := c.nodes[c.leader()].raft.Load()
	c.mu.Lock()
	c.clock++
	s := &swap{call: c.clock, done: math.MaxInt64, applied: make(chan struct{})}
	c.swaps = append(c.swaps, s)
	command := binary.BigEndian.AppendUint64(nil, uint64(len(c.swaps)))
	c.mu.Unlock()
	r.Apply(append(command, make([]byte, 500)...), 10*time.Millisecond)
	select {
	case <-s.applied:
		return true
	case <-time.After(20 * time.Millisecond):
		return false
	}
}

func (c *cluster) applied(value, old uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.swaps[value-1]; s.done == math.MaxInt64 {
		c.clock++
		s.done, s.old = c.clock, old
		close(s.applied)
	} else {
		assert.Equal(c.t, s.old, old, "nodes disagree on command %d", value)
	}
}

// history leaves out the commands that no node applied, which can have had no effect.
func (c *cluster) history() (ops []porcupine.Operation) {
	for i, s := range c.swaps {
		if s.done != math.MaxInt64 {
			ops = append(ops, porcupine.Operation{Input: uint64(i + 1), Output: s.old, Call: s.call, Return: s.done})
		}
	}
	return ops
}

func (c *cluster) suffer(faults int) {
	var clients sync.WaitGroup
	var done atomic.Bool
	defer c.cutPower(0, 1, 2)
	defer clients.Wait()
	defer done.Store(true)
	for range 4 {
		clients.Go(func() {
			for !done.Load() {
				c.swap()
				time.Sleep(time.Millisecond)
			}
		})
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for fault := 0; ; fault++ {
		c.partition(-1)
		require.Eventually(c.t, c.swap, 10*time.Second, time.Millisecond, "no progress before fault %d", fault)
		time.Sleep(time.Duration(50+rng.IntN(100)) * time.Millisecond)
		if fault == faults {
			return
		}
		victims := [][]int{{c.leader()}, {rng.IntN(3)}, {0, 1, 2}, nil}[fault%4]
		if victims == nil {
			c.partition(c.leader())
			time.Sleep(300 * time.Millisecond)
		}
		for i, disk := range c.cutPower(victims...) {
			c.start(i, disk)
		}
	}
}

func TestAClusterIsLinearizableThroughSnapshotsPowerCutsAndPartitions(t *testing.T) {
	c := &cluster{t: t}
	for i := range c.nodes {
		c.start(i, crashfs.New(uint64(i)))
	}
	c.suffer(8 * *scale)
	history, model := c.history(), porcupine.Model{
		Init: func() any { return uint64(0) },
		Step: func(state, input, output any) (bool, any) { return state == output, input },
	}
	t.Logf("%d commands, %d snapshots restored", len(history), c.restores.Load())
	require.NotZero(t, c.restores.Load())
	require.True(t, porcupine.CheckOperations(model, history))
	lost := len(history) / 2
	require.False(t, porcupine.CheckOperations(model, append(history[:lost:lost], history[lost+1:]...)), "a lost command goes unseen")
}

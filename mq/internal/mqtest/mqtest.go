// Package mqtest runs queue managers for tests, on disks and a network that are in memory and fail on demand.
package mqtest

import (
	"errors"
	"log/slog"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

// A Rig is a network of queue managers, which are stopped when the test ends.
type Rig struct {
	Network
	T    *testing.T
	Seed uint64 // of the next node's disk
}

// Run runs a test in a bubble of testing/synctest.
func Run(t *testing.T, test func(*testing.T, *Rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, &Rig{T: t}) })
}

// Pass lets time pass in the bubble, and returns once all is quiet.
func Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A Node is a machine with one queue manager, whose name is also its address.
type Node struct {
	*qmgr.QueueManager // nil while it is down
	Name               string
	Disk               *crashfs.Disk
	Options            qmgr.Options // for its next start

	rig *Rig
}

// Node starts a queue manager on a new disk, after any edits of its options.
func (r *Rig) Node(name string, edits ...func(*qmgr.Options)) *Node {
	r.T.Helper()
	n := &Node{Name: name, Disk: crashfs.New(r.Seed), rig: r}
	r.Seed++
	n.Options = qmgr.Options{Name: name, Dial: r.Dialer(name), Logger: slog.New(slog.DiscardHandler)}
	for _, edit := range edits {
		edit(&n.Options)
	}
	r.T.Cleanup(n.Stop)
	n.Start()
	return n
}

// Start starts a node that is down.
func (n *Node) Start() {
	t := n.rig.T
	t.Helper()
	s, err := store.Open("/store", store.Options{Log: logmgr.Options{FS: n.Disk.FS(), DataSets: 4, DataSetSize: 256 << 10}, PoolSize: 1 << 20})
	require.NoError(t, err)
	n.Options.Listener = n.rig.Listen(n.Name)
	if n.QueueManager, err = qmgr.New(t.Context(), s, n.Options); err != nil {
		require.NoError(t, errors.Join(err, s.Close()))
	}
}

// Stop stops the node cleanly, unless it is down.
func (n *Node) Stop() {
	if n.QueueManager != nil {
		require.NoError(n.rig.T, n.close())
	}
}

func (n *Node) close() error {
	qm := n.QueueManager
	n.QueueManager = nil
	qm.Close()
	return qm.Store().Close()
}

// Restart is Stop and then Start.
func (n *Node) Restart() {
	n.Stop()
	n.Start()
}

// Unplug cuts the node's power, of which its partners hear nothing. A hook may call it. Crash must follow.
func (n *Node) Unplug() {
	_ = n.Options.Listener.Close()
	for _, l := range n.rig.Links(n.Name) {
		l.BlackHole()
	}
	n.Disk.PowerCut()
}

// Crash cuts the node's power, and leaves it down.
func (n *Node) Crash() {
	n.Unplug()
	_ = n.close() // it has no disk
}

// Define defines channels.
func (n *Node) Define(definitions ...channel.Definition) {
	n.rig.T.Helper()
	for _, d := range definitions {
		require.NoError(n.rig.T, n.Channels().Define(n.rig.T.Context(), d))
	}
}

// DefineQueue defines a local queue.
func (n *Node) DefineQueue(name string, opts store.QueueOptions) {
	n.rig.T.Helper()
	_, err := n.Store().DefineQueue(n.rig.T.Context(), name, opts)
	require.NoError(n.rig.T, err)
}

// Route defines a queue at another node, and here a remote queue of the same name that leads there by way of a
// transmission queue.
func (n *Node) Route(queue, via string, to *Node) {
	t := n.rig.T
	t.Helper()
	to.DefineQueue(queue, store.QueueOptions{})
	require.NoError(t, n.DefineTransmissionQueue(t.Context(), via, store.QueueOptions{}))
	require.NoError(t, n.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{Name: queue, Queue: queue, QueueManager: to.Name, TransmissionQueue: via}))
}

// Send enqueues messages, in one transaction.
func (n *Node) Send(queue string, bodies ...string) {
	n.rig.T.Helper()
	require.NoError(n.rig.T, n.Store().Update(n.rig.T.Context(), func(tx *store.Tx) (err error) {
		for _, body := range bodies {
			err = errors.Join(err, n.Enqueue(tx, queue, store.Message{Body: []byte(body)}))
		}
		return err
	}))
}

// TakeMessages dequeues all that a local queue has to give. One that does not exist has nothing.
func (n *Node) TakeMessages(queue string) (all []store.Message) {
	n.rig.T.Helper()
	q, err := n.Store().FindQueue(queue)
	if errors.Is(err, store.ErrNoObject) {
		return nil
	}
	require.NoError(n.rig.T, err)
	require.NoError(n.rig.T, n.Store().Update(n.rig.T.Context(), func(tx *store.Tx) error {
		for all = nil; ; {
			m, err := tx.Dequeue(q)
			if errors.Is(err, store.ErrEmpty) {
				return nil
			} else if err != nil {
				return err
			}
			all = append(all, m)
		}
	}))
	return all
}

// Take is TakeMessages for the bodies alone.
func (n *Node) Take(queue string) (bodies []string) {
	n.rig.T.Helper()
	for _, m := range n.TakeMessages(queue) {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

// Depth returns the depth of a local queue.
func (n *Node) Depth(queue string) int {
	n.rig.T.Helper()
	q, err := n.Store().FindQueue(queue)
	require.NoError(n.rig.T, err)
	return int(q.Depth())
}

// Status describes a channel's oldest instance, or says that it is inactive.
func (n *Node) Status(name string) channel.Status {
	for _, s := range n.Channels().Statuses() {
		if s.Channel == name {
			return s
		}
	}
	return channel.Status{Channel: name, State: channel.Inactive}
}

// Allocations counts those of the whole process from when f is called until all is quiet: a measure of work that does
// not depend on the machine's speed.
func Allocations(f func()) int {
	var before, after runtime.MemStats
	synctest.Wait()
	runtime.ReadMemStats(&before)
	f()
	synctest.Wait()
	runtime.ReadMemStats(&after)
	return int(after.Mallocs - before.Mallocs)
}

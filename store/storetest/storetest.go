// Package storetest gives a test a store in memory, in a millisecond or so, and lets it cut the power.
package storetest

import (
	"cmp"
	"testing"

	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

// A Machine is a store on a disk in memory. It is closed when the test ends.
type Machine struct {
	*store.Store
	Disk *crashfs.Disk // for faults, and a limit on space

	t    testing.TB
	opts store.Options
}

// Dir is where the store is on the disk.
const Dir = "/store"

// New returns a machine with an empty store. Its log has data sets of 1 MiB, unless opts says otherwise.
func New(t testing.TB, opts store.Options) *Machine {
	t.Helper()
	opts.Log.DataSetSize = cmp.Or(opts.Log.DataSetSize, 1<<20)
	m := &Machine{Disk: crashfs.New(1), t: t, opts: opts}
	m.open()
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func (m *Machine) open() {
	m.t.Helper()
	m.opts.Log.FS = m.Disk.FS()
	s, err := store.Open(Dir, m.opts)
	if err != nil {
		m.t.Fatal(err)
	}
	m.Store = s
}

// PowerCut loses all that was not durable, and restarts the store. Get its queues and tables again afterwards.
func (m *Machine) PowerCut() {
	m.t.Helper()
	m.Disk.PowerCut()
	_ = m.Close() // it fails, but ends the dead store's goroutines
	m.open()
}

// Reopen closes the store and opens it again. Get its queues and tables again afterwards.
func (m *Machine) Reopen() {
	m.t.Helper()
	if err := m.Close(); err != nil {
		m.t.Fatal(err)
	}
	m.open()
}

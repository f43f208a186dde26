// Package logmgr is a recovery log: an append-only sequence of records that survives crashes and power cuts.
//
// [Open] a log, [Log.Write] records to it from as many goroutines as you like, read them back with
// [Log.Records], and [Log.Release] those that you no longer need. [Inspect] reads a log from another process.
//
// To make your own state transactional, give it to Open as a [Resource], and change it in a [Unit].
package logmgr

import (
	"context"
	"sync"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/freeze"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/recovery"
	"example.com/reclog/internal/restart"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// A Log is a log that is open for writing. Its methods may be called concurrently.
type Log struct {
	fs        *freeze.FS
	files     restart.Log
	ring      *ring.Ring
	source    *scan.Source
	writer    *ring.Writer
	offloader *offload.Offloader
	units     *recovery.Manager
	backups   *recovery.Backups
	recovered bool // its units and resources have been restarted

	compression scan.Tally
	closed      sync.Once
}

// The runtime keeps a pool, and all that it leads to, for two collections after its last use. So neither these nor
// what they hold may lead to a Log, whose buffers would outlive Close.
var (
	cursors = sync.Pool{New: func() any { return new(scan.Cursor) }}
	batches = sync.Pool{New: func() any { return new(batch) }}
)

func recycleCursor(c *scan.Cursor) {
	c.Source = nil
	cursors.Put(c)
}

func (l *Log) state() *bsds.State { return l.ring.Boot.State() }

// settle comes before a change to the bootstrap data set that speaks of the log up to this RBA.
func (l *Log) settle(ctx context.Context, before rba.RBA) error {
	if err := l.writer.Admit(ctx); err != nil {
		return err
	}
	return l.writer.Force(ctx, before)
}

// update changes the bootstrap data set, once the log is durable up to this RBA.
func (l *Log) update(ctx context.Context, before rba.RBA, change func(*bsds.State) error) error {
	if err := l.settle(ctx, before); err != nil {
		return err
	}
	return l.writer.Update(change)
}

package logmgr_test

import (
	"bytes"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs/crashfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	block   = 4096
	dataSet = 64 << 10
)

// A rig is a small log on a disk in memory, and a record of what it acknowledged.
type rig struct {
	*logmgr.Log
	t        *testing.T
	disk     *crashfs.Disk
	dir      string
	opts     logmgr.Options
	messages *messages
	acked    []logmgr.Record
}

func single(*logmgr.Options) {}
func dual(o *logmgr.Options) { o.MirrorDir = "/mirror" }

func newRig(t *testing.T, configure ...func(*logmgr.Options)) *rig {
	t.Helper()
	r := &rig{t: t, disk: crashfs.New(1), dir: "/log", messages: new(messages)}
	r.opts = logmgr.Options{DataSets: 4, DataSetSize: dataSet, Logger: slog.New(slog.NewTextHandler(r.messages, nil))}
	r.opts.Archive.Off = true
	for _, f := range configure {
		f(&r.opts)
	}
	r.open()
	t.Cleanup(r.abandon)
	return r
}

// abandon ends the goroutines of a log whose process has died.
func (r *rig) abandon() {
	if r.Log != nil {
		_ = r.Close()
	}
}

func (r *rig) tryOpen() (err error) {
	r.abandon()
	r.opts.FS = r.disk.FS()
	r.Log, err = logmgr.Open(r.dir, r.opts)
	return err
}

func (r *rig) open() {
	r.t.Helper()
	require.NoError(r.t, r.tryOpen())
}

func (r *rig) close() {
	r.t.Helper()
	require.NoError(r.t, r.Close())
}

func (r *rig) repair(opts logmgr.RepairOptions) logmgr.RepairReport {
	r.t.Helper()
	opts.FS = r.disk.FS()
	report, err := logmgr.Repair(r.t.Context(), r.dir, opts)
	require.NoError(r.t, err)
	return report
}

// write commits n records of this size, each in blocks of its own, and returns the RBA of the last.
func (r *rig) write(n, size int) (at rba.RBA) {
	r.t.Helper()
	for range n {
		at = r.writeData(noise(len(r.acked), size))
	}
	return at
}

func (r *rig) writeData(data []byte) rba.RBA {
	r.t.Helper()
	at, err := r.Write(r.t.Context(), data)
	require.NoError(r.t, err)
	r.acked = append(r.acked, logmgr.Record{RBA: at, Data: data})
	return at
}

func (r *rig) releaseAll() {
	r.t.Helper()
	require.NoError(r.t, r.Release(r.t.Context(), r.Bounds().End))
	r.acked = nil
}

// requireAcked checks that the log holds exactly what it acknowledged.
func (r *rig) requireAcked() {
	r.t.Helper()
	got, err := collect(r.Records(r.t.Context(), 0))
	require.NoError(r.t, err)
	requireSame(r.t, r.acked, got)
}

func requireSame(t *testing.T, want, got []logmgr.Record) {
	t.Helper()
	require.Len(t, rbas(got), len(want))
	for i, rec := range got {
		require.Equal(t, want[i].RBA, rec.RBA)
		require.True(t, bytes.Equal(want[i].Data, rec.Data), "the data at %v", rec.RBA)
	}
}

func rbas(records []logmgr.Record) (out []rba.RBA) {
	for _, rec := range records {
		out = append(out, rec.RBA)
	}
	return out
}

// place returns the file and offset at which a copy keeps an RBA, in a log that started at 0.
func (r *rig) place(dir string, at rba.RBA) (string, int64) {
	size := rba.RBA(r.opts.DataSetSize)
	return path.Join(dir, fmt.Sprintf("active.%03d", int(at/size)%r.opts.DataSets+1)), int64(at % size)
}

func (r *rig) flip(dir string, at rba.RBA) {
	r.t.Helper()
	require.NoError(r.t, r.disk.Flip(r.place(dir, at)))
}

func (r *rig) inspect() *logmgr.Inspector {
	r.t.Helper()
	in, err := logmgr.Inspect(r.dir, logmgr.InspectOptions{FS: r.disk.FS()})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = in.Close() })
	return in
}

func (r *rig) damage() (found []*logmgr.DamageError) {
	r.t.Helper()
	for d, err := range r.inspect().Verify(r.t.Context()) {
		require.NoError(r.t, err)
		found = append(found, d)
	}
	return found
}

// inject gives each call of this kind, on a path that contains part, a fault.
func (r *rig) inject(kind crashfs.Kind, part string, fault crashfs.Fault) {
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == kind && strings.Contains(op.Path, part) {
			return fault
		}
		return crashfs.Fault{}
	})
}

// requireRefused checks that Open fails, and writes nothing.
func (r *rig) requireRefused(want error, says ...string) {
	r.t.Helper()
	r.abandon()
	before := r.disk.Stats()
	err := r.tryOpen()
	require.Error(r.t, err)
	if want != nil {
		require.ErrorIs(r.t, err, want)
	}
	for _, s := range says {
		require.ErrorContains(r.t, err, s)
	}
	require.Equal(r.t, before.Steps, r.disk.Stats().Steps, "a refusal changed the disk")
}

func collect(records iter.Seq2[logmgr.Record, error]) (out []logmgr.Record, _ error) {
	for rec, err := range records {
		if err != nil {
			return out, err
		}
		rec.Data = bytes.Clone(rec.Data)
		out = append(out, rec)
	}
	return out, nil
}

func noise(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b)
	return b
}

type messages struct {
	mu   sync.Mutex
	text strings.Builder
}

func (m *messages) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.text.Write(p)
}

func (m *messages) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.text.String()
}

// countReads counts the reads that touch a stretch of a file.
func (r *rig) countReads(file string, offsets rba.Range) *atomic.Int32 {
	reads := new(atomic.Int32)
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		read := rba.Range{Start: rba.RBA(op.Offset), End: rba.RBA(op.Offset + op.Bytes)}
		if op.Kind == crashfs.Read && op.Path == file && !read.Intersect(offsets).Empty() {
			reads.Add(1)
		}
		return crashfs.Fault{}
	})
	return reads
}

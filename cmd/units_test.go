package cmd_test

import (
	"context"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A sink is a resource with no state.
type sink struct{}

func (sink) Load(vfs.FS) (rba.LRSN, error)  { return 0, nil }
func (sink) Apply([]byte) error             { return nil }
func (sink) Snapshot(rba.LRSN) func() error { return func() error { return nil } }

// units DIR [XID] makes a log with a committed unit, one rolled back, and one in doubt that has been shunted. Given its
// xid, it commits that too.
func units(ts *testscript.TestScript, _ bool, args []string) {
	const odd = "odd \"name\"\u202e"
	ctx := context.Background()
	log, err := logmgr.Open(ts.MkAbs(args[0]), logmgr.Options{
		DataSetSize: 1 << 20, Resources: map[string]logmgr.Resource{"accounts": sink{}, odd: sink{}},
	})
	ts.Check(err)

	u := log.Begin()
	ts.Check(u.Change(ctx, "accounts", []byte("add 5"), []byte("take 5")))
	ts.Check(u.Change(ctx, odd, []byte("for good"), nil))
	ts.Check(u.Commit(ctx))

	u = log.Begin()
	ts.Check(u.Change(ctx, "accounts", []byte{0xff}, []byte{0xfe}))
	ts.Check(u.Rollback())

	u = log.Begin()
	ts.Check(u.Change(ctx, "accounts", []byte("add 7"), []byte("take 7")))
	ts.Check(u.Prepare(ctx, "order-1"))
	for range 3 {
		ts.Check(log.Checkpoint(ctx))
	}
	if len(args) > 1 {
		ts.Check(log.CommitPrepared(ctx, args[1]))
	}
	ts.Check(log.Close())
}

package cmd_test

import (
	"github.com/hashicorp/raft"
	"github.com/rogpeppe/go-internal/testscript"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore"
)

// raftnode DIR adds a term, a vote and three entries to a raft store, and deletes any that it had.
func raftNode(ts *testscript.TestScript, _ bool, args []string) {
	s, err := raftstore.Open(ts.MkAbs(args[0]), raftstore.Options{Log: logmgr.Options{DataSetSize: 1 << 20}})
	ts.Check(err)
	last, err := s.LastIndex()
	ts.Check(err)
	ts.Check(s.SetUint64([]byte("CurrentTerm"), 7))
	ts.Check(s.Set([]byte("LastVoteCand"), []byte("node 2")))
	ts.Check(s.StoreLogs([]*raft.Log{
		{Index: last + 1, Term: 7, Type: raft.LogConfiguration, Data: []byte{0xff}},
		{Index: last + 2, Term: 7, Data: []byte("order \x1b[2J"), Extensions: []byte("trace")},
		{Index: last + 3, Term: 7, Type: 99},
	}))
	ts.Check(s.DeleteRange(0, last))
	ts.Check(s.Close())
}

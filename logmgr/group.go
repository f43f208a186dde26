package logmgr

import (
	"context"
	"errors"

	"example.com/reclog/internal/format"
	"example.com/reclog/internal/recovery"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// SharedResource is the name under which a unit changes the state of its log's [Group].
const SharedResource = recovery.SharedName

// Shared is state in memory that the logs of a group change, each logging its own changes. Its methods are those
// of a [Reserver], and are called for one change at a time in the whole group.
//
// No log saves it, and no restart applies anything to it, though each logs the undo of its units. Its owner writes
// backups with [Log.AppendStructure], holds the logs from there, and rebuilds it with [Merge].
type Shared interface {
	Reserve(op []byte) error
	Apply(op []byte) error
}

// A Group is several logs of one process, which are given it as an option. Their changes to its state are never
// compressed, and have LRSNs from one clock. After a crash no such change is left without those that it could see.
type Group struct{ group recovery.Group }

// NewGroup returns a group. Open all of its logs before changing the state.
func NewGroup(state Shared) *Group { return &Group{recovery.Group{State: state}} }

// Between calls f, and holds changes back meanwhile. The state then has just those that are before each log's end.
func (g *Group) Between(f func()) { g.group.Between(f) }

// AppendStructure appends a record of type [TypeStructure], as [Log.AppendRaw] does a plain one.
func (l *Log) AppendStructure(ctx context.Context, data []byte) (rba.RBA, error) {
	rm, ok := l.state().RM(SharedResource)
	if !ok {
		return 0, errors.New("logmgr: the log is in no group")
	} else if len(data) > RecordBytesMax {
		return 0, tooLarge(data)
	}
	e := [...]ring.Entry{{Header: format.Header{Type: format.Structure, RM: rm}, Data: [3][]byte{data}}}
	err := l.writer.Append(ctx, e[:], ring.Claim{})
	return e[0].RBA, err
}

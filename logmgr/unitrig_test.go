package logmgr_test

import (
	"encoding/binary"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A sum is a resource whose operations add to it. Adding is not idempotent, so any change that is applied twice, or
// not at all, shows.
type sum struct {
	mu      sync.Mutex
	value   int64
	applied int
	saved   struct {
		value int64
		asOf  rba.LRSN
	}
	onApply, onSave func() error
}

func (s *sum) Load(vfs.FS) (rba.LRSN, error) { // a restart: only what was saved is left
	s.value = s.saved.value
	return s.saved.asOf, nil
}

func (s *sum) Apply(op []byte) error {
	if s.onApply != nil {
		if err := s.onApply(); err != nil {
			return err
		}
	}
	n, _ := binary.Varint(op)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value, s.applied = s.value+n, s.applied+1
	return nil
}

func (s *sum) Snapshot(asOf rba.LRSN) func() error {
	value := s.value
	return func() error {
		if s.onSave != nil {
			if err := s.onSave(); err != nil {
				return err
			}
		}
		s.saved.value, s.saved.asOf = value, asOf
		return nil
	}
}

type unitRig struct {
	*rig
	a, b *sum
}

func newUnitRig(t *testing.T, configure ...func(*logmgr.Options)) unitRig {
	t.Helper()
	a, b := new(sum), new(sum)
	return unitRig{newRig(t, append(configure, func(o *logmgr.Options) {
		o.Resources = map[string]logmgr.Resource{"a": a, "b": b}
	})...), a, b}
}

func ringOf(dataSets int, size int64) func(*logmgr.Options) {
	return func(o *logmgr.Options) { o.DataSets, o.DataSetSize = dataSets, size }
}

func addOp(n int64, padding int) []byte {
	return append(binary.AppendVarint(nil, n), make([]byte, padding)...)
}

func (r unitRig) add(u *logmgr.Unit, resource string, n int64, padding int) {
	r.t.Helper()
	require.NoError(r.t, u.Change(r.t.Context(), resource, addOp(n, padding), addOp(-n, 0)))
}

// commit adds n to b, in a unit of its own.
func (r unitRig) commit(n int64, padding int) {
	r.t.Helper()
	u := r.Begin()
	r.add(u, "b", n, padding)
	require.NoError(r.t, u.Commit(r.t.Context()))
}

func (r unitRig) checkpoint(times int) {
	r.t.Helper()
	for range times {
		require.NoError(r.t, r.Checkpoint(r.t.Context()))
	}
}

func (r unitRig) crash() {
	r.t.Helper()
	r.disk.PowerCut()
	r.open()
}

func (r unitRig) requireSums(a, b int64) {
	r.t.Helper()
	require.Equal(r.t, [2]int64{a, b}, [2]int64{r.a.value, r.b.value})
}

func (r unitRig) said(id string) int { return strings.Count(r.messages.String(), id) }

func (r unitRig) types() (types []logmgr.RecordType) {
	all, err := collect(r.inspect().All(r.t.Context(), 0))
	require.NoError(r.t, err)
	for _, rec := range all {
		if rec.Type != logmgr.TypeCheckpoint {
			types = append(types, rec.Type)
		}
	}
	return types
}

package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

var (
	// errBroken is a broken promise, which no fault of the disk excuses.
	errBroken = errors.New("broken promise")
	errLost   = fmt.Errorf("%w: lost", errBroken)
)

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errBroken, fmt.Sprintf(format, args...))
}

// A record is what the model knows of one.
type record struct {
	at        rba.RBA
	data      []byte
	lrsn      rba.LRSN // 0 until a reader has been shown it
	endsBatch bool
}

// A plainModel is a log of plain records, as a list.
type plainModel struct {
	mu      sync.Mutex
	records []record // by RBA, released ones included
	safe    rba.RBA  // records up to this one were acknowledged, or shown to a reader

	retention retention
	attempted *retention // what a failed call may have made of it
}

// A retention is what keeps records readable.
type retention struct {
	released rba.RBA
	holds    map[string]rba.RBA
}

func (r retention) first() rba.RBA {
	first := r.released
	for _, at := range r.holds {
		first = min(first, at)
	}
	return first
}

func (r retention) equal(o retention) bool {
	return r.released == o.released && maps.Equal(r.holds, o.holds)
}

func retentionOf(m logmgr.Map) retention {
	r := retention{m.Released, map[string]rba.RBA{}}
	for _, h := range m.Holds {
		r.holds[h.Name] = h.RBA
	}
	return r
}

func (m *plainModel) clone() *plainModel {
	return &plainModel{records: slices.Clone(m.records), safe: m.safe, retention: m.retention, attempted: m.attempted}
}

func (m *plainModel) index(at rba.RBA) (int, bool) {
	return slices.BinarySearchFunc(m.records, at, func(r record, at rba.RBA) int { return cmp.Compare(r.at, at) })
}

// last returns the RBA that each later append must exceed.
func (m *plainModel) last() rba.RBA {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.records) == 0 {
		return 0
	}
	return m.records[len(m.records)-1].at
}

// appended notes a batch whose append began when last returned after.
func (m *plainModel) appended(after rba.RBA, ats []rba.RBA, batch [][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(ats) != len(batch) {
		return broken("%d records got %d RBAs", len(batch), len(ats))
	}
	for n, at := range ats {
		i, taken := m.index(at)
		if taken || at <= after || at < m.retention.released {
			return broken("RBA %v was given after %v, with %v released", at, after, m.retention.released)
		}
		m.records, after = slices.Insert(m.records, i, record{at, batch[n], 0, n == len(ats)-1}), at
	}
	return nil
}

func (m *plainModel) acknowledged(at rba.RBA) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.safe = max(m.safe, at)
}

// retain makes a call that changes the retention as change does.
func (m *plainModel) retain(change func(*retention), call func() error) error {
	next := retention{m.retention.released, map[string]rba.RBA{}}
	maps.Copy(next.holds, m.retention.holds)
	change(&next)
	if err := call(); err != nil {
		m.attempted = &next
		return err
	}
	m.retention = next
	return nil
}

// The methods below must not run beside an append, which the model hears of only once it has returned.

// shown checks that got is the records from an RBA on, with no gap, and returns the index of the one after.
func (m *plainModel) shown(from rba.RBA, got []logmgr.Record) (next int, err error) {
	next, _ = m.index(from)
	for _, g := range got {
		i, known := m.index(g.RBA)
		if !known {
			return 0, broken("the record at %v, of %d bytes, was dropped or never appended", g.RBA, len(g.Data))
		}
		want := &m.records[i]
		switch {
		case i < next || g.RBA < from:
			return 0, broken("the record at %v is out of order in a read from %v", g.RBA, from)
		case i > next:
			return 0, fmt.Errorf("%w the record at %v, though the one at %v is there", errLost, m.records[next].at, g.RBA)
		case !bytes.Equal(want.data, g.Data):
			return 0, broken("the record at %v has other bytes: %d for %d", g.RBA, len(g.Data), len(want.data))
		case g.LRSN == 0 || want.lrsn != 0 && want.lrsn != g.LRSN:
			return 0, broken("the record at %v had LRSN %v and has %v", g.RBA, want.lrsn, g.LRSN)
		}
		want.lrsn, m.safe, next = g.LRSN, max(m.safe, g.RBA), i+1
	}
	return next, m.checkLRSNs()
}

func (m *plainModel) checkLRSNs() error {
	var last rba.LRSN
	for _, r := range m.records {
		if r.lrsn != 0 && r.lrsn <= last {
			return broken("the record at %v has LRSN %v, after %v", r.at, r.lrsn, last)
		}
		last = max(last, r.lrsn)
	}
	return nil
}

// endsAt checks that a reader may find the log to end before the record with this index.
func (m *plainModel) endsAt(i int) error {
	if i < len(m.records) && m.records[i].at <= m.safe {
		return fmt.Errorf("%w the records from %v to %v", errLost, m.records[i].at, m.safe)
	}
	return nil
}

// restartedWith checks the retention that a restart found.
func (m *plainModel) restartedWith(found retention) error {
	if !m.retention.equal(found) && (m.attempted == nil || !m.attempted.equal(found)) {
		return broken("the release and holds are %v, and were %v", found, m.retention)
	}
	m.retention, m.attempted = found, nil
	return nil
}

// restarted checks all the records that a restart found, and forgets the rest, so that their return would
// be noticed.
func (m *plainModel) restarted(got []logmgr.Record) error {
	end, err := m.shown(m.retention.first(), got)
	if err = cmp.Or(err, m.endsAt(end)); err != nil {
		return err
	}
	if end > 0 && !m.records[end-1].endsBatch {
		return broken("the log ends inside a batch, after the record at %v", m.records[end-1].at)
	}
	m.records = m.records[:end]
	return nil
}

// forgive lets the next restart drop each batch that may reach beyond an RBA.
func (m *plainModel) forgive(beyond rba.RBA) {
	safe := rba.RBA(0)
	for _, r := range m.records {
		if r.at+mostBytes(r.data) > beyond {
			break
		}
		if r.endsBatch {
			safe = r.at
		}
	}
	m.safe = min(m.safe, safe)
}

// mostBytes is a bound on the log that records take, with their own headers and those of blocks.
func mostBytes(batch ...[]byte) (n rba.RBA) {
	for _, data := range batch {
		n += rba.RBA(len(data) + len(data)/64 + 96)
	}
	return n
}

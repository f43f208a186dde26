package recovery

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// baseReserve is what a log with resources keeps whatever its units: the padding of two forces that are under way
// when new work stops, and the record and forces of a checkpoint and its shunts.
func (m *Manager) baseReserve() ring.Reserve {
	names := len(m.state().Resources) * (bsds.ResourceNameBytesMax + 1)
	for _, r := range m.byName {
		if _, ok := r.describer(); ok {
			names += controlBytesMax + 64
		}
	}
	return ring.Reserve{Ending: 2 * format.BlockBytes, Relief: 4*format.BlockBytes + unit.Spread(names+64)}
}

// checkpoint takes one checkpoint:
//
//  1. shunt the units that are due;
//  2. note the end of the log, and then the state of each open unit, in a record;
//  3. have each resource that has changed save its state, once the log is durable that far;
//  4. name the record in the bootstrap data set, which moves the mark.
//
// When the log is short of room, a checkpoint that would free none is skipped, so that room stays for one that will.
func (m *Manager) checkpoint(ctx context.Context, cause checkpoint.Cause) error {
	err := m.takeCheckpoint(ctx, cause)
	if err != nil && ctx.Err() == nil && !errors.Is(err, fault.ErrClosed) && !errors.Is(err, fault.ErrFailed) {
		m.Events.Say(event.CheckpointFailed, event.Cause(err))
	}
	return err
}

// A lull is what checkpoints have done since any other record was logged. Their own records fill data sets and move
// the mark, which would otherwise ask for more of them for ever.
type lull struct {
	work         uint64
	checkpointed bool
	shunts       int // rounds begun, even if they failed
}

// lullShuntsMax lets units be shunted past a hold, past the end once that has gone, and out of a data set that
// their copies straddle.
const lullShuntsMax = 3

func (m *Manager) takeCheckpoint(ctx context.Context, cause checkpoint.Cause) error {
	if err := m.Writer.AwaitResume(ctx); err != nil {
		return err
	}
	if s := m.state(); len(s.Resources) > 0 && !s.Pending && s.Unreleased < s.StartOf(m.Writer.Position().Forced) {
		// Any update shows that plain records hold nothing, which the reckoning below depends on.
		if err := m.Writer.Update(func(*bsds.State) error { return nil }); err != nil {
			return err
		}
	}
	s, p := m.state(), m.Writer.Position()
	if p.Work != m.lull.work {
		m.lull = lull{work: p.Work}
	}
	if m.lull.checkpointed && len(m.byName) > 0 {
		cause &^= checkpoint.Switched
	}
	crowded := cause&checkpoint.Crowded != 0 && s.Frees(p.Next)
	if cause == 0 || cause == checkpoint.Crowded && !crowded {
		return nil
	}
	m.Writer.ExpectLoad(s.LogLoad)
	var shunted bool
	var err error
	if cause&checkpoint.Asked != 0 || m.lull.shunts < lullShuntsMax {
		if shunted, err = m.shuntAll(ctx, crowded); err != nil {
			return err
		}
	}

	record := checkpoint.Record{From: m.Writer.Position().Next}
	record.Units = m.Open()
	if cause == checkpoint.Crowded && !shunted && !s.Frees(record.Hold()) {
		return nil
	}
	var at rba.RBA
	// One that only makes room needs no record unless a unit is open, and its own record would soon ask for another.
	if len(m.byName) > 0 && (cause != checkpoint.Crowded || len(record.Units) > 0) {
		at, err = m.logCheckpoint(ctx, &record, shunted || len(record.Units) > 0 && s.Frees(record.Hold()))
		if noRoom := errors.Is(err, fault.ErrFull); noRoom && len(record.Units) > 0 {
			return nil
		} else if err != nil && !noRoom {
			return err
		}
	}
	if err := m.saveAll(); err != nil {
		return err
	}
	// The end of any unit that the record leaves out must be durable too.
	if err := m.Writer.Force(ctx, m.Writer.Position().Next); err != nil {
		return err
	}
	if err := m.Writer.Update(func(s *bsds.State) error {
		m.note(s, &record, at)
		return nil
	}); err != nil {
		return err
	}

	m.lull.checkpointed = true
	m.Stats.Checkpoints.Add(1)
	m.Events.Say(event.Checkpointed, slog.String("rba", record.From.String()), slog.Int("open_units", len(record.Units)))
	for _, u := range record.Units {
		if u.Status == unit.InDoubt {
			m.Events.Say(event.InDoubt, slog.String("urid", u.URID.String()), slog.String("xid", u.XID))
		}
	}
	return nil
}

// logCheckpoint appends the record, using the space kept for relief only if it brings some.
func (m *Manager) logCheckpoint(ctx context.Context, record *checkpoint.Record, relieves bool) (rba.RBA, error) {
	record.Origin = true
	for _, r := range m.state().Resources {
		record.Resources, record.Origin = append(record.Resources, r.Name), record.Origin && r.Born == 0
	}
	e := []ring.Entry{{Header: format.Header{Type: format.Checkpoint, RM: format.Recovery}, Data: [3][]byte{record.Encode()}}}
	for _, r := range m.byRM {
		if d, ok := r.describer(); ok {
			text := d.Describe(m.state().MarkIf(record.Hold()))
			e = append(e, ring.Entry{Header: format.Header{Type: format.Control, RM: r.rm}, Data: [3][]byte{text[:min(len(text), controlBytesMax)]}})
		}
	}
	err := m.Writer.Append(ctx, e, ring.Claim{Right: rightOf(relieves), Patience: ring.OffloadsOnly})
	if errors.Is(err, fault.ErrClosed) { // it would have had to wait
		err = fault.ErrFull
	}
	return e[0].RBA, err
}

const controlBytesMax = 8 << 10

func (r *resource) describer() (d Describer, ok bool) {
	if r != nil {
		d, ok = r.Resource.(Describer)
	}
	return d, ok
}

func rightOf(relieves bool) ring.Right {
	if relieves {
		return ring.ToRelieve
	}
	return ring.ToTidy
}

func (m *Manager) note(s *bsds.State, record *checkpoint.Record, at rba.RBA) {
	s.Checkpoints = append(s.Checkpoints[max(len(s.Checkpoints)+1-bsds.CheckpointsKept, 0):],
		bsds.Checkpoint{From: record.From, Record: at, Time: rba.LRSNAt(time.Now())})
	s.Restart, s.Recovering = record.Hold(), false
	for _, r := range m.byName {
		known := &s.Resources[r.rm-format.FirstResource]
		known.Born, known.Saved = cmp.Or(known.Born, s.LRSN), r.savedAsOf()
	}
}

package recovery

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// A Report is told how much of a phase of restart is done.
type Report func(undoing bool, done, total int64)

type restart struct {
	*Manager
	report      Report
	interrupted bool
	units       map[rba.RBA]*unit.State
	latest      *unit.State // of those; most records follow one of their own unit
	spare       []*unit.State
	redone      int64
}

// Restart brings the resources to the end of the log, rolls back the units that were in flight, and takes a
// checkpoint. It rebuilds the status of the units in the same pass as it redoes their changes.
func (m *Manager) Restart(report Report) error {
	ctx, s := context.Background(), m.state()
	if m.Writer.ExpectLoad(s.LogLoad); len(s.Resources) == 0 {
		return nil
	}
	r := &restart{Manager: m, report: report, interrupted: s.Recovering, units: map[rba.RBA]*unit.State{}}
	last := s.LastCheckpoint()
	m.Events.Say(event.RestartFrom, slog.String("rba", last.From.String()))
	if err := r.readCheckpoint(ctx, last); err != nil {
		return err
	}
	from, err := r.redoStart(ctx, last.From)
	if err == nil {
		err = r.redo(ctx, from, last.From)
	}
	if err != nil {
		return err
	}
	doomed, err := r.adopt()
	if err == nil {
		err = r.undo(ctx, doomed)
	}
	if err != nil {
		return err
	}
	return m.Checkpoint(ctx, checkpoint.Asked)
}

func (r *restart) readCheckpoint(ctx context.Context, k bsds.Checkpoint) error {
	if k.Record == 0 {
		return nil
	}
	var c scan.Cursor
	c.Reset(r.Source, k.Record, r.Writer.Durable())
	if err := c.Back(ctx, k.Record, k.Record); err != nil {
		return err
	}
	data, err := c.Borrow(ctx)
	if err != nil {
		return err
	}
	record, err := checkpoint.Decode(data)
	if err != nil || c.Type != format.Checkpoint || record.From != k.From {
		return c.Malformed()
	}
	for _, u := range record.Units {
		r.units[u.URID] = &u
	}
	return nil
}

// redoStart returns where redo starts: at the checkpoint, unless a resource has lost what it saved there.
func (r *restart) redoStart(ctx context.Context, from rba.RBA) (rba.RBA, error) {
	s, end := r.state(), r.Writer.Position()
	for _, res := range r.byName {
		known := s.Resources[res.rm-format.FirstResource]
		saved, err := res.Load(r.FS)
		if res.saved.Store(uint64(saved)); err != nil {
			return 0, err
		} else if saved > end.LRSN {
			return 0, fmt.Errorf("logmgr: resource %q was saved at LRSN %v, after this log's last record; it belongs to another log, or the log is an old copy", res.name, saved)
		} else if saved >= known.Saved {
			continue
		}
		since, log := max(saved, known.Born), rba.Range{Start: s.Extent().Start, End: end.Durable}
		var c scan.Cursor
		c.Reset(r.Source, log.Start, log.End)
		if ok, err := c.Next(ctx); err != nil {
			return 0, err
		} else if !ok || c.LRSN > since {
			return 0, fmt.Errorf("%w: resource %q has lost its state as of %v, and the log no longer goes back to the one that it has",
				fault.ErrStateLost, res.name, known.Saved.Time().Format(time.RFC3339))
		}
		at, err := r.Source.FindLRSN(ctx, log, since)
		if err != nil {
			return 0, err
		}
		from, res.dirty = min(from, at), true
	}
	return from, nil
}

// redo repeats history from one RBA, and follows the units from another.
func (r *restart) redo(ctx context.Context, from, unitsFrom rba.RBA) error {
	c := scan.Cursor{Tour: new(scan.Tour)}
	defer c.Tour.Close()
	c.Reset(r.Source, from, r.Writer.Durable())
	progress := r.newProgress(false, int64(c.Limit-from))
	for {
		if ok, err := c.Next(ctx); err != nil {
			return err
		} else if !ok {
			progress.finish()
			return nil
		}
		if c.URID == 0 || c.Type == format.Shunt {
			continue
		}
		data, err := c.Borrow(ctx)
		if err != nil {
			return err
		}
		var step unit.Step
		if c.Type == format.Change || c.Type == format.Compensation {
			if step.Parse(data) != nil {
				return c.Malformed()
			}
			if err := r.redoStep(&c, &step, unitsFrom, progress); err != nil {
				return err
			}
		}
		if c.RBA >= unitsFrom && !r.follow(&c, &step, data) {
			return c.Malformed()
		}
	}
}

func (r *restart) redoStep(c *scan.Cursor, step *unit.Step, checkpoint rba.RBA, p *progress) error {
	if r.byRM[c.RM] == nil && c.RBA < checkpoint {
		return nil
	}
	res, err := r.resource(c.RM)
	if err != nil || c.LRSN <= res.savedAsOf() || res.name == SharedName {
		return err
	}
	if r.redone++; r.redone == 1 {
		err = r.markRecovering()
	}
	if err == nil {
		err = res.reserve(step.Op, func() error { return res.save(c.LRSN-1, res.Snapshot(c.LRSN-1)) })
	}
	if err == nil {
		err = r.apply(res, step.Op)
	}
	if err != nil || !p.advance(p.total-int64(c.Limit-c.RBA)) {
		return err
	}
	for _, res := range r.byName {
		if res.dirty && res.savedAsOf() < c.LRSN {
			res.dirty = false
			if err := res.save(c.LRSN, res.Snapshot(c.LRSN)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *restart) markRecovering() error {
	return r.Writer.Update(func(s *bsds.State) error {
		if s.Recovering {
			return bsds.ErrUnchanged
		}
		s.Recovering = true
		return nil
	})
}

// follow takes account of a unit's record, unless the checkpoint's state of the unit is later.
func (r *restart) follow(c *scan.Cursor, step *unit.Step, data []byte) (wellFormed bool) {
	if r.latest == nil || r.latest.URID != c.URID {
		r.latest = r.unit(c.URID)
	}
	u := r.latest
	switch {
	case c.RBA <= u.Last:
	case c.Type == format.Change:
		u.Changed(c.RBA, step)
		u.Touch(c.RM)
	case c.Type == format.Compensation:
		u.Compensated(c.RBA, step)
	case c.Type == format.Prepare:
		u.Prepared(c.RBA, string(data))
	case c.Type == format.Shunted:
		var shunt unit.Shunt
		coder := format.Coder{Bytes: data, Decoding: true}
		shunt.Code(&coder)
		u.Shunted(c.RBA, shunt)
		return coder.Done()
	default:
		delete(r.units, c.URID)
		r.spare, r.latest = append(r.spare, u), nil
	}
	return true
}

func (r *restart) unit(urid rba.RBA) *unit.State {
	u := r.units[urid]
	if u == nil {
		if n := len(r.spare); n > 0 {
			u, r.spare = r.spare[n-1], r.spare[:n-1]
		} else {
			u = new(unit.State)
		}
		*u = unit.State{URID: urid}
		r.units[urid] = u
	}
	return u
}

// adopt opens the units that the log left open, and returns those to roll back, latest first.
func (r *restart) adopt() (doomed []*Unit, _ error) {
	var count [unit.InBackout + 1]int
	var reserve ring.Reserve
	for _, urid := range slices.Backward(slices.Sorted(maps.Keys(r.units))) {
		u := &Unit{m: r.Manager, State: *r.units[urid]}
		u.urid.Store(uint64(urid))
		r.enlist(u)
		if count[u.Status]++; u.Status == unit.InDoubt {
			r.prepared[u.XID] = u
			u.inDoubt.Store(true)
		} else {
			doomed = append(doomed, u)
		}
		reserve = reserve.Add(unitReserve).Add(stackReserve(u.Cost))
	}
	if len(r.byName) > 0 {
		r.Writer.Keep(r.baseReserve(), reserve)
	}
	r.Events.Say(event.RestartUnits, slog.Int("in_commit", 0), slog.Int("in_doubt", count[unit.InDoubt]),
		slog.Int("in_flight", count[unit.InFlight]), slog.Int("in_backout", count[unit.InBackout]), slog.Int64("changes_redone", r.redone))
	for i := range r.state().Resources {
		rm := format.FirstResource + format.RM(i)
		if _, err := r.resource(rm); err != nil && slices.ContainsFunc(r.open, func(u *Unit) bool { return u.Touches(rm) }) {
			return nil, err
		}
	}
	return doomed, nil
}

// undo rolls units back. Its compensation records keep its place, and saving the resources now and then spares
// the next restart from redoing them.
func (r *restart) undo(ctx context.Context, doomed []*Unit) error {
	var total, done int64
	for _, u := range doomed {
		total += int64(u.Depth)
	}
	if total > 0 {
		if err := r.markRecovering(); err != nil {
			return err
		}
	}
	progress := r.newProgress(true, total)
	for _, u := range doomed {
		err := u.backOut(func() error {
			done++
			// Saving forces the log, and the padding must not come out of what the rest needs.
			spare := ring.Claim{Reserve: ring.Reserve{Ending: format.BlockBytes}, Right: ring.ToRelieve, Patience: ring.Impatient}
			if !progress.advance(done) || r.Writer.AwaitRoom(ctx, nil, spare) != nil {
				return nil
			}
			return r.saveAll()
		})
		if err != nil {
			return err
		}
	}
	progress.finish()
	return nil
}

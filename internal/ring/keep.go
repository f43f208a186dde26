package ring

import (
	"context"
	"log/slog"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/rba"
)

// proofDelay is how long a write may go without the bootstrap data set vouching for it. Until then, or until
// a later write does, damage to it in every copy would pass for a torn write.
const proofDelay = 500 * time.Millisecond

// A keeper does what a committer should not have to: it assigns the next data set, reports on the ring, and
// records how far the log is durable.
type keeper struct {
	w    *Writer
	seen rba.RBA // how far the log had got at the last report
	full rba.RBA // the end of the last data set reported full
	low  event.Repeat
}

// step is the distance at which the writer wakes the keeper, and warnings repeat.
func step(s *bsds.State) rba.RBA { return rba.RBA(s.DataSetBytes / 4) }

func (k *keeper) run(ctx context.Context) {
	var proofDue <-chan time.Time
	// An error here has failed the log, and every later call reports it.
	for err := error(nil); err == nil; {
		select {
		case <-ctx.Done():
			k.report()
			return
		case <-k.w.keep:
			err = k.keepAhead()
		case <-proofDue:
			proofDue, err = nil, k.w.Prove()
		}
		if proofDue == nil && k.w.unproven() {
			proofDue = time.After(proofDelay)
		}
	}
}

func (k *keeper) keepAhead() error {
	r := k.w.ring
	if k.report() {
		if err := r.CheckFiles(); err != nil {
			return err
		}
	}
	return r.assign(k.seen + rba.RBA(r.Boot.State().DataSetBytes))
}

// report tells of what happened since it last ran, and returns whether the log switched data sets.
func (k *keeper) report() (switched bool) {
	r, was := k.w.ring, k.seen
	k.seen = k.w.Durable()
	s := r.Boot.State()
	for _, d := range s.DataSets {
		if k.full < d.Range.End && d.Range.End <= k.seen {
			switched, k.full = true, d.Range.End
			r.Events.Say(event.Switched, slog.String("data_set", d.Name()), slog.String("range", d.Range.String()))
		}
	}
	if free := int64(s.Limit() - k.seen); free < s.DataSetBytes && was/step(s) != k.seen/step(s) && k.low.Due() {
		r.Events.Say(event.LastDataSet, slog.Int64("percent_full", 100-100*free/s.DataSetBytes))
	}
	hooks := k.w.hooks.Load()
	if switched && hooks.Switched != nil {
		hooks.Switched()
	}
	if k.w.takeLoaded() && hooks.Loaded != nil {
		hooks.Loaded()
	}
	if switched || s.Width.Urgency(was) != s.Width.Urgency(k.seen) {
		k.w.warnOfRange(k.seen)
	}
	return switched
}

func (w *Writer) warnOfRange(end rba.RBA) {
	width := w.ring.Boot.State().Width
	if urgency := width.Urgency(end); urgency != rba.Ample {
		advice := [...]event.Message{rba.PlanReset: event.PlanReset, rba.ResetNow: event.ResetNow, rba.StopAndReset: event.StopAndReset}
		for _, m := range []event.Message{event.RangeLow, advice[urgency]} {
			w.ring.Events.Say(m, slog.String("rba", end.String()), slog.String("stop", width.Stop().String()))
		}
	}
}

func (w *Writer) takeLoaded() (loaded bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	loaded, w.loaded = w.loaded, false
	return loaded
}

// unproven reports whether the log is durable beyond what the bootstrap data set says. If it is not, the next
// write wakes the keeper.
func (w *Writer) unproven() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keeperIdle = w.durable == w.ring.Boot.State().Durable
	return !w.keeperIdle
}

// Prove checks that the log's files are still there, and records how far it is durable.
func (w *Writer) Prove() error {
	if err := w.ring.CheckFiles(); err != nil {
		return err
	}
	return w.Update(func(*bsds.State) error { return nil })
}

// Update changes the bootstrap data set, and with it records how far the log is durable.
func (w *Writer) Update(change func(*bsds.State) error) error {
	return w.ring.Boot.Update(func(s *bsds.State) error {
		p := w.Position()
		s.Durable, s.LRSN = p.Durable, p.LRSN
		if s.Pending = s.Pending || p.PlainEnd > s.Unreleased; !s.Pending {
			s.Unreleased = max(s.Unreleased, p.Forced)
		}
		return change(s)
	})
}

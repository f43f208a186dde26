package report

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// progressBytes is how much log is read between calls of Options.Progress.
const progressBytes = 1 << 20

// A reader is the stretch of an input that a pass reads.
type reader struct {
	*logmgr.Inspector
	log   *history
	about logmgr.Map // as it was opened; making one reads from every data set
	span  rba.Range
	from  rba.RBA // where reading starts: for a summary, early enough to meet every unit that is open in the span
	at    rba.RBA // as last told to Progress
}

// open finds where to start in each input.
func (r *pass) open(ctx context.Context, inputs []Input) error {
	byID, pursued := map[string]*history{}, pursuits{}
	for _, input := range inputs {
		m := input.Log.Map()
		in := &reader{Inspector: input.Log, log: byID[m.ID], about: m, span: rba.Range{Start: max(m.Oldest, r.RBAStart), End: m.Bounds.End}}
		if in.log == nil {
			in.log = newHistory(r.Format, pursued)
			in.log.name, byID[m.ID], r.logs = input.Name, in.log, append(r.logs, in.log)
		}
		if err := r.narrow(ctx, in); err != nil {
			return err
		}
		if m.State != detached {
			in.log.nameResources(m.Resources)
		} else if in.log.storeRM < 0 {
			in.log.nameResources(findResources(ctx, in.Inspector, in.span.Start))
		}
		in.from = in.span.Start
		if r.Summary != SummaryNo && len(r.URIDs) == 0 {
			in.from = m.Oldest
			for _, k := range m.Checkpoints {
				if k.RBA <= in.span.Start {
					in.from = max(in.from, k.RBA)
				}
			}
		}
		in.at, r.readers = in.span.Start, append(r.readers, in)
	}
	for _, log := range r.logs {
		if len(r.logs) == 1 {
			log.name = ""
		} else {
			log.label = string(r.appendName(nil, "log")) + r.Format.quote(log.name)
		}
	}
	return nil
}

// fragmented reports whether several inputs are loose parts of one log. Each is read alone, so a record that spans two
// is in neither.
func (r *pass) fragmented() bool {
	parts := map[*history]int{}
	for _, in := range r.readers {
		if in.about.State == detached {
			parts[in.log]++
		}
		if parts[in.log] > 1 {
			return true
		}
	}
	return false
}

// narrow passes over what cannot be selected, without reading it.
func (r *pass) narrow(ctx context.Context, in *reader) error {
	if r.RBAEnd != 0 {
		in.span.End = min(in.span.End, r.RBAEnd)
	}
	if len(r.URIDs) > 0 {
		in.span.Start = max(in.span.Start, min(slices.Min(r.URIDs), in.span.End))
	}
	if r.LRSNStart == 0 {
		return nil
	}
	at, err := in.FindLRSN(ctx, r.LRSNStart)
	if damage, ok := errors.AsType[*logmgr.DamageError](err); ok {
		at, err = damage.Range.Start, nil
	} else if errors.Is(err, logmgr.ErrNoRecord) {
		at, err = in.span.End, nil
	}
	in.span.Start = max(in.span.Start, at)
	return err
}

func (r *pass) records(ctx context.Context, in *reader, idle func()) iter.Seq2[logmgr.Record, error] {
	sel := logmgr.Selection{From: in.from, Strict: in.from > in.about.Oldest, Stored: r.Stored, Headers: r.headersOnly, Follow: r.Follow, Idle: idle}
	if r.RBAEnd != 0 {
		sel.To = r.RBAEnd + 1
	}
	return in.Select(ctx, sel)
}

func (r *pass) read(ctx context.Context) error {
	if len(r.readers) != 1 {
		return r.merge(ctx)
	}
	in := r.readers[0]
	more, err := r.readUntil(ctx, in, r.striped(in))
	if !more {
		return err
	}
	if err = r.readStripes(ctx, in); err == nil {
		_, err = r.readUntil(ctx, in, rba.Range{})
	}
	return err
}

// readUntil reads from in.from on. If it meets a record in the range, it leaves in.from there and says that there is more.
func (r *pass) readUntil(ctx context.Context, in *reader, until rba.Range) (more bool, _ error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var unwritten error
	idle := func() {
		if unwritten = r.flush(); unwritten != nil {
			stop()
		}
	}
	for rec, err := range r.records(ctx, in, idle) {
		if err == nil && until.Contains(rec.RBA) {
			in.from = rec.RBA
			return true, nil
		}
		r.entry.Record = rec
		if more, err := r.take(in, err); !more {
			return false, cmp.Or(unwritten, err)
		}
	}
	return false, nil
}

func (r *pass) merge(ctx context.Context) error {
	var logs []iter.Seq2[logmgr.Record, error]
	for _, in := range r.readers {
		logs = append(logs, r.records(ctx, in, nil))
	}
	for rec, err := range logmgr.Merge(logs...) {
		r.entry.Record = rec.Record
		if more, err := r.take(r.readers[rec.From], err); !more {
			return err
		}
	}
	return nil
}

// take deals with what a reader has yielded: an error, or else the record in r.entry. It says whether to go on.
func (r *pass) take(in *reader, err error) (more bool, _ error) {
	e, log := &r.entry, in.log
	switch {
	case err != nil:
		if damage, ok := errors.AsType[*logmgr.DamageError](err); ok {
			log.units.markPartial()
			err = r.damage(damage)
		}
		return err == nil, err
	case r.LRSNEnd != 0 && e.LRSN > r.LRSNEnd:
		return false, nil
	case e.RBA == log.last && e.LRSN == log.lastLRSN: // two inputs may overlap
		return true, nil
	}
	e.log, log.first, log.last, log.lastLRSN = log, cmp.Or(log.first, e.RBA), e.RBA, e.LRSN
	r.progress(in, e.RBA)
	err = r.visit(e.RBA >= in.span.Start && e.LRSN >= r.LRSNStart)
	return err == nil, err
}

func (r *pass) progress(in *reader, at rba.RBA) {
	if at >= in.at+progressBytes && r.Progress != nil {
		in.at = at
		r.tellProgress()
	}
}

func (r *pass) tellProgress() {
	var done, total int64
	for _, in := range r.readers {
		done, total = done+int64(in.at-in.span.Start), total+in.span.Bytes()
	}
	r.Progress(min(done, total), total)
}

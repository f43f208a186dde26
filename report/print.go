package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/reclog/logmgr"
)

// A Summary says whether a report has a line for each unit of recovery.
type Summary int

// The choices.
const (
	SummaryNo   Summary = iota
	SummaryYes          // as well as the records
	SummaryOnly         // in place of them
)

// Options say what [Print] is to do. The zero value prints every record as text.
type Options struct {
	Filter
	Format Format
	// Summary covers each unit that has a selected record.
	Summary Summary
	// Stats counts the selected records, in place of printing them.
	Stats bool
	// Extract writes the selected messages to new files in ExtractDir, or the current directory, in place of printing
	// the records.
	Extract    bool
	ExtractDir string
	// Stored shows compressed data as it is stored.
	Stored bool
	// Follow waits for a single running log to grow, until the context ends.
	Follow bool
	// Progress, if not nil, is called now and then with the bytes of log read and to be read in all. Its calls, and those
	// of the writer, come one at a time, but from any goroutine.
	Progress func(done, total int64)
	// Warn, if not nil, is told why the report may lack what is looked for.
	Warn func(reason string)
}

// An Input is a log, or part of one. Its name is printed if the report covers several logs.
type Input struct {
	Name string
	Log  *logmgr.Inspector
}

// Print reports on the inputs, merged by LRSN, in one pass. Its memory grows only with the units that are open at once.
// It prints damage where it meets it and goes on, and then returns an error that wraps the first [logmgr.DamageError].
func Print(ctx context.Context, w io.Writer, opts Options, inputs ...Input) (err error) {
	if opts.Follow && len(inputs) != 1 {
		return errors.New("only one log can be followed at a time")
	}
	if opts.Follow && opts.LRSNEnd != 0 {
		return errors.New("a log cannot be followed up to a time or an LRSN, since nothing may be written then")
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	r := &pass{Options: opts, printer: printer{w: w, format: opts.Format}, narrowed: opts.narrows()}
	r.details = opts.Summary != SummaryOnly && !opts.Stats && !opts.Extract
	r.tracksUnits = opts.Summary != SummaryNo || opts.Extract
	r.headersOnly = !r.details && !r.tracksUnits && !opts.needsData()
	if err := r.open(ctx, inputs); err != nil {
		return err
	}
	if r.fragmented() {
		r.Warn("a record that runs from one of these files into the next will be missed; name their folder instead")
	}
	if err := r.checkManagers(); err != nil {
		return err
	}
	if opts.Extract {
		if r.extract, err = newExtract(cmp.Or(opts.ExtractDir, ".")); err != nil {
			return err
		}
	}
	err = r.read(ctx)
	// Following ends only by being stopped, and what it has gathered is still wanted.
	if err == nil || opts.Follow && errors.Is(err, ctx.Err()) {
		err = r.conclude()
	}
	if opts.Extract {
		if err = r.extract.close(err); err == nil {
			err = r.extract.report(&r.printer)
		}
	}
	for _, log := range r.logs {
		if err == nil && log.undecoded > 0 && (opts.Extract || opts.needsData()) {
			err = fmt.Errorf("%d of the store's records could not be decoded, and may be missing; use the version that wrote them", log.undecoded)
		}
	}
	return r.finish(err)
}

// A pass is one run of Print.
type pass struct {
	Options
	printer
	details, tracksUnits, headersOnly, narrowed bool

	matched  bool
	readers  []*reader
	logs     []*history
	entry    entry
	outcomes [outcomeCount]int64
	extract  *extract
}

// visit deals with the record in r.entry.
func (r *pass) visit(inRange bool) error {
	e := &r.entry
	if !r.headersOnly {
		if r.Stored {
			e.expand()
		}
		e.decode()
	}
	selected := inRange && (!r.narrowed || r.matches(e))
	if selected && (len(r.MessageIDs) > 0 || r.Extract && len(r.Data)+len(r.URIDs) > 0) {
		e.pursue()
	}
	r.matched = r.matched || selected
	if selected && r.Stats {
		e.log.tallies.add(e)
	} else if selected && r.details {
		if err := r.record(e); err != nil {
			return err
		}
	}
	if !r.tracksUnits {
		return nil
	}
	u := e.log.units.track(e)
	if u == nil {
		return nil
	}
	u.selected = u.selected || selected
	if r.Extract {
		if err := r.extract.note(u, e, selected || e.pursued()); err != nil {
			return err
		}
	}
	if u.outcome > backedOut {
		return nil
	}
	err := r.settle(e.log, u)
	e.log.units.end(u)
	return err
}

// settle reports a unit of which no more will be read.
func (r *pass) settle(log *history, u *unit) error {
	if r.Extract {
		if err := r.extract.settle(u); err != nil {
			return err
		}
	}
	if !u.selected || r.Summary == SummaryNo {
		return nil
	}
	r.outcomes[u.outcome]++
	return r.unit(log, u)
}

// checkManagers refuses a name that no log has, lest a slip read as proof that nothing was logged.
func (r *pass) checkManagers() error {
	known := []string{logmgr.RMRecovery.String(), logmgr.RMApplication.String()}
	for _, in := range r.readers {
		if in.about.State == detached || r.Follow { // there may be more
			return nil
		}
		known = append(known, in.about.Resources...)
	}
	for _, name := range r.Managers {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
			return fmt.Errorf("no resource manager %q; want one of %q", name, known)
		}
	}
	return nil
}

// conclude prints what is known only at the end.
func (r *pass) conclude() error {
	if r.narrowed && !r.matched {
		r.Warn("no record matches; names, ids and text must match in letter case too")
	}
	for _, log := range r.logs {
		for _, u := range log.units.remaining() {
			// One known only from a checkpoint has no record to be selected by.
			u.selected = u.selected || !r.narrowed
			if err := r.settle(log, u); err != nil {
				return err
			}
		}
	}
	if r.Summary != SummaryNo {
		r.unitTotals(&r.outcomes)
	}
	if r.Stats {
		return r.stats(r.logs)
	}
	return nil
}

// Package restart takes a log from its directories to the point where it can be written: it decides what the
// directories hold, creates a log or finds the end of one, and mends what a crash left.
package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Config says which log to open, and what may be done to get there.
type Config struct {
	FS     vfs.FS
	Events event.Log
	Dir    string
	Mirror string // empty means as stored

	// New is the shape of a log to create, or nil if the log must exist.
	New *Shape
	// Populate, if not nil, fills a log that is being created, and returns how its state is then to be changed.
	Populate func(*ring.Ring) (func(*bsds.State), error)
	// Configure applies the caller's settings to the state, or refuses it, before anything is written. stored
	// turns a path into the form in which the state keeps it.
	Configure func(s *bsds.State, stored func(path string) (string, error)) error
	// Archives are folders that may be in a directory without making it another's.
	Archives    []string
	OpenArchive archive.Opener

	// Repair, if not nil, lets Open take the decisions that are an operator's, and is told of each.
	Repair func(action string)
	// AcceptLoss opens a log whose last stretch has damage that no copy can mend.
	AcceptLoss bool
	// Fork, with Repair, makes the log one of its own even if it does not seem to be a copy.
	Fork bool
}

// A Log is a log that is ready to be written: locked, and with its end recorded as durable.
type Log struct {
	Ring   *ring.Ring
	Source *scan.Source
	// NewCopy is set if the retired copy is a new one that the caller asked for.
	NewCopy bool
	Crashed bool
}

// Close gives the log up.
func (l Log) Close() {
	l.Source.Shelf.Close()
	l.Ring.Close()
}

// Open creates or restarts a log.
func Open(cfg Config) (Log, error) {
	l, err := open(cfg)
	if errors.Is(err, offload.ErrCopy) && cfg.Repair != nil {
		cfg.Fork = true
		return open(cfg)
	}
	return l, err
}

func open(cfg Config) (Log, error) {
	found, err := locate(cfg)
	if err != nil {
		return Log{}, err
	}
	boot := bsds.NewStore(cfg.FS, cfg.Events, found.state, found.dirs, found.locks)
	r := ring.New(cfg.FS, boot, cfg.Events)
	l := Log{r, scan.Own(r, offload.NewShelf(cfg.FS, boot.Paths(), cfg.OpenArchive)), found.buildCopy, found.state.Phase == bsds.Open}
	cfg.Events.Say(event.RestartBegun, slog.String("dir", cfg.Dir), slog.Bool("after_crash", l.Crashed))
	// Otherwise a destination is left alone until it is needed, so that a log opens while one is down.
	claim := !found.fork && (found.relocated || cfg.Repair != nil)
	switch err = l.Source.Shelf.Prepare(context.Background(), found.state, claim); {
	case err != nil:
	case found.state.Phase == bsds.Creating:
		err = create(cfg, r)
	default:
		err = restart(cfg, l.Source, found)
	}
	if err != nil {
		l.Close()
		return Log{}, err
	}
	return l, nil
}

func restart(cfg Config, src *scan.Source, found *site) error {
	r, s := src.Ring, src.State()
	crashed := s.Phase != bsds.Closed

	for _, c := range s.Copies() {
		if err := r.Settle(c, flush(r.Files, s, c, vfs.Write)); err != nil {
			return err
		}
	}
	missing := found.missingDataSets(r.Boot.State())
	last, err := mendToEnd(cfg, src, found, append(missing[bsds.Primary], missing[bsds.Mirror]...))
	if err != nil {
		return err
	}
	end := last.RBA
	for _, c := range r.Boot.State().Copies() {
		if err := r.Settle(c, r.Files.Provide(c, s.DataSetBytes, missing[c]...)); err != nil {
			return err
		}
	}

	err = r.Boot.Update(func(s *bsds.State) error {
		s.Phase, s.Durable, s.LRSN, s.Former = bsds.Open, end, last.LRSN, 0
		s.Pending = s.Pending || crashed
		s.Litter = s.Litter || crashed && !s.Archiving.Off // an offload may have been cut short
		if found.fork {
			s.EndEra()
			s.ID = newID()
		}
		if found.disown {
			s.Disown()
		}
		if crashed || found.fork {
			s.Epoch, s.EpochStart = s.Epoch+1+format.Epoch(rand.Uint32()>>1), end
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c := s.Retired; c != bsds.NoCopy && !found.buildCopy {
		cfg.Events.Say(event.CopyRetired, slog.String("dir", found.dirs[c].Path), slog.String("cause", found.whyRetired))
	}
	return nil
}

// mendToEnd finds the end of the log, and mends what a crash or the loss of these data sets may have left before it.
func mendToEnd(cfg Config, src *scan.Source, found *site, missing []bsds.DataSet) (End, error) {
	s := src.State()
	for before := ^rba.RBA(0); ; {
		last, err := findEnd(src, s.Durable, proofReachBytes)
		if lost := errors.Is(err, fault.ErrCorrupt); err != nil && !lost {
			return last, fmt.Errorf("logmgr: %w", err)
		} else if lost && !cfg.AcceptLoss {
			return last, lossError(err)
		}
		suspect := []rba.Range{{Start: found.agreed, End: s.Durable}, {Start: last.Flawless, End: last.RBA}}
		if s.Phase != bsds.Closed || found.fork {
			// Once the epoch is forgotten, a dead block under a lost write would pass as sound.
			suspect = append(suspect, rba.Range{Start: s.EpochStart, End: min(found.agreed, s.EpochStart+ring.BufferBytesMax)})
		}
		for _, d := range missing {
			suspect = append(suspect, rba.Range{Start: d.Range.Start, End: min(d.Range.End, last.RBA)})
		}
		err = mend(cfg, src, suspect)
		// A mend that goes astray can destroy the one copy of an unfinished write. The log then only ends sooner.
		if d, lost := errors.AsType[*fault.DamageError](err); !lost || d.Range.Start < last.Proven || last.RBA >= before {
			return last, err
		}
		before = last.RBA
	}
}

// flush makes what a writer left in the page cache of copy c durable, before anyone is shown it.
func flush(files *ring.Files, s *bsds.State, c bsds.Copy, mode vfs.Mode) error {
	for _, d := range s.DataSets {
		if d.Range.End <= s.Durable || s.Phase == bsds.Closed {
			continue
		}
		if err := files.Use(c, d, mode, vfs.File.Sync); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// mend scrubs the ranges, and fails on a loss of something that is needed.
func mend(cfg Config, src *scan.Source, ranges []rba.Range) error {
	var lost error
	mark := src.State().Mark
	for _, r := range ranges {
		err := src.Scrub(context.Background(), r, func(d *fault.DamageError) bool {
			switch {
			case !d.Lost:
			case d.Range.End > mark && !cfg.AcceptLoss:
				lost = cmp.Or(lost, lossError(d))
			default:
				lost = cmp.Or(lost, bury(src, d.Range))
			}
			return true
		})
		if err = cmp.Or(err, lost); err != nil {
			return err
		}
	}
	return nil
}

func lossError(damage error) error {
	return fmt.Errorf("%w; to go on without it, run reclog repair --accept-loss", damage)
}

// bury blanks the dead blocks in a range that is lost, so that it stays lost.
func bury(src *scan.Source, r rba.Range) error {
	var p scan.Piece
	if err := src.Examine(&p, r); err != nil {
		return err
	}
	for c, at := range p.Dead() {
		if err := src.Ring.Mend(c, vfs.Buffer(format.BlockBytes), at, bsds.ErrDead); err != nil {
			return err
		}
	}
	return nil
}

func newID() format.LogID { return format.LogID(rand.Uint64() | 1) }

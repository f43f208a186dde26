package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

// Open opens the store in dir, or creates one if dir is missing or empty.
func Open(dir string, opts Options) (*Store, error) {
	if signIn(dir, opts).raised() {
		return nil, errInterrupted(dir)
	}
	s, err := open(dir, opts)
	if err == nil && s.importing() {
		return nil, errors.Join(errInterrupted(dir), s.Close())
	}
	return s, err
}

func open(dir string, opts Options) (*Store, error) {
	log, err := openLog(dir, opts.Log)
	if err != nil {
		return nil, err
	}
	s := &Store{log: log, state: record.Summary{Settings: map[record.Key][]byte{}}}
	if err := s.replay(); err != nil {
		return nil, errors.Join(fmt.Errorf("raftstore: open %s: %w", dir, err), log.Close())
	}
	return s, nil
}

var errArchivingOff = errors.New("archiving is off, so nothing could free a full ring; set Log.Archive.On, and not Off")

// openLog gives its own default only to a new log, since one that exists may prove to be another program's.
func openLog(dir string, opts logmgr.Options) (*logmgr.Log, error) {
	if opts.Archive.Off {
		return nil, fmt.Errorf("raftstore: open %s: %w", dir, errArchivingOff)
	}
	opts.FailWhenFull, opts.Archive.Lazy = true, true
	if !opts.MustCreate {
		existing := opts
		existing.MustExist = true
		if log, err := logmgr.Open(dir, existing); opts.MustExist || !errors.Is(err, logmgr.ErrNoLog) {
			return log, err
		}
	}
	opts.Archive.HistoryBytes = cmp.Or(opts.Archive.HistoryBytes, -1)
	return logmgr.Open(dir, opts)
}

func (s *Store) replay() error {
	if resources := s.log.Map().Resources; len(resources) > 0 {
		return fmt.Errorf("the log is that of %q, and not a raft store's", resources)
	}
	for rec, err := range s.log.Scan(context.Background(), s.marked()) {
		if err != nil {
			return err
		} else if err := s.redo(&rec); err != nil {
			return fmt.Errorf("RBA %v: %w", rec.RBA, err)
		}
	}
	if !s.log.Health().Archiving {
		return errArchivingOff
	} else if b := s.log.Bounds(); b.First == b.End { // a summary shows other programs whose log this is
		return s.wipe()
	} else if s.marked() == 0 {
		return s.forgetReleased()
	}
	return nil
}

// forgetReleased is for a restored log, which may lack both the entries that a truncation freed and its summary.
func (s *Store) forgetReleased() error {
	start := s.log.Bounds().First
	for len(s.state.Segments) > 0 {
		if oldest := s.state.Segments[0]; oldest.Listed != 0 && oldest.Listed < start {
			s.state.DeleteBefore(oldest.End())
			continue
		}
		places, err := s.locate(s.state.FirstIndex())
		released, _ := slices.BinarySearch(places, start)
		if released == 0 {
			return err
		}
		s.state.DeleteBefore(s.state.FirstIndex() + uint64(released))
	}
	return nil
}

func (s *Store) redo(rec *logmgr.Record) error {
	kind, err := record.KindOf(rec.Data)
	switch {
	case err != nil:
	case kind == record.KindSummary:
		if err = s.state.Parse(rec.Data); err == nil {
			s.listed(rec.RBA)
		}
	case kind == record.KindSetting:
		var setting record.Setting
		if err = setting.Parse(rec.Data); err == nil {
			s.assign(setting)
		}
	default:
		var e record.Entry
		if err = e.Parse(rec.Data); err == nil {
			err = checkOrder(s.state.LastIndex(), e.Index)
		}
		if err == nil {
			s.add(e.Index, rec.RBA)
		}
	}
	return err
}

// marked returns the summary from which Open reads, or 0.
func (s *Store) marked() rba.RBA {
	at, _ := s.log.FindHold(record.SummaryHold)
	return at
}

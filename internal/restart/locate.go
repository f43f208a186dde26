package restart

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/vfs"
)

// locate locks the directories and decides what they hold. If it fails, it has written nothing.
//
//	    primary           mirror                          Open                 Repair
//	D1  the log           none, or the same log           opens it
//	D2  the log           the same log, far behind        retires the stale copy, whichever it is
//	D3  the log           gone, and recorded as retired   opens it; likewise with the two swapped
//	D4  the log           gone, not recorded as retired   refuses              retires it; likewise swapped
//	D5  a copy of a log   the original's                  refuses              forks it
//	D6  a mirror                                          refuses              takes it as the mirror
//	D7  vacant            vacant                          creates a log
func locate(cfg Config) (*site, error) {
	st := &site{fs: cfg.FS}
	err := st.survey(cfg)
	if errors.Is(err, errLookAgain) {
		st.leave(bsds.Mirror, bsds.Primary)
		err = st.survey(cfg)
	}
	if err != nil {
		st.leave(bsds.Mirror, bsds.Primary)
		return nil, err
	}
	return st, nil
}

var errLookAgain = errors.New("logmgr: a directory vanished as it was being opened")

func (st *site) survey(cfg Config) error {
	if cfg.Dir == "" {
		return errors.New("logmgr: the directory's name is empty")
	}
	if err := st.look(bsds.Primary, cfg.Dir, true); err != nil {
		return err
	}
	p := st.dirs[bsds.Primary]
	if p.Has(bsds.RestoreMarker) {
		return st.noLog()
	}
	if p.HasLog() && p.Copy == bsds.Mirror {
		if cfg.Repair == nil || cfg.Mirror != "" || p.State.Owner == p.Path {
			return fmt.Errorf("%w: %s %s; open that instead or, if it is lost, run reclog repair", fault.ErrNeedsRepair, p.Path, p.Why())
		}
		st.leave(bsds.Primary)
		cfg.Dir, cfg.Mirror = p.State.Owner, p.Path
		return st.survey(cfg)
	}
	if p.HasLog() && (cfg.Fork || st.isCopy(p.State)) {
		return st.forkCopy(cfg, p.State)
	}
	mirror := cfg.Mirror
	if mirror == "" && p.State != nil && p.State.Mirror != "" {
		mirror = fullPath(p.Path, p.State.Mirror)
		// A primary that failed as its creation ended does not know that the mirror went on.
		if !p.HasLog() {
			if m := bsds.ReadDirectory(st.fs, mirror); m.Err == nil && (!m.HasLog() || !m.Holds(p.State, bsds.Mirror)) {
				mirror = ""
			}
		}
	}
	if mirror != "" {
		if err := st.look(bsds.Mirror, mirror, true); err != nil {
			return err
		}
	}

	switch m := st.dirs[bsds.Mirror]; {
	case p.HasLog() && m == nil:
		return st.adopt(cfg, p.State, bsds.NoCopy)
	case p.HasLog() && m.Holds(p.State, bsds.Mirror):
		return st.reconcile(cfg)
	case p.HasLog():
		return st.goAlone(cfg, bsds.Primary)
	case m != nil && m.HasLog() && m.Copy == bsds.Mirror && !bsds.HoldsElsewhere(st.fs, m.State.Owner, p.Path, m.State):
		return st.goAlone(cfg, bsds.Mirror)
	}
	return st.vacate(cfg)
}

// adopt settles on a state, with the directories where they are now.
func (st *site) adopt(cfg Config, s *bsds.State, retired bsds.Copy) error {
	st.state, st.agreed, st.owner = s.Clone(), s.Durable, s.Owner
	if err := cfg.Configure(st.state, st.stored); err != nil {
		return err
	}
	st.relocated = s.Owner != st.dirs[bsds.Primary].Path || s.Archiving.To != st.state.Archiving.To
	st.state.Owner, st.state.Mirror, st.state.Retired = st.dirs[bsds.Primary].Path, "", retired
	if m := st.dirs[bsds.Mirror]; m != nil {
		st.state.Mirror = storedPath(st.state.Owner, m.Path)
	}
	st.whyRetired = cmp.Or(st.whyRetired, "it failed before this restart")
	// A slot that cannot be read may hold a later state than the one that was found.
	for _, c := range st.state.Copies() {
		if err := st.dirs[c].Err; err != nil && (cfg.Repair == nil || st.locks[c] == nil) {
			return fmt.Errorf("logmgr: %w; if this lasts, run reclog repair", err)
		}
	}
	return nil
}

// reconcile judges two directories that hold the same log.
func (st *site) reconcile(cfg Config) error {
	s, p, m := st.newest(), st.dirs[bsds.Primary], st.dirs[bsds.Mirror]
	older, behind := m.State, bsds.Mirror
	if s == m.State {
		older, behind = p.State, bsds.Primary
	}
	switch {
	case st.isCopy(s):
		return st.forkCopy(cfg, s)
	case p.State.Retired == bsds.Mirror && m.State.Retired == bsds.Primary:
		return fmt.Errorf("%w: %s and %s have each gone on without the other; move away the one that you do not want, and run reclog repair",
			fault.ErrNeedsRepair, p.Path, m.Path)
	case s.Retired != bsds.NoCopy:
		return st.adopt(cfg, s, s.Retired)
	case s.Sequence-older.Sequence > 1 || older.Retired != bsds.NoCopy:
		st.whyRetired = "it is out of date"
		return st.adopt(cfg, s, behind)
	}
	err := st.adopt(cfg, s, bsds.NoCopy)
	st.agreed = min(st.agreed, older.Durable)
	return err
}

// goAlone judges a dual log of which only the survivor's directory was found, or a single one given a mirror.
func (st *site) goAlone(cfg Config, survivor bsds.Copy) error {
	lost := survivor.Other()
	have, gone := st.dirs[survivor], st.dirs[lost]
	s := have.State
	if s.Retired == survivor {
		return errOnlyRetired(have.Path, gone)
	}
	inPlace := gone.Path == s.Owner
	if lost == bsds.Mirror {
		inPlace = s.Mirror == storedPath(have.Path, gone.Path)
	}
	st.whyRetired = "it " + gone.Why()
	if s.Retired == lost && inPlace && cfg.Repair == nil {
		return st.adopt(cfg, s, lost)
	}
	if s.Mirror != "" && s.Retired != lost && cfg.Repair == nil {
		return fmt.Errorf("%w: %s %s, so %s may be out of date; bring the other back or, to go on from this copy, run reclog repair",
			fault.ErrNeedsRepair, gone.Path, gone.Why(), have.Path)
	}
	// The lost copy may have gone further. Should it come back, it must be taken for another log.
	st.fork = s.Mirror != "" && s.Retired != lost
	if err := st.adopt(cfg, s, lost); err != nil {
		return err
	}
	return st.makeRoom(cfg, lost)
}

// makeRoom readies the directory in which a copy is about to be built.
func (st *site) makeRoom(cfg Config, c bsds.Copy) error {
	d := st.dirs[c]
	if d.State != nil {
		return fmt.Errorf("%w: %s %s; name an empty or new directory", fault.ErrExists, d.Path, d.Why())
	}
	primary, to := st.dirs[bsds.Primary].Path, st.state.Archiving.To
	if c == bsds.Primary && len(st.state.Resources) > 0 && d.Path == st.owner {
		d = &bsds.Directory{Path: d.Path, Err: d.Err} // its resources' files may be there still
		st.dirs[c] = d
	}
	if err := st.checkVacant(c, filepath.Join(d.Path, bsds.ArchiveFolder), fullPath(primary, to[0]), fullPath(primary, to[1])); err != nil {
		return err
	}
	if cfg.Repair != nil {
		cfg.Repair(fmt.Sprintf("went on from %s, since %s %s", st.dirs[c.Other()].Path, d.Path, d.Why()))
	}
	st.buildCopy = true
	return vfs.MkdirAll(st.fs, d.Path)
}

// checkVacant allows a directory to hold, or lead to, the other copy and these archive folders.
func (st *site) checkVacant(c bsds.Copy, folders ...string) error {
	if other := st.dirs[c.Other()]; other != nil {
		folders = append(folders, other.Path)
	}
	var allowed []string
	for _, path := range folders {
		path, _ = canonical(st.fs, path)
		first, _, _ := strings.Cut(storedPath(st.dirs[c].Path, path), string(filepath.Separator))
		allowed = append(allowed, first)
	}
	return st.dirs[c].CheckVacant(allowed...)
}

// forkCopy makes a copy of a log's directory a log of its own, which leaves the original's mirror and archives alone.
func (st *site) forkCopy(cfg Config, original *bsds.State) error {
	p := st.dirs[bsds.Primary]
	if cfg.Repair == nil || p.State.Retired == bsds.Primary {
		return fmt.Errorf("%w: %s is a copy of the log in %s, and would share its mirror or archives; to make it a log of its own, run reclog repair",
			fault.ErrNeedsRepair, p.Path, original.Owner)
	}
	st.leave(bsds.Mirror)
	st.fork, st.disown = true, true
	cfg.Repair(fmt.Sprintf("gave this copy of the log in %s an identity of its own, no mirror, and archives in its own directory", original.Owner))
	return st.adopt(cfg, p.State, bsds.NoCopy)
}

// vacate readies directories that hold no log for a new one.
func (st *site) vacate(cfg Config) error {
	p := st.dirs[bsds.Primary]
	if cfg.New == nil || p.Err != nil || p.State == nil && p.HasDataSets() {
		return st.noLog()
	}
	copies := []bsds.Copy{bsds.Primary}
	if m := st.dirs[bsds.Mirror]; m != nil {
		if m.HasLog() || m.State != nil && m.State.Owner != p.Path || m.State == nil && m.HasDataSets() {
			return fmt.Errorf("%w: the mirror %s %s; name an empty or new directory", fault.ErrExists, m.Path, m.Why())
		}
		copies = append(copies, bsds.Mirror)
	}
	for _, c := range copies {
		if err := st.checkVacant(c, cfg.Archives...); err != nil {
			return err
		}
	}
	var unlocked error
	for _, c := range copies {
		if err := vfs.MkdirAll(st.fs, st.dirs[c].Path); err != nil {
			return fmt.Errorf("logmgr: %w", err)
		}
		if st.locks[c] == nil {
			unlocked = errLookAgain
		}
	}
	if unlocked != nil {
		return unlocked
	}
	for _, c := range copies {
		if err := st.dirs[c].Clear(st.fs); err != nil {
			return fmt.Errorf("logmgr: %w", err)
		}
	}
	return st.adopt(cfg, cfg.New.state(), bsds.NoCopy)
}

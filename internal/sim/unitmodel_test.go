package sim

import (
	"fmt"
	"slices"

	"example.com/reclog/logmgr"
)

// A fate is a set of things that a restart may make of a unit.
type fate uint8

const (
	gone fate = 1 << iota
	waiting
	whole
)

// A unit is what the model knows of one.
type unit struct {
	id    uint32
	fates fate
	stack []change
	marks [len(ledgerNames)]uint32

	claimed    int
	handle     *logmgr.Unit // while it is in flight
	savepoints []savepoint
}

type change struct {
	ledger int
	value  uint32
}

type savepoint struct {
	logmgr.Savepoint
	depth int
}

func (u *unit) xid() string { return fmt.Sprint("xid-", u.id) }

func (u *unit) inFlight() bool { return u.handle != nil }
func (u *unit) inDoubt() bool  { return u.fates == waiting }

// become makes a call that, once it succeeds, has settled the unit's fate.
func (u *unit) become(f fate, call func() error) error {
	was := u.fates
	err := call()
	switch {
	case err == nil:
		if u.fates, u.handle = f, nil; f == gone {
			u.stack = nil
		}
	case !isFull(err) || f == gone: // a rollback may have begun
		u.fates = was | f
	}
	return err
}

func (u *unit) account(ledger int) account {
	a := account{Marks: u.marks[ledger]}
	for _, c := range u.stack {
		if c.ledger == ledger {
			a = a.after(push, c.value)
		}
	}
	return a
}

// checkAccounts compares the ledgers with what a unit has done and not undone.
func (l *life) checkAccounts(u *unit) error {
	for i, g := range l.ledgers {
		if got, want := g.account(u.id), u.account(i); got != want {
			return fmt.Errorf("%w track of unit %d, whose fates are %03b: %s has %v for %v", errLost, u.id, u.fates, g.path, got, want)
		}
	}
	return nil
}

// checkUnits finds what a restart made of each unit, and holds later ones to that.
func (l *life) checkUnits() error {
	inDoubt := l.log.InDoubt()
	for _, u := range l.units {
		u.handle = nil
		found := whole
		if i := slices.Index(inDoubt, u.xid()); i >= 0 {
			found, inDoubt = waiting, slices.Delete(inDoubt, i, i+1)
		} else if u.fates&whole == 0 || u.fates&gone != 0 && l.checkAccounts(u) != nil {
			found, u.stack = gone, nil
			for i, g := range l.ledgers { // its last marks may never have been forced
				u.marks[i] = min(u.marks[i], g.account(u.id).Marks)
			}
		}
		if u.fates&found == 0 {
			return fmt.Errorf("%w the fate of unit %d: it is %03b, and may be %03b", errLost, u.id, found, u.fates)
		}
		if u.fates = found; found != waiting {
			l.claims.Add(-int64(u.claimed))
			u.claimed = 0
		}
		if err := l.checkAccounts(u); err != nil {
			return err
		}
	}
	if l.claims.Load() == 0 {
		l.outgrown.Store(false)
	}
	if open, want := l.log.Units(), len(l.unitsThat((*unit).inDoubt)); len(inDoubt) > 0 || len(open) != want {
		return broken("%d units should be in doubt, and these are open: %v", want, open)
	}
	return nil
}

func (l *life) unitsThat(are func(*unit) bool) []*unit {
	return slices.DeleteFunc(slices.Clone(l.units), func(u *unit) bool { return !are(u) })
}

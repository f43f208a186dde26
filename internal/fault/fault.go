// Package fault holds the errors that the engine's packages share. Package logmgr exports and documents them.
package fault

import (
	"errors"
	"fmt"

	"example.com/reclog/rba"
)

// The errors that callers decide on.
var (
	ErrClosed         = errors.New("logmgr: log closed")
	ErrCorrupt        = errors.New("logmgr: log damaged")
	ErrExists         = errors.New("logmgr: log exists")
	ErrFailed         = errors.New("logmgr: log failed and must be reopened")
	ErrFull           = errors.New("logmgr: active log full")
	ErrNeedsRepair    = errors.New("logmgr: log needs repair")
	ErrNeedsResource  = errors.New("logmgr: log needs a resource")
	ErrNoImager       = errors.New("logmgr: the log has no resource to back up; its archives are all that a restore needs")
	ErrNotInDoubt     = errors.New("logmgr: no such unit in doubt")
	ErrUnitEnded      = errors.New("logmgr: unit is no longer in flight")
	ErrNoLog          = errors.New("logmgr: no log")
	ErrNoRecord       = errors.New("logmgr: no such record")
	ErrRangeEnd       = errors.New("logmgr: end of the RBA range, reason 00D10257")
	ErrReleased       = errors.New("logmgr: record released")
	ErrSaveFirst      = errors.New("logmgr: the resource must be saved first")
	ErrStateLost      = fmt.Errorf("%w", ErrCorrupt)
	ErrTooLarge       = errors.New("logmgr: too large")
	ErrUnknownOutcome = errors.New("logmgr: outcome unknown")
)

// DamageError locates bytes that are not what the log wrote.
type DamageError struct {
	File  string    `json:"file"`
	Range rba.Range `json:"range"` // empty if the file is not a stretch of the log
	Cause string    `json:"cause"`
	Lost  bool      `json:"lost"` // no copy is sound
}

func (d *DamageError) Error() string { return ErrCorrupt.Error() + ": " + d.Describe() }

// Describe says where the damage is, what it is, and whether it can be mended.
func (d *DamageError) Describe() string {
	where := d.File
	if !d.Range.Empty() {
		where += ": RBA " + d.Range.String()
	}
	outlook := "another copy is sound: run reclog repair"
	if d.Lost {
		outlook = "no copy is sound"
	}
	return fmt.Sprintf("%s: %s; %s", where, d.Cause, outlook)
}

// Unwrap returns ErrCorrupt.
func (d *DamageError) Unwrap() error { return ErrCorrupt }

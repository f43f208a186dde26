package logmgr

import (
	"example.com/reclog/internal/fault"
	"example.com/reclog/vfs"
)

// The errors to decide on, with [errors.Is]. A call that returns one of these, or a context's error, did
// nothing, unless the error is also ErrUnknownOutcome.
var (
	// ErrUnknownOutcome means that a write may or may not be durable. Reading it back, after reopening if the
	// log has failed, tells.
	ErrUnknownOutcome = fault.ErrUnknownOutcome
	// ErrFull means that the ring has no room, and that the call was not to wait or would wait for ever.
	ErrFull = fault.ErrFull
	// ErrReleased means that the record lies before the log's first.
	ErrReleased = fault.ErrReleased
	// ErrNoRecord means that no record is at that RBA, or after that LRSN.
	ErrNoRecord = fault.ErrNoRecord
	// ErrTooLarge means that a record is over [RecordBytesMax], or that the ring could never hold it.
	ErrTooLarge = fault.ErrTooLarge
	// ErrRangeEnd means that the log has used up its RBAs.
	ErrRangeEnd = fault.ErrRangeEnd
	// ErrCorrupt means that bytes on disk are not what was written. The error is a [*DamageError].
	ErrCorrupt = fault.ErrCorrupt
	// ErrFailed means that no copy of the log can be written. Every call fails until the log is reopened.
	ErrFailed = fault.ErrFailed
	// ErrClosed means that Close has been called.
	ErrClosed = fault.ErrClosed
	// ErrLocked means that the log has another writer.
	ErrLocked = vfs.ErrLocked
	// ErrNoLog means that the directory holds no log, and that none was to be, or could be, created there.
	ErrNoLog = fault.ErrNoLog
	// ErrExists means that a log is in the place where one was to be created.
	ErrExists = fault.ErrExists
	// ErrNeedsResource means that the log has work to recover for a resource that Open was not given.
	ErrNeedsResource = fault.ErrNeedsResource
	// ErrStateLost means that a resource has lost what it saved, and that the log cannot make up for it. It matches
	// ErrCorrupt too.
	ErrStateLost = fault.ErrStateLost
	// ErrSaveFirst is for a [Reserver] to return.
	ErrSaveFirst = fault.ErrSaveFirst
	// ErrUnitEnded means that a unit has been committed, prepared or rolled back, or can only be rolled back.
	ErrUnitEnded = fault.ErrUnitEnded
	// ErrNotInDoubt means that no unit is in doubt under that name. It may have been resolved already.
	ErrNotInDoubt = fault.ErrNotInDoubt
	// ErrNoImager means that a backup was asked of a log that has no [Imager]. [Log.Offload] stores all that it has.
	ErrNoImager = fault.ErrNoImager
	// ErrNeedsRepair means that opening the log takes a decision that is an operator's: see [Repair].
	ErrNeedsRepair = fault.ErrNeedsRepair
)

// A DamageError locates damage. It matches [ErrCorrupt], and has these fields:
//
//	File  string    // the damaged file
//	Range rba.Range // the blocks affected; empty if the file is not a stretch of the log
//	Cause string
//	Lost  bool      // no copy is sound
type DamageError = fault.DamageError

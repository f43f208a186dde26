package store

import (
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/lock"
	"example.com/reclog/store/internal/pager"
)

// The errors to decide on, with [errors.Is].
var (
	// ErrNotFound means that a table has no such key.
	ErrNotFound = errors.New("store: key not found")
	// ErrEmpty means that a queue has no message to give.
	ErrEmpty = errors.New("store: no message available")
	// ErrQueueFull means that a queue is at its MaxDepth.
	ErrQueueFull = errors.New("store: queue full")
	// ErrLeaseLost means that a lease ran out, and that the message has since been taken again.
	ErrLeaseLost = errors.New("store: lease lost")
	// ErrNoObject means that a queue or table has been deleted, or never defined.
	ErrNoObject = errors.New("store: no such object")
	// ErrInUse means that a transaction which may stay open for long, such as one in doubt, is in the way.
	ErrInUse = errors.New("store: in use")
	// ErrDeadlock means that the transaction must be rolled back. Update and View then try again by themselves.
	ErrDeadlock = lock.ErrDeadlock
	// ErrReadOnly means that a transaction of View tried to change something.
	ErrReadOnly = errors.New("store: the transaction only reads")
	// ErrStructureFailed means that a shared structure must be recovered before its queues can be used.
	ErrStructureFailed = errors.New("store: the structure has failed")
	// ErrTxEnded means that a transaction has been committed, prepared or rolled back.
	ErrTxEnded = errors.New("store: the transaction has ended")

	// ErrFull means that the disk or the log has no room. Dequeues, deletes and rollbacks still work.
	ErrFull = logmgr.ErrFull
	// These are as in package logmgr.
	ErrClosed         = logmgr.ErrClosed
	ErrCorrupt        = logmgr.ErrCorrupt
	ErrFailed         = logmgr.ErrFailed
	ErrLocked         = logmgr.ErrLocked
	ErrNotInDoubt     = logmgr.ErrNotInDoubt
	ErrTooLarge       = logmgr.ErrTooLarge
	ErrUnknownOutcome = logmgr.ErrUnknownOutcome
)

var errForeign = fmt.Errorf("%w: the queue or table is nil, another member's, or from another Open", ErrNoObject)

// A DamageError locates a damaged page. It matches [ErrCorrupt], and has these fields:
//
//	File    string
//	PageSet int
//	Page    uint32
//	Cause   string
type DamageError = pager.DamageError

// An OptionError refuses one setting.
type OptionError struct {
	Option string // the name of its field
	Value  string
	Want   string
}

func (e *OptionError) Error() string {
	return fmt.Sprintf("store: option %s is %s; want %s", e.Option, e.Value, e.Want)
}

func badOption[T int | int64 | string](option string, value T, want string) error {
	return &OptionError{option, fmt.Sprintf("%#v", value), want}
}

func tooLarge(what string, bytes int, limit string) error {
	return fmt.Errorf("%w: a %s of %d bytes is over the limit of %s", ErrTooLarge, what, bytes, limit)
}

// A fullError is [ErrFull] where it is not the log that is.
type fullError struct{}

func (fullError) Error() string { return "store: full" }
func (fullError) Unwrap() error { return ErrFull }

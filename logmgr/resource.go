package logmgr

import (
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/recovery"
	"example.com/reclog/internal/spin"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Resource is state that the log protects: it is changed only by operations, which units of recovery log.
// The log never calls Apply or Snapshot of one resource concurrently, and none of its methods may call the log.
// docs/units.md walks through one.
type Resource interface {
	// Load takes up the last saved state, and returns its asOf, or 0 if there is none. Open calls it once, with the
	// directory locked. fsys is the log's file system, which [Log.Suspend] freezes.
	Load(fsys vfs.FS) (asOf rba.LRSN, err error)

	// Apply performs an operation, for normal work, rollback and restart alike. Given the same state it must do the
	// same thing. It must not keep op. The operation is in the log already, so an error fails the log: check
	// whatever can be refused before calling [Unit.Change].
	Apply(op []byte) error

	// Snapshot captures the state as it is now, quickly, since changes wait. The log calls save, while changes go on,
	// once it is itself durable that far. save must store that state and asOf, durably and atomically; if it fails,
	// the last snapshot must stand. A log that has failed may never call it.
	Snapshot(asOf rba.LRSN) (save func() error)
}

// A Mutex is a [sync.Mutex] for a resource's state. It keeps its speed when a commit wakes hundreds of goroutines at
// once, provided that it is held only briefly.
type Mutex = spin.Mutex

// A Reserver is a resource that must find room, or check something, before an operation is logged.
type Reserver interface {
	Resource
	// Reserve is called just before each Apply, under the same exclusion. An error refuses the operation, with nothing
	// logged. [ErrSaveFirst] has the resource saved, and Reserve called again. To refuse an undo or a redo stops the
	// rollback or the restart.
	Reserve(op []byte) error
}

// A Describer is a resource that adds a record of type [TypeControl] to each checkpoint.
type Describer interface {
	Resource
	// Describe returns the record's data, up to 8 KiB. The log is kept from needsFrom on.
	Describe(needsFrom rba.RBA) []byte
}

// A Progress says how far restart has got.
type Progress struct {
	Undoing bool // rolling back the units that were in flight; until then it is redoing
	// Done and Total count bytes of log while redoing, and changes while undoing.
	Done, Total int64
}

func checkResources(resources map[string]Resource) error {
	for name, r := range resources {
		if r == nil || !isName(name, bsds.ResourceNameBytesMax) {
			return fmt.Errorf("logmgr: option Resources has %.120q; want a resource, named by 1 to %d bytes of printable text", name, bsds.ResourceNameBytesMax)
		} else if name == SharedResource {
			return fmt.Errorf("logmgr: option Resources has %q, which is kept for a group", name)
		}
	}
	return nil
}

func (o *Options) resourceNames() []string {
	names := slices.Sorted(maps.Keys(o.Resources))
	if o.Group != nil {
		return append(names, SharedResource)
	}
	return names
}

// register gives each new resource its number.
func register(s *bsds.State, names []string) error {
	for _, name := range names {
		if _, known := s.RM(name); known {
			continue
		}
		if len(s.Resources) == 0 {
			s.Restart, s.Checkpoints = s.Durable, nil
		}
		if s.Resources = append(s.Resources, bsds.Resource{Name: name}); len(s.Resources) > bsds.ResourcesMax {
			return fmt.Errorf("%w: a log can have had %d resources", ErrTooLarge, bsds.ResourcesMax)
		}
	}
	return nil
}

func (o *Options) recoverable() map[string]recovery.Resource {
	resources := map[string]recovery.Resource{}
	for name, r := range o.Resources {
		resources[name] = r
	}
	return resources
}

func (o *Options) report(undoing bool, done, total int64) {
	if o.Progress != nil {
		o.Progress(Progress{undoing, done, total})
	}
}

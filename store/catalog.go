package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/reclog/store/internal/pager"
)

// QueueOptions are a queue's settings.
type QueueOptions struct {
	// PageSet is where its messages are kept. It is fixed when the queue is first defined.
	PageSet int
	// MaxDepth, if not 0, is the depth at which Enqueue returns [ErrQueueFull]. A rollback may take it past that.
	MaxDepth int64
	// MaxAttempts, if not 0, is how many times [Store.Receive] leases a message out: up to 8,000.
	MaxAttempts int
	// DeadLetter is the queue that a message goes to after that; [DeadLetterQueue] if empty.
	DeadLetter string
	// Notes, up to 1 KiB, mean nothing to the store.
	Notes      string
	Attributes Attributes
}

// TableOptions are a table's settings.
type TableOptions struct {
	// PageSet is where its entries are kept. It is fixed when the table is first defined.
	PageSet int
}

const (
	nameBytesMax   = 255
	notesBytesMax  = 1 << 10
	objectsMax     = 100_000
	maxAttemptsMax = 8000
)

// Queue returns the named queue, which it defines, durably and with the default settings, if there is none. A name
// is 1 to 255 bytes of printable text, and is exact. Queues and tables have separate names.
func (s *Store) Queue(ctx context.Context, name string) (*Queue, error) {
	obj, err := s.ensure(ctx, &s.space, queueKind, name, nil)
	return (*Queue)(obj), err
}

// Table is [Store.Queue] for a table.
func (s *Store) Table(ctx context.Context, name string) (*Table, error) {
	obj, err := s.ensure(ctx, &s.space, tableKind, name, nil)
	return (*Table)(obj), err
}

// DefineQueue defines a queue with these settings, or gives them to the one that exists.
func (s *Store) DefineQueue(ctx context.Context, name string, opts QueueOptions) (*Queue, error) {
	obj, err := s.ensure(ctx, &s.space, queueKind, name, &opts)
	return (*Queue)(obj), err
}

// DefineTable is [Store.DefineQueue] for a table.
func (s *Store) DefineTable(ctx context.Context, name string, opts TableOptions) (*Table, error) {
	obj, err := s.ensure(ctx, &s.space, tableKind, name, &QueueOptions{PageSet: opts.PageSet})
	return (*Table)(obj), err
}

// FindQueue returns the named queue, or [ErrNoObject].
func (s *Store) FindQueue(name string) (*Queue, error) {
	obj, err := s.find(queueKind, name)
	return (*Queue)(obj), err
}

// FindTable returns the named table, or [ErrNoObject].
func (s *Store) FindTable(name string) (*Table, error) {
	obj, err := s.find(tableKind, name)
	return (*Table)(obj), err
}

func (sp *space) find(k kind, name string) (*object, error) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if err := sp.unavailable(); err != nil {
		return nil, err
	} else if obj := sp.objects[k][name]; obj != nil {
		return obj, nil
	}
	return nil, fmt.Errorf("%w: no %v is named %q", ErrNoObject, k, name)
}

// CheckQueueName says why no queue can have this name, if none can.
func CheckQueueName(name string) error { return checkName("queue", name, nameBytesMax) }

func checkName(what, name string, bytesMax int) error {
	if name == "" || len(name) > bytesMax || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("store: %s name %.300q: want 1 to %d bytes of printable text", what, name, bytesMax)
	}
	return nil
}

func (sp *space) checkSettings(k kind, name string, o *QueueOptions) error {
	switch old := sp.objects[k][name]; {
	case o.PageSet < 0 || o.PageSet >= pager.SetsMax || sp.pages.Sets[o.PageSet] == nil:
		return badOption("PageSet", o.PageSet, "one that has been defined")
	case old != nil && old.settings.PageSet != o.PageSet:
		return badOption("PageSet", o.PageSet, fmt.Sprintf("%d, where %v %q is", old.settings.PageSet, k, name))
	case o.MaxDepth < 0:
		return badOption("MaxDepth", o.MaxDepth, "0 or more")
	case o.MaxAttempts < 0 || o.MaxAttempts > maxAttemptsMax:
		return badOption("MaxAttempts", o.MaxAttempts, fmt.Sprint("0 to ", maxAttemptsMax))
	case o.MaxAttempts > 0 && cmp.Or(o.DeadLetter, DeadLetterQueue) == name:
		return badOption("DeadLetter", name, "another queue")
	case max(len(o.Notes), len(o.Attributes)) > notesBytesMax:
		return tooLarge("note", max(len(o.Notes), len(o.Attributes)), "1 KiB")
	case old == nil && len(sp.objects[queueKind])+len(sp.objects[tableKind]) >= objectsMax:
		return fmt.Errorf("%w: the store has %d queues and tables already", ErrTooLarge, objectsMax)
	}
	return cmp.Or(checkName(k.String(), name, nameBytesMax), CheckQueueName(cmp.Or(o.DeadLetter, DeadLetterQueue)))
}

// ensure defines an object if there is none, or if settings are given that it does not have.
func (s *Store) ensure(ctx context.Context, sp *space, k kind, name string, settings *QueueOptions) (*object, error) {
	if obj, err := sp.find(k, name); settings == nil && len(sp.defining) == 0 && err == nil { // and so it is durable
		return obj, nil
	} else if err != nil && !errors.Is(err, ErrNoObject) {
		return nil, err
	}
	err := s.administer(ctx, sp, func(*Tx) (*op, error) {
		if old := sp.objects[k][name]; old != nil && (settings == nil || *settings == old.settings) {
			return nil, nil
		}
		settings = cmp.Or(settings, new(QueueOptions))
		o := &op{code: opDefine, kind: k, pageSet: uint8(settings.PageSet), name: []byte(name), value: settings.append(nil)}
		return o, cmp.Or(sp.unavailable(), sp.checkSettings(k, name, settings))
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	obj := sp.objects[k][name] // even if the store has closed since, for the definition stands
	s.mu.Unlock()
	if obj != nil {
		return obj, nil
	}
	return s.ensure(ctx, sp, k, name, settings) // it has been deleted already
}

// administer logs and commits the op, if any, that decide returns with the store locked. One is decided at a time.
func (s *Store) administer(ctx context.Context, sp *space, decide func(*Tx) (*op, error)) error {
	done, err := sp.exclude(ctx)
	if err != nil {
		return err
	}
	defer done()
	return s.Update(ctx, func(tx *Tx) error { return tx.logAlone(sp, decide) })
}

func (tx *Tx) logAlone(sp *space, decide func(*Tx) (*op, error)) error {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	var o *op
	err := tx.usable()
	if tx.hold(); err == nil {
		o, err = decide(tx)
	}
	if err != nil || o == nil {
		return err
	}
	tx.encode(sp, o, 0, 0)
	return tx.finalise(tx.logUnlocked(sp, o.value))
}

// ClearQueue removes all of a queue's messages, durably. It waits for the transactions that are using the queue, and
// returns [ErrInUse] if one is in doubt, or has changed it and is now waiting for a message.
func (s *Store) ClearQueue(ctx context.Context, q *Queue) error {
	return s.empty(ctx, (*object)(q), opClear, math.MaxInt64)
}

// DeleteQueue is [Store.ClearQueue], and then deletes the queue.
func (s *Store) DeleteQueue(ctx context.Context, q *Queue) error {
	return s.empty(ctx, (*object)(q), opDrop, math.MaxInt64)
}

// DeleteEmptyQueue is [Store.DeleteQueue], but returns [ErrInUse] rather than delete a message.
func (s *Store) DeleteEmptyQueue(ctx context.Context, q *Queue) error {
	return s.empty(ctx, (*object)(q), opDrop, 0)
}

// ClearTable is [Store.ClearQueue] for a table.
func (s *Store) ClearTable(ctx context.Context, t *Table) error {
	return s.empty(ctx, (*object)(t), opClear, math.MaxInt64)
}

// DeleteTable is [Store.DeleteQueue] for a table.
func (s *Store) DeleteTable(ctx context.Context, t *Table) error {
	return s.empty(ctx, (*object)(t), opDrop, math.MaxInt64)
}

// empty clears or drops an object once nobody uses it, if it then has at most this many entries.
func (s *Store) empty(ctx context.Context, obj *object, c code, most int64) error {
	if obj == nil {
		return errForeign
	}
	return s.Update(ctx, func(tx *Tx) error {
		return tx.logAlone(obj.space, func(tx *Tx) (*op, error) {
			if _, err := tx.enter(obj, true); err != nil {
				return nil, err
			}
			for obj.frozen = tx.h; ; {
				i := slices.IndexFunc(s.active, func(h *holder) bool { return h != tx.h && h.using(obj) })
				switch {
				case obj.space.unavailable() != nil:
					return nil, obj.space.unavailable()
				case i < 0 && obj.entries > most:
					return nil, fmt.Errorf("%w: %v %q is not empty", ErrInUse, obj.kind, obj.name)
				case i < 0:
					obj.tree.Survey(&s.mu, func() bool { return tx.usable() == nil })
					o := &op{code: c, kind: obj.kind, pageSet: uint8(obj.settings.PageSet), name: obj.name}
					return o, cmp.Or(tx.usable(), obj.space.unavailable())
				case s.active[i].prepared:
					return nil, fmt.Errorf("%w: a transaction in doubt has used %v %q", ErrInUse, obj.kind, obj.name)
				case s.active[i].awaiting:
					return nil, fmt.Errorf("%w: a transaction that has used %v %q is waiting for a message", ErrInUse, obj.kind, obj.name)
				}
				if err := tx.wait(&s.active[i].Owner); err != nil {
					return nil, err
				}
			}
		})
	})
}

// An ObjectInfo describes a queue or a table.
type ObjectInfo struct {
	Name    string
	Entries int64 // a queue's depth, or a table's keys
	QueueOptions
}

// Queues describes the queues, in the order of their names.
func (s *Store) Queues() []ObjectInfo { return s.list(queueKind) }

// Tables describes the tables, in the order of their names.
func (s *Store) Tables() []ObjectInfo {
	return slices.DeleteFunc(s.list(tableKind), func(t ObjectInfo) bool { return t.Name == pledgeTable })
}

func (sp *space) list(k kind) (infos []ObjectInfo) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(sp.objects[k])) {
		obj := sp.objects[k][name]
		infos = append(infos, ObjectInfo{name, obj.entries, obj.settings})
	}
	return infos
}

// Options returns the queue's settings.
func (q *Queue) Options() QueueOptions {
	q.space.mu.Lock()
	defer q.space.mu.Unlock()
	return q.settings
}

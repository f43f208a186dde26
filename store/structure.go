package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/pager"
)

// A Structure is a set of queues in memory, which the transactions of every member of a [Group] can use beside their
// store's own objects. They are as durable as any other. What is done through this handle is logged by its member.
type Structure struct {
	member *Store
	st     *structure
}

// StructureOptions are a structure's settings.
type StructureOptions struct {
	// Size is the memory at which Enqueue returns [ErrFull]: at least 1 MiB, 1 GiB by default.
	Size int64
}

const (
	defaultStructureSize = 1 << 30
	structuresMax        = 64
)

type structure struct {
	space
	group  *Group
	id     uint64 // tells it from any other of its name
	size   int64
	latest backupEnd
	begun  uint64             // when the last backup began: even one that failed may have its end in some log
	former map[string]*object // the queues that it had when it failed, which recovery brings back under the same handles
	gone   chan struct{}
}

var (
	errRecovering = errors.New("it is being recovered")
	errNoGroup    = errors.New("store: only a member of a group has structures; open it with OpenGroup")
)

func (sp *space) failed(cause error) error {
	return fmt.Errorf("%w: %q: %w", ErrStructureFailed, sp.structure, cause)
}

// newStructure adds a structure, which cannot be used until it has been backed up or recovered. The caller has its turn.
func (g *Group) newStructure(name string) *structure {
	st := &structure{space: newSpace(g.core), group: g, id: rand.Uint64(), former: map[string]*object{}, gone: make(chan struct{})}
	st.structure, st.pages = []byte(name), pager.InMemory()
	st.defining <- struct{}{}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.structures[name] = st
	if g.life.Err() == nil { // or else Close may be waiting already
		g.background.Go(func() { st.sweepAll(st.gone, g.life.Done()) })
	}
	return st
}

// Structure returns the named structure, which it defines, durably and with the default settings, if the group has
// none. A name is 1 to 64 bytes of printable text.
func (s *Store) Structure(ctx context.Context, name string) (*Structure, error) {
	return s.DefineStructure(ctx, name, StructureOptions{})
}

// DefineStructure defines a structure with these settings, or gives those that are not zero to the one that exists.
func (s *Store) DefineStructure(ctx context.Context, name string, opts StructureOptions) (*Structure, error) {
	if s.group == nil {
		return nil, errNoGroup
	} else if err := checkName("structure", name, sharedNameBytesMax); err != nil {
		return nil, err
	} else if opts.Size != 0 && (opts.Size < poolSizeMin || opts.Size > poolSizeMax) {
		return nil, badOption("Size", opts.Size, "1 MiB to 16 TiB")
	}
	h, err := s.ensureStructure(ctx, name, cmp.Or(opts.Size, defaultStructureSize))
	if err == nil {
		err = h.st.inEach(ctx, (*Store).pledge)
	}
	if err != nil || opts.Size == 0 || opts.Size == h.Info().Size {
		return h, err
	}
	return h, h.st.backUpIfUsable(ctx, s, opts.Size)
}

func (s *Store) ensureStructure(ctx context.Context, name string, size int64) (*Structure, error) {
	done, err := s.group.members[0].exclude(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	if h, err := s.FindStructure(name); !errors.Is(err, ErrNoObject) {
		return h, err
	} else if len(s.Structures()) >= structuresMax {
		return nil, fmt.Errorf("%w: the group has %d structures already", ErrTooLarge, structuresMax)
	}
	st := s.group.newStructure(name)
	defer func() { <-st.defining }()
	if err = st.backUp(ctx, s, size); err == nil {
		err = st.start()
	}
	if err != nil {
		return nil, errors.Join(err, st.remove(ctx))
	}
	return &Structure{s, st}, nil
}

// FindStructure returns the named structure, even if it has failed, or [ErrNoObject].
func (s *Store) FindStructure(name string) (*Structure, error) {
	if s.group == nil {
		return nil, errNoGroup
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.group.structures[name]; st != nil && s.refusal == nil {
		return &Structure{s, st}, nil
	}
	return nil, cmp.Or(s.refusal, fmt.Errorf("%w: no structure is named %q", ErrNoObject, name))
}

// Structures returns the structures of the store's group, in the order of their names.
func (s *Store) Structures() (all []*Structure) {
	if s.group == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.group.structures)) {
		all = append(all, &Structure{s, s.group.structures[name]})
	}
	return all
}

// Queue is [Store.Queue] for a shared queue. Each structure has its own names.
func (h *Structure) Queue(ctx context.Context, name string) (*Queue, error) {
	obj, err := h.member.ensure(ctx, &h.st.space, queueKind, name, nil)
	return (*Queue)(obj), err
}

// DefineQueue is [Store.DefineQueue] for a shared queue. Its dead-letter queue is that of the member that receives.
func (h *Structure) DefineQueue(ctx context.Context, name string, opts QueueOptions) (*Queue, error) {
	obj, err := h.member.ensure(ctx, &h.st.space, queueKind, name, &opts)
	return (*Queue)(obj), err
}

// FindQueue is [Store.FindQueue] for a shared queue.
func (h *Structure) FindQueue(name string) (*Queue, error) {
	obj, err := h.st.find(queueKind, name)
	return (*Queue)(obj), err
}

// Queues describes the structure's queues, in the order of their names.
func (h *Structure) Queues() []ObjectInfo { return h.st.list(queueKind) }

// A StructureInfo describes a structure.
type StructureInfo struct {
	Name       string
	Size, Used int64
	Err        error // why it cannot be used, if it cannot

	BackedUp time.Time // when its latest backup was taken
	BackupIn string    // the member whose log has that
}

// Info describes the structure as it is now.
func (h *Structure) Info() StructureInfo {
	st := h.st
	st.mu.Lock()
	defer st.mu.Unlock()
	return StructureInfo{string(st.structure), st.size, st.pages.ImageBytes(), st.unavailable(), timeOf(st.latest.taken), st.latest.owner}
}

// Backup writes the structure into its member's log, while commits go on, so that recovery starts from there. The
// group also does so by itself, when a member's log since the last has outgrown the structure and a data set.
func (h *Structure) Backup(ctx context.Context) error { return h.st.backUpIfUsable(ctx, h.member, 0) }

// Fail discards the structure's memory, as if that had been lost. Its queues return [ErrStructureFailed] until
// Recover. Transactions that have changed them can still end either way.
func (h *Structure) Fail() {
	h.st.mu.Lock()
	defer h.st.mu.Unlock()
	h.st.fail(errors.New("it was told to; recover it"))
}

func (st *structure) fail(cause error) {
	if errors.Is(st.refusal, ErrNoObject) {
		return
	}
	for h := range st.holders.all {
		if !st.restarted && !h.prepared { // recovery made it
			st.finish(h, false)
		}
	}
	// Only the cause's words are kept: one caller's cancellation, or one member's failure, is not everyone's.
	if st.refusal, st.restarted = st.failed(errors.New(cause.Error())), false; errors.Is(cause, ErrClosed) {
		st.refusal = cause
	}
	for h := range st.holders.all {
		h.spaces = slices.DeleteFunc(h.spaces, func(sp *space) bool { return sp == &st.space })
	}
	st.pages, st.holders, st.ended = pager.InMemory(), stamps{}, nil
	maps.Copy(st.former, st.objects[queueKind])
	for _, obj := range st.former {
		obj.tree, obj.entries, obj.marks = btree.Tree{Set: st.pages.Sets[0], Scratch: &st.scratch}, 0, 0
		obj.wakeAll()
	}
	clear(st.objects[queueKind])
}

// Recover rebuilds a structure that has failed, to its last change, from its latest backup and every member's log. It
// waits for the transactions that were using it to end or be prepared. Its queues' handles then work again.
func (h *Structure) Recover(ctx context.Context) error {
	done, err := h.st.exclude(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := h.Info().Err; !errors.Is(err, ErrStructureFailed) {
		return cmp.Or(err, fmt.Errorf("store: structure %q has not failed", h.st.structure))
	}
	return h.st.recover(ctx, h.member)
}

// Delete deletes a structure that has no queue, or has failed, with all that it held. It returns [ErrInUse] otherwise,
// or if a transaction in doubt has changed it.
func (h *Structure) Delete(ctx context.Context) error {
	st := h.st
	done, err := st.exclude(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := h.Info().Err; err != nil && !errors.Is(err, ErrStructureFailed) {
		return err
	} else if len(h.Queues()) > 0 {
		return fmt.Errorf("%w: structure %q has queues", ErrInUse, st.structure)
	}
	if err := st.alone(ctx, h.member, func() error {
		if err := st.eachInDoubt(ctx, func(*holder, *op) error {
			return fmt.Errorf("%w: a transaction in doubt has changed structure %q", ErrInUse, st.structure)
		}); err != nil {
			return err
		}
		return st.remove(ctx)
	}); err != nil {
		return err
	}
	return st.inEach(context.WithoutCancel(ctx), (*Store).unpledge) // no transaction can end inside alone
}

func (st *structure) hold() string { return structureHoldPrefix + string(st.structure) }

// remove lets go of the logs. If that is cut short, the structure comes back as one that has failed.
func (st *structure) remove(ctx context.Context) (err error) {
	for _, s := range st.group.members {
		err = cmp.Or(err, s.log.DropHold(context.WithoutCancel(ctx), st.hold()))
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.fail(ErrClosed)
	st.refusal = fmt.Errorf("%w: structure %q was deleted", ErrNoObject, st.structure)
	delete(st.group.structures, string(st.structure))
	close(st.gone)
	return err
}

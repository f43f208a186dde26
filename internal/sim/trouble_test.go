package sim

import (
	"errors"
	"math/rand/v2"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// A trouble is how the disk misbehaves throughout a schedule, besides crashing.
type trouble struct {
	name string
	// oneCopy confines it to one copy of a dual log, whose user must then never notice.
	oneCopy bool
	// full leaves few bytes free, or none, once the log exists, and perhaps before.
	full bool
	// outages confines it to outside destinations, whose failure must never fail the log.
	outages bool
	// failsSaves makes the ledgers often fail to save.
	failsSaves bool
	// savesEarly makes them break their contract, and save without waiting for the log.
	savesEarly bool
	// fault is asked about each call in the copies concerned, with the saboteur's lock held.
	fault func(*saboteur, crashfs.Op) crashfs.Fault
	// decay changes the disk after a life in which the log was open.
	decay func(*saboteur) error
}

var troubles = []trouble{
	{name: "none"},
	{name: "none"},
	{name: "none"},
	{name: "a full disk", full: true},
	{name: "failing saves", failsSaves: true},
	{name: "failed calls", fault: (*saboteur).failCall},
	{name: "a failing copy", oneCopy: true, fault: (*saboteur).failForAWhile},
	{name: "destination outages", outages: true, fault: (*saboteur).failForAWhile},
	{name: "stray writes", fault: (*saboteur).strayOnce},
	{name: "stray writes in one copy", oneCopy: true, fault: (*saboteur).strayOften},
	{name: "a lost write to the bootstrap data set", fault: (*saboteur).loseSlot},
	{name: "flipped bits", decay: (*saboteur).flipBit},
	{name: "flipped bits in one copy", oneCopy: true, decay: (*saboteur).flipBit},
}

// A saboteur is the disk's hook during one life. It remembers what it did, and so what the log may be
// forgiven.
type saboteur struct {
	*run

	mu      sync.Mutex
	rand    *rand.Rand
	log     *logmgr.Log // nil until the log is open and checked
	calm    bool
	failed  bool // some call was failed
	slotCut int  // if not 0, the power goes during that write to a slot from now
	failing int  // how many more will be
	changes int  // calls that changed a file or a name
	strays  map[string]stray
	starts  []rba.RBA // how far the log was durable at each write to a data set that may lack proof
}

// A stray is a write that was lost, misplaced or has decayed.
type stray struct {
	at   rba.RBA // in or beyond the write
	back rba.RBA // how far before its place it landed
}

func (s *saboteur) hook(op crashfs.Op) crashfs.Fault {
	fault, yield := s.decide(op)
	if fault != (crashfs.Fault{}) {
		s.note("  %+v meets %+v", op, fault)
	}
	if yield {
		runtime.Gosched() // so that groups form, and that a power cut finds both copies' writes in flight
	}
	return fault
}

func (s *saboteur) decide(op crashfs.Op) (fault crashfs.Fault, yield bool) {
	if strings.HasPrefix(op.Path, ledgerDir) {
		return fault, op.Kind == crashfs.Write
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log != nil && writesDataSet(op) {
		s.starts = append(s.starts, s.log.Bounds().Durable)
	}
	if op.Kind.IsStep() && op.Kind != crashfs.Sync && op.Kind != crashfs.SyncDir {
		s.changes++
	}
	if s.slotCut > 0 && writesSlot(op) {
		if s.slotCut--; s.slotCut == 0 {
			s.disk.PowerCutAt(1)
		}
	}
	if s.trouble.fault != nil && !s.calm && !s.spares(op.Path) {
		fault = s.trouble.fault(s, op)
	}
	s.failed = s.failed || fault.Err != nil
	return fault, op.Kind == crashfs.Write && s.rand.IntN(2) == 0
}

func (s *saboteur) spares(name string) bool {
	name = filepath.ToSlash(name)
	return s.trouble.oneCopy && !strings.HasPrefix(name, s.victim) || s.trouble.outages && !strings.HasPrefix(name, vaults)
}

func writesDataSet(op crashfs.Op) bool {
	return op.Kind == crashfs.Write && strings.HasPrefix(path.Base(op.Path), "active.")
}

func writesSlot(op crashfs.Op) bool {
	return op.Kind == crashfs.Write && strings.HasPrefix(path.Base(op.Path), "bsds.")
}

func (s *saboteur) changeCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes
}

func (s *saboteur) hasFailed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// endOutage brings the destinations back, or lets ledgers save, for the rest of the life.
func (s *saboteur) endOutage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calm = s.calm || s.trouble.outages || s.trouble.failsSaves
}

func (s *saboteur) failsSave() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble.failsSaves && !s.calm && s.rand.IntN(3) == 0
}

func (s *saboteur) isOutage(err error) bool {
	return s.trouble.outages && errors.Is(err, crashfs.ErrIO) && !errors.Is(err, logmgr.ErrFailed)
}

func (s *saboteur) watch(log *logmgr.Log) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = log
}

func (s *saboteur) failCall(op crashfs.Op) crashfs.Fault {
	odds := 150
	if op.Kind.IsStep() {
		odds = 40
	}
	if s.rand.IntN(odds) > 0 {
		return crashfs.Fault{}
	}
	return crashfs.Fault{Err: crashfs.ErrIO}
}

func (s *saboteur) failForAWhile(op crashfs.Op) crashfs.Fault {
	if s.failing == 0 && s.failCall(op).Err != nil {
		s.failing = pick(s.rand, 1, 1, 3, 1000)
	}
	if s.failing == 0 {
		return crashfs.Fault{}
	}
	s.failing--
	return crashfs.Fault{Err: crashfs.ErrIO}
}

// strayOften loses or misplaces writes to data sets.
func (s *saboteur) strayOften(op crashfs.Op) crashfs.Fault {
	if !writesDataSet(op) || s.rand.IntN(4) > 0 {
		return crashfs.Fault{}
	}
	s.damaged = true
	if s.rand.IntN(2) == 0 {
		return crashfs.Fault{Lost: true}
	}
	place := s.rand.Int64N((dataSetBytes-op.Bytes)/blockBytes+1) * blockBytes
	return crashfs.Fault{Shift: place - op.Offset}
}

// strayOnce is strayOften, once for each copy: a run of lost writes would leave no trace to be found.
func (s *saboteur) strayOnce(op crashfs.Op) crashfs.Fault {
	dir := path.Dir(op.Path)
	if _, done := s.strays[dir]; done || s.log == nil {
		return crashfs.Fault{}
	}
	fault := s.strayOften(op)
	if fault != (crashfs.Fault{}) {
		s.strays[dir] = stray{s.log.Bounds().Durable, rba.RBA(max(-fault.Shift, 0))}
	}
	return fault
}

// loseSlot loses one write to a slot in the whole schedule. The other slot must make up for it.
func (s *saboteur) loseSlot(op crashfs.Op) crashfs.Fault {
	if !writesSlot(op) || s.slotLost || s.rand.IntN(6) > 0 {
		return crashfs.Fault{}
	}
	s.slotLost = true
	return crashfs.Fault{Lost: true}
}

// flipBit flips the same bit, near the end of the log, in every copy that the trouble concerns.
func (s *saboteur) flipBit() error {
	m := s.log.Map()
	at := m.Bounds.Durable - min(m.Bounds.Durable, rba.RBA(1+s.rand.IntN(8*blockBytes)))
	if slices.Contains(s.flipped, at) { // decay does not heal
		return nil
	}
	s.flipped = append(s.flipped, at)
	for _, d := range m.DataSets {
		for _, c := range m.Copies {
			if !d.Range.Contains(at) || s.spares(c.Dir) {
				continue
			}
			s.note("flip RBA %v in %s", at, c.Dir)
			s.damaged, s.strays[c.Dir] = true, stray{at: at - at%blockBytes}
			if err := s.disk.Flip(path.Join(c.Dir, d.Name), int64(at-d.Range.Start)); err != nil {
				return err
			}
		}
	}
	return nil
}

// proven says that the log has had its chance to vouch for every write so far.
func (s *saboteur) proven() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.starts = nil
}

const noRBA = ^rba.RBA(0)

// unprovenDamage is the one limit of the log's promises: after a crash, damage to the very last write in
// every copy looks like a torn write. It returns where such damage may start, or noRBA.
func (s *saboteur) unprovenDamage() rba.RBA {
	from := noRBA
	if s.log == nil || len(s.strays) < len(s.log.Map().Copies) {
		return from
	}
	end := s.log.Bounds().Durable
	lastWrite := end
	for _, start := range s.starts {
		if start < end {
			lastWrite = start
		}
	}
	for _, w := range s.strays {
		if w.at >= lastWrite {
			from = min(from, w.at-min(w.back, w.at))
		}
	}
	return from
}

// explains reports whether the log may answer what was done to it with this error.
func (s *saboteur) explains(err error) bool {
	switch opening := s.log == nil; {
	case s.outgrown.Load() && (s.trouble.full || s.hasFailed()) && (errors.Is(err, errOutgrown) || opening && errors.Is(err, logmgr.ErrFull)):
		return true
	case s.trouble.full:
		return (!s.created || !s.archivingStored) && vfs.IsFull(err)
	case s.trouble.failsSaves:
		return errors.Is(err, errSave)
	case s.trouble.outages:
		return s.isOutage(err)
	case s.trouble.oneCopy && !opening:
		return false
	}
	return s.hasFailed()
}

// reported reports whether err is the right end to a schedule that has destroyed data.
func (s *saboteur) reported(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var damage *logmgr.DamageError
	return s.damaged && !s.trouble.oneCopy && errors.As(err, &damage) && damage.File != "" && !damage.Range.Empty()
}

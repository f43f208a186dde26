package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// A life is one process's use of the log.
type life struct {
	*run
	number   int
	ctx      context.Context
	fs       vfs.FS
	saboteur *saboteur
	log      *logmgr.Log
	// Close may expire an archive, by filling a data set, and leaves deleting it to the next Open.
	atRest  logmgr.Map
	ledgers []*ledger
}

// live gives each life a bubble of its own. That proves that no goroutine outlives the log, and sets the
// clock back.
func (r *run) live(t *testing.T, number int, script func(*life) error) (err error) {
	t.Helper()
	rescue := func() {
		if p := recover(); p != nil {
			err = errors.Join(err, broken("%v\n%s", p, debug.Stack()))
		}
	}
	defer rescue()
	synctest.Test(t, func(*testing.T) {
		defer rescue()
		r.note("life %d", number)
		l := &life{run: r, number: number, ctx: context.Background(), fs: r.disk.FS()}
		l.saboteur = &saboteur{run: r, rand: rand.New(rand.NewPCG(r.rand.Uint64(), 0)), strays: map[string]stray{}}
		r.disk.SetHook(l.saboteur.hook)
		if err = script(l); time.Now().After(r.latest) {
			r.latest = time.Now()
		}
	})
	return err
}

func (l *life) crashed() bool { return l.disk.FS() != l.fs }

// troubled is a life of random work, in which anything may go wrong.
func (l *life) troubled() error {
	if l.created && l.rand.IntN(3) == 0 {
		l.chooseArchiving()
	}
	switch step := 1 + l.rand.IntN(pick(l.rand, 15, 40, 100, 200)); {
	case l.number == l.cut.life && l.cut.kill:
		l.disk.KillAt(l.cut.step)
	case l.number == l.cut.life:
		l.disk.PowerCutAt(l.cut.step)
	case l.rand.IntN(4) == 0: // the bootstrap data set is small, and would seldom be torn twice running
		l.saboteur.slotCut = 1 + l.rand.IntN(pick(l.rand, 2, 12))
		l.note("a power cut is due at slot write %d", l.saboteur.slotCut)
	case l.rand.IntN(3) > 0 && (l.created || step > 25 || l.rand.IntN(3) == 0):
		l.note("a crash is due at step %d", step)
		pick(l.rand, l.disk.PowerCutAt, l.disk.PowerCutAt, l.disk.KillAt)(step)
	}
	if l.trouble.full && !l.created {
		l.disk.SetCapacity(pick(l.rand, -1, l.rand.Int64N(1<<20)))
	}

	err := l.open()
	for _, op := range l.plan() {
		if err == nil {
			err = l.operate(op)
		}
	}
	ending := pick(l.rand, "close", "close", "kill", "power cut", "power cut")
	if err == nil && ending == "close" {
		err = l.close()
	}
	crashed := l.crashed()
	l.cutCame = l.cutCame || crashed && l.number == l.cut.life
	l.note("%s, crashed %t: %v", ending, crashed, err)
	switch {
	case crashed:
	case ending == "kill":
		l.disk.Kill()
	case ending == "power cut":
		l.disk.PowerCut()
	}
	l.abandon()
	l.disk.PowerCutAt(0)
	if l.rand.IntN(4) == 0 {
		l.note("power cut")
		l.disk.PowerCut()
	}
	if l.trouble.decay != nil && l.saboteur.log != nil {
		if err := l.trouble.decay(l.saboteur); err != nil {
			return err
		}
	}
	if from := l.saboteur.unprovenDamage(); from != noRBA {
		l.note("the log may end at %v", from)
		if l.plain.forgive(from); l.hasUnits && !errors.Is(err, errBroken) {
			return errReported // a ledger may be ahead of what is left
		}
	}
	if err = l.judge(err, crashed); err == nil && l.created && l.rand.IntN(3) == 0 {
		return l.inspect(l.compare)
	}
	return err
}

// judge returns err unless the life's troubles excuse it.
func (l *life) judge(err error, crashed bool) error {
	switch {
	case err == nil || errors.Is(err, errBroken):
		return err
	case crashed || l.saboteur.explains(err):
		return nil
	case l.saboteur.reported(err):
		return errReported
	case errors.Is(err, logmgr.ErrNoLog) && l.created:
		return fmt.Errorf("%w the log: %w", errLost, err)
	}
	return err
}

// calm is a life on a sound disk. The log must open unaided, take work, get back to two sound copies,
// and tidy its archives.
func (l *life) calm() error {
	defer l.abandon()
	l.saboteur.calm = true
	if !l.archivingStored || l.outgrown.Load() {
		l.disk.SetCapacity(-1)
	}
	steps := []func() error{
		l.open, func() error { return l.submitMakingRoom(l.write, 1) }, l.read, l.endUnits, l.heal, l.rest,
		func() error { l.atRest = l.log.Map(); return l.close() },
		func() error { return l.inspect(l.audit) },
	}
	return l.judge(inTurn(steps...), false)
}

// rest leaves the log alone, with room on its disk.
func (l *life) rest() error {
	l.disk.SetCapacity(-1)
	err := l.log.Checkpoint(l.ctx)
	l.outwait()
	return err
}

func (l *life) heal() error {
	l.disk.SetCapacity(-1)
	if l.damaged && l.victim != "" {
		report, err := l.log.Repair(l.ctx)
		if err == nil && len(report.Lost) > 0 {
			err = report.Lost[0]
		}
		return err
	}
	retired := func() bool {
		return slices.ContainsFunc(l.log.Map().Copies, func(c logmgr.CopyStatus) bool { return c.Retired })
	}
	if !retired() {
		return nil
	}
	time.Sleep(time.Second) // wake as the rebuild starts, and write beside it
	if err := l.crowd(); err != nil {
		return err
	}
	if time.Sleep(time.Minute); retired() {
		return broken("a retired copy was not rebuilt")
	}
	return nil
}

// onOneCopy proves that the victim is a whole copy again, by emptying the other's data sets and archives.
func (l *life) onOneCopy() error {
	defer l.abandon()
	l.saboteur.calm, l.damaged = true, false
	l.disk.SetCapacity(-1)
	other := map[string]string{logDir: mirrorDir, mirrorDir: logDir}[l.victim]
	for n := range l.dataSets.value {
		if err := l.disk.Truncate(path.Join(other, fmt.Sprintf("active.%03d", n+1)), 0); err != nil {
			return err
		}
	}
	if err := l.disk.RemoveAll(path.Join(other, "archive")); err != nil {
		return err
	}
	return l.open()
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// restartChecks compare a log that has just been opened with the models, and settle what was in doubt.
var restartChecks = []func(*life) error{(*life).checkSettings, (*life).checkRetention, (*life).checkRecords, (*life).checkUnits}

func (l *life) open() (err error) {
	options := l.options
	if options.FS = l.fs; l.created {
		options = logmgr.Options{FS: l.fs, MustExist: true, FailWhenFull: options.FailWhenFull, Logger: options.Logger}
	}
	if !l.archivingStored {
		options.Archive = l.options.Archive
	}
	if l.hasUnits {
		options.Resources = map[string]logmgr.Resource{}
		for _, name := range ledgerNames {
			g, err := l.loadLedger(name)
			if err != nil {
				return err
			}
			options.Resources[name], l.ledgers = g, append(l.ledgers, g)
		}
	}
	if l.log, err = logmgr.Open(logDir, options); err != nil {
		return fmt.Errorf("open: %w", err)
	}
	l.note("opened: %+v", l.log.Bounds())
	if l.archivingStored = true; !l.created {
		l.created, l.plain.retention.released = true, l.log.Map().Released
	}
	if l.trouble.full && !l.saboteur.calm {
		l.disk.SetCapacity(pick(l.rand, 0, l.disk.Stats().BytesUsed+l.rand.Int64N(3*dataSetBytes)))
	}
	for _, check := range restartChecks {
		if err := check(l); err != nil {
			return fmt.Errorf("after restart: %w", err)
		}
	}
	l.saboteur.watch(l.log)
	return nil
}

func (l *life) checkRetention() error { return l.plain.restartedWith(retentionOf(l.log.Map())) }

func (l *life) checkRecords() error {
	got, err := collect(l.log.Records(l.ctx, 0))
	if err != nil {
		_, wrong := l.plain.shown(l.plain.retention.first(), got)
		return errors.Join(err, wrong)
	}
	return l.plain.restarted(got)
}

var plainChoices, unitChoices = weighted(operations), weighted(slices.Concat(operations, unitOperations))

func weighted(operations []operation) (all []operation) {
	for _, op := range operations {
		all = append(all, slices.Repeat([]operation{op}, op.weight)...)
	}
	return all
}

func (l *life) plan() []operation {
	if l.script != nil {
		return l.script
	}
	choices := plainChoices
	if l.hasUnits {
		choices = unitChoices
	}
	plan := make([]operation, l.rand.IntN(16))
	for i := range plan {
		plan[i] = pick(l.rand, choices...)
	}
	return plan
}

func (l *life) operate(op operation) error {
	l.note("%s", op.name)
	if err := op.do(l); err != nil {
		return fmt.Errorf("%s: %w", op.name, err)
	}
	return nil
}

func (l *life) close() error {
	if err := l.log.Close(); err != nil {
		return fmt.Errorf("close: %w", err)
	}
	l.plain.acknowledged(l.plain.last())
	l.saboteur.proven()
	if n := l.disk.Stats().OpenFiles; n > 0 {
		return broken("Close left %d files open", n)
	}
	return nil
}

// abandon ends the goroutines of a log that may have crashed, failed or been closed.
func (l *life) abandon() {
	if l.log != nil {
		_ = l.log.Close()
	}
}

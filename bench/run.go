package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"

	"example.com/reclog/vfs"
)

// A runner gives the contenders their turns.
type runner struct {
	config
	root     string
	noise    noise // of the suite that is running
	open     map[string]tenant
	progress *progress
	profile  *os.File
}

// A tenant is an open engine and the directory that goes when it does.
type tenant struct {
	engine
	life lifetime
	path string
}

func run(ctx context.Context, cfg config, stdout, stderr io.Writer) (err error) {
	if err := cfg.check(); err != nil {
		return err
	}
	plan, err := cfg.plan()
	if err != nil {
		return err
	}
	if cfg.pgBin == "" && dropWaldump(plan) {
		fmt.Fprintln(stderr, "bench: skipping pg_waldump and the targets against it: install PostgreSQL, or name its programs' folder with --pg-bin")
	}
	root, err := os.MkdirTemp(cfg.dir, "reclog-bench-")
	if err != nil {
		return fmt.Errorf("%w: name a directory that you may write to", err)
	}
	r := &runner{
		config: cfg, root: root, open: map[string]tenant{}, progress: newProgress(stderr, plan, cfg.rounds),
	}
	defer func() {
		r.progress.clear()
		err = errors.Join(err, r.stopProfile(), r.evict(wholeSuite), os.RemoveAll(root))
	}()

	rep := newReport(cfg)
	rep.printHeading(stdout)
	for _, s := range plan {
		result, err := r.runSuite(ctx, s, stdout)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		rep.Suites = append(rep.Suites, result)
	}
	rep.printVerdicts(stdout)
	return rep.save(cfg.out, stdout)
}

func (r *runner) runSuite(ctx context.Context, s suite, stdout io.Writer) (suiteResult, error) {
	result := suiteResult{Name: s.name, Title: s.title}
	r.noise = newNoise(r.dataSetBytes)
	if s.text {
		if err := r.noise.fillWithText(ctx); err != nil {
			return result, err
		}
	}
	if len(s.cells) > 0 {
		result.printHeading(stdout)
	}
	for _, c := range s.cells {
		cr, err := r.runCell(ctx, s, c)
		if err != nil {
			return result, fmt.Errorf("%s: %w", c, err)
		}
		r.progress.clear()
		cr.print(stdout)
		result.Cells = append(result.Cells, cr)
	}
	if s.judge != nil {
		result.Verdicts = s.judge(result.Cells)
	}
	if err := r.evict(wholeSuite); err != nil || s.examine == nil {
		return result, err
	}
	at, err := r.newSite(s.name)
	if err != nil {
		return result, err
	}
	r.progress.show(s.name)
	defer r.progress.clear()
	if err := r.startProfile(); err != nil {
		return result, err
	}
	figures, err := s.examine(ctx, at)
	result.Verdicts = append(result.Verdicts, figures...)
	return result, errors.Join(err, os.RemoveAll(at.path))
}

func (r *runner) runCell(ctx context.Context, s suite, c cell) (cellResult, error) {
	field := s.field(c)
	entries := make([]entry, len(field))
	for i, k := range field {
		entries[i].Name = k.name
		if k.life != oneTurn {
			r.progress.show(s.name, c.String(), "warming", k.name)
			if err := as(ctx, k, func(ctx context.Context) error { return r.admit(ctx, k, c) }); err != nil {
				return cellResult{}, err
			}
		}
	}
	if err := r.startProfile(); err != nil {
		return cellResult{}, err
	}
	for round := range s.rounds(r.rounds) {
		for place := range field {
			// Each round starts with another contender, so that none is always first or last.
			i := (round + place) % len(field)
			r.progress.step(s.name, c.String(), fmt.Sprint("round ", round+1), field[i].name)
			err := as(ctx, field[i], func(ctx context.Context) error {
				got, err := r.runTurn(ctx, field[i], c)
				entries[i].Rounds = append(entries[i].Rounds, got)
				return err
			})
			if err != nil {
				return cellResult{}, err
			}
		}
	}
	return summarize(c, entries), r.evict(oneCell)
}

// field returns the contenders who run a cell.
func (s suite) field(c cell) []contender {
	return slices.DeleteFunc(slices.Clone(s.contenders), func(k contender) bool { return k.takes != nil && !k.takes(c) })
}

func (r *runner) runTurn(ctx context.Context, k contender, c cell) (sample, error) {
	if err := r.admit(ctx, k, c); err != nil {
		return sample{}, err
	}
	runtime.GC() // nobody pays for another's garbage
	got, err := r.open[k.name].turn(ctx, c)
	return got, errors.Join(err, ctx.Err(), r.evict(oneTurn))
}

// as runs f under the contender's name, in errors and in the profile.
func as(ctx context.Context, k contender, f func(context.Context) error) (err error) {
	pprof.Do(ctx, pprof.Labels("contender", k.name), func(ctx context.Context) { err = f(ctx) })
	if err != nil {
		return fmt.Errorf("%s: %w", k.name, err)
	}
	return nil
}

func (r *runner) newSite(name string) (site, error) {
	path, err := os.MkdirTemp(r.root, name+"-")
	return site{r.config, path, r.noise}, err
}

// admit opens the contender's engine, unless it is open.
func (r *runner) admit(ctx context.Context, k contender, c cell) error {
	if _, ok := r.open[k.name]; ok {
		return nil
	}
	at, err := r.newSite(k.name)
	if err != nil {
		return err
	}
	e, err := k.open(ctx, at, c)
	if err == nil {
		r.open[k.name] = tenant{e, k.life, at.path}
	}
	return err
}

// evict closes and deletes the engines that live no longer than life.
func (r *runner) evict(life lifetime) (err error) {
	for name, t := range r.open {
		if t.life >= life {
			delete(r.open, name)
			// The sync has the file system finish the deletion now, and not in the next turn.
			err = errors.Join(err, t.Close(), os.RemoveAll(t.path), vfs.OS{}.SyncDir(r.root))
		}
	}
	return err
}

// startProfile is called after warming, so that the profile of a single cell holds only its turns.
func (r *runner) startProfile() (err error) {
	if r.cpuProfile == "" || r.profile != nil {
		return nil
	}
	if r.profile, err = createPrivate(r.cpuProfile); err != nil {
		return err
	}
	return pprof.StartCPUProfile(r.profile)
}

func (r *runner) stopProfile() error {
	if r.profile == nil {
		return nil
	}
	pprof.StopCPUProfile()
	return r.profile.Close()
}

func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

var commandsSuite = suite{
	name:       "commands",
	title:      "the reclog commands on lines of text, beside a write and one fsync",
	contenders: []contender{{name: reclogName}},
	text:       true,
	examine:    examineCommands,
}

// The MiB by which a command may grow with ten times the input. A store also fills its buffer pool.
const (
	logGrowthMiB   = 16
	storeGrowthMiB = logGrowthMiB + 64
)

// A step is what one command took.
type step struct {
	name      string
	seconds   float64
	peakBytes int
	growthMiB float64
}

func examineCommands(ctx context.Context, s site) (verdicts []verdict, _ error) {
	reclog, err := s.command(ctx, "reclog")
	if err != nil {
		return nil, err
	}
	usual := s.scaled(200_000)
	var results [3][]step
	for i, size := range []struct {
		lines, passes int
		variants      bool
	}{{1, s.rounds, true}, {usual, 1, true}, {10 * usual, 1, false}} {
		text, passes := s.noise.lines(size.lines), make([][]step, size.passes)
		for n := range passes {
			p := pass{site: s, ctx: ctx, reclog: reclog, lines: size.lines}
			if passes[n], err = p.run(text, size.variants); err != nil {
				return nil, err
			}
		}
		results[i] = medianSteps(passes)
		for _, st := range results[i] {
			verdicts = append(verdicts, st.speed(size.lines))
		}
	}
	return append(verdicts, judgeGrowth(results[1], results[2])...), nil
}

// lines returns so many lines from the start of the text, which starts again if it has too few.
func (n noise) lines(count int) (text []byte) {
	for whole := n[:bytes.LastIndexByte(n, '\n')+1]; ; {
		for line := range bytes.Lines(whole) {
			text = append(text, line...)
			if count--; count == 0 {
				return text
			}
		}
	}
}

// medianSteps gives each step its median time and its highest peak.
func medianSteps(passes [][]step) []step {
	steps := slices.Clone(passes[0])
	for i := range steps {
		var seconds []float64
		for _, p := range passes {
			seconds = append(seconds, p[i].seconds)
			steps[i].peakBytes = max(steps[i].peakBytes, p[i].peakBytes)
		}
		steps[i].seconds = median(seconds)
	}
	return steps
}

func (st step) speed(lines int) verdict {
	if lines == 1 {
		return figure("1 line, "+st.name, st.seconds*1e3, "ms")
	}
	return figure(humanize.Comma(int64(lines))+" lines, "+st.name, float64(lines)/st.seconds/1e3, "k lines/s")
}

// judgeGrowth compares the peaks of the steps that both inputs begin with.
func judgeGrowth(usual, tenfold []step) (verdicts []verdict) {
	for i, large := range tenfold {
		if small := usual[i]; small.peakBytes > 0 && large.peakBytes > 0 {
			verdicts = append(verdicts,
				figure(large.name+", peak memory with ten times the input", float64(large.peakBytes)/mib, "MiB"),
				figure(large.name+", its growth", float64(large.peakBytes-small.peakBytes)/mib, "MiB").atMost(large.growthMiB))
		}
	}
	return verdicts
}

// A pass runs each command once on one input, in new logs. After an error it does nothing more.
type pass struct {
	site
	ctx    context.Context
	reclog program
	lines  int
	steps  []step
	err    error
}

const passQueue = "LINES"

func (p *pass) run(text []byte, variants bool) ([]step, error) {
	p.path = filepath.Join(p.path, "pass")
	if err := os.Mkdir(p.path, 0o700); err != nil {
		return nil, err
	}
	p.writeInput(text)

	log := p.newLog("log")
	p.time("append", logGrowthMiB, p.lines, "append", log)
	p.time("cat", logGrowthMiB, p.lines, "cat", log)

	shop, restored := p.newStore("store"), p.at("restored")
	p.time("put", storeGrowthMiB, 0, "put", shop, passQueue)
	p.time("backup", storeGrowthMiB, 0, "backup", shop)
	p.time("restore", storeGrowthMiB, 0, "restore", filepath.Join(shop, "archive"), restored, p.sizeFlag())
	p.time("get", storeGrowthMiB, p.lines, "get", restored, passQueue)
	p.timeServed(p.newStore("served"))

	if variants {
		p.time("append with a mirror", logGrowthMiB, p.lines, "append", p.newLog("dual-log", "--mirror", p.at("log-mirror")))
		p.time("append with ZSTD", logGrowthMiB, p.lines, "append", p.newLog("zstd-log", "--compression=ZSTD"))
		p.time("put with a mirror", storeGrowthMiB, 0, "put", p.newStore("dual-store", "--mirror", p.at("store-mirror")), passQueue)
		p.time("put with ZSTD", storeGrowthMiB, 0, "put", p.newStore("zstd-store", "--compression=ZSTD"), passQueue)
	}
	return p.steps, errors.Join(p.err, os.RemoveAll(p.path))
}

func (p *pass) at(name string) string { return filepath.Join(p.path, name) }
func (p *pass) sizeFlag() string      { return "--size=" + sizeString(p.dataSetBytes) }

// writeInput makes the file that the commands read, and is their yardstick.
func (p *pass) writeInput(text []byte) {
	start := time.Now()
	f, err := createPrivate(p.at("input"))
	if err == nil {
		_, err = f.Write(text)
		err = errors.Join(err, f.Sync(), f.Close())
	}
	p.steps, p.err = append(p.steps, step{name: "a write and one fsync", seconds: time.Since(start).Seconds()}), err
}

// prepare runs a command that is not timed.
func (p *pass) prepare(command program) {
	if p.err == nil {
		_, p.err = command.run(p.ctx, nil)
	}
}

func (p *pass) newLog(name string, flags ...string) (dir string) {
	p.prepare(p.reclog.with("init", p.at(name), p.sizeFlag()).with(flags...))
	return p.at(name)
}

func (p *pass) newStore(name string, flags ...string) (dir string) {
	dir = p.newLog(name, flags...)
	p.prepare(p.reclog.with("put", dir, passQueue))
	return dir
}

// time runs a command on the input. It must print so many lines.
func (p *pass) time(name string, growthMiB float64, prints int, args ...string) {
	if p.err != nil {
		return
	}
	in, err := os.Open(p.at("input"))
	if err != nil {
		p.err = err
		return
	}
	start := time.Now()
	peak, err := p.reclog.with(args...).peakBytes(p.ctx, in, prints)
	p.steps = append(p.steps, step{name, time.Since(start).Seconds(), peak, growthMiB})
	p.err = errors.Join(err, in.Close())
}

// timeServed times put and get through a server's socket, and counts its memory with theirs.
func (p *pass) timeServed(dir string) {
	if p.err != nil {
		return
	}
	p.err = p.reclog.with("serve", dir, "--name=BENCH", "--listen=127.0.0.1:0").onceReady(p.ctx, func(pid int, _ string) error {
		through := func(command string, prints int) {
			p.time(command+" through serve", storeGrowthMiB, prints, command, dir, passQueue)
			p.steps[len(p.steps)-1].peakBytes += residentPeak(pid)
		}
		through("put", 0)
		through("get", p.lines)
		return p.err
	})
}

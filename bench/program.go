package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A program is a command line that is measured as a process of its own, start-up included.
type program []string

func (p program) with(args ...string) program { return slices.Concat(p, args) }

// run gives read the output, which is discarded if read is nil.
func (p program) run(ctx context.Context, read func(pid int, out io.Reader) error) (cpu time.Duration, err error) {
	return p.runOn(ctx, nil, read)
}

// runOn is run with a standard input.
func (p program) runOn(ctx context.Context, in io.Reader, read func(pid int, out io.Reader) error) (cpu time.Duration, err error) {
	var complaint bytes.Buffer
	var out io.Reader
	cmd := exec.CommandContext(ctx, p[0], p[1:]...)
	if cmd.Stdin, cmd.Stderr = in, &complaint; read != nil {
		if out, err = cmd.StdoutPipe(); err != nil {
			return 0, err
		}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if read != nil {
		err = read(cmd.Process.Pid, out)
	}
	if err = errors.Join(err, cmd.Wait()); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", strings.Join(p, " "), errors.Join(err, ctx.Err()), &complaint)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// engine times the program on so many records, writing to the null device. A first run warms the cache and, if
// there should be a line for each record, checks that.
func (p program) engine(ctx context.Context, records int, lineEach bool) (engine, error) {
	lines := 0
	if lineEach {
		lines = records
	}
	if _, err := p.peakBytes(ctx, nil, lines); err != nil {
		return nil, err
	}
	return newEngine(io.NopCloser(nil), func(ctx context.Context, _ cell) (sample, error) {
		start := time.Now()
		cpu, err := p.run(ctx, nil)
		return sample{Rate: float64(records) / time.Since(start).Seconds(), CPU: float64(cpu) / float64(records)}, err
	}), nil
}

// peakBytes runs a program that must print at least so many lines, and returns its peak resident memory: 0 but on
// Linux. It asks /proc while the program runs, since the figure from wait starts at this process's own peak.
func (p program) peakBytes(ctx context.Context, in io.Reader, lines int) (peak int, _ error) {
	_, err := p.runOn(ctx, in, func(pid int, out io.Reader) error {
		drained := make(chan error)
		go func() { drained <- drain(out, lines) }()
		for tick := time.Tick(2 * time.Millisecond); ; {
			select {
			case <-tick:
				peak = max(peak, residentPeak(pid))
			case err := <-drained:
				return err
			}
		}
	})
	return peak, err
}

// residentPeak is the most memory that a running process has had resident, or 0 if /proc does not say.
func residentPeak(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kibs int
	_, _ = fmt.Sscan(field, &kibs)
	return kibs * kib
}

// drain reads to the end of an output that must have at least so many lines.
func drain(out io.Reader, lines int) (err error) {
	for buf := make([]byte, 64*kib); err == nil; {
		var n int
		n, err = out.Read(buf)
		lines -= bytes.Count(buf[:n], []byte{'\n'})
	}
	if lines > 0 {
		return fmt.Errorf("%d lines are missing", lines)
	}
	return nil
}

// firstLine returns the program's first line and how long that took to come, and then ends the program.
func (p program) firstLine(ctx context.Context) (line string, took time.Duration, _ error) {
	start := time.Now()
	err := p.onceReady(ctx, func(_ int, first string) error {
		line, took = first, time.Since(start)
		return nil
	})
	return line, took, err
}

// onceReady calls work when the program has printed its first line, and then ends the program.
func (p program) onceReady(ctx context.Context, work func(pid int, line string) error) (workErr error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ready := false
	_, err := p.run(ctx, func(pid int, out io.Reader) error {
		line, err := bufio.NewReader(out).ReadString('\n')
		if ready = err == nil; ready {
			workErr = work(pid, line)
			stop()
		}
		return err
	})
	if ready {
		return workErr
	}
	return err
}

// shared returns a folder that lasts for the whole run, which fill is given the first time.
func (s site) shared(name string, fill func(site) error) (string, error) {
	s.path = filepath.Join(filepath.Dir(s.path), "shared-"+name)
	err := os.Mkdir(s.path, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return s.path, nil
	} else if err != nil {
		return "", err
	}
	return s.path, fill(s)
}

// command builds one of the commands of the checkout that this module uses.
func (s site) command(ctx context.Context, name string) (program, error) {
	dir, err := s.shared(name, func(s site) error {
		bin, err := filepath.Abs(s.path)
		if err != nil {
			return err
		}
		root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "example.com/reclog").Output()
		if err != nil {
			return fmt.Errorf("finding %s's source: %w: use go run -C bench", name, err)
		}
		_, err = program{"go", "build", "-C", string(bytes.TrimSpace(root)), "-o", bin, "./cmd/" + name}.run(ctx, nil)
		return err
	})
	return program{filepath.Join(dir, name)}, err
}

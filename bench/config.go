package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A config is what the user asked for.
type config struct {
	dir, out, cpuProfile, pgBin string
	rounds, printGiB            int
	turn, churn                 time.Duration
	suites, cells, contenders   []string
	dataSetBytes                int
}

// fullDataSetBytes is the scale that the targets are for. Tests run at a smaller one.
const fullDataSetBytes = 64 * mib

// scaled returns a count that suits full data sets, at the scale of the run.
func (c config) scaled(n int) int { return int(int64(n) * int64(c.dataSetBytes) / fullDataSetBytes) }

// check finds mistakes before minutes are spent on measuring.
func (c config) check() error {
	if c.rounds < 1 {
		return fmt.Errorf("--rounds is %d: want 1 or more", c.rounds)
	}
	if c.turn < time.Millisecond {
		return fmt.Errorf("--time is %v: want 1ms or more", c.turn)
	}
	if c.churn < time.Millisecond {
		return fmt.Errorf("--churn is %v: want 1ms or more", c.churn)
	}
	if c.printGiB < 1 || c.printGiB > printGiBMax {
		return fmt.Errorf("--print-gib is %d: want 1 to %d", c.printGiB, printGiBMax)
	}
	if _, err := exec.LookPath(filepath.Join(c.pgBin, waldumpName)); c.pgBin != "" && err != nil {
		return fmt.Errorf("%w: give --pg-bin the folder of PostgreSQL's programs", err)
	}
	for _, dir := range []string{c.dir, filepath.Dir(c.out), filepath.Dir(c.cpuProfile)} {
		if info, err := os.Stat(dir); err != nil {
			return fmt.Errorf("%w: name a directory that exists", err)
		} else if !info.IsDir() {
			return fmt.Errorf("%s is a file: name a directory", dir)
		}
	}
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	if err := checkNames("--suites", c.suites, names); err != nil {
		return err
	}
	return checkNames("--contenders", c.contenders, contenderNames())
}

func checkNames(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s has %q: want any of %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func contenderNames() []string {
	var names []string
	for _, s := range suites {
		for _, c := range s.contenders {
			if !slices.Contains(names, c.name) {
				names = append(names, c.name)
			}
		}
	}
	return names
}

// plan returns the suites to run, cut down to the chosen cells and contenders.
func (c config) plan() ([]suite, error) {
	names := c.suites
	if len(names) == 0 && len(c.cells) > 0 {
		names = []string{commitSuite.name, singleSuite.name}
	}
	plan := slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !chosen(names, s.name) })
	for i, s := range plan {
		plan[i].contenders = slices.DeleteFunc(slices.Clone(s.contenders), func(k contender) bool { return !chosen(c.contenders, k.name) })
		if len(c.cells) > 0 {
			plan[i].cells = nil
		}
	}
	for _, text := range c.cells {
		cell, err := parseCell(text)
		if err != nil {
			return nil, err
		}
		placed := false
		for i, s := range plan {
			if s.takes != nil && s.takes(cell) {
				plan[i].cells = append(plan[i].cells, cell)
				placed = true
			}
		}
		if !placed {
			return nil, fmt.Errorf("cell %s suits none of the suites %s: change --cells or --suites", cell, strings.Join(names, ", "))
		}
	}
	plan = slices.DeleteFunc(plan, func(s suite) bool { return len(s.contenders) == 0 || len(s.cells) == 0 && s.examine == nil })
	if len(plan) == 0 {
		return nil, fmt.Errorf("the chosen suites have none of the contenders %s: change --contenders or --suites", strings.Join(c.contenders, ", "))
	}
	return plan, nil
}

// dropWaldump takes pg_waldump out of a plan, and reports whether it was there.
func dropWaldump(plan []suite) (dropped bool) {
	for i, s := range plan {
		plan[i].contenders = slices.DeleteFunc(s.contenders, func(k contender) bool { return k.name == waldumpName })
		if dropped = dropped || len(plan[i].contenders) < len(s.contenders); len(plan[i].contenders) == 0 {
			plan[i].cells = nil
		}
	}
	return dropped
}

func chosen(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }

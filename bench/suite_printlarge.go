package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/logmgr"
)

var (
	printSelectSuite = suite{
		name:       "print-select",
		title:      "time to logprint's first record, selected by RBA, LRSN or time in a log of --print-gib",
		contenders: []contender{{name: reclogName}},
		examine:    examineSelection,
	}
	printSummarySuite = suite{
		name:       "print-summary",
		title:      "peak memory of logprint --summary, with a million units for each of --print-gib",
		contenders: []contender{{name: reclogName}},
		examine:    examineSummary,
	}
)

// dataSetsAGiB is so at full scale. printGiBMax leaves the ring's 310 data sets room for headers.
const (
	dataSetsAGiB = 16
	printGiBMax  = 18
)

// largeOptions give a ring that holds all of the large log.
func (s site) largeOptions() logmgr.Options {
	opts := s.logOptions()
	opts.DataSets = s.printGiB*(dataSetsAGiB+1) + 2
	return opts
}

func examineSelection(ctx context.Context, s site) (verdicts []verdict, _ error) {
	const size = kib
	logprint, err := s.command(ctx, "logprint")
	if err != nil {
		return nil, err
	}
	r, err := s.openRing(s.largeOptions())
	if err != nil {
		return nil, err
	}
	total := s.printGiB * dataSetsAGiB * s.dataSetBytes
	third := total / 3 / size
	err = r.fill(ctx, 2*third, size)
	at, writeErr := r.Write(ctx, s.noise[:size])
	wanted, readErr := r.Read(ctx, at)
	if err := errors.Join(err, writeErr, readErr, r.fill(ctx, third, size), r.Close()); err != nil {
		return nil, err
	}
	for _, by := range [][3]string{
		{"RBA", "--rba-start", at.String()},
		{"LRSN", "--lrsn-start", wanted.LRSN.String()},
		{"time", "--since", wanted.LRSN.Time().Format(time.RFC3339Nano)},
	} {
		took, err := s.medianOf(func() (float64, error) {
			line, took, err := logprint.with(filepath.Join(s.path, "log"), by[1], by[2]).firstLine(ctx)
			if err == nil && !strings.Contains(line, at.String()) {
				err = fmt.Errorf("%s began with %.80q, and not at RBA %v", by[1], line, at)
			}
			return took.Seconds(), err
		})
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, figure(fmt.Sprintf("by %s in %s", by[0], humanize.IBytes(uint64(total))), took*1e3, "ms").under(100))
	}
	return verdicts, nil
}

func examineSummary(ctx context.Context, s site) ([]verdict, error) {
	const writers = 625
	logprint, err := s.command(ctx, "logprint")
	if err != nil {
		return nil, err
	}
	l, err := openTable(s.largeOptions(), s.openRing)
	if err != nil {
		return nil, err
	}
	units := s.scaled(s.printGiB*1_000_000/writers) * writers
	errs, commit := make([]error, writers), l.unitCommit(ctx)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := 0; i < units/writers && errs[w] == nil; i++ {
				errs[w] = commit(w, s.noise[:2*keyBytes])
			}
		})
	}
	wg.Wait()
	if err := errors.Join(cmp.Or(errs...), l.Close()); err != nil {
		return nil, err
	}
	start := time.Now()
	peak, err := logprint.with(filepath.Join(s.path, "log"), "--summary").peakBytes(ctx, nil, units)
	what := humanize.Comma(int64(units)) + " units, "
	verdicts := []verdict{figure(what+"time", time.Since(start).Seconds(), "s")}
	if peak > 0 {
		verdicts = append(verdicts, figure(what+"peak memory", float64(peak)/mib, "MiB").under(64))
	}
	return verdicts, err
}

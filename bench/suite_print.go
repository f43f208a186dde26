package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/reclog/vfs"
)

var (
	printTextSuite   = printSuite("print-text", "logprint's text, from the ring", ringPrinter(true), waldump())
	printJSONSuite   = printSuite("print-json", "logprint --json, from the ring", ringPrinter(true, "--json"), waldump())
	printStatsSuite  = printSuite("print-stats", "logprint --stats, from the ring", ringPrinter(false, "--stats"), waldump("--stats"))
	printVerifySuite = printSuite("print-verify", "logprint --verify, from the ring", ringPrinter(false, "--verify"), waldump("--stats"),
		bareScan(site.printedRecords, vfs.Direct, false))

	printArchivesSuite = suite{
		name:       "print-archives",
		title:      "logprint's four reports, from compressed archives alone",
		contenders: []contender{{name: reclogName}},
		examine:    examineArchivePrinting,
	}
)

var printedCell = cell{1, 128, 0}

func printSuite(name, title string, contenders ...contender) suite {
	return suite{
		name: name, title: title + ", with a warm cache", cells: []cell{printedCell}, contenders: contenders,
		judge: func(cells []cellResult) (verdicts []verdict) {
			for _, c := range cells {
				verdicts = append(verdicts, figure(fmt.Sprint(c.cell, " by ", c.Entries[0].Name), c.Entries[0].Median.Rate/1e6, "M records/s"))
			}
			return slices.Concat(verdicts, eachAgainst(map[string]float64{waldumpName: 2})(cells))
		},
	}
}

// printedRecords fill two thirds of the ring.
func (s site) printedRecords(c cell) int {
	return s.ringBytes() * 2 / 3 / (c.Bytes + recordHeaderBytes)
}

// ringPrinter times logprint, with these flags, on records of real text, which it must escape.
func ringPrinter(lineEach bool, flags ...string) contender {
	return contender{name: reclogName, open: func(ctx context.Context, s site, c cell) (engine, error) {
		logprint, err := s.command(ctx, "logprint")
		if err != nil {
			return nil, err
		}
		dir, err := s.shared("ring", func(s site) error {
			if err := s.noise.fillWithText(ctx); err != nil {
				return err
			}
			r, err := s.openRing(s.logOptions())
			if err != nil {
				return err
			}
			return errors.Join(r.fill(ctx, s.printedRecords(c), c.Bytes), r.Close())
		})
		if err != nil {
			return nil, err
		}
		return logprint.with(filepath.Join(dir, "log")).with(flags...).engine(ctx, s.printedRecords(c), lineEach)
	}}
}

func examineArchivePrinting(ctx context.Context, s site) (verdicts []verdict, _ error) {
	const archives = 2
	logprint, err := s.command(ctx, "logprint")
	if err := errors.Join(err, s.noise.fillWithText(ctx)); err != nil {
		return nil, err
	}
	r, err := s.openRing(s.defaultOptions())
	if err != nil {
		return nil, err
	}
	size := printedCell.Bytes
	each := s.dataSetBytes * 7 / 8 / (size + recordHeaderBytes)
	for i := 0; i < archives && err == nil; i++ {
		if _, err = r.archive(ctx, s.noise[:each*size], size); err == nil {
			err = r.checkCompressed()
		}
	}
	if err := errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	for _, report := range []struct {
		name     string
		lineEach bool
		flags    []string
	}{{"text", true, nil}, {"JSON", true, []string{"--json"}}, {"stats", false, []string{"--stats"}}, {"verify", false, []string{"--verify"}}} {
		e, err := logprint.with(filepath.Join(s.path, "log", "archive")).with(report.flags...).engine(ctx, archives*each, report.lineEach)
		if err != nil {
			return nil, err
		}
		rate, err := s.medianOf(func() (float64, error) {
			got, err := e.turn(ctx, printedCell)
			return got.Rate, err
		})
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, figure(report.name, rate/1e6, "M records/s"))
	}
	return verdicts, nil
}

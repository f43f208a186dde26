package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/report"
)

// printLastUnits prints logprint's lines for the last unit that committed, and the last that was rolled back.
func printLastUnits(ctx context.Context, out io.Writer, dir string) error {
	log, err := logmgr.Inspect(dir, logmgr.InspectOptions{})
	if err != nil {
		return err
	}
	defer log.Close()

	last := map[logmgr.RecordType]rba.RBA{}
	for rec, err := range log.All(ctx, 0) {
		if err != nil {
			return err
		}
		last[rec.Type] = rec.URID
	}
	if err := printUnit(ctx, out, log, "The last transfer to commit", last[logmgr.TypeCommit]); err != nil {
		return err
	}
	return printUnit(ctx, out, log, "The last to be rolled back", last[logmgr.TypeBackedOut])
}

func printUnit(ctx context.Context, out io.Writer, log *logmgr.Inspector, title string, urid rba.RBA) error {
	if urid == 0 {
		return nil
	}
	var text strings.Builder
	opts := report.Options{Filter: report.Filter{URIDs: []rba.RBA{urid}}}
	if err := report.Print(ctx, &text, opts, report.Input{Log: log}); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s, unit %v, as logprint shows it:\n", title, urid)
	for line := range strings.Lines(text.String()) {
		// To fit the screen, leave out the columns between the RBA and the resource manager.
		if before, after, ok := strings.Cut(line, fmt.Sprintf(" urid=%v ", urid)); ok {
			fmt.Fprintf(out, "  %s ... %s", strings.Fields(before)[0], after)
		}
	}
	return nil
}

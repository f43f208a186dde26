package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/logmgr"
)

// Map prints a log's settings, copies, bounds, holds, resources and checkpoints, a drawing of its ring, and a row for
// each data set, archive and backup.
func Map(w io.Writer, format Format, m logmgr.Map) error {
	if format == JSON {
		return object(&printer{w: w}, "map", m)
	}
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "log\t%s (%s)\n", m.ID, m.State)
	if m.State == detached {
		fmt.Fprintf(table, "oldest\t%s\nend\t%s\n", m.Oldest, m.Bounds.End)
	} else {
		writeSummary(table, m)
		writeRecovery(table, m)
		writeRing(table, m)
		writeDataSets(table, m.DataSets)
		writeArchives(table, m.Archives)
		if len(m.Backups) > 0 {
			fmt.Fprintln(table)
			writeBackups(table, m.Backups)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}

func writeSummary(w io.Writer, m logmgr.Map) {
	fmt.Fprintf(w, "ring\t%d data sets of %s, %d-byte RBAs\n", len(m.DataSets), humanize.IBytes(uint64(m.DataSetSize)), m.RBABytes)
	for i, c := range m.Copies {
		fmt.Fprintf(w, "copy %d\t%s%s\n", i+1, Printable(c.Dir), noteIf(c.Retired, " (retired)"))
	}
	fmt.Fprintf(w, "compression\t%s\n", m.Compression)
	if m.Archiving {
		fmt.Fprintf(w, "archiving\ton, %d of at most %d archives catalogued\n", len(m.Archives), m.MaxArchives)
	} else {
		fmt.Fprintln(w, "archiving\toff")
	}
	for i, name := range m.Destinations {
		fmt.Fprintf(w, "destination %d\t%s\n", i+1, Printable(name))
	}
	fmt.Fprintf(w, "first\t%s\n", m.Bounds.First)
	fmt.Fprintf(w, "released\t%s\n", m.Released)
	if m.Archiving {
		fmt.Fprintf(w, "archived\t%s\n", m.Archived)
	}
	fmt.Fprintf(w, "end\t%s\n", m.Bounds.End)
	for _, hold := range m.Holds {
		fmt.Fprintf(w, "hold\t%s %q\n", hold.RBA, hold.Name)
	}
}

func writeRecovery(w io.Writer, m logmgr.Map) {
	fmt.Fprintf(w, "mark\t%s, held by %s\n", m.Mark, Printable(m.HeldBy))
	for _, name := range m.Resources {
		fmt.Fprintf(w, "resource\t%s\n", word(name))
	}
	fmt.Fprintf(w, "log load\t%d records\n", m.LogLoad)
	for _, k := range m.Checkpoints {
		fmt.Fprintf(w, "checkpoint\t%s %s\n", k.RBA, timeOrDash(k.Time))
	}
}

// writeRing draws each data set as a bar of how full it is.
func writeRing(w io.Writer, m logmgr.Map) {
	const width = 20
	fmt.Fprintln(w, "\nRING (# still needed, - reusable, . empty)")
	markShown := false
	for i, set := range m.DataSets {
		edge, fill := "|  ", "#"
		if i == 0 {
			edge = ",->"
		} else if i == len(m.DataSets)-1 {
			edge = "`--"
		}
		if set.Status == "REUSABLE" {
			fill = "-"
		}
		var notes []string
		if set.Current {
			notes = append(notes, "current")
		} else if m.Archiving && !set.Range.Empty() && set.Range.End > m.Archived {
			notes = append(notes, "awaits offload")
		}
		if set.Range.Contains(m.Mark) || set.Current && m.Mark >= set.Range.End {
			notes, markShown = append(notes, "the mark, held by "+Printable(m.HeldBy)), true
		}
		used := int(min((set.Range.Bytes()*width+m.DataSetSize-1)/m.DataSetSize, width))
		fmt.Fprintf(w, "%s %3d [%s%s]%s\n", edge, set.Number, strings.Repeat(fill, used), strings.Repeat(".", width-used),
			noteIf(len(notes) > 0, " <- "+strings.Join(notes, "; ")))
	}
	if !markShown {
		fmt.Fprintf(w, "The mark lies behind the ring, held by %s\n", Printable(m.HeldBy))
	}
}

func writeDataSets(w io.Writer, sets []logmgr.DataSetStatus) {
	fmt.Fprintln(w, "\nDATA SET\tRBA RANGE\tFIRST TIME\tLAST TIME\tSTATUS")
	for _, set := range sets {
		written := "-"
		if !set.Range.Empty() {
			written = set.Range.String()
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s%s%s\n", Printable(set.Name), written,
			timeOrDash(set.FirstTime), timeOrDash(set.LastTime), set.Status, noteIf(set.Current, " (current)"),
			noteIf(set.StoppedIn != "", "; STOPPED in "+Printable(set.StoppedIn)))
	}
}

func writeArchives(w io.Writer, archives []logmgr.ArchiveStatus) {
	if len(archives) > 0 {
		fmt.Fprintln(w, "\nARCHIVE\tRBA RANGE\tLAST TIME\tSIZE")
	}
	for _, a := range archives {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", Printable(a.Name), a.Range, timeOrDash(a.LastTime), humanize.IBytes(uint64(a.Bytes)))
	}
}

func timeOrDash(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

func noteIf(applies bool, note string) string {
	if applies {
		return note
	}
	return ""
}

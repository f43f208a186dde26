package report

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"example.com/reclog/logmgr"
)

// Backups prints a row for each backup, as [Map] does.
func Backups(w io.Writer, backups []logmgr.BackupStatus) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	writeBackups(table, backups)
	return table.Flush()
}

func writeBackups(w io.Writer, backups []logmgr.BackupStatus) {
	fmt.Fprintln(w, "BACKUP\tTIME\tHOLDS THE LOG FROM\tSIZE")
	for _, b := range backups {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s%s\n", Printable(b.Name), timeOrDash(b.Time), b.Hold, humanize.IBytes(uint64(b.Bytes)),
			noteIf(b.Own, " (the store's own)"))
	}
}

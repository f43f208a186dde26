package report

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"example.com/reclog/logmgr"
)

// Backups prints a row for each backup, as [Map] does, and then the settings for them.
func Backups(w io.Writer, m logmgr.Map) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(m.Backups) == 0 {
		fmt.Fprintln(table, "no backups")
	} else {
		writeBackups(table, m.Backups)
	}
	every := "never"
	if m.BackupEvery > 0 {
		every = m.BackupEvery.String()
	}
	fmt.Fprintf(table, "settings: --keep %d --every %s\n", m.BackupsKept, every)
	return table.Flush()
}

func writeBackups(w io.Writer, backups []logmgr.BackupStatus) {
	fmt.Fprintln(w, "BACKUP\tTIME\tHOLDS THE LOG FROM\tSIZE")
	for _, b := range backups {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s%s\n", Printable(b.Name), timeOrDash(b.Time), b.Hold, humanize.IBytes(uint64(b.Bytes)),
			noteIf(b.Own, " (the store's own)"))
	}
}

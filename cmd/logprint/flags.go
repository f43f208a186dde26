package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/report"
)

// A request is what the command line asks for.
type request struct {
	report.Options
	asJSON, showMap, verify bool
	control, logID          string
}

// statementFlags are the flags that stand for control statements.
var statementFlags = []struct{ name, keyword, usage string }{
	{"rba-start", "RBASTART", "start with the first record at or after this `RBA`"},
	{"rba-end", "RBAEND", "end with the last record at or before this `RBA`"},
	{"lrsn-start", "LRSNSTART", "start with the first record at or after this `LRSN`"},
	{"lrsn-end", "LRSNEND", "end with the last record at or before this `LRSN`"},
	{"since", "SINCE", "start at this `TIME`: 2027-01-02T03:04:05 in UTC, or 15m or 1d for that long ago"},
	{"until", "UNTIL", "end at this `TIME`"},
	{"urid", "URID", "select the unit of recovery with this `URID`"},
	{"queue", "QUEUE", "select the queue with this `NAME`, which may end in *"},
	{"table", "TABLE", "select the table with this `NAME`, which may end in *"},
	{"id", "MSGID", "select the enqueue and dequeue of the message with this `ID`"},
	{"page-set", "PAGESET", "select changes to page set `N`"},
	{"rm", "RM", "select the resource manager with this `NAME`"},
	{"type", "TYPE", "select records of this `TYPE`, such as commit"},
	{"data", "DATA", "select records that contain these bytes, in `HEX`"},
	{"summary", "SUMMARY", "print a line for each unit: `only`, or yes for the records too"},
	{"decompress", "DECOMPRESS", "`no` shows compressed data as it is stored"},
}

func (r *request) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, f := range statementFlags {
		flags.Func(f.name, f.usage, func(value string) error { return r.Set(f.keyword, value) })
	}
	flags.Lookup("summary").NoOptDefVal = "only"
	flags.Func("text", "select records that contain this `TEXT`", func(text string) error {
		return r.Set("DATA", fmt.Sprintf("%x", text))
	})
	flags.Var(cli.Name(&r.control), "control", "read control statements from this `FILE`; - is standard input")
	flags.Var(cli.Name(&r.ExtractDir), "extract", "write the messages to files in this `DIR`, by their units' outcomes")
	flags.BoolVar(&r.Stats, "stats", false, "count the records by resource manager and type")
	flags.BoolVarP(&r.Follow, "follow", "f", false, "wait for more records, until interrupted")
	flags.BoolVar(&r.showMap, "map", false, "draw the ring, and list the settings, holds, checkpoints, data sets, archives and backups")
	flags.BoolVar(&r.verify, "verify", false, "check every copy of every block and backup")
	flags.BoolVar(&r.asJSON, "json", false, "print one JSON object a line")
	flags.Var(cli.Name(&r.logID), "log-id", "choose the log with this `ID` among the archives of several")
}

// complete checks the flags against each other, and reads the control file.
func (r *request) complete(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if (r.showMap || r.verify) && !slices.Contains([]string{"map", "verify", "json", "log-id"}, f.Name) {
			err = fmt.Errorf("--map and --verify cover the whole log; leave out --%s", f.Name)
		}
	})
	r.Extract = r.ExtractDir != ""
	if r.asJSON {
		r.Format = report.JSON
	}
	if err != nil || r.control == "" {
		return err
	}
	var text []byte
	if r.control == "-" {
		text, err = io.ReadAll(cmd.InOrStdin())
	} else {
		text, err = os.ReadFile(r.control)
	}
	if err != nil {
		return err
	}
	if err := r.ReadControl(string(text)); err != nil {
		return fmt.Errorf("%s: %w", r.control, err)
	}
	return nil
}

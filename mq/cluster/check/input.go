package check

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/reclog/admin"
	"example.com/reclog/report"
)

// Display is the command whose output is always enough.
const Display = "DISPLAY CLUSQMGR(*) ALL"

// inputBytesMax holds 100,000 entries with all their attributes, and keeps a wrong file from filling memory.
const inputBytesMax = 512 << 20

// An Input gathers the output of any number of commands and queue managers. The zero value is empty.
type Input struct {
	listings []*listing
	empty    []string // sources with no output of the command
}

// Read adds pasted text: UTF-8, or UTF-16 with a byte order mark. The report calls it source. An error means that r
// could not be read; what is amiss in the text is in the report.
func (in *Input) Read(source string, r io.Reader) error {
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), inputBytesMax+1))
	if err != nil {
		return err
	} else if n > inputBytesMax {
		return fmt.Errorf("%s is over %d MiB: give each queue manager's output a file of its own", source, inputBytesMax>>20)
	}
	source = report.Printable(source)
	listings := parse(source, text.String())
	if len(listings) == 0 {
		in.empty = append(in.empty, source)
	}
	in.listings = append(in.listings, listings...)
	return nil
}

// Add adds the reply to [Display] of the queue manager named local.
func (in *Input) Add(source, local string, objects []admin.Object) {
	l := &listing{session: &session{source: report.Printable(source), local: report.Printable(local)}, echoed: true}
	for _, object := range objects {
		var e Entry
		for _, a := range object {
			e.set(a.Key, a.Value)
		}
		if err := e.validate(); err != nil {
			l.damage = l.source + ": " + err.Error()
		} else {
			l.entries = append(l.entries, e)
		}
	}
	in.listings = append(in.listings, l)
}

// Check judges each cluster of each queue manager.
func (in *Input) Check() Report {
	r := Report{Clusters: []Cluster{}, Findings: []Finding{}, Doubts: []Doubt{}}
	for _, source := range in.empty {
		r.doubt("", "", source+" has no output of DISPLAY CLUSQMGR")
	}
	owners := findOwners(in.listings)
	var views []*view
	byName := map[string]*view{}
	for _, l := range in.listings {
		if names := l.receivers(); len(names) > 1 {
			r.doubt("", "", fmt.Sprintf("%s runs the output of %s together: give each a file of its own", l.source, strings.Join(names, " and ")))
			continue
		}
		name := owners.of(l)
		v := byName[name]
		if v == nil || name == "" {
			v = &view{local: cmp.Or(name, "<queue manager of "+l.source+">")}
			byName[name], views = v, append(views, v)
		}
		v.listings = append(v.listings, l)
	}
	for _, v := range views {
		v.judge(&r)
	}
	switch {
	case len(r.Doubts) > 0 || len(r.Clusters) == 0:
		r.Verdict = CannotJudge
	case len(r.Findings) > 0:
		r.Verdict = Faulty
	default:
		r.Verdict = Sound
	}
	return r
}

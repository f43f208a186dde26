package report

import (
	"bytes"
	"fmt"
	"text/tabwriter"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
)

type tally struct {
	Records    int64 `json:"records"`
	Bytes      int64 `json:"bytes"` // of data, as stored
	Compressed int64 `json:"compressed"`
}

func (t *tally) add(o tally) {
	*t = tally{t.Records + o.Records, t.Bytes + o.Bytes, t.Compressed + o.Compressed}
}

// tallies counts records by resource manager and type.
type tallies [256]*[256]tally

func (ts *tallies) of(rm logmgr.ResourceManager) *[256]tally {
	if ts[rm] == nil {
		ts[rm] = new([256]tally)
	}
	return ts[rm]
}

func (ts *tallies) add(e *entry) {
	t := &ts.of(e.RM)[e.Type]
	t.Records++
	t.Bytes += int64(e.StoredBytes)
	if e.Codec != compress.Raw {
		t.Compressed++
	}
}

// takeOver adds the counts of others, and leaves them at 0.
func (ts *tallies) takeOver(others *tallies) {
	for rm, types := range others {
		if types == nil {
			continue
		}
		for kind, t := range types {
			ts.of(logmgr.ResourceManager(rm))[kind].add(t)
		}
		clear(types[:])
	}
}

type statsRow struct {
	Log  string `json:"log,omitempty"`
	RM   string `json:"rm"`
	Type string `json:"type"`
	tally
}

type stats struct {
	Rows []statsRow `json:"rows"`
	tally
}

func gatherStats(logs []*history) stats {
	s := stats{Rows: []statsRow{}}
	for _, log := range logs {
		for rm, types := range log.tallies {
			if types == nil {
				continue
			}
			for kind, t := range types {
				if t.Records > 0 {
					s.Rows = append(s.Rows, statsRow{log.name, log.managers[rm], logmgr.RecordType(kind).String(), t})
					s.add(t)
				}
			}
		}
	}
	return s
}

func (p *printer) stats(logs []*history) error {
	s := gatherStats(logs)
	if p.format == JSON {
		return object(p, "stats", s)
	}
	text := bytes.NewBuffer(p.buf)
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%sRM\tTYPE\tRECORDS\tCOMPRESSED\tBYTES\tSHARE\n", noteIf(len(logs) > 1, "LOG\t"))
	for _, row := range append(s.Rows, statsRow{RM: "total", tally: s.tally}) {
		fmt.Fprintf(table, "%s%s\t%s\t%d\t%d\t%d\t%.1f%%\n", noteIf(len(logs) > 1, word(row.Log)+"\t"), word(row.RM), row.Type,
			row.Records, row.Compressed, row.Bytes, 100*float64(row.Bytes)/float64(max(s.Bytes, 1)))
	}
	err := table.Flush()
	p.buf = text.Bytes()
	return err
}

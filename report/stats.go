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

// tallies counts records by resource manager and type.
type tallies [256]*[256]tally

func (ts *tallies) add(e *entry) {
	if ts[e.RM] == nil {
		ts[e.RM] = new([256]tally)
	}
	t := &ts[e.RM][e.Type]
	t.Records++
	t.Bytes += int64(e.StoredBytes)
	if e.Codec != compress.Raw {
		t.Compressed++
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
					s.tally = tally{s.Records + t.Records, s.Bytes + t.Bytes, s.Compressed + t.Compressed}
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

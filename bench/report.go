package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// A report is all that a run found. It is saved as JSON.
type report struct {
	Started    time.Time     `json:"started"`
	Dir        string        `json:"dir"`
	System     string        `json:"system"`
	Rounds     int           `json:"rounds"`
	Turn       time.Duration `json:"turn_ns"`
	Contenders []string      `json:"only_contenders,omitempty"`
	Suites     []suiteResult `json:"suites"`
}

type suiteResult struct {
	Name     string       `json:"name"`
	Title    string       `json:"title"`
	Cells    []cellResult `json:"cells,omitempty"`
	Verdicts []verdict    `json:"verdicts,omitempty"`
}

func newReport(cfg config) *report {
	return &report{
		Started: time.Now(), Dir: cfg.dir, Rounds: cfg.rounds, Turn: cfg.turn, Contenders: cfg.contenders,
		System: fmt.Sprintf("%s %s/%s, %d CPUs", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0)),
	}
}

func (r *report) printHeading(w io.Writer) {
	fmt.Fprintf(w, "%s, in %q; medians of %d rounds of %v\n", r.System, r.Dir, r.Rounds, r.Turn)
}

// Rows are printed as their cells finish, so the widths are fixed.
const rowFormat = "%-15s %-16s %11s %8s %9s %9s %9s  %s"

func printRow(w io.Writer, cell, name, rate, bandwidth, p50, p99, cpu, ratio string) {
	fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf(rowFormat, cell, name, rate, bandwidth, p50, p99, cpu, ratio), " "))
}

func (s suiteResult) printHeading(w io.Writer) {
	fmt.Fprintf(w, "\n%s: %s\n", s.Name, s.Title)
	printRow(w, "cell", "contender", "records/s", "MB/s", "p50 µs", "p99 µs", "CPU µs", "reclog/this (range)")
}

func (c cellResult) print(w io.Writer) {
	label, best := c.String(), c.bestPeer()
	for _, e := range c.Entries {
		var versus string
		if e.Ratio != nil {
			versus = fmt.Sprintf("%.2fx (%.2f-%.2f)", e.Ratio.Median, e.Ratio.Min, e.Ratio.Max)
		}
		if best != nil && best.Name == e.Name {
			versus += " best peer"
		}
		m := e.Median
		printRow(w, label, e.Name, humanize.Comma(int64(m.Rate)), fmt.Sprintf("%.1f", m.Rate*float64(c.Bytes)/1e6),
			micros(m.P50, 0), micros(m.P99, 0), micros(m.CPU, 3), versus)
		label = ""
	}
}

func micros(ns float64, decimals int) string {
	if ns == 0 {
		return "-"
	}
	return fmt.Sprintf("%.*f", decimals, ns/1e3)
}

func (r *report) printVerdicts(w io.Writer) {
	count := map[outcome]int{}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table)
	for _, s := range r.Suites {
		for _, v := range s.Verdicts {
			count[v.Outcome]++
			label, ceiling := map[outcome]string{met: "met", missed: "MISSED", beyond: "MISSED*"}[v.Outcome], ""
			if v.Ceiling != 0 {
				ceiling = fmt.Sprintf("ceiling %.2fx", v.Ceiling)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", label, s.Name, v.What, v.valueString(), ceiling, v.Target)
		}
	}
	fmt.Fprintf(table, "\ntargets: %d met, %d missed (* %d by the ceiling too)", count[met], count[missed]+count[beyond], count[beyond])
	if len(r.Contenders) > 0 {
		fmt.Fprintf(table, ", with only %s running", strings.Join(r.Contenders, ", "))
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}

// save writes prefix.json and prefix.svg.
func (r *report) save(prefix string, w io.Writer) error {
	if prefix == "" {
		return nil
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(prefix+".json", append(data, '\n'), 0o600); err != nil {
		return err
	}
	if data, err = r.chart(); err != nil {
		return err
	}
	if err := os.WriteFile(prefix+".svg", data, 0o600); err != nil {
		return err
	}
	fmt.Fprintf(w, "wrote %[1]s.json and %[1]s.svg\n", prefix)
	return nil
}

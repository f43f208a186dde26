package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// A progress is a status line that rewrites itself. Away from a terminal it is silent: there the rows,
// which appear cell by cell, show how far the run has come.
type progress struct {
	w           io.Writer
	start       time.Time
	done, turns int
}

func newProgress(w io.Writer, plan []suite, rounds int) *progress {
	p := &progress{w: io.Discard, start: time.Now()}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.w = w
	}
	for _, s := range plan {
		for _, c := range s.cells {
			p.turns += s.rounds(rounds) * len(s.field(c))
		}
	}
	return p
}

// step announces a turn.
func (p *progress) step(what ...string) {
	p.show(what...)
	p.done++
}

func (p *progress) show(what ...string) {
	p.clear()
	fmt.Fprintf(p.w, "%3d%% %v  %s", 100*p.done/max(p.turns, 1), time.Since(p.start).Round(time.Second), strings.Join(what, "  "))
}

func (p *progress) clear() { fmt.Fprint(p.w, "\r\x1b[K") }

package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const meterInterval = 500 * time.Millisecond

// Watched reports whether progress would be seen, and be in nobody's way: the far end of a pipe may own the screen.
func Watched() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 && term.IsTerminal(int(os.Stderr.Fd()))
}

// A Meter keeps a line of progress on the terminal, and clears it before any output.
type Meter struct {
	out, terminal io.Writer
	Stop          func() // clears the line, and draws no more

	mu          sync.Mutex
	phase       string
	done, total int64
	shown       int // columns
}

// StartMeter starts a meter on standard error, in front of out.
func StartMeter(out io.Writer) *Meter { return startMeter(out, os.Stderr, meterInterval) }

func startMeter(out, terminal io.Writer, interval time.Duration) *Meter {
	m := &Meter{out: out, terminal: terminal, phase: "reading"}
	start, stopping, stopped := time.Now(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-time.After(interval):
				m.draw(time.Since(start))
			}
		}
	}()
	m.Stop = func() {
		close(stopping)
		<-stopped
		m.clear()
	}
	return m
}

// Set says what is being done, and how many of its bytes are done.
func (m *Meter) Set(phase string, done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.phase, m.done, m.total = phase, done, total
}

func (m *Meter) draw(elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	line := m.phase + " for " + elapsed.Round(time.Second).String()
	if m.total > 1 {
		line += fmt.Sprintf(": %d%% of %s", 100*m.done/m.total, humanize.IBytes(uint64(m.total)))
	}
	m.shown = max(m.shown, len(line))
	fmt.Fprintf(m.terminal, "\r%-*s", m.shown, line)
}

func (m *Meter) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	return m.out.Write(b)
}

func (m *Meter) clear() {
	if m.shown > 0 {
		fmt.Fprintf(m.terminal, "\r%s\r", strings.Repeat(" ", m.shown))
		m.shown = 0
	}
}

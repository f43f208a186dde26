package main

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

// watched reports whether progress would be seen, and be in nobody's way: the far end of a pipe may own the screen.
func watched() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 && term.IsTerminal(int(os.Stderr.Fd()))
}

// A meter keeps a line of progress on the terminal, and clears it before any output.
type meter struct {
	out, terminal io.Writer
	stop          func()

	mu          sync.Mutex
	done, total int64
	shown       int // columns
}

func startMeter(out, terminal io.Writer, interval time.Duration) *meter {
	m := &meter{out: out, terminal: terminal}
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
	m.stop = func() {
		close(stopping)
		<-stopped
		m.clear()
	}
	return m
}

func (m *meter) set(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total = done, total
}

func (m *meter) draw(elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	line := "reading for " + elapsed.Round(time.Second).String()
	if m.total > 0 {
		line += fmt.Sprintf(": %d%% of %s", 100*m.done/m.total, humanize.IBytes(uint64(m.total)))
	}
	m.shown = max(m.shown, len(line))
	fmt.Fprintf(m.terminal, "\r%-*s", m.shown, line)
}

func (m *meter) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	return m.out.Write(b)
}

func (m *meter) clear() {
	if m.shown > 0 {
		fmt.Fprintf(m.terminal, "\r%s\r", strings.Repeat(" ", m.shown))
		m.shown = 0
	}
}

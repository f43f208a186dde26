package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	writersMax     = 100_000
	recordBytesMax = 16 * mib
)

// A cell is one workload. As text it is WRITERSxSIZE[+PAUSE], such as 64x128 or 16x1KiB+500us.
type cell struct {
	Writers int           `json:"writers"`
	Bytes   int           `json:"record_bytes"`
	Pause   time.Duration `json:"pause_ns,omitempty"` // the mean time that a writer sleeps between commits
}

func parseCell(text string) (cell, error) {
	shape, pauseText, pauses := strings.Cut(text, "+")
	writersText, sizeText, _ := strings.Cut(shape, "x")
	bad := func(want string) (cell, error) {
		return cell{}, fmt.Errorf("cell %q: want %s, as in 64x128 or 16x1KiB+1ms", text, want)
	}
	writers, err := strconv.Atoi(writersText)
	if err != nil || writers < 1 || writers > writersMax {
		return bad(fmt.Sprintf("1 to %d writers", writersMax))
	}
	size, err := humanize.ParseBytes(sizeText)
	if err != nil || size < 1 || size > recordBytesMax {
		return bad("a size of 1 to " + sizeString(recordBytesMax))
	}
	c := cell{Writers: writers, Bytes: int(size)}
	if pauses {
		if c.Pause, err = time.ParseDuration(pauseText); err != nil || c.Pause <= 0 || c.Pause > time.Second {
			return bad("a pause above 0 and up to 1s")
		}
	}
	return c, nil
}

func (c cell) String() string {
	text := fmt.Sprintf("%dx%s", c.Writers, sizeString(c.Bytes))
	if c.Pause > 0 {
		text += "+" + c.Pause.String()
	}
	return text
}

func sizeString(bytes int) string {
	switch {
	case bytes%mib == 0:
		return strconv.Itoa(bytes/mib) + "MiB"
	case bytes%kib == 0:
		return strconv.Itoa(bytes/kib) + "KiB"
	}
	return strconv.Itoa(bytes)
}

func anyCell(cell) bool { return true }

// lone reports whether c has one writer, who never pauses.
func lone(c cell) bool { return c.Writers == 1 && c.Pause == 0 }

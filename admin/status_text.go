package admin

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/store"
)

// WriteText writes the status on one screen, problems first.
func (s Status) WriteText(w io.Writer) error {
	var b strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-11s %s\n", label, terminalSafe(fmt.Sprintf(format, args...)))
	}
	if len(s.Problems) == 0 {
		row("status", "OK")
	}
	for _, p := range s.Problems {
		row("PROBLEM", "%s", p.What)
		row("", "next: %s", p.Action)
	}
	b.WriteByte('\n')

	h := s.Log
	row("log", "%s, compression %v", h.ID, h.Compression)
	for _, c := range h.Copies {
		state := "in service"
		if c.Retired {
			state = "retired"
		}
		row("copy", "%s, %s", c.Dir, state)
	}
	row("ring", "%d%% used, %s free of %s in %d data sets", s.ringPercent(), size(h.FreeBytes), size(h.RingBytes), h.DataSets)
	row("offload", "%s", s.offloadText())
	if s.Store != nil || len(s.Backups) > 0 {
		row("backups", "%s", s.backupsText())
	}
	row("held by", "%s", h.HeldBy)
	row("rba", "%v, %s left of the %d-byte range", h.End, size(s.RBAHeadroom), h.RBABytes)
	if h.OpenUnits == 0 {
		row("units", "none open")
	} else {
		row("units", "%d open, %d in doubt; the oldest is %v, begun %s", h.OpenUnits, len(s.InDoubt), h.OldestUnit, s.ago(h.OldestSince))
	}
	if !h.Checkpoint.IsZero() {
		row("checkpoint", "%s", s.ago(h.Checkpoint))
	}
	row("since open", "%d records, %s, %d commits, %d backouts, %d waits for space",
		s.Stats.Appends, size(s.Stats.AppendBytes), s.Stats.Commits, s.Stats.Backouts, s.Stats.SpaceWaits)
	if s.CommitP99 > 0 {
		row("latency", "half of commits within %v, 99%% within %v", s.CommitP50, s.CommitP99)
	}
	if s.Store != nil {
		var used, pages int
		for _, p := range s.Store.PageSets {
			used, pages = used+p.Used, pages+p.Pages
		}
		row("store", "queues: %d, tables: %d, page sets: %s used of %s", len(s.Store.Queues), s.Store.Tables,
			size(int64(used)*store.PageBytes), size(int64(pages)*store.PageBytes))
		for _, q := range s.Store.deepest() {
			if q.MaxDepth > 0 {
				row("queue", "%s, depth %d of %d", q.Name, q.Depth, q.MaxDepth)
			} else {
				row("queue", "%s, depth %d", q.Name, q.Depth)
			}
		}
		for _, st := range s.Store.Structures {
			if st.Failure == "" {
				row("structure", "%s, queues: %d, %s used of %s, backed up %s", st.Name, len(st.Queues), size(st.Used), size(st.Size), s.ago(st.BackedUp))
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (s Status) offloadText() string {
	switch h := s.Log; {
	case !h.Archiving:
		return "off"
	case h.Backlog == 0:
		return fmt.Sprintf("up to date; archives: %d", h.Archives)
	default:
		return fmt.Sprintf("%d of %d data sets wait, the first filled %s; archives: %d", h.Backlog, h.DataSets, s.ago(h.BacklogSince), h.Archives)
	}
}

func (s Status) backupsText() string {
	if len(s.Backups) == 0 {
		return "none"
	}
	latest := s.latestBackup()
	return fmt.Sprintf("%d kept; the latest is %s, taken %s", len(s.Backups), size(latest.Bytes), s.ago(latest.Time))
}

func (s Status) ago(t time.Time) string { return s.age(t).Round(time.Second).String() + " ago" }

// listedMax is how many queues or units fit on the screen.
const listedMax = 5

func (s *StoreStatus) deepest() []QueueStatus {
	queues := slices.SortedStableFunc(slices.Values(s.Queues), func(a, b QueueStatus) int { return cmp.Compare(b.Depth, a.Depth) })
	return queues[:min(len(queues), listedMax)]
}

// some quotes the first few names, and counts the rest.
func some(names []string, most int) string {
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if more := len(names) - len(quoted); more > 0 {
		quoted = append(quoted, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(quoted, ", ")
}

func size[N int64 | uint64](bytes N) string { return humanize.IBytes(uint64(bytes)) }

// terminalSafe escapes what a terminal would act on, which names and causes may hold.
func terminalSafe(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

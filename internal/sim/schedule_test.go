package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs/crashfs"
)

const (
	blockBytes   = 4 << 10
	dataSetBytes = 64 << 10
	logDir       = "/data/log"
	mirrorDir    = "/spare/mirror"
)

// A schedule is a seed, and any departures from what it would choose.
type schedule struct {
	seed    uint64
	trouble *trouble
	cut     cut
	script  []operation // what each troubled life does, with archiving on unless it has units
	units   bool        // it has resources, whatever the seed
}

// A cut is a power cut, or a kill, at a step of a life. Both count from 1.
type cut struct {
	life, step int
	kill       bool
}

// A run is a schedule being carried out.
type run struct {
	rand    *rand.Rand
	disk    *crashfs.Disk
	options logmgr.Options
	trouble trouble
	victim  string // the copy that a trouble is confined to
	cut     cut
	script  []operation

	hasUnits    bool
	claims      atomic.Int64
	outgrown    atomic.Bool // units have been let take more than the reserve, so they can end only as offload goes on
	units       []*unit
	plain       plainModel
	compression setting[compress.Mode]
	dataSets    setting[int]

	archivingStored bool      // an Open has succeeded with options.Archive
	latest          time.Time // the furthest that any life's clock has got
	created         bool      // an Open has succeeded
	damaged         bool      // a data set has been harmed behind the log's back
	flipped         []rba.RBA
	slotLost        bool
	cutCame         bool

	storyMu sync.Mutex
	story   []line
}

// A line of the story is formatted only if somebody will read it.
type line struct {
	format string
	args   []any
}

func newRun(s schedule) *run {
	r := &run{rand: rand.New(rand.NewPCG(s.seed, 1)), disk: crashfs.New(s.seed + uint64(s.cut.step)<<32), cut: s.cut, script: s.script}
	if r.trouble = pick(r.rand, troubles...); s.trouble != nil {
		r.trouble = *s.trouble
	}
	r.options = logmgr.Options{
		DataSets: pick(r.rand, 2, 2, 2, 3, 3, 4, 5, 6), DataSetSize: dataSetBytes,
		RBABytes: pick(r.rand, 6, 8), StartRBA: pick[rba.RBA](r.rand, 0, 0, 1<<32-2*blockBytes),
		FailWhenFull: pick(r.rand, true, false), Compression: pick(r.rand, compress.None, compress.None, compress.RLE, compress.RLE, compress.Zstd),
	}
	if r.hasUnits = s.units || r.trouble.failsSaves || s.script == nil && s.trouble == nil && r.rand.IntN(3) > 0; r.hasUnits {
		r.options.LogLoad = pick(r.rand, 200, 0)
	}
	if r.trouble.oneCopy || r.rand.IntN(3) == 0 {
		r.options.MirrorDir, r.victim = mirrorDir, pick(r.rand, logDir, mirrorDir)
	}
	r.note("%+v with trouble: %s (victim %q)", r.options, r.trouble.name, r.victim)
	r.compression.value, r.dataSets.value = r.options.Compression, r.options.DataSets
	r.chooseArchiving()
	return r
}

func (r *run) note(format string, args ...any) {
	r.storyMu.Lock()
	defer r.storyMu.Unlock()
	r.story = append(r.story, line{format, args})
}

// Write adds one of the log's messages to the story.
func (r *run) Write(message []byte) (int, error) {
	r.note("  %s", strings.TrimSpace(string(message)))
	return len(message), nil
}

func (r *run) tellMessages() { r.options.Logger = slog.New(slog.NewTextHandler(r, nil)) }

func (r *run) String() string {
	var b strings.Builder
	for _, l := range r.story {
		fmt.Fprintf(&b, l.format+"\n", l.args...)
	}
	return b.String()
}

// errReported ends a schedule whose log has rightly said that it is damaged beyond repair.
var errReported = errors.New("damage reported")

// play returns the first promise that the log breaks.
func (r *run) play(t *testing.T) error {
	t.Helper()
	if r.hasUnits {
		if err := createLedgers(r.disk.FS()); err != nil {
			return err
		}
	}
	var lives []func(*life) error
	for range max(1+r.rand.IntN(3), r.cut.life) {
		lives = append(lives, (*life).troubled)
	}
	lives = append(lives, (*life).calm)
	if r.trouble.oneCopy || r.victim != "" && r.rand.IntN(2) == 0 {
		lives = append(lives, (*life).onOneCopy)
	}
	for i, script := range lives {
		if err := r.live(t, i+1, script); errors.Is(err, errReported) {
			return nil
		} else if err != nil {
			return fmt.Errorf("life %d: %w", i+1, err)
		}
	}
	return nil
}

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	soakFor  = flag.Duration("soak", 2*time.Second, "how long to soak the ledger")
	soakSeed = flag.Uint64("seed", 1, "chooses the soak's faults and kills")
)

const (
	childEnv = "LEDGER_SOAK_DIR"
	patience = 4 * time.Minute // for anything to happen: a busy or suspended machine is no failure
	mib      = 1 << 20
)

// The gauges, which must stay under their bounds, and grow by no more than a tenth and their noise.
const (
	memory = iota
	descriptors
	diskUse
)

var gauges = [...]struct {
	name         string
	bound, noise float64
}{
	memory:      {"resident MiB", memoryCap / 2 / mib, 2},
	descriptors: {"descriptors", 64, 1},
	diskUse:     {"MiB on disk", 64, 0.5},
}

// samples holds each gauge's readings, in order.
type samples [len(gauges)][]float64

// A soak runs the bank in one child after another.
type soak struct {
	*testing.T
	dir    string
	random *rand.Rand
	deck   []fault // still to be dealt, so that every fault has its turn

	acknowledged counts
	samples      samples
	faults       map[fault]int
	kills        int
	offloads     uint64
	longest      time.Duration
	cpu          time.Duration
}

// A life is one child, from its restart to its kill.
type life struct {
	*soak
	child    *exec.Cmd
	orders   io.Writer
	messages *json.Decoder
	pipe     *os.File
	status   status
	samples  samples
	sampled  time.Time
}

func TestSoakKeepsTheBooksAndStaysFlat(t *testing.T) {
	if dir := os.Getenv(childEnv); dir != "" {
		fmt.Fprintln(os.Stderr, runSoakBank(t.Context(), dir))
		os.Exit(1)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	s := &soak{T: t, dir: dir, random: rand.New(rand.NewPCG(*soakSeed, 0)), faults: map[fault]int{}}
	t.Logf("seed %d", *soakSeed)

	began := time.Now()
	for time.Since(began) < *soakFor || len(s.faults) < int(archiveOutage) {
		span := s.upTo(*soakFor / 100)
		if s.kills%10 == 2 {
			span = *soakFor / 6 // long enough for a leak to show
		}
		s.live(min(span, *soakFor-time.Since(began)))
	}
	last := s.restart()
	last.await("a status", func() bool { return last.status.Copies > 0 })
	last.kill()

	took := time.Since(began)
	fmt.Printf("In %v, on %.2f of a core, the bank made %s transfers through %d kills (longest life %v), %d mirror failures, "+
		"%d full disks and %d archive outages. After every kill the books balanced, with each acknowledged transfer there once. "+
		"The ring wrapped %d times, and %d of %d archives remain. Early, late and peak: %s.\n",
		took.Round(time.Second), s.cpu.Seconds()/took.Seconds(), comma(s.transfers()), s.kills, s.longest.Round(time.Second),
		s.faults[failingMirror], s.faults[fullDisk], s.faults[archiveOutage],
		s.offloads/dataSets, last.status.Catalogue, s.offloads, s.trend(s.samples, took))
}

func (s *soak) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Float64() * float64(d))
}

func (s *soak) transfers() (total int) {
	for _, n := range s.acknowledged {
		total += n
	}
	return total
}

// live takes a child through faults and recoveries for about this long, and kills it, perhaps in the midst of a fault.
func (s *soak) live(span time.Duration) {
	began, l := time.Now(), s.restart()
	spell := min(*soakFor/50, 10*time.Second)
	for ok := true; ok; ok = time.Since(began) < span {
		f := s.deal()
		l.inject(f)
		l.run(s.upTo(spell/2), func() {})
		l.heal(f)
		l.run(s.upTo(spell), l.sample)
	}
	if s.random.IntN(2) == 0 {
		l.inject(failingMirror + fault(s.random.IntN(int(archiveOutage))))
		l.run(s.upTo(spell/4), func() {})
	}
	l.kill()
	lived := time.Since(began)
	s.longest = max(s.longest, lived)
	s.Logf("life %d, of %v: %s", s.kills, lived.Round(time.Millisecond), s.trend(l.samples, lived))
}

func (s *soak) deal() (f fault) {
	if len(s.deck) == 0 {
		s.deck = []fault{failingMirror, fullDisk, archiveOutage}
		s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
	}
	f, s.deck = s.deck[0], s.deck[1:]
	return f
}

// restart starts a child, and checks its audit against what the earlier ones acknowledged.
func (s *soak) restart() *life {
	self, err := os.Executable()
	require.NoError(s, err)
	warnings, err := os.Create(filepath.Join(s.TempDir(), "warnings"))
	require.NoError(s, err)
	defer warnings.Close()
	pipe, stdout, err := os.Pipe()
	require.NoError(s, err)

	l := &life{soak: s, child: exec.Command(self, "-test.run=^"+s.Name()+"$"), pipe: pipe, messages: json.NewDecoder(pipe)}
	l.child.Env, l.child.Stdout, l.child.Stderr = append(os.Environ(), childEnv+"="+s.dir), stdout, warnings
	l.orders, err = l.child.StdinPipe()
	require.NoError(s, err)
	require.NoError(s, l.child.Start())
	require.NoError(s, stdout.Close())
	s.Cleanup(func() {
		if l.child.ProcessState == nil || s.Failed() && l.child.ProcessState.Exited() {
			_, _ = l.child.Process.Kill(), l.child.Wait()
			said, _ := os.ReadFile(warnings.Name())
			s.Logf("the child's last words:\n%s", said[max(0, len(said)-8000):])
		}
	})
	require.True(s, l.listen(), "the bank did not restart")
	return l
}

// listen takes one message, and reports whether there was one.
func (l *life) listen() bool {
	var m message
	require.NoError(l, l.pipe.SetReadDeadline(time.Now().Add(patience)))
	err := l.messages.Decode(&m)
	if err == io.EOF {
		return false
	}
	require.NoError(l, err)
	switch {
	case m.Audited != nil:
		for teller, n := range m.Audited {
			// The kill may have come between a commit and its acknowledgement.
			require.Contains(l, []int{0, 1}, n-l.acknowledged[teller], "teller %d's receipts, less its acknowledgements", teller)
		}
		l.acknowledged = *m.Audited
	case m.Status != nil:
		l.status = *m.Status
	default:
		require.NoError(l, l.acknowledged.count(m.Ack))
	}
	return true
}

func (l *life) await(what string, done func() bool) {
	for began := time.Now(); !done(); {
		if !l.listen() || time.Since(began) > patience {
			l.Fatalf("the bank stopped or stalled before %s: %+v", what, l.status)
		}
	}
}

func (l *life) run(d time.Duration, meanwhile func()) {
	began := time.Now()
	l.await("its time", func() bool { meanwhile(); return time.Since(began) >= d })
}

func (l *life) order(f fault) {
	_, err := l.orders.Write([]byte{byte(f)})
	require.NoError(l, err)
	l.await(fmt.Sprint("it had ", f), func() bool { return l.status.Fault == f })
}

// inject starts a fault, and waits until the bank has run into it.
func (l *life) inject(f fault) {
	before := l.status
	l.order(f)
	l.await(fmt.Sprint("it met ", f), func() bool { return l.status.Refused > before.Refused })
	l.faults[f]++
}

// heal ends the fault, and waits until transfers, offloads, backups and both copies are going again, unaided.
func (l *life) heal(f fault) {
	l.order(healthy)
	before, acknowledged := l.status, l.acknowledged
	l.await(fmt.Sprint("it got over ", f), func() bool {
		for teller, n := range l.acknowledged {
			if n == acknowledged[teller] {
				return false
			}
		}
		now := l.status
		return now.Copies == 2 && now.OffloadFailure == "" && now.Offloads > before.Offloads && now.Backups > before.Backups
	})
}

func (l *life) kill() {
	require.NoError(l, l.child.Process.Kill())
	for l.listen() {
	}
	require.EqualError(l, l.child.Wait(), "signal: "+syscall.SIGKILL.String())
	require.NoError(l, l.pipe.Close())
	l.kills++
	l.offloads += l.status.Offloads
	l.cpu += l.child.ProcessState.UserTime() + l.child.ProcessState.SystemTime()
}

// sample reads the gauges, a few times a second.
func (l *life) sample() {
	if time.Since(l.sampled) < 250*time.Millisecond {
		return
	}
	l.sampled = time.Now()
	proc := fmt.Sprint("/proc/", l.child.Process.Pid)
	statm, err := os.ReadFile(proc + "/statm")
	require.NoError(l, err)
	var mapped, resident int
	_, err = fmt.Sscan(string(statm), &mapped, &resident)
	require.NoError(l, err)
	open, err := os.ReadDir(proc + "/fd")
	require.NoError(l, err)

	for g, value := range [...]float64{
		memory: float64(resident*os.Getpagesize()) / mib, descriptors: float64(len(open)), diskUse: float64(l.bytesOnDisk()) / mib,
	} {
		require.Less(l, value, gauges[g].bound, gauges[g].name)
		l.samples[g], l.soak.samples[g] = append(l.samples[g], value), append(l.soak.samples[g], value)
	}
}

func (s *soak) bytesOnDisk() (total int64) {
	require.NoError(s, filepath.WalkDir(s.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // else it has just expired
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	}))
	return total
}

// trend compares the medians of each gauge's second and last quarters; the first is for warming up. It fails the test
// if one has grown over a span that is long enough to tell.
func (s *soak) trend(all samples, span time.Duration) string {
	median := func(v []float64) float64 { return slices.Sorted(slices.Values(v))[len(v)/2] }
	var parts []string
	for g, v := range all {
		early, late := median(v[len(v)/4:len(v)/2+1]), median(v[len(v)*3/4:])
		if span >= 2*time.Minute && late > early*1.1+gauges[g].noise {
			s.Errorf("%s grew from %.1f to %.1f in %v", gauges[g].name, early, late, span)
		}
		parts = append(parts, fmt.Sprintf("%.3g, %.3g and %.3g %s", early, late, slices.Max(v), gauges[g].name))
	}
	return strings.Join(parts, "; ")
}

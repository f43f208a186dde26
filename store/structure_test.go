package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

// A sysplex is a group on one disk in memory, with a shared queue.
type sysplex struct {
	t    *testing.T
	disk *crashfs.Disk
	*store.Group
	app *store.Structure
	q   *store.Queue
}

func members(disk *crashfs.Disk, names string) (all []store.Member) {
	for name := range strings.SplitSeq(names, "") {
		log := logmgr.Options{FS: disk.FS(), DataSetSize: 256 << 10, Compression: compress.RLE}
		all = append(all, store.Member{Name: name, Dir: "/" + name, Options: store.Options{Log: log}})
	}
	return all
}

func newSysplex(t *testing.T, seed uint64) *sysplex {
	p := &sysplex{t: t, disk: crashfs.New(seed)}
	p.open("ABC")
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func (p *sysplex) open(names string) {
	p.t.Helper()
	var err error
	p.Group, err = store.OpenGroup(members(p.disk, names)...)
	require.NoError(p.t, err)
	p.app = must(p.Member("A").Structure(p.t.Context(), "APP"))
	if p.app.Info().Err == nil {
		p.q = must(p.app.Queue(p.t.Context(), "WORK"))
	}
}

func (p *sysplex) powerCut(names string) {
	p.t.Helper()
	p.disk.PowerCut()
	_ = p.Close()
	p.open(names)
}

func (p *sysplex) put(member string, bodies ...string) {
	p.t.Helper()
	for _, body := range bodies {
		require.NoError(p.t, p.Member(member).Update(p.t.Context(), func(tx *store.Tx) error {
			return tx.Enqueue(p.q, store.Message{Body: []byte(body), CorrelationID: body[:1]})
		}))
	}
}

func (p *sysplex) take(member string) (*store.Tx, string) {
	tx := must(p.Member(member).Begin(p.t.Context()))
	return tx, string(must(tx.Dequeue(p.q)).Body)
}

func (p *sysplex) waiting() (bodies []string) {
	p.t.Helper()
	require.NoError(p.t, p.Member("A").View(p.t.Context(), func(tx *store.Tx) error {
		for m, err := range tx.Browse(p.q) {
			if bodies = append(bodies, string(m.Body)); err != nil {
				return err
			}
		}
		return nil
	}))
	return bodies
}

func TestATransactionSpansASharedQueueAndItsOwnStore(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "one")
	p.put("B", "two", "three")
	for _, commit := range []bool{true, false} {
		done := must(p.Member("C").Table(t.Context(), "DONE"))
		tx, body := p.take("C")
		require.NoError(t, tx.Set(done, []byte(body), nil))
		if commit {
			require.NoError(t, tx.Commit())
		}
	}
	require.NoError(t, p.Member("C").Log().Checkpoint(t.Context()))
	p.powerCut("ABC")
	require.Equal(t, []string{"two", "three"}, p.waiting())
	require.EqualValues(t, 1, p.Member("C").Tables()[0].Entries)

	theirs := must(p.Member("C").FindTable("DONE"))
	require.ErrorIs(t, p.Member("A").Update(t.Context(), func(tx *store.Tx) error { return tx.Set(theirs, nil, nil) }), store.ErrNoObject)
}

func TestAFailedStructureIsRecoveredToThePointOfFailure(t *testing.T) {
	p := newSysplex(t, 1)
	long := "x" + strings.Repeat("y", 1<<20)
	p.put("A", "a", "b", "c", long)
	open, _ := p.take("B")
	doubtful, _ := p.take("C")
	require.NoError(t, p.app.Backup(t.Context()))
	require.NoError(t, doubtful.Prepare("xid"))
	p.put("C", "d")
	require.ErrorContains(t, p.app.Recover(t.Context()), "has not failed")

	waiter := make(chan error)
	go func() {
		waiter <- p.Member("B").Update(t.Context(), func(tx *store.Tx) error {
			_, err := tx.DequeueCorrelatedWait(t.Context(), p.q, "never")
			return err
		})
	}()
	p.app.Fail()
	require.ErrorIs(t, <-waiter, store.ErrStructureFailed)
	require.Zero(t, p.app.Info().Used)
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, p.app.Recover(brief), context.DeadlineExceeded, "a transaction is still using it")
	require.NoError(t, open.Commit())
	require.NoError(t, p.app.Recover(t.Context()))
	require.Equal(t, []string{"c", long, "d"}, p.waiting())

	require.NoError(t, p.Member("C").RollbackPrepared(t.Context(), "xid"))
	require.Equal(t, []string{"b", "c", long, "d"}, p.waiting())
	require.NoError(t, p.Member("A").Update(t.Context(), func(tx *store.Tx) error {
		_, err := tx.DequeueCorrelated(p.q, "x")
		return err
	}))
	p.powerCut("ABC")
	require.Equal(t, []string{"b", "c", "d"}, p.waiting())
}

func TestAStructureNeedsEveryMembersLog(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("C", "c")
	p.powerCut("AB")
	require.ErrorIs(t, p.app.Info().Err, store.ErrStructureFailed)
	require.ErrorContains(t, p.app.Recover(t.Context()), `without member "C"`)

	p.powerCut("ABCD")
	p.put("D", "d")
	p.powerCut("ABC")
	require.ErrorContains(t, p.app.Info().Err, `without member "D"`)
	p.powerCut("ABCD")
	require.Equal(t, []string{"c", "d"}, p.waiting())

	require.NoError(t, p.Close())
	require.NoError(t, p.disk.RemoveAll("/B"))
	p.open("ABCD")
	require.ErrorContains(t, p.app.Info().Err, `not the one that member "B" had`)
	require.NoError(t, p.app.Delete(t.Context()))
	require.Empty(t, p.Member("A").Log().Holds())
	p.powerCut("ABCD")
	require.Empty(t, p.waiting())
}

func TestAMemberOpensAloneWithoutHarmToTheGroup(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "a", "b")
	doubtful, _ := p.take("B")
	require.NoError(t, doubtful.Prepare("xid"))
	p.take("B")
	require.NoError(t, p.Member("B").Log().Checkpoint(t.Context()))
	p.disk.PowerCut()
	_ = p.Close()

	alone := must(store.Open("/B", members(p.disk, "B")[0].Options))
	_, err := alone.Structure(t.Context(), "APP")
	require.ErrorContains(t, err, "OpenGroup")
	require.NoError(t, errors.Join(alone.CommitPrepared(t.Context(), "xid"), alone.Close()))
	p.open("ABC")
	require.Equal(t, []string{"b"}, p.waiting())
}

func TestSharedMessagesAreNeverCompressed(t *testing.T) {
	p := newSysplex(t, 1)
	from := p.Member("B").Log().Bounds().End
	p.put("B", "a"+strings.Repeat(" ", 1000))
	changes := 0
	for rec, err := range p.Member("B").Log().All(t.Context(), from) {
		require.NoError(t, err)
		if op, _, ok := rec.Ops(); ok {
			require.Equal(t, "APP", must(store.ParseChange(op)).Structure)
			require.Equal(t, compress.Raw, rec.Codec)
			changes++
		}
	}
	require.Equal(t, 1, changes)
}

func TestAStructureKeepsToItsSizeAndBacksItselfUp(t *testing.T) {
	p := newSysplex(t, 1)
	must(p.Member("B").DefineStructure(t.Context(), "APP", store.StructureOptions{Size: 1 << 20}))
	body, first := strings.Repeat("b", 100<<10), p.app.Info().BackedUp
	for range 100 {
		p.put("C", body)
		tx, _ := p.take("A")
		require.NoError(t, tx.Commit())
	}
	require.Eventually(t, func() bool { return p.app.Info().BackedUp.After(first) }, 5*time.Second, time.Millisecond)
	p.powerCut("ABC")
	require.ErrorIs(t, p.Member("A").Update(t.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < 11 && err == nil; i++ {
			err = tx.Enqueue(p.q, store.Message{Body: []byte(body)})
		}
		return err
	}), store.ErrFull)
	// A backup that is under way keeps pages until it ends.
	require.Eventually(t, func() bool { return p.app.Info().Used < 100<<10 }, 5*time.Second, time.Millisecond)
	require.ErrorIs(t, p.app.Delete(t.Context()), store.ErrInUse)
}

func TestABackupCutShortIsNotMistakenForALaterOneWhenTheClockIsBehind(t *testing.T) {
	p := newSysplex(t, 1)
	require.NoError(t, p.Close())
	synctest.Test(t, func(t *testing.T) { // where it is the year 2000
		p := &sysplex{t: t, disk: p.disk}
		p.open("ABC")
		defer func() { _ = p.Close() }()
		var want []string
		for round := range 64 {
			want = append(want, fmt.Sprint(round))
			for i, step := range []int{1 + round%4, 1 + round/4} {
				if i == 1 {
					p.put("B", want[round])
				}
				p.disk.PowerCutAt(step)
				_ = p.app.Backup(t.Context())
				p.powerCut("ABC")
			}
			require.Equal(t, want, p.waiting())
		}
	})
}

func TestARollbackThatRacesWithRecoveryPutsItsMessageBack(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "a")
	for round := range 50 {
		doubtful, _ := p.take("B")
		require.NoError(t, doubtful.Prepare("xid"))
		p.app.Fail()
		recovered := make(chan error)
		go func() { recovered <- p.app.Recover(t.Context()) }()
		time.Sleep(time.Duration(round) * 10 * time.Microsecond)
		require.NoError(t, errors.Join(p.Member("B").RollbackPrepared(t.Context(), "xid"), <-recovered))
		require.Equal(t, []string{"a"}, p.waiting())
	}
}

func TestHandlesOutliveAFailureDuringRecovery(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "a")
	for round := range 300 {
		p.app.Fail()
		recovered := make(chan error)
		go func() { recovered <- p.app.Recover(t.Context()) }()
		for start := time.Now(); time.Since(start) < time.Duration(round)*time.Microsecond; {
			runtime.Gosched()
		}
		p.app.Fail()
		if <-recovered; p.app.Info().Err != nil {
			require.NoError(t, p.app.Recover(t.Context()))
		}
		require.Equal(t, []string{"a"}, p.waiting())
	}
}

func TestABackupThatFailsIsNotReported(t *testing.T) {
	p := newSysplex(t, 1)
	before := p.app.Info().BackedUp
	p.disk.PowerCutAt(1)
	require.Error(t, p.app.Backup(t.Context()))
	require.Equal(t, before, p.app.Info().BackedUp)
}

func TestARecoveryThatIsCancelledDoesNotCancelOthers(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "a")
	open, _ := p.take("B")
	p.app.Fail()
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, p.app.Recover(brief), context.DeadlineExceeded)
	_, err := open.Dequeue(p.q)
	require.ErrorIs(t, err, store.ErrStructureFailed)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
}

func TestAResizeThatWaitsForRecoveryHoldsUpNoDefinition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newSysplex(t, 1)
		p.put("A", "a")
		open, _ := p.take("A")
		p.app.Fail()
		done := make(chan error, 2)
		go func() { done <- p.app.Recover(t.Context()) }()
		synctest.Wait()
		go func() {
			_, err := p.Member("B").DefineStructure(t.Context(), "APP", store.StructureOptions{Size: 2 << 20})
			done <- err
		}()
		synctest.Wait()
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := p.Member("A").Queue(brief, "OWN")
		require.NoError(t, errors.Join(err, open.Rollback(), <-done, <-done))
	})
}

func TestLongTransactionsInDoubtOutliveBackupsShuntsAndRedefinition(t *testing.T) {
	p, ctx := newSysplex(t, 1), t.Context()
	p.put("A", "old")
	require.NoError(t, p.Member("B").DeleteQueue(ctx, p.q))
	p.q = must(p.app.Queue(ctx, "WORK"))
	const many = 8000 // more than a transaction lists
	require.NoError(t, p.Member("A").Update(ctx, func(tx *store.Tx) (err error) {
		for i := 0; i < many && err == nil; i++ {
			err = tx.Enqueue(p.q, store.Message{Body: []byte("m")})
		}
		return err
	}))
	for _, member := range []string{"B", "C"} {
		tx := must(p.Member(member).Begin(ctx))
		for range many / 2 {
			must(tx.Dequeue(p.q))
		}
		savepoint := tx.Savepoint()
		require.NoError(t, errors.Join(tx.Enqueue(p.q, store.Message{}), p.app.Backup(ctx), tx.RollbackTo(savepoint), tx.Prepare("xid")))
	}
	log := p.Member("B").Log()
	for range 40 {
		must(log.Write(ctx, must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 100<<10)))))
		require.NoError(t, errors.Join(log.Release(ctx, log.Bounds().End), log.Checkpoint(ctx)))
	}
	require.NoError(t, p.app.Backup(ctx))
	p.powerCut("ABC")
	require.Empty(t, p.waiting())
	p.app.Fail()
	require.NoError(t, errors.Join(p.Member("C").CommitPrepared(ctx, "xid"), p.app.Recover(ctx), p.Member("B").RollbackPrepared(ctx, "xid")))
	require.Len(t, p.waiting(), many/2)
	p.powerCut("ABC")
	require.Len(t, p.waiting(), many/2)
}

func TestAMembersLogOpensAsAPlainLogAndIsNotReset(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("B", "b")
	require.NoError(t, p.Close())
	require.ErrorContains(t, logmgr.ResetRBA(t.Context(), "/B", logmgr.Options{FS: p.disk.FS()}), "structure APP")
	p.open("ABC")
	require.Equal(t, []string{"b"}, p.waiting())
}

// work has a member produce and consume, in all the ways there are, until the power goes.
func (p *sysplex) work(name string, rng *rand.Rand, acknowledge func(id string)) {
	s, ctx := p.Member(name), p.t.Context()
	done, err := s.Table(ctx, "DONE")
	for round := 0; round < 300 && (err == nil || errors.Is(err, store.ErrStructureFailed) || errors.Is(err, store.ErrEmpty) ||
		errors.Is(err, store.ErrLeaseLost) || errors.Is(err, context.DeadlineExceeded)); round++ {
		id := fmt.Sprint(rng.Uint64())
		record := func(tx *store.Tx, m store.Message) error { return tx.Set(done, []byte(m.ID+" "+id), nil) }
		switch n := rng.IntN(40); {
		case n < 16:
			m := store.Message{ID: id, Body: make([]byte, rng.IntN(1<<rng.IntN(15))), Priority: rng.IntN(2), NotBefore: time.Now().Add(time.Duration(n-12) * 100 * time.Microsecond)}
			if err = s.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(p.q, m) }); err == nil {
				acknowledge(id)
			}
		case n < 34:
			err = s.Update(ctx, func(tx *store.Tx) error {
				m, err := tx.Dequeue(p.q)
				if err == nil {
					err = record(tx, m)
				}
				if err == nil && n < 26 {
					return store.ErrEmpty
				} else if err == nil && n < 28 {
					return tx.Prepare(id)
				}
				return err
			})
			if err == nil && n == 26 {
				err = s.RollbackPrepared(ctx, id)
			}
		case n < 38:
			brief, cancel := context.WithTimeout(ctx, time.Millisecond)
			var m store.Message
			m, err = s.Receive(brief, p.q, 100*time.Microsecond)
			if cancel(); err == nil && n < 36 {
				err = s.Update(ctx, func(tx *store.Tx) error { return errors.Join(tx.Ack(m), record(tx, m)) })
			}
		case n < 39:
			err = p.app.Backup(ctx)
		default:
			p.app.Fail()
			_ = p.app.Recover(ctx) // another may have
		}
	}
}

func TestMembersThatRaceAndCrashNeitherLoseNorRepeatAMessage(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, rng := newSysplex(t, seed), rand.New(rand.NewPCG(seed, 0))
			var acknowledged sync.Map
			for range 12 {
				p.disk.PowerCutAt(1 + rng.IntN(300))
				var racing sync.WaitGroup
				for _, name := range []string{"A", "B", "C", "A"} {
					rng := rand.New(rand.NewPCG(rng.Uint64(), 0))
					racing.Go(func() { p.work(name, rng, func(id string) { acknowledged.Store(id, true) }) })
				}
				racing.Wait()
				p.disk.PowerCut()
				_ = p.Close()
				p.disk.PowerCutAt(1 + rng.IntN(100)) // in restart or recovery
				if g, err := store.OpenGroup(members(p.disk, "ABC")...); err == nil {
					p.disk.PowerCut()
					_ = g.Close()
				}
				p.powerCut("ABC")

				places := p.census(rng)
				for id, n := range places {
					require.Equal(t, 1, n, "message %s", id)
				}
				for id := range acknowledged.Range {
					require.Contains(t, places, id)
				}
			}
		})
	}
}

// census decides what is in doubt, and counts how often each message is waiting or has been consumed.
func (p *sysplex) census(rng *rand.Rand) map[string]int {
	places, ctx := map[string]int{}, p.t.Context()
	for _, name := range []string{"A", "B", "C"} {
		s := p.Member(name)
		for _, xid := range s.InDoubt() {
			require.NoError(p.t, []func(context.Context, string) error{s.CommitPrepared, s.RollbackPrepared}[rng.IntN(2)](ctx, xid))
		}
		done := must(s.Table(ctx, "DONE"))
		require.NoError(p.t, s.View(ctx, func(tx *store.Tx) error {
			for e, err := range tx.Scan(done, nil, nil) {
				require.NoError(p.t, err)
				places[strings.Fields(string(e.Key))[0]]++
			}
			for m, err := range tx.Browse(p.q) {
				if require.NoError(p.t, err); name == "C" {
					places[m.ID]++
				}
			}
			return nil
		}))
	}
	return places
}

func FuzzStructureRecord(f *testing.F) {
	f.Add([]byte("\x03APP\x01\x02\x00\x01a\x02bc"))
	f.Add([]byte("\x03APP\x01\x02\x01\x01A\x01A\x01\x02\x03\x01A\x05"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if r, err := store.ParseStructureRecord(b); err == nil {
			require.LessOrEqual(t, len(r.Structure)+len(r.Owner)+r.Entries, len(b))
		}
	})
}

package store_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// race runs f in so many transactions, from eight goroutines.
func (r rig) race(times int, f func(tx *store.Tx, n int) error) {
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			for n := g; n < times; n += 8 {
				assert.NoError(r.t, r.Update(r.t.Context(), func(tx *store.Tx) error { return f(tx, n) }))
			}
		})
	}
	wg.Wait()
}

// bothWays runs a test with changes logged under the store's lock and, as ZSTD has them, without.
func bothWays(t *testing.T, test func(*testing.T, rig)) {
	t.Helper()
	for _, mode := range []compress.Mode{compress.None, compress.Zstd} {
		t.Run(mode.String(), func(t *testing.T) { test(t, newRig(t, store.Options{Log: logmgr.Options{Compression: mode}})) })
	}
}

func TestNoUpdateIsLostAndNoWriteSkews(t *testing.T)   { bothWays(t, testWriteSkew) }
func TestNoPhantomAppearsInAScannedRange(t *testing.T) { bothWays(t, testPhantoms) }
func TestNoMessageIsDeliveredTwiceOrLost(t *testing.T) { bothWays(t, testDeliveries) }

func testWriteSkew(t *testing.T, r rig) {
	r.set("a", "0", "b", "0")
	tb := r.tb()
	r.race(2000, func(tx *store.Tx, n int) error { // each writes one key from a reading of both
		a, errA := tx.Get(tb, []byte("a"))
		runtime.Gosched()
		b, errB := tx.Get(tb, []byte("b"))
		if err := errors.Join(errA, errB); err != nil {
			return err
		}
		next := max(must(strconv.Atoi(string(a))), must(strconv.Atoi(string(b)))) + 1
		return tx.Set(tb, []byte{'a' + byte(n%2)}, []byte(strconv.Itoa(next)))
	})
	require.Contains(t, r.contents(), "=2000")
}

func testPhantoms(t *testing.T, r rig) {
	tb := r.tb()
	r.race(300, func(tx *store.Tx, n int) error { // each records how many came before it
		count := 0
		for _, err := range tx.ScanPrefix(tb, []byte("k")) {
			if count++; err != nil {
				return err
			}
		}
		runtime.Gosched()
		return tx.Set(tb, fmt.Appendf(nil, "k%d", n*7919%1000), fmt.Appendf(nil, "<%d>", count))
	})
	contents := r.contents()
	for count := range 300 {
		require.Equal(t, 1, strings.Count(contents, fmt.Sprintf("<%d>", count)))
	}
}

func testDeliveries(t *testing.T, r rig) {
	const messages = 3000
	q, tb := r.q(), r.tb()
	var wg sync.WaitGroup
	wg.Go(func() {
		r.race(messages, func(tx *store.Tx, n int) error {
			return tx.Enqueue(q, store.Message{Body: []byte(strconv.Itoa(n)), Priority: n % 3})
		})
	})
	r.race(messages, func(tx *store.Tx, n int) error {
		sp := tx.Savepoint()
		m, err := tx.DequeueWait(t.Context(), q)
		if n%4 == 0 && err == nil {
			if err = tx.RollbackTo(sp); err == nil {
				m, err = tx.DequeueWait(t.Context(), q)
			}
		}
		if err != nil {
			return err
		}
		if _, err := tx.Get(tb, m.Body); !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("message %s again: %w", m.Body, err)
		}
		return tx.Set(tb, m.Body, nil)
	})
	wg.Wait()
	require.EqualValues(t, messages, r.Tables()[0].Entries)
	require.Zero(t, q.Depth())
}

func TestManyReadsLockTheWholeTable(t *testing.T) {
	r := newRig(t)
	tb, reader := r.tb(), r.begin()
	for i := range 10000 {
		_, err := reader.Get(tb, []byte(strconv.Itoa(i)))
		require.ErrorIs(t, err, store.ErrNotFound)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5e6)
	defer cancel()
	require.ErrorIs(t, r.Update(ctx, func(tx *store.Tx) error { return tx.Set(tb, []byte("9999"), nil) }), context.DeadlineExceeded)
	require.NoError(t, reader.Commit())
	r.set("9999", "")
}

package store_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
)

// viewSeated reads a key in one view after another until that is done from a seat, and then goes on with f.
func (r rig) viewSeated(ctx context.Context, tb *store.Table, key string, f func(*store.Tx) error) (err error) {
	for seated, views := false, 0; !seated && err == nil; views++ {
		require.Less(r.t, views, 100_000)
		err = r.View(ctx, func(tx *store.Tx) error {
			if _, err := tx.Get(tb, []byte(key)); err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			} else if seated = tx.Seated(); seated {
				return f(tx)
			}
			return nil
		})
	}
	return err
}

func TestWhatIsReadFromASeatIsLocked(t *testing.T) {
	for _, key := range []string{"present", "absent"} {
		for name, change := range map[string]func(rig, *store.Table) error{
			"set": func(r rig, tb *store.Table) error {
				return r.Update(r.t.Context(), func(tx *store.Tx) error { return tx.Set(tb, []byte(key), nil) })
			},
			"delete the table": func(r rig, tb *store.Table) error { return r.DeleteTable(r.t.Context(), tb) },
		} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				r.set("present", "1")
				tb, changed := r.tb(), make(chan error, 1)
				require.NoError(t, r.viewSeated(t.Context(), tb, key, func(*store.Tx) error {
					go func() { changed <- change(r, tb) }()
					time.Sleep(time.Second)
					require.Empty(t, changed, "%s: %s", key, name)
					return nil
				}))
				require.NoError(t, <-changed)
			})
		}
	}
}

func TestAReaderInASeatWaitsForWriters(t *testing.T) {
	key := []byte("k")
	for name, lock := range map[string]func(*store.Tx, *store.Table) error{
		"set":    func(tx *store.Tx, tb *store.Table) error { return tx.Set(tb, key, nil) },
		"delete": func(tx *store.Tx, tb *store.Table) error { return tx.Delete(tb, key) },
		"the table for update": func(tx *store.Tx, tb *store.Table) error {
			for i := range 5000 {
				if _, err := tx.GetForUpdate(tb, fmt.Append(nil, i)); !errors.Is(err, store.ErrNotFound) {
					return err
				}
			}
			return nil
		},
		"for update": func(tx *store.Tx, tb *store.Table) error { _, err := tx.GetForUpdate(tb, key); return err },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.set("k", "1")
			tb, other, writer := r.tb(), must(r.Table(t.Context(), "OTHER")), r.begin()
			require.NoError(t, lock(writer, tb))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := r.viewSeated(ctx, other, "k", func(tx *store.Tx) error { _, err := tx.Get(tb, key); return err })
			require.ErrorIs(t, err, context.DeadlineExceeded, name)
			require.NoError(t, writer.Rollback())
		})
	}
}

func TestAReaderInASeatGetsWhatAnyOtherWould(t *testing.T) {
	r := newRig(t)
	long := string(noise(1, 40<<10))
	r.set("empty", "", "long", long, "gone", "1")
	tb := r.tb()
	r.update(func(tx *store.Tx) error { return tx.Delete(tb, []byte("gone")) })
	require.NoError(t, r.viewSeated(t.Context(), tb, "empty", func(tx *store.Tx) error {
		require.Equal(t, []byte{}, must(tx.Get(tb, []byte("empty"))))
		_, err := tx.Get(tb, []byte("gone"))
		require.ErrorIs(t, err, store.ErrNotFound)
		require.True(t, tx.Seated())
		require.Equal(t, long, string(must(tx.Get(tb, []byte("long")))))
		return nil
	}))
	hits := r.Usage().Pools[0].Hits
	require.NoError(t, r.viewSeated(t.Context(), tb, "empty", func(tx *store.Tx) error {
		for range 1000 {
			must(tx.Get(tb, []byte("empty")))
		}
		return nil
	}))
	require.Greater(t, r.Usage().Pools[0].Hits, hits+1000)
	require.ErrorIs(t, r.viewSeated(t.Context(), tb, "empty", func(tx *store.Tx) error {
		require.NoError(t, r.Close())
		_, err := tx.Get(tb, []byte("empty"))
		return err
	}), store.ErrClosed)
}

func TestViewsSeeWholeTransfersAsTheyComeAndGoFromSeats(t *testing.T) {
	const accounts = 4
	r := newRig(t)
	tb := r.tb()
	balance := func(tx *store.Tx, account int) (int, error) {
		value, err := tx.Get(tb, fmt.Append(nil, account))
		if errors.Is(err, store.ErrNotFound) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		return strconv.Atoi(string(value))
	}
	add := func(tx *store.Tx, account, amount int) error {
		was, err := balance(tx, account%accounts)
		return errors.Join(err, tx.Set(tb, fmt.Append(nil, account%accounts), fmt.Append(nil, was+amount)))
	}
	var seated, transfers atomic.Int64
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for transfers.Load() < 100 && !t.Failed() {
				sum, last := 0, int64(0)
				assert.NoError(t, r.View(t.Context(), func(tx *store.Tx) error {
					sum = 0
					for account := range accounts {
						amount, err := balance(tx, account)
						if sum += amount; err != nil {
							return err
						} else if account == 0 && tx.Seated() {
							last = seated.Add(1)
						}
						runtime.Gosched()
					}
					return nil
				}))
				if assert.Zero(t, sum); last%10 == 1 {
					n := int(transfers.Add(1))
					assert.NoError(t, r.Update(t.Context(), func(tx *store.Tx) error { return errors.Join(add(tx, n, n), add(tx, n+1, -n)) }))
				}
			}
		})
	}
	readers.Wait()
}

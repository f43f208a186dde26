package main

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryDatabaseDeliversOnceAndLosesNoUpdate(t *testing.T) {
	const workers, jobsEach, jobs = 8, 10, 8 * 10
	for _, p := range products {
		t.Run(p.name, func(t *testing.T) {
			db, err := p.open(t.Context(), testSite(t))
			require.NoError(t, err)
			defer func() { assert.NoError(t, db.Close()) }()
			require.NoError(t, db.update(func(tx txn) error {
				for job := range jobs {
					require.NoError(t, tx.enqueue([]byte{byte(job)}))
				}
				return tx.set(0, encodeKey(0))
			}))

			db.tune(workers)
			var deliveries [jobs + 1]atomic.Int32
			var wg sync.WaitGroup
			for range workers {
				wg.Go(func() {
					for range jobsEach {
						var job []byte
						err := db.update(func(tx txn) (err error) { job, err = runJob(tx, 0, []byte{jobs}); return err })
						if assert.NoError(t, err) {
							deliveries[job[0]].Add(1)
						}
					}
				})
			}
			wg.Wait()
			for job := range jobs {
				assert.EqualValues(t, 1, deliveries[job].Load(), "job %d", job)
			}
			var count []byte
			require.NoError(t, db.update(func(tx txn) (err error) { count, err = tx.getForUpdate(0); return err }))
			assert.EqualValues(t, jobs, binary.BigEndian.Uint64(count))
		})
	}
}

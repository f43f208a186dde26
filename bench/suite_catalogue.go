package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

var catalogueSuite = suite{
	name:       "catalogue",
	title:      "open and one read, with 1000 archives and 310 data sets against 10 and 6",
	cells:      []cell{{1, kib, 0}},
	contenders: []contender{catalogued(reclogName, 1000, 310), catalogued("reclog-small", 10, 6)},
	judge:      eachAgainstPeer(func(v verdict) verdict { return figure(v.What+", time", 1/v.Value, "x").atMost(2) }),
}

// catalogued opens a log of that shape and reads its oldest record, which only an archive holds.
func catalogued(name string, archives, dataSets int) contender {
	return contender{name: name, open: func(ctx context.Context, s site, c cell) (engine, error) {
		// At full size 310 data sets would reserve 19 GiB.
		opts := logmgr.Options{DataSets: dataSets, DataSetSize: int64(max(64*kib, s.dataSetBytes/64))}
		oldest, err := s.makeArchives(ctx, opts, min(archives, s.dataSetBytes/(64*kib)), c.Bytes)
		if err != nil {
			return nil, err
		}
		return newEngine(io.NopCloser(nil), func(ctx context.Context, _ cell) (sample, error) {
			const visits = 9
			var all entry
			for range visits {
				got, err := s.openAndRead(ctx, opts, oldest)
				if err != nil {
					return got, err
				}
				all.Rounds = append(all.Rounds, got)
			}
			rate, _, _, cpu := all.columns()
			return sample{Rate: median(rate), CPU: median(cpu)}, nil
		}), nil
	}}
}

// makeArchives leaves a closed log with n archives, and returns the RBA of its first record.
func (s site) makeArchives(ctx context.Context, opts logmgr.Options, n, size int) (rba.RBA, error) {
	const recordsEach = 32
	r, err := s.openRing(opts)
	if err != nil {
		return 0, err
	}
	first, err := r.Write(ctx, s.noise[:size])
	for i := 0; i < n && err == nil; i++ {
		err = errors.Join(r.fill(ctx, recordsEach, size), r.Offload(ctx))
	}
	if made := len(r.Map().Archives); err == nil && made != n {
		err = fmt.Errorf("the log has %d archives, and not %d", made, n)
	}
	return first, errors.Join(err, r.Close())
}

// openAndRead leaves closing off the clock.
func (s site) openAndRead(ctx context.Context, opts logmgr.Options, at rba.RBA) (sample, error) {
	var r *ring
	got, err := measureBulk(1, func() (err error) {
		if r, err = s.openRing(opts); err != nil {
			return err
		}
		_, err = r.Read(ctx, at)
		return r.closeOn(err)
	})
	if err != nil {
		return got, err
	}
	return got, r.Close()
}

package main

import (
	"context"
	"fmt"
)

var recallSuite = suite{
	name:       "recall",
	title:      "reading blank-padded records back from archives, " + scanCache,
	cells:      []cell{{1, 128, 0}, {1, kib, 0}, {1, 4 * kib, 0}},
	takes:      lone,
	contenders: []contender{{name: reclogName, life: oneCell, open: openRecall}},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			payload := c.Entries[0].Median.Rate * float64(c.Bytes)
			verdicts = append(verdicts, figure(fmt.Sprintf("%s payload", c.cell), payload/1e9, "GB/s").atLeast(1))
		}
		return verdicts
	},
}

func openRecall(ctx context.Context, s site, c cell) (engine, error) {
	s.noise = paddedRecords(s.dataSetBytes, c.Bytes)
	opts := s.defaultOptions()
	opts.DataSets = 2 // so that one more lap, which leaves the records only in archives, is short
	r, err := s.openRing(opts)
	if err != nil {
		return nil, err
	}
	wanted, each := s.bulkRecords(c), max(1, s.dataSetBytes*7/8/(c.Bytes+recordHeaderBytes))
	for n := 0; n < wanted+(opts.DataSets+1)*each && err == nil; n += each {
		if _, err = r.archive(ctx, s.noise[:each*c.Bytes], c.Bytes); err == nil {
			err = r.checkCompressed()
		}
	}
	return s.scanning(r, func(ctx context.Context) (bytes int, _ error) {
		for rec, err := range r.Scan(ctx, 0) {
			if bytes += len(rec.Data); err != nil || bytes == wanted*c.Bytes {
				return bytes, err
			}
		}
		return bytes, nil
	}), r.closeOn(err)
}

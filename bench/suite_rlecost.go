package main

import (
	"context"

	"example.com/reclog/compress"
)

var rleCostSuite = suite{
	name:       "rle-cost",
	title:      "durable commits of random bytes with RLE on, against no compression",
	cells:      []cell{{1, 4 * kib, 0}, {64, 4 * kib, 0}},
	takes:      anyCell,
	contenders: []contender{compressing(reclogName, compress.RLE), compressing("reclog-none", compress.None)},
	judge: eachAgainstPeer(func(v verdict) verdict {
		return figure(v.What+", extra time", 100*(1/v.Value-1), "%").under(5)
	}),
}

func compressing(name string, mode compress.Mode) contender {
	return contender{name: name, open: func(ctx context.Context, s site, _ cell) (engine, error) {
		opts := s.logOptions()
		opts.Compression = mode
		return committing(s.openLappedRing(ctx, opts))
	}}
}
